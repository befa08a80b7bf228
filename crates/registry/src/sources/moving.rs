//! An agent's id follows from its card's URL. When a source's address changes, what was entered goes to the new id.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use oacp_store::Tx;

use crate::layers::Overrides;
use crate::{Agent, Registry, Result, history, rows};

impl Registry {
    /// Where one agent that only this source had, and one of the arrivals, have the same name, they are the same.
    pub(super) async fn hand_over(&self, source_id: &str, arrivals: &[Arc<Agent>]) -> Result<()> {
        let arrived: HashSet<&str> = arrivals.iter().map(|arrival| arrival.entry.id.as_str()).collect();
        let is_leaving = |agent: &&Arc<Agent>| {
            agent.entry.source_ids == [source_id] && agent.entry.token.is_none() && !arrived.contains(&*agent.entry.id)
        };
        let leaving: Vec<Arc<Agent>> = self.0.index.read().all().filter(is_leaving).cloned().collect();
        let heirs = by_name(arrivals);
        for (name, old) in by_name(&leaving) {
            if let ([old], Some([heir])) = (&old[..], heirs.get(name).map(Vec::as_slice)) {
                self.bequeath(old.entry.id.clone(), heir.entry.id.clone()).await?;
            }
        }
        Ok(())
    }

    /// A secret stays bound to the origin that it was given for.
    async fn bequeath(&self, from: String, to: String) -> Result<()> {
        let mut overrides = self.0.store.get::<Overrides>(&from).await?.unwrap_or_default();
        overrides.agent_id.clone_from(&to);
        self.reseal(&mut overrides, &from).await?;
        self.write(move |tx| Box::pin(async move { move_settings(tx, &from, overrides).await })).await
    }
}

async fn move_settings(tx: &mut Tx, from: &str, overrides: Overrides) -> Result<()> {
    let mut old = rows::existing(tx, from).await?;
    let mut heir = rows::existing(tx, &overrides.agent_id).await?;
    if rows::is_set_by_hand(tx, &heir).await? {
        return Ok(());
    }
    heir.reasons.by_hand = std::mem::take(&mut old.reasons.by_hand);
    if overrides.sets_any() {
        tx.put(&overrides).await?;
    }
    tx.delete::<Overrides>(from).await?;
    history::hand_over(tx, from, &heir.id).await?;
    rows::save(tx, &mut old).await?;
    Ok(rows::save(tx, &mut heir).await?)
}

fn by_name(agents: &[Arc<Agent>]) -> HashMap<&str, Vec<&Arc<Agent>>> {
    let mut found: HashMap<_, Vec<_>> = HashMap::new();
    agents.iter().for_each(|agent| found.entry(agent.name()).or_default().push(agent));
    found
}
