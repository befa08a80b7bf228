//! The sources of the configuration file.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use oacp_client::{Auth, Headers};
use oacp_store::secrets::SecretString;
use serde::Deserialize;

use super::members::Keep;
use super::read::Depth;
use super::{Source, SourceChange};
use crate::connection::parse_endpoint;
use crate::credential::bad_headers;
use crate::{Agent, CardUrl, Error, Registry, Result};

/// One `[[sources]]` table.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SourceInput {
    pub url: String,
    pub listed: Option<bool>,
    pub managed: Option<bool>,
    pub endpoint: Option<String>,
    pub auth: Option<Auth>,
    pub headers: Option<Headers>,
}

impl SourceInput {
    /// Refuses what is wrong whatever the network says.
    pub fn validate(&self) -> Result<CardUrl> {
        self.endpoint.as_deref().map(parse_endpoint).transpose()?;
        self.auth.iter().try_for_each(Auth::validate).map_err(|why| Error::Invalid(format!("auth: {why}")))?;
        self.headers.iter().try_for_each(|headers| headers.validate(self.auth.as_ref())).map_err(bad_headers)?;
        CardUrl::parse(self.url.trim())
    }

    /// Lets its token command run, if it has one. Only the reader of the settings file may call this.
    pub fn allow_command_in(&mut self, folder: &Path) {
        if let Some(Auth::Command(command)) = &mut self.auth {
            command.allow_in(folder);
        }
    }

    pub fn secrets_mut(&mut self) -> impl Iterator<Item = &mut SecretString> {
        let of_headers = self.headers.iter_mut().flat_map(Headers::secrets_mut);
        self.auth.iter_mut().filter_map(Auth::secret_mut).chain(of_headers)
    }
}

/// The file is the whole truth, so it names every member.
impl From<SourceInput> for SourceChange {
    fn from(input: SourceInput) -> Self {
        Self {
            url: Some(input.url),
            listed: input.listed.into(),
            managed: input.managed.into(),
            endpoint: input.endpoint.into(),
            auth: input.auth.into(),
            headers: input.headers.into(),
        }
    }
}

/// The configuration file in force.
#[derive(Clone, Copy, Debug)]
pub struct SourceFile<'a> {
    /// Absent when the server runs with no file.
    pub path: Option<&'a Path>,
    pub sources: &'a [SourceInput],
}

impl Registry {
    /// Takes the file's token commands, and forgets all others. Calls that are taken up at a start need them at once.
    pub fn set_token_commands(&self, file: SourceFile<'_>) -> Result<()> {
        self.0.token_commands.set(file.sources)
    }

    /// Stores the file's sources, to be read by [`Self::run_sources`].
    ///
    /// A source goes only when the very file that held it has ceased to. One from another file stays, with its agents.
    pub async fn set_file_sources(&self, file: SourceFile<'_>) -> Result<()> {
        self.set_token_commands(file)?;
        let mut stored = self.sources().await?;
        let mut wanted = HashSet::new();
        let mut added = Vec::new();
        for input in file.sources {
            let address = input.validate()?;
            let is_it = |source: &&Source| source.is_at(address.url()) && (source.from_file || source.file.is_some());
            let known = stored.iter().find(is_it).cloned();
            let is_new = known.is_none();
            let source = known.map_or_else(|| Source::new(&address, &stored), Ok)?;
            let source = self.store_from_file(source, input, file.path).await?;
            wanted.insert(source.id.clone());
            if is_new {
                stored.push(source.clone());
                added.push(source);
            }
        }
        stored.retain(|source| !wanted.contains(&source.id));
        let is_taken_out = |source: &Source| source.file.is_some() && source.file.as_deref() == file.path;
        if stored.iter().any(is_taken_out) {
            // Where only the spelling of an address changed, its agents must have the new source before the old goes.
            self.read_all(added.clone(), |_| Depth::EveryCard).await;
        }
        for source in stored {
            if is_taken_out(&source) {
                tracing::info!(source = source.shown_url(), "removing a source that the file no longer holds");
                self.hand_over(&source.id, &self.agents_beside(&source, &added)).await?;
                // Beside a new table, a missing one may be an address that was edited, and perhaps mistyped.
                self.drop_source(&source.id, if added.is_empty() { Keep::None } else { Keep::SettingsAlone }).await?;
            } else if source.from_file {
                self.detach(&source).await?;
            }
        }
        Ok(())
    }

    /// The agents of those new sources that are on the same origin as an old one.
    fn agents_beside(&self, old: &Source, added: &[Source]) -> Vec<Arc<Agent>> {
        let near: Vec<&Source> = added.iter().filter(|new| new.url.origin() == old.url.origin()).collect();
        let index = self.0.index.read();
        index.all().filter(|agent| near.iter().any(|new| agent.entry.has_source(&new.id))).cloned().collect()
    }

    async fn store_from_file(&self, old: Source, input: &SourceInput, path: Option<&Path>) -> Result<Source> {
        let mut source = Source { from_file: true, file: path.map(Path::to_owned), read_at: None, ..old.clone() };
        source.removed.clear();
        self.check_source(&old, input.clone().into()).await?.apply_to(&mut source);
        self.0.store.put(source.clone()).await?;
        if (old.from_file, old.listed, old.managed) != (true, source.listed, source.managed) {
            self.save_each(|entry| entry.has_source(&source.id)).await?;
        }
        Ok(source)
    }

    /// Keeps a source whose file is not in force, and lets the operator edit or remove it.
    async fn detach(&self, source: &Source) -> Result<()> {
        tracing::warn!(
            source = source.shown_url(),
            "this source came from {}, which is not in force; it is kept until `oacp source remove {}`",
            source.file_name(),
            source.id
        );
        let detach = |stored: &mut Option<Source>| {
            if let Some(stored) = stored {
                stored.from_file = false;
                // Format 1 did not record the path. Any path marks it as a file's, for when the file is back.
                stored.file.get_or_insert_with(|| "oacp.toml".into());
            }
        };
        self.0.store.modify(&source.id, detach).await?;
        self.save_each(|entry| entry.has_source(&source.id)).await
    }
}
