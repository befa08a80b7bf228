//! The queues of webhooks and alerts.

use oacp_protocol::{Json, Timestamp};

use crate::sql::{Row, query, run_rows};
use crate::{Change, Result, Store, Tx, next_seq, seq_at};

const IN_ORDER: &str = "SELECT seq, attempts, target, body FROM deliveries WHERE queue = ? ORDER BY seq";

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
    pub const HOOK_PREFIX: &str = "hook ";
    pub const ALERT_PREFIX: &str = "alert ";

    /// The queue of one of a task's webhooks. It is deleted with the task.
    pub fn hook_queue(task_id: &str, hook_id: &str) -> String {
        format!("{}{task_id} {hook_id}", Self::HOOK_PREFIX)
    }

    pub fn new(queue: String, target: Json, body: String) -> Self {
        Self { queue, seq: next_seq(), attempts: 0, target, body }
    }

    pub fn was_queued_before(&self, time: Timestamp) -> bool {
        self.seq < seq_at(time)
    }

    fn read(queue: &str, row: &Row) -> Result<Self> {
        Ok(Self {
            queue: queue.into(),
            seq: row.int(0)?,
            attempts: row.int(1)?,
            target: row.json(2)?,
            body: row.text(3)?,
        })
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
        let first = query(IN_ORDER).push(" LIMIT 1").bind(queue).rows(&self.0.reads).await?.pop();
        first.map(|row| Delivery::read(queue, &row)).transpose()
    }

    pub async fn finish_delivery(&self, delivery: &Delivery) -> Result<()> {
        let delivery = delivery.clone();
        self.write(|tx| Box::pin(async move { tx.delete_delivery(&delivery).await })).await
    }

    /// Drops a delivery that failed, unless it was redirected meanwhile, and has the next one wait until `resume_at`.
    /// If that one was queued before `stale_before`, it takes over the count of attempts.
    pub async fn give_up_delivery(
        &self,
        failed: &Delivery,
        resume_at: Timestamp,
        stale_before: Timestamp,
    ) -> Result<()> {
        let queue = failed.queue.as_str();
        let delete = query("DELETE FROM deliveries WHERE queue = ? AND seq = ? AND target = ?");
        let delete = delete.bind(queue).bind(failed.seq).bind(failed.target.get());
        let pass_on = query(
            "UPDATE deliveries SET due_at = ?, attempts = CASE WHEN seq < ? THEN ? ELSE attempts END
             WHERE queue = ? AND seq = (SELECT MIN(seq) FROM deliveries WHERE queue = ?)",
        );
        let pass_on =
            pass_on.bind(resume_at.0).bind(seq_at(stale_before)).bind(failed.attempts).bind(queue).bind(queue);
        self.write(|tx| {
            Box::pin(async move {
                if delete.run(&mut tx.connection).await? > 0 {
                    pass_on.run(&mut tx.connection).await?;
                }
                Ok(())
            })
        })
        .await
    }

    /// A delivery that was redirected meanwhile stays due.
    pub async fn postpone_delivery(&self, delivery: &Delivery, until: Timestamp) -> Result<()> {
        let update = query("UPDATE deliveries SET attempts = attempts + 1, due_at = ? WHERE queue = ? AND seq = ?");
        let update = update.bind(until.0).bind(delivery.queue.as_str()).bind(delivery.seq);
        self.execute(update.push(" AND target = ?").bind(delivery.target.get())).await.map(drop)
    }

    pub async fn drop_deliveries(&self, queue: &str) -> Result<()> {
        self.execute(query("DELETE FROM deliveries WHERE queue = ?").bind(queue)).await.map(drop)
    }
}

impl Tx {
    pub async fn deliveries(&mut self, queue: &str) -> Result<Vec<Delivery>> {
        let rows = query(IN_ORDER).bind(queue).rows_in(&mut self.connection).await?;
        rows.iter().map(|row| Delivery::read(queue, row)).collect()
    }

    pub async fn delete_delivery(&mut self, delivery: &Delivery) -> Result<()> {
        let delete = query("DELETE FROM deliveries WHERE queue = ? AND seq = ?");
        delete.bind(delivery.queue.as_str()).bind(delivery.seq).run(&mut self.connection).await.map(drop)
    }

    /// Changes the target of one delivery, if it still waits, and not when it is due.
    pub async fn retarget_delivery(&mut self, queue: &str, seq: i64, target: &Json) -> Result<()> {
        let update = query("UPDATE deliveries SET target = ? WHERE queue = ? AND seq = ?");
        update.bind(target.get()).bind(queue).bind(seq).run(&mut self.connection).await.map(drop)
    }

    /// Keeps a queue's newest `keep` deliveries and the one that is postponed, and gives how many went.
    pub async fn trim_deliveries(&mut self, queue: &str, keep: u16) -> Result<u64> {
        let delete = query(
            "DELETE FROM deliveries WHERE queue = ? AND due_at = 0
             AND seq <= (SELECT seq FROM deliveries WHERE queue = ? ORDER BY seq DESC LIMIT 1 OFFSET ?)",
        );
        delete.bind(queue).bind(queue).bind(i64::from(keep)).run(&mut self.connection).await
    }

    /// Sends what waits in a queue to another target, starting now.
    pub(crate) async fn redirect_deliveries(&mut self, queue: &str, target: &Json) -> Result<()> {
        let update = query("UPDATE deliveries SET target = ?, attempts = 0, due_at = 0 WHERE queue = ?");
        if update.bind(target.get()).bind(queue).run(&mut self.connection).await? > 0 {
            self.changes.push(Change::Deliveries);
        }
        Ok(())
    }

    pub(crate) async fn drop_hook_queues(&mut self, task_ids: &[String]) -> Result<()> {
        // Matched here, since a range of text in SQL depends on the database's collation.
        for row in query("SELECT DISTINCT queue FROM deliveries").rows_in(&mut self.connection).await? {
            let queue = row.text(0)?;
            let names = queue.strip_prefix(Delivery::HOOK_PREFIX).and_then(|names| names.split_once(' '));
            if names.is_some_and(|(task_id, _)| task_ids.iter().any(|id| id == task_id)) {
                query("DELETE FROM deliveries WHERE queue = ?").bind(queue).run(&mut self.connection).await?;
            }
        }
        Ok(())
    }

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
