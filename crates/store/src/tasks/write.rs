use super::counts::{Tally, count_keys};
use super::{TaskRow, TaskWrite};
use crate::sql::{Param, key, query, run_rows};
use crate::{Change, Error, Result, Store, Tx};

const UPDATE_HEAD: &str =
    "UPDATE tasks SET state = new.column3, context_id = new.column4, remote_id = new.column5, updated_at = new.column6,
     version = new.column7, owner = new.column8, body = new.column9 FROM (VALUES";
const UPDATE_TAIL: &str = ") AS new WHERE tasks.id = new.column1 AND tasks.version = new.column2";

/// Writes all, or fails as a whole. The number of statements does not grow with the number of tasks.
pub(crate) async fn write_tasks(tx: &mut Tx, writes: &[TaskWrite]) -> Result<()> {
    let (mut inserts, mut updates, mut log, mut tally) = (Vec::new(), Vec::new(), Vec::new(), Tally::default());
    let mut ids = foldhash::HashSet::default();
    for write in writes {
        let row = &write.row;
        if !ids.insert(&row.id) {
            return Err(Error::Conflict);
        }
        if write.base == 0 {
            inserts.push(fixed_columns(row).into_iter().chain(moving_columns(row)).collect());
        } else {
            updates.push([row.id.as_str().into(), write.base.into()].into_iter().chain(moving_columns(row)).collect());
        }
        log.push(vec![row.id.as_str().into(), row.version.into(), write.entries.as_str().into()]);
        tally.count(write);
        tx.changes.push(Change::Task { id: row.id.clone(), state: row.state, was: write.was, version: row.version });
    }
    let connection = &mut tx.connection;
    let written = run_rows(connection, "INSERT INTO tasks VALUES", inserts, " ON CONFLICT (id) DO NOTHING").await?
        + run_rows(connection, UPDATE_HEAD, updates, UPDATE_TAIL).await?;
    if written != writes.len() as u64 {
        return Err(Error::Conflict);
    }
    for TaskWrite { row, .. } in writes.iter().filter(|write| write.alone_in_context) {
        let rivals = query(
            "SELECT 1 FROM tasks WHERE scope = ? AND context_id = ? AND state || '' = 'working' AND id <> ? LIMIT 1",
        );
        let rivals = rivals.bind(row.scope.clone()).bind(key(&row.context_id)).bind(row.id.as_str());
        if !rivals.rows_in(connection).await?.is_empty() {
            return Err(Error::Busy);
        }
    }
    run_rows(connection, "INSERT INTO task_log VALUES", log, "").await?;
    tally.write(connection).await?;
    for alert in writes.iter().filter_map(|write| write.alert.clone()) {
        tx.raise(alert).await?;
    }
    for (queue, target) in writes.iter().flat_map(|write| &write.redirects) {
        tx.redirect_deliveries(queue, target).await?;
    }
    tx.enqueue(writes.iter().flat_map(|write| write.deliveries.clone()).collect()).await
}

fn fixed_columns(row: &TaskRow) -> [Param; 8] {
    [
        row.id.as_str().into(),
        row.seq.into(),
        row.agent_id.as_str().into(),
        row.direction.into(),
        row.conversation_id.clone().into(),
        row.parent_id.clone().into(),
        row.broadcast_id.clone().into(),
        row.scope.clone().into(),
    ]
}

fn moving_columns(row: &TaskRow) -> [Param; 7] {
    [
        row.state.as_str().into(),
        key(&row.context_id).into(),
        key(&row.remote_id).into(),
        row.updated_at.0.into(),
        row.version.into(),
        row.owner.map(|owner| owner.0).into(),
        row.body.as_str().into(),
    ]
}

impl Tx {
    /// Writes several tasks as part of a larger transaction.
    pub async fn write_tasks(&mut self, writes: &[TaskWrite]) -> Result<()> {
        write_tasks(self, writes).await
    }
}

impl Store {
    /// Deletes tasks with their logs and undelivered webhooks, and gives how many there were. `ids` must not be empty.
    pub async fn delete_tasks(&self, ids: Vec<String>) -> Result<usize> {
        self.write(|tx| {
            Box::pin(async move {
                let rows = query("DELETE FROM tasks WHERE id IN ")
                    .list(ids.clone())
                    .push(" RETURNING id, agent_id, state, direction, scope");
                let rows = rows.rows_in(&mut tx.connection).await?;
                tx.drop_hook_queues(&ids).await?;
                query("DELETE FROM task_log WHERE task_id IN ").list(ids).run(&mut tx.connection).await?;
                let mut tally = Tally::default();
                for row in &rows {
                    tally.add(
                        count_keys(row.get(1)?, row.get(3)?, row.get(4)?),
                        row.text(2)?.parse().map_err(Error::Corrupt)?,
                        -1,
                        0,
                    );
                    tx.changes.push(Change::TaskGone { id: row.text(0)? });
                }
                tally.write(&mut tx.connection).await?;
                Ok(rows.len())
            })
        })
        .await
    }
}
