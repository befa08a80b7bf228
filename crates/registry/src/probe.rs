//! One probe: fetch the card, and record what happened. It never makes an A2A request.

use oacp_client::CardError;
use oacp_protocol::Timestamp;
use oacp_protocol::card::Document;
use oacp_store::Tx;

use crate::card_logins::CardReading;
use crate::claims::Claims;
use crate::register::has_room;
use crate::{Agent, CardUrl, Entry, Error, Registry, Result, history, notice, rows};

/// A probe that is done but not yet recorded.
pub(crate) struct Attempt {
    started: Timestamp,
    outcome: Result<CardReading, String>,
}

impl Registry {
    /// Probes now. A failed probe is an outcome, not an error.
    pub async fn refresh(&self, id: &str) -> Result<()> {
        let agent = self.agent(id).await?;
        let attempt = self.attempt(&agent).await?;
        self.record_attempt(&agent, attempt).await
    }

    /// Counts a card that came with its catalog as a probe.
    pub(crate) async fn record_reading(&self, agent: &Agent, reading: CardReading) -> Result<()> {
        self.record_attempt(agent, self.conclude(agent, Timestamp::now(), Ok(reading))).await
    }

    pub(crate) async fn attempt(&self, agent: &Agent) -> Result<Attempt> {
        let (entry, started) = (&agent.entry, Timestamp::now());
        let url = CardUrl::parse(&entry.url)?;
        let outcome = match self.card_logins(entry).await {
            Ok(logins) => {
                self.read_card_with(logins, url.url(), &self.fetch(entry.clearance), entry.etag.as_deref()).await
            }
            Err(Error::Store(error)) if !matches!(error, oacp_store::Error::WrongKey) => return Err(error.into()),
            Err(error) => Err(CardError::Login(error.to_string())),
        };
        Ok(self.conclude(agent, started, outcome))
    }

    fn conclude(&self, agent: &Agent, started: Timestamp, outcome: Result<CardReading, CardError>) -> Attempt {
        let outcome = match outcome {
            Ok(CardReading { fetched: Some(fetched), .. }) if !self.has_room_for(agent, &fetched.body) => {
                Err("the card has grown, and the registry is full".to_owned())
            }
            outcome => outcome.map_err(|error| oacp_protocol::text::excerpt(&error.to_string(), 500)),
        };
        let label = if outcome.is_ok() { "ok" } else { "failed" };
        metrics::histogram!("oacp_probe_seconds", "outcome" => label).record(Timestamp::now().since(started));
        Attempt { started, outcome }
    }

    fn has_room_for(&self, agent: &Agent, card: &Document) -> bool {
        agent.entry.managed || has_room(self.counts().unmanaged_bytes, agent.digest.card_bytes, card.text.len())
    }

    pub(crate) async fn record_attempt(&self, agent: &Agent, attempt: Attempt) -> Result<()> {
        let (id, name) = (agent.entry.id.clone(), agent.name().to_owned());
        self.0.store.write(|tx| Box::pin(record(tx, id, name, attempt))).await?;
        self.catch_up().await
    }
}

async fn record(tx: &mut Tx, id: String, name: String, attempt: Attempt) -> oacp_store::Result<()> {
    // A probe that another overtook may hold an older card.
    let entry = rows::load(tx, &id).await?.filter(|entry| !overtaken(entry, attempt.started));
    let Some(mut entry) = entry else { return Ok(()) };
    let (now, was_down, old_failures) = (Timestamp::now(), entry.is_down(), entry.failures);
    entry.probed(attempt.started, now, attempt.outcome.as_ref().err().cloned());
    let was_credentialed = entry.credentialed;
    entry.credentialed = attempt.outcome.as_ref().map_or(was_credentialed, |reading| reading.took_a_credential);
    if entry.credentialed != was_credentialed {
        entry.derive_flags(&Claims::read(tx, &entry).await?);
    }
    if let Ok(CardReading { fetched: Some(fetched), .. }) = attempt.outcome {
        entry.etag = fetched.etag;
        entry.clearance.public |= fetched.public;
        if fetched.body.hash != entry.card_hash {
            if entry.managed
                && let Some(summary) = history::record(tx, &entry, &fetched.body).await?
            {
                notice::breaking_change(tx, &entry, &name, &summary).await?;
            }
            tx.put_card(&id, &fetched.body.text).await?;
            entry.prev_hash = Some(std::mem::replace(&mut entry.card_hash, fetched.body.hash));
            entry.changed_at = Some(now);
        }
    }
    let quiet =
        entry.failures == old_failures && entry.changed_at != Some(now) && entry.credentialed == was_credentialed;
    tx.put_agent(&id, &entry.host, &entry, quiet).await?;
    if entry.managed && entry.is_down() != was_down {
        notice::health_changed(tx, &entry, &name).await?;
    }
    Ok(())
}

/// Whether a probe that began later has been recorded. One from the future only shows that a clock was wrong.
fn overtaken(entry: &Entry, started: Timestamp) -> bool {
    entry.probes.last().is_some_and(|last| last.0.0 - i64::from(last.1) > started.0 && last.0 <= Timestamp::now())
}
