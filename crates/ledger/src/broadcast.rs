//! One message to many agents.

use std::sync::{Arc, Weak};

use foldhash::HashMap;
use futures_util::{StreamExt, TryStreamExt, stream};
use oacp_protocol::text::excerpt;
use oacp_protocol::{Timestamp, parts_text};
use oacp_store::{Document, TaskFilter, random_id};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::summary::LISTED_CHARS;
use crate::{Error, Input, Ledger, Origin, Result, Submission, Summary, Wait, detached};

const AT_ONCE: usize = 32;
/// Each task keeps its own copy of the message.
const MAX_TOTAL_BYTES: usize = 256 << 20;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Broadcast {
    pub id: String,
    pub title: String,
    /// Whom it went to, in words.
    pub audience: String,
    pub total: usize,
    pub created_at: Timestamp,
}

impl Broadcast {
    pub const MAX_AGENTS: usize = 10_000;
}

impl Document for Broadcast {
    const KIND: &'static str = "broadcast";
    const WATCHED: bool = false;

    fn id(&self) -> String {
        self.id.clone()
    }
}

/// Holds each broadcast to a few unanswered sends at a time.
#[derive(Default)]
pub(crate) struct Lanes(Mutex<HashMap<String, Weak<Semaphore>>>);

impl Lanes {
    pub async fn enter(&self, broadcast_id: Option<&str>) -> Option<OwnedSemaphorePermit> {
        let id = broadcast_id?;
        let lane = {
            let mut lanes = self.0.lock();
            lanes.get(id).and_then(Weak::upgrade).unwrap_or_else(|| {
                let lane = Arc::new(Semaphore::new(AT_ONCE));
                lanes.retain(|_, lane| lane.strong_count() > 0);
                lanes.insert(id.to_owned(), Arc::downgrade(&lane));
                lane
            })
        };
        lane.acquire_owned().await.ok()
    }
}

impl Ledger {
    /// Queues one task for each recipient, and answers once all are on disk.
    pub async fn broadcast(
        &self,
        input: Input,
        audience: String,
        recipients: Vec<(Origin, Option<String>)>,
    ) -> Result<(Broadcast, Vec<Summary>)> {
        if input.weight() * recipients.len() > MAX_TOTAL_BYTES {
            return Err(Error::TooLarge("the copies of a broadcast may hold at most 256 MiB in all".into()));
        }
        if self.is_stopping() {
            return Err(Error::Busy);
        }
        let title = excerpt(&parts_text(&input.parts, 500), 60);
        let broadcast =
            Broadcast { id: random_id("b"), title, audience, total: recipients.len(), created_at: Timestamp::now() };
        let ledger = self.clone();
        detached(async move {
            ledger.0.store.put(broadcast.clone()).await?;
            let create = |(origin, obstacle): (Origin, Option<String>)| {
                let origin = Origin { broadcast_id: Some(broadcast.id.clone()), ..origin };
                let (task, ledger) =
                    (Submission::new(origin, obstacle, input.clone(), Wait::No).into_task(), ledger.clone());
                let summary = task.summary(LISTED_CHARS);
                async move { ledger.create(task).await.map(|_| summary) }
            };
            let tasks = stream::iter(recipients).map(create).buffered(256).try_collect().await?;
            Ok((broadcast, tasks))
        })
        .await
    }

    pub async fn broadcasts(&self, limit: usize) -> Result<Vec<Broadcast>> {
        Ok(self.0.store.list("", limit).await?)
    }

    /// A broadcast with its tasks, in the order in which they were queued.
    pub async fn broadcast_tasks(&self, id: &str) -> Result<(Broadcast, Vec<Summary>)> {
        let broadcast = self.0.store.get::<Broadcast>(id).await?.ok_or(Error::NotFound("broadcast"))?;
        let tasks = self.0.store.tasks(&of_broadcast(id), Broadcast::MAX_AGENTS).await?;
        Ok((broadcast, tasks.into_iter().rev().map(|task| task.document).collect()))
    }

    pub async fn cancel_broadcast(&self, id: &str) -> Result<()> {
        let (ledger, filter) = (self.clone(), of_broadcast(id));
        detached(async move { ledger.cancel_all(filter).await }).await
    }
}

fn of_broadcast(id: &str) -> TaskFilter {
    TaskFilter { broadcast_id: Some(id.to_owned()), ..TaskFilter::default() }
}
