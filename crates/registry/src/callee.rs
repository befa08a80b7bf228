//! Where a call to an agent goes: what its card says, what the operator set, and what calls have taught us.

use std::sync::Arc;

use oacp_client::{CallError, Clearance, Endpoint};
use oacp_protocol::Findings;
use oacp_store::Document;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::{CardUrl, Record, Registry, Result};

/// What calls to one version of a card have shown.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Experience {
    agent_id: String,
    card_hash: String,
    /// What last took a message.
    endpoint: Option<Endpoint>,
    pub findings: Findings,
    /// Why the last send failed, if it did.
    pub last_error: Option<String>,
}

impl Document for Experience {
    const KIND: &'static str = "experience";

    fn id(&self) -> String {
        self.agent_id.clone()
    }
}

/// Where a call to an agent would go.
#[derive(Debug)]
pub struct Callee {
    pub endpoint: Result<Endpoint, CallError>,
    pub clearance: Clearance,
    /// What had to be forgiven in the card and on the wire.
    pub findings: Findings,
    pub experience: Option<Arc<Experience>>,
}

impl Registry {
    pub async fn callee(&self, record: &Record) -> Result<Callee> {
        let address = self.endpoint_override(record, &self.layers(&record.agent.entry).await?);
        self.callee_at(record, address.as_ref().map(|address| &address.value)).await
    }

    pub(crate) async fn callee_at(&self, record: &Record, address: Option<&Url>) -> Result<Callee> {
        let entry = &record.agent.entry;
        let card = self.read_card(record);
        let url = CardUrl::parse(&entry.url)?;
        let mut findings = card.findings.clone();
        let mut endpoint = Endpoint::choose(&card, url.url(), address, &self.0.settings.own_ports, &mut findings);
        let experience =
            self.0.store.cached::<Experience>(&entry.id).await?.filter(|known| known.card_hash == entry.card_hash);
        if let (Ok(chosen), Some(known)) = (&mut endpoint, &experience) {
            findings.merge(&known.findings);
            if let Some(worked) = &known.endpoint {
                chosen.prefer(worked);
            }
        }
        // An override is the operator's own choice, whatever the card's origin.
        let clearance = if address.is_some() { Clearance::OPERATOR } else { entry.clearance };
        Ok(Callee { endpoint, clearance, findings, experience })
    }

    /// Remembers what a call showed. `sent` is how a send ended, if the call was one. It writes only what is news.
    pub async fn learn(
        &self,
        id: &str,
        card_hash: &str,
        sent: Option<Result<&Endpoint, String>>,
        findings: &Findings,
    ) -> Result<()> {
        if self.find(id).is_none_or(|agent| agent.entry.card_hash != card_hash) {
            return Ok(());
        }
        let fresh = Experience { agent_id: id.to_owned(), card_hash: card_hash.to_owned(), ..Experience::default() };
        let known = self.0.store.cached::<Experience>(id).await?.filter(|known| known.card_hash == card_hash);
        let old = known.as_deref().unwrap_or(&fresh);
        let mut new = old.clone();
        new.findings.merge(findings);
        match sent {
            Some(Ok(endpoint)) => (new.endpoint, new.last_error) = (Some(endpoint.clone()), None),
            Some(Err(error)) => new.last_error = Some(error),
            None => {}
        }
        if new != *old {
            self.0.store.put(new).await?;
        }
        Ok(())
    }
}

impl Experience {
    /// Whether the last send went through, if there has been one.
    pub fn last_call_worked(&self) -> Option<bool> {
        (self.endpoint.is_some() || self.last_error.is_some()).then_some(self.last_error.is_none())
    }
}
