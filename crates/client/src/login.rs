//! Credentials, and the OAuth 2 client-credentials grant (RFC 6749, section 4.4).

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use oacp_egress::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, HeaderName, HeaderValue};
use oacp_egress::{Method, Policy, Redirects, Request};
use oacp_protocol::json::{Value, object};
use oacp_protocol::text::excerpt;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use sha2::{Digest, Sha256};
use tokio::time::Instant;
use url::{Origin, Url, form_urlencoded};

use crate::{CallError, Client, Mask};

const GRANT_TIMEOUT: Duration = Duration::from_secs(15);
const CACHED_GRANTS: usize = 10_000;

#[derive(Clone, Debug, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase", rename_all_fields = "camelCase", deny_unknown_fields)]
pub enum Auth {
    Bearer {
        token: SecretString,
    },
    Header {
        name: String,
        value: SecretString,
    },
    Basic {
        username: String,
        password: SecretString,
    },
    Oauth2 {
        #[serde(alias = "token_url")]
        token_url: Url,
        #[serde(alias = "client_id")]
        client_id: String,
        #[serde(alias = "client_secret")]
        client_secret: SecretString,
        #[serde(default)]
        scopes: Vec<String>,
    },
}

impl Auth {
    pub fn secret_mut(&mut self) -> &mut SecretString {
        match self {
            Self::Bearer { token: secret }
            | Self::Header { value: secret, .. }
            | Self::Basic { password: secret, .. }
            | Self::Oauth2 { client_secret: secret, .. } => secret,
        }
    }

    /// Everything but the secret.
    pub fn describe(&self) -> oacp_protocol::Json {
        self.fields().0.build()
    }

    /// The form that `Deserialize` reads, for encrypting.
    pub fn to_secret(&self) -> SecretString {
        let (fields, name, secret) = self.fields();
        fields.field(name, secret.expose_secret()).into_string().into()
    }

    fn fields(&self) -> (oacp_protocol::json::Builder, &'static str, &SecretString) {
        let of_type = |name| object().field("type", name);
        match self {
            Self::Bearer { token } => (of_type("bearer"), "token", token),
            Self::Header { name, value } => (of_type("header").field("name", name), "value", value),
            Self::Basic { username, password } => (of_type("basic").field("username", username), "password", password),
            Self::Oauth2 { token_url, client_id, client_secret, scopes } => {
                let fields = of_type("oauth2").field("tokenUrl", token_url).field("clientId", client_id);
                (fields.field("scopes", scopes), "clientSecret", client_secret)
            }
        }
    }

    /// Refuses what could not be sent.
    pub fn validate(&self) -> Result<(), String> {
        match self {
            Self::Oauth2 { token_url, .. } => {
                Policy::relaxed().check_url(token_url).map_err(|why| format!("tokenUrl cannot be used: {why}"))
            }
            Self::Basic { username, .. } if username.contains(':') => Err("the username cannot hold a colon".into()),
            Self::Bearer { token: secret } | Self::Header { value: secret, .. }
                if secret.expose_secret().trim().is_empty() =>
            {
                Err("the secret is empty".into())
            }
            _ => self.fixed_header().map(drop),
        }
    }

    /// The header that this credential is sent in; for OAuth, the one that goes to the token endpoint.
    fn fixed_header(&self) -> Result<Credential, String> {
        let basic = |user: &str, password: &str| {
            Credential::new(AUTHORIZATION, "Basic ", &STANDARD.encode(format!("{user}:{password}")))
        };
        let escaped = |text: &str| form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>();
        match self {
            Self::Bearer { token } => Credential::new(AUTHORIZATION, "Bearer ", token.expose_secret()),
            Self::Basic { username, password } => basic(username, password.expose_secret()),
            Self::Oauth2 { client_id, client_secret, .. } => {
                let secret = client_secret.expose_secret();
                let header = basic(&escaped(client_id), &escaped(secret))?;
                Ok(Credential { mask: header.mask.with(secret), ..header })
            }
            Self::Header { name, value } => {
                let ours = ["host", "connection", "transfer-encoding", "content-length", "content-type", "a2a-version"];
                let parsed = name.trim().parse::<HeaderName>().ok().filter(|name| !ours.contains(&name.as_str()));
                Credential::new(
                    parsed.ok_or_else(|| format!("{name:?} cannot be a credential's header"))?,
                    "",
                    value.expose_secret(),
                )
            }
        }
    }
}

/// A credential, and the one origin that may get it.
#[derive(Clone, Debug)]
pub struct Login {
    pub origin: Origin,
    pub auth: Auth,
    /// The guard for the token endpoint, which the operator chose and the card did not.
    pub grant_policy: Policy,
}

#[derive(Clone)]
pub(crate) struct Credential {
    pub name: HeaderName,
    pub value: HeaderValue,
    /// What the server must not be seen to quote.
    pub mask: Mask,
}

impl Credential {
    fn new(name: HeaderName, prefix: &str, secret: &str) -> Result<Self, String> {
        let text = format!("{prefix}{}", secret.trim());
        let mask = Mask::default().with_named(name.as_str(), &text);
        let value = HeaderValue::try_from(text);
        let mut value = value.map_err(|_| "the secret holds characters that a header cannot carry".to_owned())?;
        value.set_sensitive(true);
        Ok(Self { name, value, mask })
    }
}

type Slot = Arc<tokio::sync::Mutex<Option<(Credential, Instant)>>>;

/// Access tokens, by a hash of the whole grant that gave them.
#[derive(Clone, Default)]
pub(crate) struct Tokens(Arc<parking_lot::Mutex<HashMap<[u8; 32], Slot>>>);

impl Client {
    /// The header for a request to `url`, if the login is for its origin. A `rejected` token is not used again.
    pub(crate) async fn credential(
        &self,
        login: Option<&Login>,
        url: &Url,
        rejected: Option<&Credential>,
    ) -> Result<Option<Credential>, CallError> {
        let Some(login) = login.filter(|login| login.origin == url.origin()) else { return Ok(None) };
        let header = login.auth.fixed_header().map_err(CallError::NotMade)?;
        let Auth::Oauth2 { token_url, scopes, .. } = &login.auth else { return Ok(Some(header)) };
        let slot = {
            let mut slots = self.tokens.0.lock();
            if slots.len() >= CACHED_GRANTS {
                slots.clear();
            }
            slots.entry(Sha256::digest(login.auth.to_secret().expose_secret()).into()).or_default().clone()
        };
        // Held across the grant, so that calls that start together ask once.
        let mut slot = slot.lock().await;
        let is_good = |(token, renew_at): &(Credential, Instant)| {
            *renew_at > Instant::now() && rejected.is_none_or(|rejected| rejected.value != token.value)
        };
        if !slot.as_ref().is_some_and(is_good) {
            let granted = self.grant(token_url, header, scopes, &login.grant_policy).await;
            let failed = |why| {
                let why = format!("no OAuth token from {token_url}: {why}");
                CallError::NotMade(Mask::default().with_url(token_url).text(&why).into_owned())
            };
            let (mut token, renew_at) = granted.map_err(failed)?;
            // A task that began under the token before may quote that one at every read.
            if let Some((earlier, _)) = slot.as_ref() {
                token.mask = token.mask.with_named(earlier.name.as_str(), earlier.value.to_str().unwrap_or_default());
            }
            *slot = Some((token, renew_at));
        }
        Ok(slot.as_ref().map(|(token, _)| token.clone()))
    }

    async fn grant(
        &self,
        url: &Url,
        client: Credential,
        scopes: &[String],
        policy: &Policy,
    ) -> Result<(Credential, Instant), String> {
        let scope = (!scopes.is_empty()).then(|| ("scope", scopes.join(" ")));
        let pairs = [("grant_type", "client_credentials".to_owned())].into_iter().chain(scope);
        let form = form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
        let mut request =
            Request { body: form.into(), redirects: Redirects::Refuse, ..Request::new(Method::POST, url.clone()) }
                .header(CONTENT_TYPE, "application/x-www-form-urlencoded")
                .header(ACCEPT, "application/json");
        request.credentials.insert(client.name, client.value);
        let asked_at = Instant::now();
        let answer = self.egress.exchange(&request, policy, 256 << 10, GRANT_TIMEOUT).await;
        let (status, body) = answer.map_err(|error| error.to_string())?;
        let fields = Value::parse(&body).ok().and_then(Value::object).unwrap_or_default();
        let Some(token) = fields.text("access_token").filter(|_| status.is_success()) else {
            // Only the error's code: its description may quote the secret.
            let code = fields.text("error").unwrap_or_else(|| "no access_token".into());
            return Err(format!("HTTP {}, {}", status.as_u16(), excerpt(&client.mask.text(&code), 60)));
        };
        // Section 7.1 forbids using a token of a type that the client does not know.
        if let Some(kind) = fields.text("token_type").filter(|kind| !kind.to_ascii_lowercase().starts_with("bearer")) {
            return Err(format!(
                "its type is {}, and only bearer tokens can be used",
                excerpt(&client.mask.text(&kind), 60)
            ));
        }
        let seconds = fields.get("expires_in").and_then(Value::integer).unwrap_or(3600).clamp(0, 86_400);
        let lifetime = Duration::from_secs(seconds as u64);
        let margin = (lifetime / 4).min(Duration::from_secs(60));
        let mut granted = Credential::new(AUTHORIZATION, "Bearer ", &token)?;
        // The agent may be its own token endpoint, and so know the client's secret too.
        granted.mask = client.mask.with(&token);
        Ok((granted, asked_at + (lifetime - margin)))
    }
}
