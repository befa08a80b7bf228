//! Sources: addresses that the operator added, and whose agents are kept in step. An agent may have several.

mod commands;
mod edit;
mod file;
mod members;
mod moving;
mod read;
mod versions;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use oacp_client::{Failure, is_card_under};
use oacp_protocol::Timestamp;
use oacp_store::Document;
use serde::{Deserialize, Serialize};
use url::{Origin, Position, Url};

pub(crate) use commands::TokenCommands;
pub use edit::SourceChange;
pub use file::{SourceFile, SourceInput};

use crate::credential::StoredSecret;
use crate::{Agent, CardUrl, Error, Registry, Result};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Source {
    pub id: String,
    pub url: Url,
    pub listed: Option<bool>,
    pub managed: Option<bool>,
    pub endpoint: Option<Url>,
    pub auth: Option<StoredSecret>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub headers: Option<StoredSecret>,
    /// Whether the configuration file in force holds it.
    pub from_file: bool,
    /// The file that it came from, also while the server runs without that file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<PathBuf>,
    pub read_at: Option<Timestamp>,
    pub agent_count: usize,
    /// Whether it was last seen to name other agents than the one at its own address.
    #[serde(default)]
    is_catalog: bool,
    /// Whether the last reading found no card or catalog at all.
    pub failing: bool,
    pub failures: Vec<Failure>,
    /// Agents that the operator removed.
    pub(crate) removed: BTreeSet<String>,
}

impl Document for Source {
    const KIND: &'static str = "source";

    fn id(&self) -> String {
        self.id.clone()
    }
}

impl Source {
    /// A source with no settings. Its id follows from its address, so that replicas agree on it.
    fn new(address: &CardUrl, others: &[Source]) -> Result<Self> {
        let mut spelling = address.as_str().trim_end_matches('/').to_owned();
        let id = loop {
            let id = CardUrl::parse(&spelling)?.id().replacen('a', "s", 1);
            if others.iter().all(|other| other.id != id) {
                break id;
            }
            spelling.push('/');
        };
        Ok(Self {
            id,
            url: address.url().clone(),
            listed: None,
            managed: None,
            endpoint: None,
            auth: None,
            headers: None,
            from_file: false,
            file: None,
            read_at: None,
            agent_count: 0,
            is_catalog: false,
            failing: false,
            failures: Vec::new(),
            removed: BTreeSet::new(),
        })
    }

    fn is_at(&self, url: &Url) -> bool {
        self.url.as_str().trim_end_matches('/') == url.as_str().trim_end_matches('/')
    }

    /// Whether it is the address of this card's agent, and of no other.
    pub(crate) fn stands_for(&self, card_url: &Url) -> bool {
        let is_its_base = is_card_under(&self.url, card_url);
        *card_url == self.url || (is_its_base && !self.is_catalog && self.agent_count <= 1)
    }

    pub(crate) fn sets_any(&self) -> bool {
        self.auth.is_some()
            || self.headers.is_some()
            || self.endpoint.is_some()
            || self.listed.or(self.managed).is_some()
    }

    /// Where calls to its agents may carry its credential.
    pub(crate) fn call_origin(&self) -> Origin {
        self.endpoint.as_ref().unwrap_or(&self.url).origin()
    }

    /// Its address for logs and alerts. A query may hold a key.
    pub fn shown_url(&self) -> &str {
        &self.url[..Position::AfterPath]
    }

    pub(crate) fn file_name(&self) -> String {
        self.file.as_ref().map_or("the configuration file".into(), |path| format!("the file {}", path.display()))
    }

    pub(crate) fn refuse_if_from_file(&self) -> Result<()> {
        if !self.from_file {
            return Ok(());
        }
        Err(Error::Conflict(format!(
            "{} is under [[sources]] in {}; change it there and reload",
            self.shown_url(),
            self.file_name()
        )))
    }
}

/// What one reading of a source came to.
#[derive(Debug)]
pub struct Reading {
    pub source: Source,
    pub agents: Vec<Arc<Agent>>,
    pub failures: Vec<Failure>,
}

impl Registry {
    pub async fn sources(&self) -> Result<Vec<Source>> {
        Ok(self.0.store.list("", usize::MAX).await?)
    }

    async fn source(&self, id: &str) -> Result<Source> {
        self.0.store.get(id).await?.ok_or(Error::NotFound("source"))
    }
}
