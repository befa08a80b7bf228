//! Agent cards: kept as their authors wrote them, and read as well as they can be.

mod diff;
mod read;
mod strict;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

pub use diff::{Difference, diff};

use crate::json::Value;
use crate::{Binding, Dialect, Findings, Quirk, Style};

/// How much a card must get right.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Validation {
    /// A name and one endpoint.
    #[default]
    Relaxed,
    /// Every field that ADP Core requires.
    Strict,
}

/// Why a document is no agent card, each fault as `path: reason`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("not an agent card: {}", .0.join("; "))]
pub struct Problems(pub Vec<String>);

/// A valid card's own JSON text, with its hash and what we read from it.
#[derive(Clone, Debug)]
pub struct Document {
    pub text: String,
    /// `sha256:` and the digest of the card's RFC 8785 form.
    pub hash: String,
    pub card: Card,
}

impl Document {
    pub fn parse(bytes: &[u8], validation: Validation) -> Result<Self, Problems> {
        let whole = |reason: String| Problems(vec![format!("$: {reason}")]);
        let value = Value::parse(bytes).map_err(|error| {
            let is_html =
                bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii_start().starts_with(b"<");
            whole(if is_html { "this is HTML, not a card".into() } else { format!("not JSON ({error})") })
        })?;
        let fields = value.object().ok_or_else(|| whole("must be a JSON object".into()))?;
        let mut card = read::card(&fields);
        if card.is_catalog() || (fields.has("entries") && card.interfaces.is_empty()) {
            return Err(whole("this is a catalog of agents, not a card; add it as a source".into()));
        }
        let problems = match validation {
            Validation::Strict => strict::problems(&fields),
            Validation::Relaxed => card.missing_essentials(),
        };
        if !problems.is_empty() {
            return Err(Problems(problems));
        }
        if bytes.starts_with("\u{feff}".as_bytes()) {
            card.findings.note(Quirk::ByteOrderMark, "");
        }
        let hash = hash(value.source()).map_err(|error| whole(format!("has no canonical form ({error})")))?;
        Ok(Self { text: value.source().to_owned(), hash, card })
    }
}

fn hash(text: &str) -> serde_json::Result<String> {
    let canonical = serde_json_canonicalizer::to_vec(&serde_json::from_str::<serde_json::Value>(text)?)?;
    Ok(format!("sha256:{}", hex::encode(Sha256::digest(canonical))))
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Card {
    pub name: String,
    pub description: String,
    pub version: String,
    pub interfaces: Vec<Interface>,
    pub streaming: bool,
    pub push_notifications: bool,
    pub required_extensions: Vec<String>,
    pub input_modes: Vec<String>,
    pub output_modes: Vec<String>,
    pub skills: Vec<Skill>,
    pub security: Vec<SecurityScheme>,
    pub findings: Findings,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Interface {
    pub url: String,
    pub protocol_binding: String,
    pub protocol_version: String,
    pub tenant: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Skill {
    pub id: String,
    pub name: String,
    pub description: String,
    pub tags: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub examples: Vec<String>,
}

/// A way to log in that the card declares.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SecurityScheme {
    pub name: String,
    /// `bearer`, `basic`, `header` or `oauth2`; else the card's own word for what we cannot do.
    #[serde(rename = "type")]
    pub kind: String,
    pub header: Option<String>,
    pub token_url: Option<String>,
    pub scopes: Vec<String>,
}

impl Interface {
    /// How to speak to this interface, if we can.
    pub fn style(&self) -> Option<Style> {
        let is_old = release(&self.protocol_version).starts_with('0');
        let dialect = if is_old { Dialect::V03 } else { Dialect::V1 };
        Some(Style { binding: Binding::from_name(&self.protocol_binding)?, dialect })
    }

    pub fn has_known_version(&self) -> bool {
        is_known_version(&self.protocol_version)
    }

    pub fn is_catalog(&self) -> bool {
        self.protocol_binding.eq_ignore_ascii_case("catalog")
    }
}

/// A version without a leading `v`, or a suffix such as `-rc1`.
fn release(version: &str) -> &str {
    version.trim().trim_start_matches(['v', 'V']).split(['-', '+']).next().unwrap_or_default()
}

/// 0.2 counts, since 0.3 kept its methods.
fn is_known_version(version: &str) -> bool {
    let release = release(version);
    Dialect::from_version(release).is_some() || release.split('.').take(2).eq(["0", "2"])
}

impl Card {
    /// Reads any JSON text as far as it goes.
    pub fn read(text: &[u8]) -> Self {
        read::card(&Value::parse(text).ok().and_then(Value::object).unwrap_or_default())
    }

    /// Whether this lists other agents, and is not one itself.
    pub fn is_catalog(&self) -> bool {
        self.interfaces.iter().any(Interface::is_catalog)
    }

    /// The interfaces that we speak, the preferred one first.
    ///
    /// An unknown version is tried only where there is no known one, since it may be the agent's own, misplaced.
    pub fn callable(&self) -> Vec<&Interface> {
        let spoken = self.interfaces.iter().filter(|interface| interface.style().is_some());
        let (known, unknown): (Vec<_>, Vec<_>) = spoken.partition(|interface| interface.has_known_version());
        if known.is_empty() { unknown } else { known }
    }

    /// All skills' tags, in the order first seen.
    pub fn tags(&self) -> Vec<&str> {
        let tags: indexmap::IndexSet<&str> =
            self.skills.iter().flat_map(|skill| &skill.tags).map(String::as_str).collect();
        tags.into_iter().collect()
    }

    fn missing_essentials(&self) -> Vec<String> {
        let name = self.name.trim().is_empty().then_some("name: must be a non-empty string");
        let endpoint =
            self.interfaces.is_empty().then_some("supportedInterfaces: no endpoint is declared here or in url");
        name.into_iter().chain(endpoint).map(String::from).collect()
    }
}
