//! Headers that go beside a credential, such as a gateway's key. Their values are as secret as it is.

use std::collections::{BTreeMap, HashSet};

use oacp_egress::header::HeaderName;
use oacp_protocol::json::object;
use oacp_protocol::text::excerpt;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;

use super::{Auth, Credential};

/// Without these as we set them, no request would be understood.
const ESSENTIAL: [&str; 6] =
    ["host", "connection", "transfer-encoding", "content-length", "content-type", "a2a-version"];
/// These say how an answer is to come, which is for the reader to decide.
const NEGOTIATED: [&str; 9] = [
    "accept",
    "accept-encoding",
    "content-encoding",
    "expect",
    "if-none-match",
    "keep-alive",
    "te",
    "trailer",
    "upgrade",
];
const EXTENSIONS: [&str; 2] = ["a2a-extensions", "x-a2a-extensions"];

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(from = "BTreeMap<String, SecretString>")]
pub struct Headers(Vec<(String, SecretString)>);

impl From<BTreeMap<String, SecretString>> for Headers {
    fn from(headers: BTreeMap<String, SecretString>) -> Self {
        headers.into_iter().collect()
    }
}

impl FromIterator<(String, SecretString)> for Headers {
    fn from_iter<I: IntoIterator<Item = (String, SecretString)>>(headers: I) -> Self {
        Self(headers.into_iter().map(|(name, value)| (name.trim().to_owned(), value)).collect())
    }
}

impl Headers {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(name, _)| name.as_str())
    }

    pub fn secrets_mut(&mut self) -> impl Iterator<Item = &mut SecretString> {
        self.0.iter_mut().map(|(_, value)| value)
    }

    /// The form that `Deserialize` reads, for encrypting.
    pub fn to_secret(&self) -> SecretString {
        let fields = self.0.iter().fold(object(), |fields, (name, value)| fields.field(name, value.expose_secret()));
        fields.into_string().into()
    }

    /// Refuses what could not be sent, alone or beside this credential.
    pub fn validate(&self, beside: Option<&Auth>) -> Result<(), String> {
        let mut seen = HashSet::new();
        for (name, value) in &self.0 {
            let parsed = credential_name(name)?;
            if NEGOTIATED.contains(&parsed.as_str()) {
                return Err(set_by_us(name));
            }
            if EXTENSIONS.contains(&parsed.as_str()) {
                return Err(format!("{name} is set from the agent's extensions; give the URIs there"));
            }
            if value.expose_secret().trim().is_empty() {
                return Err(format!("the value of {name} is empty"));
            }
            if beside.is_some_and(|auth| auth.header_name().eq_ignore_ascii_case(name)) {
                return Err(Self::collision(name));
            }
            if !seen.insert(parsed) {
                return Err(format!("{name} is given twice"));
            }
        }
        self.add_to(Credential::default()).map(drop)
    }

    /// Why a header cannot stand beside a credential that is sent under the same name.
    pub fn collision(name: &str) -> String {
        format!("{name} also carries the credential (auth), and can be sent only once; remove one of the two")
    }

    /// A header that the credential has already is left to it.
    pub(super) fn add_to(&self, credential: Credential) -> Result<Credential, String> {
        self.0.iter().try_fold(credential, |credential, (name, value)| {
            let name = credential_name(name)?;
            if credential.headers.contains_key(&name) {
                return Ok(credential);
            }
            credential.with(name, value.expose_secret())
        })
    }
}

pub(super) fn credential_name(name: &str) -> Result<HeaderName, String> {
    let name = name.trim();
    let parsed: HeaderName = name.parse().map_err(|_| {
        // A whole line in place of a name holds the value too.
        let start = name.split_inclusive([':', '=', ' ']).next().unwrap_or_default();
        let rest = if start.len() < name.len() { "…" } else { "" };
        format!("{:?} is not a header's name", excerpt(start, 60) + rest)
    })?;
    if ESSENTIAL.contains(&parsed.as_str()) { Err(set_by_us(name)) } else { Ok(parsed) }
}

fn set_by_us(name: &str) -> String {
    format!("{name} is a header that oacp sets itself")
}
