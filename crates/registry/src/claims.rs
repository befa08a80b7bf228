//! Whose word counts, where the file, the operator and several sources each say something of one agent.

use std::cmp::Reverse;
use std::sync::Arc;

use oacp_store::Tx;

use crate::{CardUrl, Entry, Error, Registry, Result, Source};

/// A source, as it bears on one agent that it lists.
#[derive(Clone, Debug)]
pub(crate) struct Claim {
    pub source: Arc<Source>,
    /// The agent's card is on the source's origin, so the source's credential and endpoint may serve it.
    pub at_home: bool,
    /// The source is this agent's own address, and no catalog.
    pub is_own: bool,
}

impl Claim {
    pub fn new(source: Arc<Source>, card_url: &CardUrl) -> Self {
        let at_home = source.url.origin() == card_url.url().origin();
        Self { at_home, is_own: at_home && source.stands_for(card_url.url()), source }
    }
}

/// Where a setting comes from.
#[derive(Clone, Debug)]
pub enum SetBy {
    Hand,
    Source(Arc<Source>),
}

impl SetBy {
    /// Whether [`Claims::pick`] would take this one's word before the other's. Sources of one kind are equal.
    pub(crate) fn outranks(&self, other: &Self) -> bool {
        let rank = |by: &Self| match by {
            Self::Source(source) if source.from_file => 2,
            Self::Hand => 1,
            Self::Source(_) => 0,
        };
        rank(self) > rank(other)
    }
}

#[derive(Clone, Debug)]
pub struct Setting<T> {
    pub value: T,
    pub by: SetBy,
}

impl<T> Setting<T> {
    pub(crate) fn refuse_if_from_file(&self, what: &str) -> Result<()> {
        match &self.by {
            SetBy::Source(source) if source.from_file => Err(Error::Conflict(format!(
                "this agent's {what} is set under [[sources]] in {}; change it there and reload",
                source.file_name()
            ))),
            _ => Ok(()),
        }
    }
}

/// What the operator said of one setting of one agent.
pub(crate) enum ByHand<T> {
    Unset,
    Set(T),
    /// The agent is to have none, though a catalog gives one to all its agents.
    Declined,
}

impl<T> From<Option<T>> for ByHand<T> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Unset, Self::Set)
    }
}

/// An agent's sources. Its own address comes before a catalog, and an older source before a newer one.
#[derive(Clone, Debug, Default)]
pub(crate) struct Claims(Vec<Claim>);

impl Claims {
    pub fn new(entry: &Entry, sources: Vec<Arc<Source>>) -> Self {
        let Ok(card_url) = CardUrl::parse(&entry.url) else { return Self::default() };
        let mut claims: Vec<Claim> = sources.into_iter().map(|source| Claim::new(source, &card_url)).collect();
        claims.sort_by_key(|claim| Reverse(claim.is_own));
        Self(claims)
    }

    pub fn only(claim: Claim) -> Self {
        Self(vec![claim])
    }

    pub async fn read(tx: &mut Tx, entry: &Entry) -> oacp_store::Result<Self> {
        let mut sources = Vec::new();
        for id in &entry.source_ids {
            sources.extend(tx.get::<Source>(id).await?.map(Arc::new));
        }
        Ok(Self::new(entry, sources))
    }

    pub fn iter(&self) -> impl Iterator<Item = &Claim> {
        self.0.iter()
    }

    /// The file's word, else the operator's for this agent, else another source's.
    pub fn pick<T>(&self, by_hand: ByHand<T>, of: impl Fn(&Claim) -> Option<T>) -> Option<Setting<T>> {
        let setting = |claim: &Claim| Some(Setting { value: of(claim)?, by: SetBy::Source(claim.source.clone()) });
        let of_file = self.iter().filter(|claim| claim.source.from_file).find_map(setting);
        of_file.or_else(|| match by_hand {
            ByHand::Set(value) => Some(Setting { value, by: SetBy::Hand }),
            ByHand::Declined => None,
            ByHand::Unset => self.iter().find_map(setting),
        })
    }
}

impl Registry {
    pub(crate) async fn claims(&self, entry: &Entry) -> Result<Claims> {
        if entry.source_ids.is_empty() {
            return Ok(Claims::default());
        }
        let mut sources = Vec::new();
        for id in &entry.source_ids {
            sources.extend(self.0.store.cached::<Source>(id).await?);
        }
        Ok(Claims::new(entry, sources))
    }
}
