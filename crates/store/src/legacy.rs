//! Reading the database of the Python control panel, at its `user_version` 1.

use std::path::Path;

use oacp_protocol::Timestamp;

use crate::sql::{Pool, Row, number, query};
use crate::{Error, Result};

const PAGE: i64 = 200;

pub struct Database(Pool);

pub struct Agent {
    pub id: String,
    pub url: String,
    pub host: String,
    pub card: String,
    pub card_hash: String,
    pub first_seen_at: Timestamp,
    pub checked_at: Timestamp,
    pub last_ok_at: Timestamp,
    pub failures: i64,
    pub changed_at: Option<Timestamp>,
    pub prev_hash: Option<String>,
    pub token_hash: String,
}

pub struct Task {
    pub row: i64,
    pub id: String,
    pub agent_id: String,
    pub agent_name: String,
    pub agent_url: String,
    pub endpoint: Option<String>,
    pub remote_task_id: Option<String>,
    pub context_id: Option<String>,
    pub state: String,
    pub input_text: String,
    pub request: Option<String>,
    pub response: Option<String>,
    pub error: Option<String>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    pub message_count: i64,
    pub events: Vec<Event>,
}

pub struct Event {
    pub at: Timestamp,
    pub kind: String,
    pub payload: Option<String>,
}

fn time(row: &Row, column: usize) -> Result<Timestamp> {
    row.text(column)?.parse().map_err(Error::Corrupt)
}

impl Database {
    pub(crate) async fn open(pool: Pool, path: &Path) -> Result<Self> {
        let database = Self(pool);
        let version = number(&query("PRAGMA user_version").rows(&database.0).await?)?;
        if version != 1 || database.size().await.is_err() {
            return Err(Error::Refused(format!(
                "{} was made neither by oacp nor by the Python control panel",
                path.display()
            )));
        }
        Ok(database)
    }

    /// The number of agents and tasks.
    pub async fn size(&self) -> Result<u64> {
        let count = query("SELECT (SELECT COUNT(manage_token) FROM agents) + (SELECT COUNT(input_text) FROM tasks)");
        Ok(number(&count.rows(&self.0).await?)? as u64)
    }

    pub async fn agents_after(&self, id: &str) -> Result<Vec<Agent>> {
        let select = query(
            "SELECT id, url, host, card, card_hash, first_seen_at, checked_at, last_ok_at, failures, changed_at, prev_hash,
             manage_token FROM agents WHERE id > ? ORDER BY id LIMIT ?",
        );
        let read = |row: &Row| {
            Ok(Agent {
                id: row.text(0)?,
                url: row.text(1)?,
                host: row.text(2)?,
                card: row.text(3)?,
                card_hash: row.text(4)?,
                first_seen_at: time(row, 5)?,
                checked_at: time(row, 6)?,
                last_ok_at: time(row, 7)?,
                failures: row.int(8)?,
                changed_at: row.maybe_text(9)?.map(|_| time(row, 9)).transpose()?,
                prev_hash: row.maybe_text(10)?,
                token_hash: row.text(11)?,
            })
        };
        select.bind(id).bind(PAGE).rows(&self.0).await?.iter().map(read).collect()
    }

    pub async fn tasks_after(&self, row: i64) -> Result<Vec<Task>> {
        let select = query(
            "SELECT rowid, id, agent_id, agent_name, agent_url, endpoint, remote_task_id, context_id, state, input_text,
             request_json, response_json, error, created_at, updated_at, message_count
             FROM tasks WHERE rowid > ? ORDER BY rowid LIMIT ?",
        );
        let mut tasks = Vec::new();
        for row in select.bind(row).bind(PAGE).rows(&self.0).await? {
            tasks.push(Task {
                row: row.int(0)?,
                id: row.text(1)?,
                agent_id: row.text(2)?,
                agent_name: row.text(3)?,
                agent_url: row.text(4)?,
                endpoint: row.maybe_text(5)?,
                remote_task_id: row.maybe_text(6)?,
                context_id: row.maybe_text(7)?,
                state: row.text(8)?,
                input_text: row.text(9)?,
                request: row.maybe_text(10)?,
                response: row.maybe_text(11)?,
                error: row.maybe_text(12)?,
                created_at: time(&row, 13)?,
                updated_at: time(&row, 14)?,
                message_count: row.int(15)?,
                events: self.events(row.text(1)?).await?,
            });
        }
        Ok(tasks)
    }

    async fn events(&self, task_id: String) -> Result<Vec<Event>> {
        let select = query("SELECT at, kind, payload FROM task_events WHERE task_id = ? ORDER BY id").bind(task_id);
        let read = |row: &Row| Ok(Event { at: time(row, 0)?, kind: row.text(1)?, payload: row.maybe_text(2)? });
        select.rows(&self.0).await?.iter().map(read).collect()
    }
}
