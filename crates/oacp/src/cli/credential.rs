//! An agent's credential and headers, as flags.

use oacp_client::{Auth, Bound, Headers, Login};
use oacp_egress::Policy;
use oacp_store::secrets::{ExposeSecret, SecretString};
use url::Origin;

use super::{Exit, Result};

#[derive(clap::Args)]
pub struct CredentialFlags {
    /// The agent's bearer token; it goes to no other origin
    #[arg(long, env = "OACP_AGENT_TOKEN", hide_env_values = true, allow_hyphen_values = true)]
    token: Option<SecretString>,
    /// A header to send beside it or alone, such as an API key, as "Name: value" (repeatable)
    // Parsed later, since clap would quote a faulty one with its value.
    #[arg(long, value_name = "HEADER")]
    header: Vec<SecretString>,
}

pub struct Credentials {
    pub auth: Option<Auth>,
    pub headers: Option<Headers>,
}

impl CredentialFlags {
    pub fn are_given(&self) -> bool {
        self.token.is_some() || !self.header.is_empty()
    }

    pub fn parse(&self) -> Result<Credentials> {
        let bad_header = |why: String| Exit::Usage.because(format!("--header: {why}"));
        let mut pairs = self.header.iter().map(name_and_value).collect::<Result<Vec<_>, _>>().map_err(bad_header)?;
        let mut auth = self.token.clone().map(|token| Auth::Bearer { token });
        Headers::from_iter(pairs.clone()).validate(auth.as_ref()).map_err(bad_header)?;
        // That header is the credential, so it and a token take each other's place.
        if let Some(place) = pairs.iter().position(|(name, _)| name.eq_ignore_ascii_case("authorization")) {
            let (name, value) = pairs.remove(place);
            auth = Some(Auth::Header { name, value });
        }
        Ok(Credentials { auth, headers: (!pairs.is_empty()).then(|| pairs.into_iter().collect()) })
    }
}

fn name_and_value(line: &SecretString) -> Result<(String, SecretString), String> {
    let (name, value) = line.expose_secret().split_once(':').ok_or("it must be written as \"Name: value\"")?;
    Ok((name.trim().to_owned(), value.trim().into()))
}

impl Credentials {
    pub fn login_at(self, origin: Origin, grant_policy: Policy) -> Option<Login> {
        let auth = self.auth.map(|secret| Bound { origin: origin.clone(), secret });
        let headers = self.headers.map(|secret| Bound { origin, secret });
        (auth.is_some() || headers.is_some()).then_some(Login { auth, headers, grant_policy })
    }
}
