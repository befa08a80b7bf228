//! What a connection demands of TLS.

use std::net::IpAddr;
use std::path::{Path, PathBuf};

use sqlx::postgres::{PgConnectOptions, PgSslMode};

use super::parameters::Parameters;
use super::trust::{Identity, Names, Trust};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Place {
    Socket,
    Loopback,
    Remote,
}

impl Place {
    /// `address` is where the connection goes, if the host's name is not to be looked up.
    pub fn of(host: &str, address: Option<IpAddr>) -> Self {
        match address.or(host.parse().ok()) {
            _ if host.starts_with('/') => Self::Socket,
            Some(address) if address.to_canonical().is_loopback() => Self::Loopback,
            None if host.eq_ignore_ascii_case("localhost") => Self::Loopback,
            _ => Self::Remote,
        }
    }
}

pub(super) struct Security {
    mode: PgSslMode,
    /// The only authorities to trust. Without it, those of the system count.
    roots: Option<PathBuf>,
    revocations: Option<PathBuf>,
    identity: Option<Identity>,
}

impl Security {
    /// `defaults` is the folder in which libpq looks for the files that no parameter names.
    pub fn read(parameters: &Parameters, place: Place, defaults: Option<&Path>) -> Result<Self, String> {
        let file = |name: &str, usual: &str| {
            let usual = || defaults.map(|folder| folder.join(usual)).filter(|path| path.exists());
            parameters.get(name).map(PathBuf::from).or_else(usual)
        };
        let roots = file("sslrootcert", "root.crt").filter(|path| path != Path::new("system"));
        let mode = match mode(parameters, place)? {
            // As in libpq, TLS is never used on a socket.
            _ if place == Place::Socket => PgSslMode::Disable,
            PgSslMode::Require if roots.is_some() => PgSslMode::VerifyCa,
            PgSslMode::VerifyCa if roots.is_none() => {
                return Err("sslmode=verify-ca needs sslrootcert=FILE; for a public authority use verify-full".into());
            }
            mode => mode,
        };
        if parameters.get("sslcrl").is_some() && roots.is_none() {
            return Err("sslcrl needs sslrootcert=FILE".into());
        }
        let identity = match (file("sslcert", "postgresql.crt"), file("sslkey", "postgresql.key")) {
            (Some(certificate), Some(key)) => Some(Identity { certificate, key }),
            (Some(_), None) => return Err("sslcert needs sslkey".into()),
            (None, Some(_)) if parameters.get("sslkey").is_some() => return Err("sslkey needs sslcert".into()),
            (None, _) => None,
        };
        Ok(Self { mode, roots, revocations: file("sslcrl", "root.crl"), identity })
    }

    /// What to verify, if that is against a file of authorities.
    pub fn private_trust(&self) -> Option<Trust> {
        let names = match self.mode {
            PgSslMode::VerifyCa => Names::Any,
            PgSslMode::VerifyFull => Names::OfHost,
            _ => return None,
        };
        let roots = self.roots.clone()?;
        Some(Trust { roots, names, revocations: self.revocations.clone(), identity: self.identity.clone() })
    }

    /// For the other cases, which sqlx handles.
    pub fn apply(self, options: PgConnectOptions) -> PgConnectOptions {
        // It would take `PGSSLROOTCERT=system` for a file's name.
        let options = options.ssl_mode(self.mode).ssl_root_cert_from_pem(Vec::new());
        match self.identity {
            Some(Identity { certificate, key }) => options.ssl_client_cert(certificate).ssl_client_key(key),
            None => options,
        }
    }
}

fn mode(parameters: &Parameters, place: Place) -> Result<PgSslMode, String> {
    let roots = parameters.get("sslrootcert");
    let demands_tls = parameters.get("ssl").is_some() || parameters.get("requiressl") == Some("1");
    match parameters.parsed("sslmode")? {
        Some(PgSslMode::VerifyFull) => Ok(PgSslMode::VerifyFull),
        // Anyone can get a certificate from a public authority, for a name of their own.
        Some(_) if roots == Some("system") => Err("sslrootcert=system needs sslmode=verify-full".into()),
        Some(PgSslMode::Disable | PgSslMode::Allow | PgSslMode::Prefer) if demands_tls => {
            Err("ssl=true or requiressl=1 contradicts the sslmode, which allows plain text".into())
        }
        Some(mode) => Ok(mode),
        None if place == Place::Remote || roots == Some("system") => Ok(PgSslMode::VerifyFull),
        None if demands_tls || roots.is_some() => Ok(PgSslMode::Require),
        None => Ok(PgSslMode::Prefer),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::postgres::parse_url;

    fn mode_of(url: &str, variables: &[(&str, &str)]) -> Result<String, String> {
        let variable = |name: &str| variables.iter().find(|(key, _)| *key == name).map(|(_, value)| value.to_string());
        let parameters = Parameters::read(&parse_url(&format!("postgres://{url}"))?, variable)?;
        let place = Place::of(parameters.get("host").unwrap_or("localhost"), parameters.parsed("hostaddr")?);
        Ok(format!("{:?}", Security::read(&parameters, place, None)?.mode))
    }

    #[test]
    fn only_a_local_host_goes_unverified_by_default() {
        for (url, mode) in [
            ("localhost/d", "Prefer"),
            ("127.0.0.2/d", "Prefer"),
            ("[::1]/d", "Prefer"),
            ("localhost/d?ssl=true", "Require"),
            ("localhost/d?sslrootcert=system", "VerifyFull"),
            ("localhost/d?sslrootcert=ca.pem", "VerifyCa"),
            ("db.example/d", "VerifyFull"),
            ("10.0.0.1/d?ssl=true", "VerifyFull"),
            ("localhost.example/d", "VerifyFull"),
            ("localhost/d?host=db.example", "VerifyFull"),
            ("localhost/d?hostaddr=10.0.0.1", "VerifyFull"),
            ("db.example/d?sslmode=disable", "Disable"),
            ("db.example/d?sslmode=require", "Require"),
            ("db.example/d?sslmode=require&sslrootcert=ca.pem", "VerifyCa"),
            ("ada:p@/d?host=/run/postgresql&sslmode=require", "Disable"),
            ("%2Frun%2Fpostgresql/d", "Disable"),
        ] {
            assert_eq!(mode_of(url, &[]).as_deref(), Ok(mode), "{url}");
        }
    }

    #[test]
    fn variables_fill_in_what_the_url_leaves_out() {
        assert_eq!(mode_of("/d", &[("PGHOST", "db.example")]).as_deref(), Ok("VerifyFull"));
        assert_eq!(mode_of("db.example/d", &[("PGSSLMODE", "disable")]).as_deref(), Ok("Disable"));
        assert_eq!(mode_of("/d?sslmode=require", &[("PGSSLMODE", "disable")]).as_deref(), Ok("Require"));
        for (name, value) in [("PGSSLMODE", "verify_full"), ("PGCHANNELBINDING", "require"), ("PGSERVICE", "prod")] {
            assert!(mode_of("/d", &[(name, value)]).is_err_and(|why| why.starts_with(name)), "{name}");
        }
    }
}
