//! The OAuth 2 client-credentials grant (RFC 6749, section 4.4).

use std::time::Duration;

use oacp_egress::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE};
use oacp_egress::{Egress, Method, Policy, Redirects, Request, StatusCode};
use oacp_protocol::json::{Builder, Object, Value};
use oacp_protocol::text::excerpt;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use url::{Url, form_urlencoded};

use super::Credential;
use super::auth::basic;
use super::tokens::{Issued, short_of};
use crate::Mask;

const TIMEOUT: Duration = Duration::from_secs(15);
/// A server that gives one of these has understood who asks.
const ABOUT_THE_GRANT: [&str; 3] = ["invalid_scope", "invalid_target", "unsupported_grant_type"];

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Grant {
    #[serde(alias = "token_url")]
    token_url: Url,
    #[serde(alias = "client_id")]
    client_id: String,
    #[serde(alias = "client_secret")]
    pub(super) client_secret: SecretString,
    #[serde(default)]
    scopes: Vec<String>,
    audience: Option<String>,
    /// RFC 8707 wants a URI, but Entra ID also takes an application's id.
    resource: Option<String>,
}

/// Where the client's id and secret go (section 2.3.1).
#[derive(Clone, Copy, Default)]
pub(super) enum ClientAuth {
    #[default]
    Basic,
    Form,
}

enum Failure {
    /// The secret may only have been in the wrong place.
    Refused(String),
    Other(String),
}

impl Grant {
    /// Adds everything but the secret.
    pub(super) fn describe(&self, fields: Builder) -> Builder {
        let fields = fields.field("tokenUrl", &self.token_url).field("clientId", &self.client_id);
        let fields = fields.field("scopes", &self.scopes);
        fields.some("audience", self.audience.as_ref()).some("resource", self.resource.as_ref())
    }

    pub(super) fn validate(&self) -> Result<(), String> {
        Policy::relaxed().check_url(&self.token_url).map_err(|why| format!("tokenUrl cannot be used: {why}"))
    }

    /// Signs in the way that worked last, and the other way if that is refused.
    pub(super) async fn ask(&self, egress: &Egress, policy: &Policy, way: &mut ClientAuth) -> Result<Issued, String> {
        let (other_way, place) = match way {
            ClientAuth::Basic => (ClientAuth::Form, "the form"),
            ClientAuth::Form => (ClientAuth::Basic, "a Basic header"),
        };
        let why = match self.ask_once(egress, policy, *way).await {
            Ok(issued) => return Ok(issued),
            Err(Failure::Other(why)) => why,
            Err(Failure::Refused(first)) => match self.ask_once(egress, policy, other_way).await {
                Ok(issued) => {
                    *way = other_way;
                    return Ok(issued);
                }
                Err(Failure::Refused(second) | Failure::Other(second)) => {
                    format!("{first}; and with the secret in {place}, {second}")
                }
            },
        };
        let why = format!("no OAuth token from {}: {why}", self.token_url);
        Err(self.mask().with_url(&self.token_url).text(&why).into_owned())
    }

    async fn ask_once(&self, egress: &Egress, policy: &Policy, way: ClientAuth) -> Result<Issued, Failure> {
        let request = self.request(way).map_err(Failure::Other)?;
        // The guard sees a secret only in a header, and one in the form must not travel in the clear either.
        let policy = Policy { public_http: false, ..policy.clone() };
        let answer = egress.exchange(&request, &policy, 256 << 10, TIMEOUT).await;
        let (status, body) = answer.map_err(|error| Failure::Other(error.to_string()))?;
        self.read(status, &Value::parse(&body).ok().and_then(Value::object).unwrap_or_default())
    }

    fn request(&self, way: ClientAuth) -> Result<Request, String> {
        let mut request = Request::new(Method::POST, self.token_url.clone())
            .header(CONTENT_TYPE, "application/x-www-form-urlencoded")
            .header(ACCEPT, "application/json");
        let scope = self.scopes.join(" ");
        let parameters = [
            ("grant_type", "client_credentials"),
            ("scope", &scope),
            ("audience", self.audience.as_deref().unwrap_or_default()),
            ("resource", self.resource.as_deref().unwrap_or_default()),
        ];
        let mut form = form_urlencoded::Serializer::new(String::new());
        form.extend_pairs(parameters.into_iter().filter(|(_, value)| !value.is_empty()));
        match way {
            ClientAuth::Basic => {
                request.credentials = Credential::default().with(AUTHORIZATION, &self.basic())?.headers
            }
            ClientAuth::Form => {
                form.append_pair("client_id", &self.client_id);
                form.append_pair("client_secret", self.client_secret.expose_secret());
            }
        }
        Ok(Request { body: form.finish().into(), redirects: Redirects::Refuse, ..request })
    }

    fn read(&self, status: StatusCode, fields: &Object) -> Result<Issued, Failure> {
        let quote = |text: &str| excerpt(&self.mask().text(text), 60);
        let Some(token) = fields.text("access_token").filter(|_| status.is_success()) else {
            // Only the error's code: its description may quote the secret.
            let code = fields.text("error");
            let why = format!("HTTP {}, {}", status.as_u16(), quote(code.as_deref().unwrap_or("no access_token")));
            let is_refusal = match code {
                _ if status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS => false,
                Some(code) => !ABOUT_THE_GRANT.contains(&code.as_str()),
                None => matches!(status.as_u16(), 400 | 401 | 403 | 422),
            };
            return Err(if is_refusal { Failure::Refused(why) } else { Failure::Other(why) });
        };
        // Section 7.1 forbids using a token of a type that the client does not know.
        if let Some(kind) = fields.text("token_type").filter(|kind| !kind.to_ascii_lowercase().starts_with("bearer")) {
            return Err(Failure::Other(format!("its type is {}, and only bearer tokens can be used", quote(&kind))));
        }
        let seconds = fields.get("expires_in").and_then(Value::integer).unwrap_or(3600).max(0);
        let mut credential = Credential::bearer(&token).map_err(Failure::Other)?;
        // The agent may be its own token endpoint, and so know the client's secret too.
        credential.mask = credential.mask.and(&self.mask());
        Ok(Issued { credential, good_for: short_of(Duration::from_secs(seconds as u64)) })
    }

    fn basic(&self) -> String {
        let escaped = |text: &str| form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>();
        basic(&escaped(&self.client_id), &escaped(self.client_secret.expose_secret()))
    }

    fn mask(&self) -> Mask {
        Mask::default().with_named(AUTHORIZATION.as_str(), &self.basic()).with(self.client_secret.expose_secret())
    }
}
