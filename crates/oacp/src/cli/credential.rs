//! An agent's credential, as flags.

use oacp_client::Auth;
use oacp_store::secrets::SecretString;

#[derive(clap::Args)]
pub struct CredentialFlags {
    /// The agent's bearer token; it goes to no other origin
    #[arg(long, env = "OACP_AGENT_TOKEN", hide_env_values = true, allow_hyphen_values = true)]
    token: Option<SecretString>,
    /// Or its API key, as "Name: value"
    #[arg(long, value_parser = key_header, value_name = "HEADER")]
    header: Option<Auth>,
}

fn key_header(text: &str) -> Result<Auth, String> {
    let (name, value) = text.split_once(':').ok_or("must be written as \"Name: value\"")?;
    let auth = Auth::Header { name: name.trim().into(), value: value.trim().into() };
    auth.validate().map(|()| auth)
}

impl CredentialFlags {
    pub fn auth(&self) -> Option<Auth> {
        self.header.clone().or_else(|| self.token.clone().map(|token| Auth::Bearer { token }))
    }
}
