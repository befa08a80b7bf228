//! Reaching PostgreSQL as libpq would, but that a host on another machine is verified by default.

mod parameters;
mod security;
mod trust;
mod tunnel;

use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use sqlx::postgres::{PgConnectOptions, PgSslMode};
use sqlx::{ConnectOptions, Connection, Postgres};
use url::Url;

use parameters::Parameters;
pub(crate) use parameters::parse_url;
use security::{Place, Security};
pub(crate) use tunnel::Tunnel;

use crate::pool::{ACQUIRE_TIMEOUT, Pool, pool_options};
use crate::{Error, Result};

const FIRST_TIMEOUT: Duration = Duration::from_secs(10);

/// A server that has taken one connection, and how that was made.
pub(crate) struct Server {
    options: PgConnectOptions,
    connect_timeout: Option<Duration>,
    tunnel: Option<Arc<Tunnel>>,
}

impl Server {
    /// Connects once, because a pool retries until its timeout and then hides the cause.
    pub async fn reach(url: &Url) -> Result<Self> {
        let parameters = Parameters::read(url, |name| std::env::var(name).ok()).map_err(Error::Unavailable)?;
        let mut server = Self::new(&parameters).map_err(Error::Unavailable)?;
        match server.try_once().await {
            // sqlx stops at the first half of `allow`.
            Err(_) if matches!(server.options.get_ssl_mode(), PgSslMode::Allow) => {
                server.options = server.options.ssl_mode(PgSslMode::Prefer);
                server.try_once().await?;
            }
            outcome => outcome?,
        }
        Ok(server)
    }

    fn new(parameters: &Parameters) -> Result<Self, String> {
        let address = parameters.parsed::<IpAddr>("hostaddr")?;
        let options = session_options(parameters, address)?;
        let socket = options.get_socket().map(|folder| folder.to_string_lossy());
        let place = Place::of(socket.as_deref().unwrap_or(options.get_host()), address);
        let defaults = std::env::home_dir().map(|home| home.join(".postgresql"));
        let security = Security::read(parameters, place, defaults.as_deref())?;
        let connect_timeout = parameters.parsed::<i32>("connect_timeout")?.map(|seconds| match seconds {
            ..=0 => Duration::MAX,
            _ => Duration::from_secs(seconds.unsigned_abs().into()),
        });
        let Some(trust) = security.private_trust() else {
            return Ok(Self { options: security.apply(options), connect_timeout, tunnel: None });
        };
        let patience = connect_timeout.unwrap_or(FIRST_TIMEOUT);
        let tunnel = Tunnel::open(&options, address, trust, patience)?;
        let options = options.socket(tunnel.folder()).ssl_mode(PgSslMode::Disable);
        Ok(Self { options, connect_timeout, tunnel: Some(Arc::new(tunnel)) })
    }

    async fn try_once(&self) -> Result<()> {
        let patience = self.connect_timeout.unwrap_or(FIRST_TIMEOUT);
        let attempt = async { self.options.connect().await?.close().await };
        let why = match tokio::time::timeout(patience, attempt).await {
            Ok(Ok(())) => return Ok(()),
            Ok(Err(error @ sqlx::Error::Database(_))) => return Err(error.into()),
            Ok(Err(error)) => error.to_string(),
            Err(_) => format!("no answer within {} s", patience.as_secs()),
        };
        let is_verified = matches!(self.options.get_ssl_mode(), PgSslMode::VerifyFull);
        let is_about_tls = why.contains("TLS") || why.contains("certificate");
        let hint = if is_verified && is_about_tls {
            ". Name the server's authority with sslrootcert=FILE, or on a network that you trust give sslmode=disable"
        } else {
            ""
        };
        Err(Error::Unavailable(why + hint))
    }

    pub fn pool(&self, size: u32, setup: &'static str) -> Pool {
        // A request must get its 503 even if a connection may take for ever.
        let patience = self.connect_timeout.filter(|timeout| *timeout != Duration::MAX).unwrap_or(ACQUIRE_TIMEOUT);
        let options = pool_options::<Postgres>(size, setup).acquire_timeout(patience);
        Pool::Postgres { pool: options.connect_lazy_with(self.options.clone()), _tunnel: self.tunnel.clone() }
    }
}

/// Those that exist of the password files and the private keys that a connection may use.
pub(crate) fn login_files(url: &Url, variable: impl Fn(&str) -> Option<String>) -> Vec<PathBuf> {
    let parameters = Parameters::read(url, &variable).ok();
    let key = parameters.as_ref().and_then(|parameters| parameters.get("sslkey")).map(PathBuf::from);
    let named = [key, variable("PGPASSFILE").map(PathBuf::from)];
    let usual = [".pgpass", ".postgresql/postgresql.key"].map(|name| Some(std::env::home_dir()?.join(name)));
    named.into_iter().chain(usual).flatten().filter(|file| file.is_file()).collect()
}

/// Everything but TLS. It goes by a URL, since only then does sqlx look the password up in `.pgpass`.
fn session_options(parameters: &Parameters, address: Option<IpAddr>) -> Result<PgConnectOptions, String> {
    parameters.parsed::<u16>("port")?;
    let address = address.map(|address| address.to_string());
    let host = parameters.get("host").filter(|host| address.is_none() || !host.starts_with('/'));
    let host = host.or(address.as_deref());
    let application = parameters.get("application_name").or(parameters.get("fallback_application_name"));
    let plain = ["hostaddr", "port", "user", "password", "dbname", "options"].map(|name| (name, parameters.get(name)));
    let pairs = plain.into_iter().chain([("host", host), ("application_name", application)]);
    let pairs = pairs.filter_map(|(name, value)| Some((name, value?)));
    let url = Url::parse_with_params("postgres://", pairs).map_err(|error| error.to_string())?;
    let options = PgConnectOptions::from_url(&url).map_err(|error| error.to_string())?;
    // We store no floats, and PgBouncer refuses a client that names this setting.
    Ok(options.extra_float_digits(None).disable_statement_logging())
}
