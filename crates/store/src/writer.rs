//! The one writer: it drains a queue, commits once, and only then answers and notifies.

use std::any::Any;
use std::panic::AssertUnwindSafe;
use std::time::Instant;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use oacp_protocol::Json;
use tokio::sync::{mpsc, oneshot};

use crate::alerts::WantedAlerts;
use crate::sql::{Backend, Connection, Pool, Query, number, query};
use crate::tasks::write_tasks;
use crate::{Batch, Change, Error, Feed, ReplicaId, Result, Store, TaskWrite};

const QUEUE: usize = 16_384;
const BATCH: usize = 512;

/// An open write transaction. No other writer, in any replica, runs until it ends.
pub struct Tx {
    pub(crate) connection: Connection,
    pub(crate) changes: Vec<Change>,
    pub(crate) wanted_alerts: WantedAlerts,
}

type Answer = Box<dyn Any + Send>;
type Work = Box<dyn for<'a> FnOnce(&'a mut Tx) -> BoxFuture<'a, Result<Answer>> + Send>;
type TaskJob = (TaskWrite, oneshot::Sender<Result<()>>);
type WorkJob = (Work, oneshot::Sender<Result<Answer>>);

#[expect(clippy::large_enum_variant, reason = "the large variant is the common one")]
enum Job {
    Task(TaskJob),
    Work(WorkJob),
}

pub(crate) struct Writer {
    queue: mpsc::Sender<Job>,
    pool: Pool,
    pub wanted_alerts: WantedAlerts,
}

impl Writer {
    pub fn start(pool: Pool, feed: Feed, origin: ReplicaId) -> Self {
        let (queue, jobs) = mpsc::channel(QUEUE);
        let wanted_alerts = WantedAlerts::default();
        tokio::spawn(Committer { pool: pool.clone(), feed, origin, wanted_alerts: wanted_alerts.clone() }.run(jobs));
        Self { queue, pool, wanted_alerts }
    }

    pub async fn close(&self) {
        self.pool.close().await;
    }

    async fn ask<T>(&self, job: impl FnOnce(oneshot::Sender<Result<T>>) -> Job) -> Result<T> {
        let (reply, answer) = oneshot::channel();
        self.queue.try_send(job(reply)).map_err(|_| Error::Overloaded)?;
        answer.await.unwrap_or_else(|_| Err(Error::Unavailable("the writer has stopped".into())))
    }
}

impl Store {
    /// Runs `work` atomically, and answers once it is on disk. If it fails, nothing of it is kept.
    pub async fn write<T: Send + 'static>(
        &self,
        work: impl for<'a> FnOnce(&'a mut Tx) -> BoxFuture<'a, Result<T>> + Send + 'static,
    ) -> Result<T> {
        let work: Work = Box::new(|tx| Box::pin(async move { Ok(Box::new(work(tx).await?) as Answer) }));
        let answer = self.0.writer.ask(|reply| Job::Work((work, reply))).await?;
        Ok(*answer.downcast().expect("the writer hands back what the work returned"))
    }

    /// Writes with one statement, and gives the number of rows that it changed.
    pub(crate) async fn execute(&self, statement: Query) -> Result<u64> {
        self.write(|tx| Box::pin(statement.run(&mut tx.connection))).await
    }

    /// Appends to a task's log, or fails with [`Error::Conflict`] if the task is no longer at `write.base`.
    pub async fn write_task(&self, write: TaskWrite) -> Result<()> {
        self.0.writer.ask(|reply| Job::Task((write, reply))).await
    }

    /// How many writes wait for the next commit.
    pub fn waiting_writes(&self) -> usize {
        QUEUE - self.0.writer.queue.capacity()
    }
}

struct Committer {
    pool: Pool,
    feed: Feed,
    origin: ReplicaId,
    wanted_alerts: WantedAlerts,
}

impl Committer {
    async fn run(self, mut queue: mpsc::Receiver<Job>) {
        let mut jobs = Vec::new();
        while queue.recv_many(&mut jobs, BATCH).await > 0 {
            // Requests that are ready to run join this commit instead of paying for their own.
            let mut gathered = 0;
            while gathered < jobs.len() && jobs.len() < BATCH {
                gathered = jobs.len();
                tokio::task::yield_now().await;
                jobs.extend(std::iter::from_fn(|| queue.try_recv().ok()).take(BATCH));
            }
            let (mut tasks, mut works) = (Vec::new(), Vec::new());
            for job in jobs.drain(..) {
                match job {
                    Job::Task(job) => tasks.push(job),
                    Job::Work(job) => works.push(job),
                }
            }
            let started = Instant::now();
            self.commit(tasks, works).await;
            metrics::histogram!("oacp_commit_seconds").record(started.elapsed());
        }
    }

    async fn commit(&self, tasks: Vec<TaskJob>, works: Vec<WorkJob>) {
        let (writes, task_replies): (Vec<_>, Vec<_>) = tasks.into_iter().unzip();
        let (works, work_replies): (Vec<_>, Vec<_>) = works.into_iter().unzip();
        match self.transact(&writes, works).await {
            Ok((task_outcomes, work_outcomes)) => {
                answer(task_replies, task_outcomes);
                answer(work_replies, work_outcomes);
            }
            Err(error) => {
                tracing::error!(%error, "a commit failed");
                metrics::counter!("oacp_commit_failures_total").increment(1);
                answer(task_replies, std::iter::repeat_with(|| Err(error.clone())));
                answer(work_replies, std::iter::repeat_with(|| Err(error.clone())));
            }
        }
    }

    async fn transact(&self, writes: &[TaskWrite], works: Vec<Work>) -> Result<(Vec<Result<()>>, Vec<Result<Answer>>)> {
        let wanted_alerts = self.wanted_alerts.clone();
        let mut tx = Tx { connection: self.pool.acquire().await?, changes: Vec::new(), wanted_alerts };
        let outcome = async {
            let tasks = tx.begin_with(writes).await?;
            let mut answers = Vec::new();
            for work in works {
                answers.push(tx.isolated(work).await?);
            }
            Ok(((tasks, answers), self.record_changes(&mut tx).await?))
        };
        let outcome = outcome.await;
        let (outcomes, batch) = tx.connection.end(outcome).await?;
        if let Some(batch) = batch {
            self.feed.publish(batch);
        }
        // A commit to a file that was deleted meanwhile is not on disk.
        self.pool.check_files()?;
        Ok(outcomes)
    }

    async fn record_changes(&self, tx: &mut Tx) -> Result<Option<Batch>> {
        if tx.changes.is_empty() {
            return Ok(None);
        }
        let mut batch = Batch { number: 0, origin: self.origin, changes: std::mem::take(&mut tx.changes) };
        let insert = query("INSERT INTO changes SELECT COALESCE(MAX(number), 0) + 1, ? FROM changes RETURNING number");
        batch.number = number(&insert.bind(Json::of(&batch).into_string()).rows_in(&mut tx.connection).await?)?;
        if batch.number % 256 == 0 {
            let expired = query("DELETE FROM changes WHERE number <= ?").bind(batch.number - Feed::KEPT);
            expired.run(&mut tx.connection).await?;
        }
        if tx.connection.backend == Backend::Postgres {
            tx.connection.script("NOTIFY oacp_changes").await?;
        }
        Ok(Some(batch))
    }
}

impl Tx {
    /// Writes all tasks at once. If that fails, it starts over one by one, so that only the culprit fails.
    async fn begin_with(&mut self, writes: &[TaskWrite]) -> Result<Vec<Result<()>>> {
        self.connection.begin().await?;
        let Err(error) = write_tasks(self, writes).await else { return Ok(vec![Ok(()); writes.len()]) };
        drop(self.connection.end::<()>(Err(error)).await);
        self.changes.clear();
        self.connection.begin().await?;
        let mut outcomes = Vec::new();
        for write in writes {
            let write = [write.clone()];
            outcomes.push(self.isolated(|tx| Box::pin(async move { write_tasks(tx, &write).await })).await?);
        }
        Ok(outcomes)
    }

    /// The outer error means that the whole transaction is lost; the inner one, only this work.
    async fn isolated<T>(
        &mut self,
        work: impl for<'a> FnOnce(&'a mut Self) -> BoxFuture<'a, Result<T>>,
    ) -> Result<Result<T>> {
        let changes_before = self.changes.len();
        self.connection.script("SAVEPOINT work").await?;
        // A panic would otherwise end the writer, and with it every later write.
        let outcome = AssertUnwindSafe(async { work(self).await }).catch_unwind().await;
        match outcome.unwrap_or_else(|_| Err(Error::Corrupt("the code that changes it panicked".into()))) {
            Ok(value) => self.connection.script("RELEASE work").await.map(|()| Ok(value)),
            Err(error) => {
                self.changes.truncate(changes_before);
                let undone = self.connection.script("ROLLBACK TO work; RELEASE work").await;
                if undone.is_ok() { Ok(Err(error)) } else { Err(error) }
            }
        }
    }
}

fn answer<T>(replies: Vec<oneshot::Sender<T>>, outcomes: impl IntoIterator<Item = T>) {
    // A caller that has gone needs no answer.
    replies.into_iter().zip(outcomes).for_each(|(reply, outcome)| drop(reply.send(outcome)));
}
