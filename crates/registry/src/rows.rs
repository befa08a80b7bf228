//! Reading, saving and deleting an entry inside a transaction.

use futures_util::future::{BoxFuture, try_join_all};
use oacp_store::Tx;

use crate::claims::Claims;
use crate::layers::Overrides;
use crate::{CardVersion, Entry, Error, Experience, Flags, Registry, Result};

/// How many entries are changed side by side, and so in one commit.
const AT_ONCE: usize = 256;

pub(crate) async fn load(tx: &mut Tx, id: &str) -> oacp_store::Result<Option<Entry>> {
    let Some(mut entry) = tx.agent::<Entry>(id).await? else { return Ok(None) };
    if entry.lacks_reasons() {
        entry.infer_reasons(&Claims::read(tx, &entry).await?);
    }
    Ok(Some(entry))
}

pub(crate) async fn existing(tx: &mut Tx, id: &str) -> Result<Entry> {
    load(tx, id).await?.ok_or(Error::NotFound("agent"))
}

/// Stores an entry, with the flags that its reasons and sources now give.
pub(crate) async fn save(tx: &mut Tx, entry: &mut Entry) -> oacp_store::Result<()> {
    entry.derive_flags(&Claims::read(tx, entry).await?);
    tx.put_agent(&entry.id, &entry.host, entry, false).await
}

/// Deletes an entry with all that hangs on it, so that whoever registers the URL next inherits no credential.
pub(crate) async fn delete(tx: &mut Tx, id: &str) -> oacp_store::Result<()> {
    tx.delete_agent(id).await?;
    tx.delete::<Overrides>(id).await?;
    tx.delete::<Experience>(id).await?;
    tx.trim::<CardVersion>(id, 0).await
}

/// Whether the entry holds what only the operator may delete: settings of its own, or earlier cards.
pub(crate) async fn is_worth_keeping(tx: &mut Tx, entry: &Entry) -> oacp_store::Result<bool> {
    let is_set_at_own_address =
        Claims::read(tx, entry).await?.iter().any(|claim| claim.is_own && claim.source.sets_any());
    Ok(is_set_at_own_address
        || is_set_by_hand(tx, entry).await?
        || !tx.list::<CardVersion>(&entry.id).await?.is_empty())
}

pub(crate) async fn is_set_by_hand(tx: &mut Tx, entry: &Entry) -> oacp_store::Result<bool> {
    let has_connection = tx.get::<Overrides>(&entry.id).await?.is_some_and(|overrides| overrides.sets_any());
    Ok(has_connection || entry.reasons.by_hand != Flags::default())
}

impl Registry {
    /// Runs `work` in one transaction, and waits until the index shows it. A refusal must come before any write.
    pub(crate) async fn write<T: Send + 'static>(
        &self,
        work: impl for<'a> FnOnce(&'a mut Tx) -> BoxFuture<'a, Result<T>> + Send + 'static,
    ) -> Result<T> {
        let write = self.0.store.write(|tx| {
            Box::pin(async move {
                match work(tx).await {
                    Err(Error::Store(error)) => Err(error),
                    outcome => Ok(outcome),
                }
            })
        });
        let value = write.await??;
        self.catch_up().await?;
        Ok(value)
    }

    /// Gives each entry that `pick` picks to `change`, which saves or deletes it.
    pub(crate) async fn change_each(
        &self,
        pick: impl Fn(&Entry) -> bool,
        change: impl for<'a> Fn(&'a mut Tx, Entry) -> BoxFuture<'a, oacp_store::Result<()>> + Clone + Send + 'static,
    ) -> Result<()> {
        self.catch_up().await?;
        let ids: Vec<String> =
            self.0.index.read().all().filter(|agent| pick(&agent.entry)).map(|agent| agent.entry.id.clone()).collect();
        for ids in ids.chunks(AT_ONCE) {
            let writes = ids.iter().cloned().map(|id| {
                let change = change.clone();
                self.0.store.write(move |tx| {
                    Box::pin(async move {
                        let Some(entry) = load(tx, &id).await? else { return Ok(()) };
                        change(tx, entry).await
                    })
                })
            });
            try_join_all(writes.collect::<Vec<_>>()).await?;
        }
        self.catch_up().await
    }

    /// Works out the flags of these entries again.
    pub(crate) async fn save_each(&self, pick: impl Fn(&Entry) -> bool) -> Result<()> {
        self.change_each(pick, |tx, mut entry| Box::pin(async move { save(tx, &mut entry).await })).await
    }
}
