//! AIEOS identity documents.

use std::path::{Path, PathBuf};

use oacp_protocol::Json;
use oacp_protocol::json::Value;
use serde::Deserialize;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct IdentitySource {
    #[serde(default, rename = "format")]
    _format: Format,
    aieos_path: Option<PathBuf>,
    aieos_inline: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Format {
    #[default]
    Aieos,
}

#[derive(Clone, Debug)]
pub struct Identity {
    pub document: Json,
    /// The biography, or else the best name.
    pub description: Option<String>,
}

impl IdentitySource {
    pub fn load(&self, base: &Path) -> Result<Identity, String> {
        let text = match (&self.aieos_path, &self.aieos_inline) {
            (Some(path), None) => crate::read_text(&base.join(path))?,
            (None, Some(text)) => text.clone(),
            _ => return Err("give exactly one of aieos_path and aieos_inline".into()),
        };
        let document = Value::parse(text.as_bytes()).map_err(|error| format!("the identity is not JSON: {error}"))?;
        let identity =
            document.object().ok_or("the identity must be a JSON object")?.object("identity").unwrap_or_default();
        let names = identity.object("names").unwrap_or_default();
        let first_and_last =
            [names.text("first"), names.text("last")].into_iter().flatten().collect::<Vec<_>>().join(" ");
        let bio = identity.get("bio").and_then(Value::string).map(Into::into);
        let choices = [bio, names.text("full"), Some(first_and_last), names.text("nickname")];
        let description =
            choices.into_iter().flatten().map(|text| text.trim().to_owned()).find(|text| !text.is_empty());
        Ok(Identity { document: document.to_json(), description })
    }
}
