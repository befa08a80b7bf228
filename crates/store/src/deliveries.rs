//! The queues of webhooks and alerts.

use oacp_protocol::{Json, Timestamp};

use crate::sql::{query, run_rows};
use crate::{Change, Result, Store, Tx, next_seq};

/// One request to be made.
#[derive(Clone, Debug)]
pub struct Delivery {
    /// Deliveries with the same queue go out in order.
    pub queue: String,
    pub seq: i64,
    pub attempts: i64,
    /// Where it goes, in the sender's own form.
    pub target: Json,
    pub body: String,
}

impl Delivery {
    pub fn new(queue: String, target: Json, body: String) -> Self {
        Self { queue, seq: next_seq(), attempts: 0, target, body }
    }
}

/// A queue that is not empty.
#[derive(Debug)]
pub struct QueueHead {
    pub queue: String,
    pub due_at: Timestamp,
    pub length: i64,
}

impl Store {
    /// Only a queue's first delivery is ever postponed, so the latest due time is the queue's.
    pub async fn delivery_queues(&self) -> Result<Vec<QueueHead>> {
        let rows =
            query("SELECT queue, MAX(due_at), COUNT(*) FROM deliveries GROUP BY queue").rows(&self.0.reads).await?;
        rows.iter()
            .map(|row| Ok(QueueHead { queue: row.text(0)?, due_at: Timestamp(row.int(1)?), length: row.int(2)? }))
            .collect()
    }

    pub async fn next_delivery(&self, queue: &str) -> Result<Option<Delivery>> {
        let first = query("SELECT seq, attempts, target, body FROM deliveries WHERE queue = ? ORDER BY seq LIMIT 1");
        let Some(row) = first.bind(queue).rows(&self.0.reads).await?.pop() else { return Ok(None) };
        Ok(Some(Delivery {
            queue: queue.into(),
            seq: row.int(0)?,
            attempts: row.int(1)?,
            target: row.json(2)?,
            body: row.text(3)?,
        }))
    }

    pub async fn finish_delivery(&self, delivery: &Delivery) -> Result<()> {
        let delete = query("DELETE FROM deliveries WHERE queue = ? AND seq = ?");
        self.execute(delete.bind(delivery.queue.as_str()).bind(delivery.seq)).await.map(drop)
    }

    pub async fn postpone_delivery(&self, delivery: &Delivery, until: Timestamp) -> Result<()> {
        let update = query("UPDATE deliveries SET attempts = attempts + 1, due_at = ? WHERE queue = ? AND seq = ?");
        self.execute(update.bind(until.0).bind(delivery.queue.as_str()).bind(delivery.seq)).await.map(drop)
    }

    pub async fn drop_deliveries(&self, queue: &str) -> Result<()> {
        self.execute(query("DELETE FROM deliveries WHERE queue = ?").bind(queue)).await.map(drop)
    }
}

impl Tx {
    pub async fn enqueue(&mut self, deliveries: Vec<Delivery>) -> Result<()> {
        if deliveries.is_empty() {
            return Ok(());
        }
        let row = |d: Delivery| {
            vec![d.queue.into(), d.seq.into(), 0.into(), 0.into(), d.target.into_string().into(), d.body.into()]
        };
        run_rows(&mut self.connection, "INSERT INTO deliveries VALUES", deliveries.into_iter().map(row).collect(), "")
            .await?;
        self.changes.push(Change::Deliveries);
        Ok(())
    }
}
