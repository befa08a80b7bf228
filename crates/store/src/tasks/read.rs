//! Finding tasks. Each query walks an index in order, so its cost follows the page and not the ledger.

use oacp_protocol::{State, Timestamp};
use serde::de::DeserializeOwned;

use crate::sql::{Query, Row, key, number, query};
use crate::{ReplicaId, Result, Store, Stored};

/// The part of a task's log after some version.
#[derive(Debug)]
pub struct Log {
    pub owner: Option<ReplicaId>,
    /// The entries of each commit, oldest first.
    pub commits: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub struct TaskFilter {
    pub agent_id: Option<String>,
    /// Empty means any.
    pub states: Vec<State>,
    pub direction: Option<&'static str>,
    pub conversation_id: Option<String>,
    pub parent_id: Option<String>,
    pub broadcast_id: Option<String>,
    pub scope: Option<String>,
    pub context_id: Option<String>,
    pub remote_id: Option<String>,
    pub updated_before: Option<Timestamp>,
    pub before_seq: Option<i64>,
}

/// One caller's tasks, the most recently updated first.
#[derive(Clone, Debug, Default)]
pub struct ScopeQuery {
    pub scope: String,
    pub context_id: Option<String>,
    pub state: Option<State>,
    pub updated_after: Option<Timestamp>,
    /// The time and sequence number at which the page before ended.
    pub after: Option<(Timestamp, i64)>,
}

/// A task's place in its caller's list.
#[derive(Clone, Debug)]
pub struct ScopeRow {
    pub id: String,
    pub updated_at: Timestamp,
    pub seq: i64,
}

impl TaskFilter {
    /// The conditions that no index on state covers.
    fn conditions(&self, query: Query) -> Query {
        query
            .when(" AND parent_id = ?", self.parent_id.as_deref())
            .when(" AND broadcast_id = ?", self.broadcast_id.as_deref())
            .when(" AND scope = ?", self.scope.as_deref())
            .when(" AND context_id = ?", key(&self.context_id))
            .when(" AND remote_id = ?", key(&self.remote_id))
            .when(" AND updated_at < ?", self.updated_before.map(|time| time.0))
            .when(" AND seq < ?", self.before_seq)
    }

    /// The index ranges that together hold the matches.
    fn ranges(&self) -> Vec<Query> {
        let is_narrow =
            [&self.conversation_id, &self.parent_id, &self.broadcast_id, &self.scope].iter().any(|key| key.is_some());
        let states = if self.states.is_empty() { &State::ALL[..] } else { &self.states };
        if is_narrow {
            // `|| ''` keeps the planner off the wider indexes.
            let rest = query(" AND state || '' IN ").list(states.iter().map(|state| state.as_str()));
            let rest = rest
                .when(" AND agent_id || '' = ?", self.agent_id.as_deref())
                .when(" AND direction = ?", self.direction);
            let starts = match self.conversation_id.as_deref() {
                Some(id) => {
                    vec![query("conversation_id = ?").bind(id), query("conversation_id IS NULL AND id = ?").bind(id)]
                }
                None => vec![query("1 = 1")],
            };
            return starts.into_iter().map(|start| start.append(rest.clone())).collect();
        }
        if self.states.is_empty() && self.agent_id.is_none() && self.direction.is_none() {
            return vec![query("1 = 1")];
        }
        let in_state = |state: &State| query("state = ?").bind(state.as_str());
        if let Some(agent_id) = self.agent_id.as_deref() {
            let range = |state| in_state(state).push(" AND agent_id = ?").bind(agent_id);
            return states.iter().map(|state| range(state).when(" AND direction || '' = ?", self.direction)).collect();
        }
        let directions = self.direction.map_or(vec!["inbound", "outbound"], |direction| vec![direction]);
        let pairs = states.iter().flat_map(|state| directions.iter().map(move |direction| (state, *direction)));
        pairs.map(|(state, direction)| in_state(state).push(" AND direction = ?").bind(direction)).collect()
    }
}

fn bodies<T: DeserializeOwned>(rows: &[Row]) -> Result<Vec<Stored<T>>> {
    rows.iter().map(|row| Ok(Stored { seq: row.int(0)?, document: row.json(1)? })).collect()
}

impl Store {
    /// A task's log after version `after`, or nothing if there is no such task.
    pub async fn task_log(&self, id: &str, after: i64) -> Result<Option<Log>> {
        let select = query(
            "SELECT owner, task_log.body FROM tasks LEFT JOIN task_log ON task_id = id AND task_log.version > ?
             WHERE id = ? ORDER BY task_log.version",
        );
        let rows = select.bind(after).bind(id).rows(&self.0.reads).await?;
        let Some(first) = rows.first() else { return Ok(None) };
        let commits = rows.iter().filter_map(|row| row.maybe_text(1).transpose()).collect::<Result<_>>()?;
        Ok(Some(Log { owner: first.maybe_int(0)?.map(ReplicaId), commits }))
    }

    /// The bodies of matching tasks, newest first.
    pub async fn tasks<T: DeserializeOwned>(&self, filter: &TaskFilter, limit: usize) -> Result<Vec<Stored<T>>> {
        let newest = |query: Query| query.push(" ORDER BY seq DESC LIMIT ?").bind(limit as i64);
        let from = |select, range| newest(filter.conditions(query(select).append(range)));
        let mut ranges = filter.ranges();
        let select = if ranges.len() == 1 {
            from("SELECT seq, body FROM tasks WHERE ", ranges.remove(0))
        } else {
            let mut union = query("SELECT seq, body FROM tasks WHERE seq IN (SELECT seq FROM (");
            for (position, range) in ranges.into_iter().enumerate() {
                union = union.push(if position == 0 { "SELECT seq FROM (" } else { " UNION ALL SELECT seq FROM (" });
                union = union.append(from("SELECT seq FROM tasks WHERE ", range)).push(") AS one_range");
            }
            newest(union.push(") AS all_ranges")).push(") ORDER BY seq DESC")
        };
        bodies(&select.rows(&self.0.reads).await?)
    }

    /// A page of one caller's tasks, and how many match in all.
    pub async fn scope_tasks(&self, filter: &ScopeQuery, limit: usize) -> Result<(Vec<ScopeRow>, i64)> {
        // Sorting one context costs less than walking the whole scope by time, which `+ 0` rules out.
        let updated = if filter.context_id.is_some() { "updated_at + 0" } else { "updated_at" };
        let matching = query(" FROM tasks WHERE scope = ?")
            .bind(filter.scope.as_str())
            .when(" AND context_id = ?", key(&filter.context_id))
            .when(" AND state || '' = ?", filter.state.map(State::as_str))
            .when(&format!(" AND {updated} >= ?"), filter.updated_after.map(|time| time.0));
        let total = if filter.context_id.is_none() && filter.updated_after.is_none() {
            let counts = self.task_counts(&[&filter.scope]).await?.remove(&filter.scope).unwrap_or_default();
            counts.sum(|state| filter.state.is_none_or(|wanted| wanted == state))
        } else {
            number(&query("SELECT COUNT(*)").append(matching.clone()).rows(&self.0.reads).await?)?
        };
        let mut page = query("SELECT id, updated_at, seq").append(matching);
        if let Some((time, seq)) = filter.after {
            page = page.push(&format!(" AND {updated} <= ? AND (updated_at < ? OR seq < ?)"));
            page = page.bind(time.0).bind(time.0).bind(seq);
        }
        let page = page.push(&format!(" ORDER BY {updated} DESC, seq DESC LIMIT ?")).bind(limit as i64);
        let read = |row: &Row| Ok(ScopeRow { id: row.text(0)?, updated_at: Timestamp(row.int(1)?), seq: row.int(2)? });
        Ok((page.rows(&self.0.reads).await?.iter().map(read).collect::<Result<_>>()?, total))
    }

    /// The scopes that have unfinished tasks in one direction.
    pub async fn active_scopes(&self, direction: &str) -> Result<Vec<String>> {
        // `|| ''` keeps the planner on the index of states.
        let select = query("SELECT DISTINCT scope || '' FROM tasks WHERE scope || '' <> '' AND direction = ?");
        let select = select.bind(direction).push(" AND state IN ").list(State::ACTIVE.map(State::as_str));
        select.rows(&self.0.reads).await?.iter().map(|row| row.text(0)).collect()
    }

    /// How many outbound tasks wait for input, and how many running ones have a row from before `since`.
    pub async fn count_unattended(&self, since: Timestamp) -> Result<(i64, i64)> {
        let count = query(
            "SELECT (SELECT COUNT(*) FROM tasks WHERE state IN ('input-required', 'auth-required') AND direction = 'outbound'),
                    (SELECT COUNT(*) FROM tasks WHERE state IN ('submitted', 'working') AND updated_at < ?)",
        );
        let rows = count.bind(since.0).rows(&self.0.reads).await?;
        rows.first().map_or(Ok((0, 0)), |row| Ok((row.int(0)?, row.int(1)?)))
    }

    /// The tasks that no other live replica owns, but that need an owner. Oldest first, each with its last owner.
    pub async fn claimable_tasks(&self) -> Result<Vec<(String, ReplicaId)>> {
        let select = query(
            "SELECT id, owner FROM tasks WHERE owner IS NOT NULL AND owner NOT IN (SELECT id FROM replicas WHERE id <> ?)
             ORDER BY seq + 0",
        );
        let rows = select.bind(self.replica_id().0).rows(&self.0.reads).await?;
        rows.iter().map(|row| Ok((row.text(0)?, ReplicaId(row.int(1)?)))).collect()
    }
}
