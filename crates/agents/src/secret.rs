use oacp_store::secrets::{ExposeSecret, SecretString};
use serde::Deserialize;

/// A value from the configuration file that may be secret. `${VAR}` in it stands for a variable of the environment.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Secret(SecretString);

impl From<SecretString> for Secret {
    fn from(secret: SecretString) -> Self {
        Self(secret)
    }
}

impl Secret {
    /// The value as of now. The error names the variable that is missing.
    pub fn resolve(&self) -> Result<SecretString, String> {
        let (mut rest, mut value) = (self.0.expose_secret(), String::new());
        while let Some((before, (name, after))) =
            rest.split_once("${").and_then(|(before, open)| Some((before, open.split_once('}')?)))
        {
            value.push_str(before);
            if name.is_empty() || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
                value.extend(["${", name, "}"]);
            } else {
                value
                    .push_str(&std::env::var(name).map_err(|_| format!("the environment variable {name} is not set"))?);
            }
            rest = after;
        }
        Ok((value + rest).into())
    }
}
