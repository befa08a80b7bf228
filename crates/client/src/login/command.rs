//! A bearer token that a program prints, such as a cloud's command line.

use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use oacp_protocol::Timestamp;
use oacp_protocol::json::Value;
use oacp_protocol::text::excerpt;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use tokio::process::Command;

use super::Credential;
use super::process::{self, Ended};
use super::tokens::{Issued, short_of};
use crate::Mask;

const DEFAULT_MAX_AGE: Duration = Duration::from_secs(300);
const QUOTED_CHARS: usize = 400;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TokenCommand {
    command: Vec<SecretString>,
    max_age_secs: Option<NonZeroU32>,
    /// Where it runs. No input can set this, so a command from a request or a database never does.
    #[serde(skip)]
    folder: Option<PathBuf>,
}

impl TokenCommand {
    /// Lets it run, in this folder. Only the reader of the settings file may call this.
    pub fn allow_in(&mut self, folder: &Path) {
        self.folder = Some(folder.to_owned());
    }

    pub(super) fn program(&self) -> &str {
        self.words().next().unwrap_or_default()
    }

    fn words(&self) -> impl Iterator<Item = &str> {
        self.command.iter().map(ExposeSecret::expose_secret)
    }

    pub(super) fn identity(&self) -> SecretString {
        format!("{:?} {:?} {:?}", self.folder, self.max_age_secs, Vec::from_iter(self.words())).into()
    }

    pub(super) fn validate(&self) -> Result<(), String> {
        if self.folder.is_none() {
            return Err("a command can be given only under [[sources]] in the settings file".into());
        }
        if self.program().trim().is_empty() { Err("the command is empty".into()) } else { Ok(()) }
    }

    /// Runs the program. `earlier` holds the token that it gave last.
    pub(super) async fn ask(&self, earlier: &Mask) -> Result<Issued, String> {
        let folder = self.folder.as_ref().ok_or(
            "the token comes from a command, and this server's settings file has none for the source; \
             put it under [[sources]] and reload",
        )?;
        let program = self.program();
        // Whether a relative path starts at the child's folder or at ours differs between systems.
        let mut command = Command::new(if program.contains('/') { folder.join(program) } else { program.into() });
        command.args(self.words().skip(1)).current_dir(folder);
        let token = process::run(command).await.and_then(|ended| token_in(&ended, earlier));
        let token = token.map_err(|why| format!("no token from the command {program}: {why}"))?;
        Ok(Issued { credential: Credential::bearer(&token)?, good_for: self.good_for(&token) })
    }

    fn good_for(&self, token: &str) -> Duration {
        let stated = self.max_age_secs.map(|seconds| Duration::from_secs(seconds.get().into()));
        let until_expiry = jwt_lifetime(token).map(short_of);
        stated.into_iter().chain(until_expiry).min().unwrap_or(DEFAULT_MAX_AGE)
    }
}

fn token_in(ended: &Ended, earlier: &Mask) -> Result<String, String> {
    let printed = ended.stdout.trim_start_matches('\u{feff}').trim();
    let token = printed.strip_prefix("Bearer ").unwrap_or(printed);
    let why = if !ended.status.success() {
        format!("it failed ({})", ended.status)
    } else if token.is_empty() {
        "it printed nothing".to_owned()
    } else if !token.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'"') {
        "it must print the token alone, on one line and without quotes or JSON".to_owned()
    } else {
        return Ok(token.to_owned());
    };
    let said = complaint(ended, earlier);
    Err(if said.is_empty() { why } else { format!("{why}: {said}") })
}

/// The end of its standard error, without anything that is or looks like a token.
fn complaint(ended: &Ended, earlier: &Mask) -> String {
    let printed = runs(&ended.stdout).filter(|run| run.len() >= 8).chain([ended.stdout.as_str()]);
    let looks_random = |run: &&str| run.len() >= 16 && run.contains(|c: char| c.is_ascii_digit());
    let mask = printed.chain(runs(&ended.stderr).filter(looks_random)).fold(earlier.clone(), Mask::with);
    let masked = mask.text(&ended.stderr);
    let masked = masked.trim_end();
    let start = masked.char_indices().rev().nth(QUOTED_CHARS - 1).map_or(0, |(at, _)| at);
    excerpt(&masked[start..], QUOTED_CHARS)
}

/// The stretches of the characters that tokens are made of.
fn runs(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && !"-_+~".contains(c))
}

/// The time left until the `exp` of a JSON Web Token. Its signature is the agent's concern.
fn jwt_lifetime(token: &str) -> Option<Duration> {
    let claims = URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?.trim_end_matches('=')).ok()?;
    let expires_at = Value::parse(&claims).ok()?.object()?.get("exp")?.integer()?;
    Some(Duration::from_secs(expires_at.saturating_sub(Timestamp::now().seconds()).try_into().unwrap_or(0)))
}
