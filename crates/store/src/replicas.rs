//! Who is alive. A replica's row is its lease: work that it owns is anyone's once the row is gone.

use std::collections::HashMap;
use std::time::Duration;

use oacp_protocol::Json;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tokio::sync::watch;

use crate::sql::query;
use crate::{Result, Store};

const BEAT: Duration = Duration::from_secs(2);
/// Counted in our own successful beats, so neither clock skew nor a database outage declares anyone dead.
const MISSED_BEATS: u32 = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ReplicaId(pub i64);

impl ReplicaId {
    /// Small enough for a JavaScript number.
    pub(crate) fn random() -> Self {
        Self(rand::random_range(1..1 << 48))
    }
}

/// A running process, with what it says of itself.
#[derive(Clone, Debug, Serialize)]
pub struct Replica {
    pub id: ReplicaId,
    pub about: Json,
}

pub(crate) struct Membership {
    id: ReplicaId,
    about: Mutex<Json>,
    alive: watch::Sender<Vec<ReplicaId>>,
}

impl Membership {
    pub fn new(id: ReplicaId) -> Self {
        Self { id, about: Mutex::new(Json::of(&())), alive: watch::Sender::new(vec![id]) }
    }
}

impl Store {
    pub fn replica_id(&self) -> ReplicaId {
        self.0.membership.id
    }

    /// The live replicas, as they change.
    pub fn alive(&self) -> watch::Receiver<Vec<ReplicaId>> {
        self.0.membership.alive.subscribe()
    }

    /// Whether recurring work on `key` falls to this replica. When one leaves, only its own keys move.
    pub fn is_my_share(&self, key: &str) -> bool {
        let alive = self.0.membership.alive.borrow();
        let weight = |id: &&ReplicaId| Sha256::new().chain_update(id.0.to_le_bytes()).chain_update(key).finalize();
        alive.len() <= 1 || alive.iter().max_by_key(weight) == Some(&self.replica_id())
    }

    /// Sets what other replicas show of this one.
    pub async fn describe_replica(&self, about: Json) -> Result<()> {
        *self.0.membership.about.lock() = about;
        self.beat().await.map(drop)
    }

    pub async fn replicas(&self) -> Result<Vec<Replica>> {
        let rows = query("SELECT id, body FROM replicas ORDER BY id").rows(&self.0.reads).await?;
        rows.iter().map(|row| Ok(Replica { id: ReplicaId(row.int(0)?), about: row.json(1)? })).collect()
    }

    /// Renews our lease, and gives every replica's count of beats.
    async fn beat(&self) -> Result<Vec<(ReplicaId, i64)>> {
        let upsert = query(
            "INSERT INTO replicas VALUES (?, 0, ?) ON CONFLICT (id) DO UPDATE SET beat = replicas.beat + 1, body = excluded.body",
        );
        let upsert = upsert.bind(self.replica_id().0).bind(self.0.membership.about.lock().get());
        let beats: Vec<(ReplicaId, i64)> = self
            .write(|tx| {
                Box::pin(async move {
                    upsert.run(&mut tx.connection).await?;
                    let rows = query("SELECT id, beat FROM replicas ORDER BY id").rows_in(&mut tx.connection).await?;
                    rows.iter().map(|row| Ok((ReplicaId(row.int(0)?), row.int(1)?))).collect()
                })
            })
            .await?;
        let ids: Vec<ReplicaId> = beats.iter().map(|(id, _)| *id).collect();
        self.0.membership.alive.send_if_modified(|alive| {
            let changed = *alive != ids;
            *alive = ids;
            changed
        });
        Ok(beats)
    }

    async fn keep_beating(self) {
        let mut silent: HashMap<(ReplicaId, i64), u32> = HashMap::new();
        loop {
            tokio::time::sleep(BEAT).await;
            let Ok(beats) = self.beat().await else { continue };
            silent = beats.into_iter().map(|key| (key, silent.get(&key).map_or(0, |missed| missed + 1))).collect();
            for ((id, beat), _) in silent.iter().filter(|(_, missed)| **missed >= MISSED_BEATS) {
                tracing::warn!(replica = id.0, "a replica has gone silent; its work is taken over");
                let expire = query("DELETE FROM replicas WHERE id = ? AND beat = ?").bind(id.0).bind(*beat);
                if self.execute(expire).await.is_ok() {
                    drop(self.beat().await);
                }
            }
        }
    }
}

pub(crate) async fn join(store: &Store) -> Result<()> {
    if store.is_shared() {
        tokio::spawn(store.0.stop.clone().run_until_cancelled_owned(store.clone().keep_beating()));
    } else {
        // We hold the file's lock, so whoever was here before is gone.
        store.execute(query("DELETE FROM replicas")).await?;
    }
    store.beat().await.map(drop)
}

pub(crate) async fn leave(store: &Store) -> Result<()> {
    store.execute(query("DELETE FROM replicas WHERE id = ?").bind(store.replica_id().0)).await.map(drop)
}
