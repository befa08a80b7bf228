//! Adding, editing and removing a source. Only what a request names is changed.

use oacp_client::{Auth, Headers, Listing};
use oacp_protocol::Timestamp;
use oacp_store::Tx;
use serde::Deserialize;
use url::Url;

use super::members::Keep;
use super::read::{Depth, Occasion};
use super::{Reading, Source};
use crate::connection::parse_endpoint;
use crate::layers::Overrides;
use crate::secret_change::SecretChange;
use crate::{CardUrl, Entry, Error, Named, Registry, Result, Setting, rows};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct SourceChange {
    pub url: Option<String>,
    pub listed: Named<bool>,
    pub managed: Named<bool>,
    pub endpoint: Named<String>,
    pub auth: Named<Auth>,
    pub headers: Named<Headers>,
}

/// A change that is ready to be stored.
#[derive(Clone)]
pub(super) struct Checked {
    url: Url,
    listed: Named<bool>,
    managed: Named<bool>,
    endpoint: Named<Url>,
    secrets: SecretChange,
}

impl Checked {
    pub fn apply_to(self, source: &mut Source) {
        source.url = self.url;
        self.listed.apply_to(&mut source.listed);
        self.managed.apply_to(&mut source.managed);
        self.endpoint.apply_to(&mut source.endpoint);
        self.secrets.auth.apply_to(&mut source.auth);
        self.secrets.headers.apply_to(&mut source.headers);
    }

    /// The source as it would be. A stored secret cannot be read back, so no edit may lead it to a new origin.
    fn applied(&self, old: &Source) -> Result<Source> {
        let mut new = old.clone();
        let secrets = self.secrets.clone().against(old.auth.as_ref(), old.headers.as_ref())?;
        Self { secrets: secrets.clone(), ..self.clone() }.apply_to(&mut new);
        let known = [old.url.origin(), old.call_origin()];
        let moves = new.url.origin() != old.url.origin() || !known.contains(&new.call_origin());
        if moves && old.auth.is_some() && !secrets.auth.is_named() {
            return Err(Error::Invalid(
                "the stored credential was given for another origin; give it again, or remove it with auth: null"
                    .into(),
            ));
        }
        if moves && old.headers.is_some() && !secrets.headers.is_named() {
            return Err(Error::Invalid(
                "the stored headers were given for another origin; give them again, or remove them with headers: null"
                    .into(),
            ));
        }
        Ok(new)
    }

    /// What is said of an agent's own address replaces what was set by hand before.
    async fn replace_settings_of(self, tx: &mut Tx, mut entry: Entry) -> oacp_store::Result<()> {
        entry.reasons.by_hand.listed.take_if(|_| self.listed.value().is_some());
        entry.reasons.by_hand.managed.take_if(|_| self.managed.value().is_some());
        if let Some(mut overrides) = tx.get::<Overrides>(&entry.id).await? {
            if self.endpoint.value().is_some() {
                overrides.endpoint = None;
                overrides.declines_endpoint = false;
            }
            if let Some(auth) = self.secrets.auth.value() {
                overrides.auth = None;
                overrides.declines_auth = false;
                overrides.headers.take_if(|headers| headers.collides_with(auth));
            }
            if let Some(headers) = self.secrets.headers.value() {
                overrides.headers = None;
                overrides.declines_headers = false;
                overrides.auth.take_if(|auth| headers.collides_with(auth));
            }
            tx.put(&overrides).await?;
        }
        rows::save(tx, &mut entry).await
    }
}

/// What a change does about the agents that the operator removed from a source.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Request {
    Add,
    Edit,
}

impl Registry {
    /// Adds an address and all its agents. Adding it again also brings removed agents back.
    pub async fn add_source(&self, change: SourceChange) -> Result<Reading> {
        let url = change.url.as_deref().ok_or_else(|| Error::Invalid("url is missing".into()))?;
        let address = CardUrl::parse(url.trim())?;
        let sources = self.sources().await?;
        let known: Vec<&Source> = sources.iter().filter(|source| source.is_at(address.url())).collect();
        known.iter().try_for_each(|source| source.refuse_if_from_file())?;
        let source = known.first().map_or_else(|| Source::new(&address, &sources), |known| Ok(Source::clone(known)))?;
        self.change_source(source, change, Request::Add).await
    }

    /// Changes a source and reads it. Agents that its new address lacks go, unless they have settings.
    pub async fn edit_source(&self, id: &str, change: SourceChange) -> Result<Reading> {
        let source = self.source(id).await?;
        source.refuse_if_from_file()?;
        self.change_source(source, change, Request::Edit).await
    }

    pub async fn remove_source(&self, id: &str) -> Result<()> {
        self.source(id).await?.refuse_if_from_file()?;
        self.drop_source(id, Keep::None).await
    }

    pub(super) async fn check_source(&self, source: &Source, change: SourceChange) -> Result<Checked> {
        let url = match change.url {
            Some(url) => CardUrl::parse(url.trim())?.url().clone(),
            None => source.url.clone(),
        };
        let secrets = self.seal_change(&source.id, &url, change.auth, change.headers).await?;
        let endpoint = change.endpoint.blank_as_null().try_map(|text| parse_endpoint(&text))?;
        Ok(Checked { url, listed: change.listed, managed: change.managed, endpoint, secrets })
    }

    async fn change_source(&self, old: Source, change: SourceChange, request: Request) -> Result<Reading> {
        let change = self.check_source(&old, change).await?;
        let wanted = change.applied(&old)?;
        let has_moved = !old.is_at(&wanted.url);
        if has_moved && let Some(other) = self.sources().await?.iter().find(|other| other.is_at(&wanted.url)) {
            return Err(Error::Conflict(format!("the source {} has this address already", other.id)));
        }
        let occasion = Occasion::now(Depth::EveryCard);
        let listing = self.list(&wanted, occasion).await?;
        if !listing.found && (has_moved || request == Request::Add) {
            return Err(nothing_there(&listing));
        }
        if let [only] = &listing.agents[..] {
            self.refuse_what_the_file_sets(&only.card_url, &change).await?;
        }
        let source = self.store_change(&old, change.clone(), request).await?;
        if (old.listed, old.managed) != (source.listed, source.managed) {
            self.save_each(|entry| entry.has_source(&source.id)).await?;
        }
        let mut reading = self.take_in(source, listing, occasion).await?;
        let source = &reading.source;
        if has_moved {
            self.hand_over(&source.id, &reading.agents).await?;
            self.release_others(&source.id, &reading.agents, |_| true, Keep::ThoseWithSettings).await?;
        }
        let is_own = |entry: &Entry| {
            entry.has_source(&source.id) && entry.url.parse().is_ok_and(|card_url| source.stands_for(&card_url))
        };
        if source.agent_count <= 1 {
            self.change_each(is_own, move |tx, entry| Box::pin(change.clone().replace_settings_of(tx, entry))).await?;
        }
        reading.agents = reading.agents.iter().filter_map(|agent| self.find(&agent.entry.id)).collect();
        Ok(reading)
    }

    /// The file may name the same agent by another address, and then its word would count and this change would not.
    async fn refuse_what_the_file_sets(&self, card_url: &Url, change: &Checked) -> Result<()> {
        let Some(agent) = self.find(&CardUrl::parse(card_url.as_str())?.id()) else { return Ok(()) };
        let layers = self.layers(&agent.entry).await?;
        let secrets = layers.secrets();
        let flags = self.chosen_flags(&agent.entry).await?;
        refuse_if_named(&change.secrets.auth, secrets.auth, "credential")?;
        refuse_if_named(&change.secrets.headers, secrets.headers, "list of headers")?;
        refuse_if_named(&change.endpoint, layers.endpoint(), "endpoint")?;
        refuse_if_named(&change.listed, flags.listed, "flag `listed`")?;
        refuse_if_named(&change.managed, flags.managed, "flag `managed`")
    }

    /// Applies the change to the source as it is now, since reading the address took a while.
    async fn store_change(&self, old: &Source, change: Checked, request: Request) -> Result<Source> {
        let old = old.clone();
        self.write(move |tx| {
            Box::pin(async move {
                let stored = tx.get::<Source>(&old.id).await?;
                let stored = stored.or((request == Request::Add).then_some(old)).ok_or(Error::NotFound("source"))?;
                stored.refuse_if_from_file()?;
                let mut source = Source { file: None, read_at: Some(Timestamp::now()), ..change.applied(&stored)? };
                if request == Request::Add {
                    source.removed.clear();
                }
                tx.put(&source).await?;
                Ok(source)
            })
        })
        .await
    }
}

fn refuse_if_named<T>(change: &Named<T>, in_force: Option<Setting<T>>, what: &str) -> Result<()> {
    in_force.filter(|_| change.is_named()).map_or(Ok(()), |setting| setting.refuse_if_from_file(what))
}

fn nothing_there(listing: &Listing) -> Error {
    let reasons: Vec<String> =
        listing.failures.iter().map(|failure| format!("{}: {}", failure.url, failure.reason)).collect();
    Error::NothingThere { why: reasons.join("; "), unreachable: listing.unreachable }
}
