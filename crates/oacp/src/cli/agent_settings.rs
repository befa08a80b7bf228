//! The flags that set up an agent or a source. Only those that are given are sent.

use oacp_client::Auth;
use oacp_protocol::Json;
use oacp_protocol::json::{Builder, object};
use oacp_store::secrets::{ExposeSecret, SecretString};

use super::Result;
use super::address::typed_url;
use super::credential::CredentialFlags;

#[derive(clap::Args)]
pub struct Settings {
    /// Show in the public registry [when adding: while in local mode]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    listed: Option<bool>,
    /// Trust for broadcasts, names and tools [when adding: true on URL's own origin]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    managed: Option<bool>,
    /// Call this address in place of the card's; "" goes back to the card's
    #[arg(long, value_name = "URL", value_parser = url_or_nothing)]
    endpoint: Option<String>,
    #[command(flatten)]
    credential: CredentialFlags,
    /// Remove the stored credential, and the stored headers unless --header gives new ones
    #[arg(long)]
    no_auth: bool,
    /// Remove only the stored headers
    #[arg(long, conflicts_with = "header")]
    no_headers: bool,
}

fn url_or_nothing(text: &str) -> Result<String, String> {
    if text.is_empty() { Ok(String::new()) } else { typed_url(text).map(String::from) }
}

impl Settings {
    pub fn names_flags(&self) -> bool {
        self.listed.or(self.managed).is_some()
    }

    pub fn names_connection(&self) -> bool {
        self.endpoint.is_some() || self.no_auth || self.no_headers || self.credential.are_given()
    }

    pub fn flags(&self) -> Builder {
        object().some("listed", self.listed).some("managed", self.managed)
    }

    pub fn with_connection(&self, body: Builder) -> Result<Builder> {
        let given = self.credential.parse()?;
        let body = body.some("endpoint", self.endpoint.as_ref());
        let body = match given.auth {
            // The token may come from the environment, and then the flag is what is meant.
            None | Some(Auth::Bearer { .. }) if self.no_auth => body.field("auth", &()),
            auth => body.some("auth", auth.map(|auth| exposed(&auth.to_secret()))),
        };
        Ok(match given.headers {
            None if self.no_auth || self.no_headers => body.field("headers", &()),
            headers => body.some("headers", headers.map(|headers| exposed(&headers.to_secret()))),
        })
    }
}

fn exposed(secret: &SecretString) -> Json {
    object().members(secret.expose_secret()).build()
}
