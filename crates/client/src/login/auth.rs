//! The kinds of credential.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use oacp_egress::header::{AUTHORIZATION, HeaderName};
use oacp_protocol::Json;
use oacp_protocol::json::{Builder, object};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;

use super::headers::credential_name;
use super::oauth::Grant;
use super::tokens::Issuer;
use super::{Credential, TokenCommand};

#[derive(Clone, Debug, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase", deny_unknown_fields)]
pub enum Auth {
    Bearer { token: SecretString },
    Header { name: String, value: SecretString },
    Basic { username: String, password: SecretString },
    Oauth2(Box<Grant>),
    Command(TokenCommand),
}

/// Where the header of a credential comes from.
pub(super) enum Supply {
    Fixed(Credential),
    Issued(Issuer),
}

impl Auth {
    pub fn secret_mut(&mut self) -> Option<&mut SecretString> {
        match self {
            Self::Bearer { token: secret }
            | Self::Header { value: secret, .. }
            | Self::Basic { password: secret, .. } => Some(secret),
            Self::Oauth2(grant) => Some(&mut grant.client_secret),
            Self::Command(_) => None,
        }
    }

    /// The name of the header that it is sent in.
    pub fn header_name(&self) -> &str {
        if let Self::Header { name, .. } = self { name.trim() } else { "Authorization" }
    }

    /// Everything but the secret.
    pub fn describe(&self) -> Json {
        match self {
            Self::Command(command) => self.public_fields().field("program", command.program()).build(),
            _ => self.public_fields().build(),
        }
    }

    /// The form that `Deserialize` reads, for encrypting. Of a command it keeps only that there is one.
    pub fn to_secret(&self) -> SecretString {
        let fields = self.public_fields();
        let fields = match self {
            Self::Bearer { token } => fields.field("token", token.expose_secret()),
            Self::Header { value, .. } => fields.field("value", value.expose_secret()),
            Self::Basic { password, .. } => fields.field("password", password.expose_secret()),
            Self::Oauth2(grant) => fields.field("clientSecret", grant.client_secret.expose_secret()),
            Self::Command(_) => fields.field("command", &[""; 0]),
        };
        fields.into_string().into()
    }

    fn public_fields(&self) -> Builder {
        let of_type = |name| object().field("type", name);
        match self {
            Self::Bearer { .. } => of_type("bearer"),
            Self::Header { name, .. } => of_type("header").field("name", name),
            Self::Basic { username, .. } => of_type("basic").field("username", username),
            Self::Oauth2(grant) => grant.describe(of_type("oauth2")),
            Self::Command(_) => of_type("command"),
        }
    }

    /// Refuses what could not be sent.
    pub fn validate(&self) -> Result<(), String> {
        match self {
            Self::Oauth2(grant) => grant.validate(),
            Self::Command(command) => command.validate(),
            Self::Basic { username, .. } if username.contains(':') => Err("the username cannot hold a colon".into()),
            Self::Bearer { token: secret } | Self::Header { value: secret, .. }
                if secret.expose_secret().trim().is_empty() =>
            {
                Err("the secret is empty".into())
            }
            _ => self.supply().map(drop),
        }
    }

    pub(super) fn supply(&self) -> Result<Supply, String> {
        let fixed = |name: HeaderName, value: &str| Credential::default().with(name, value).map(Supply::Fixed);
        match self {
            Self::Bearer { token } => Credential::bearer(token.expose_secret()).map(Supply::Fixed),
            Self::Basic { username, password } => fixed(AUTHORIZATION, &basic(username, password.expose_secret())),
            Self::Header { name, value } => fixed(credential_name(name)?, value.expose_secret()),
            Self::Oauth2(grant) => Ok(Supply::Issued(Issuer::Oauth(grant.clone()))),
            Self::Command(command) => Ok(Supply::Issued(Issuer::Command(command.clone()))),
        }
    }
}

/// The value of an `Authorization` header.
pub(super) fn basic(user: &str, password: &str) -> String {
    format!("Basic {}", STANDARD.encode(format!("{user}:{password}")))
}
