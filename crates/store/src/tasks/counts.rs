//! Counts and statistics, kept in step with the tasks by the transaction that writes them.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use oacp_protocol::{State, Timestamp};

use super::TaskWrite;
use crate::sql::{Connection, query, run_rows};
use crate::{Error, Result, Store};

/// Durations are counted in buckets of this many to a doubling.
const BUCKETS_PER_DOUBLING: f64 = 3.0;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct AgentCounts {
    pub by_state: BTreeMap<State, i64>,
    pub last_task_at: Option<Timestamp>,
}

impl AgentCounts {
    pub fn sum(&self, wanted: impl Fn(State) -> bool) -> i64 {
        self.by_state.iter().filter(|(state, _)| wanted(**state)).map(|(_, n)| n).sum()
    }
}

/// How many tasks ended in one hour and state, after about one duration.
#[derive(Clone, Debug, PartialEq)]
pub struct OutcomeRow {
    pub hour: Timestamp,
    pub state: State,
    pub duration: Duration,
    pub count: i64,
}

/// What a task is counted under: all agents, its own, and for an inbound task its caller's scope.
pub(super) fn count_keys<'a>(agent_id: &'a str, direction: &str, scope: Option<&'a str>) -> [Option<&'a str>; 3] {
    [Some(""), Some(agent_id), scope.filter(|_| direction == "inbound")]
}

#[derive(Default)]
pub(super) struct Tally<'a> {
    counts: BTreeMap<(&'a str, State), (i64, i64)>,
    outcomes: BTreeMap<(i64, &'a str, State, i64), i64>,
}

impl<'a> Tally<'a> {
    pub fn count(&mut self, write: &'a TaskWrite) {
        let row = &write.row;
        if write.was != Some(row.state) {
            let keys = count_keys(&row.agent_id, row.direction, row.scope.as_deref());
            self.add(keys, row.state, 1, if write.base == 0 { row.updated_at.0 } else { 0 });
            write.was.into_iter().for_each(|was| self.add(keys, was, -1, 0));
        }
        if let Some(duration) = write.ended_after {
            let hour = row.updated_at.seconds() / 3600;
            let bucket = ((duration.as_millis() as f64).max(1.0).log2() * BUCKETS_PER_DOUBLING).round() as i64;
            *self.outcomes.entry((hour, "", row.state, bucket)).or_default() += 1;
            if row.state.is_failure() {
                *self.outcomes.entry((hour, &row.agent_id, row.state, 0)).or_default() += 1;
            }
        }
    }

    pub fn add(&mut self, keys: [Option<&'a str>; 3], state: State, change: i64, created_at: i64) {
        for key in keys.into_iter().flatten() {
            let (n, last_at) = self.counts.entry((key, state)).or_default();
            (*n, *last_at) = (*n + change, created_at.max(*last_at));
        }
    }

    pub async fn write(self, connection: &mut Connection) -> Result<()> {
        let counts = self.counts.into_iter();
        let counts =
            counts.map(|((agent, state), (n, at))| vec![agent.into(), state.as_str().into(), n.into(), at.into()]);
        let add = " ON CONFLICT (agent_id, state) DO UPDATE SET n = task_counts.n + excluded.n,
            last_at = CASE WHEN excluded.last_at > task_counts.last_at THEN excluded.last_at ELSE task_counts.last_at END";
        run_rows(connection, "INSERT INTO task_counts VALUES", counts.collect(), add).await?;
        let outcomes = self.outcomes.into_iter().map(|((hour, agent, state, bucket), n)| {
            vec![hour.into(), agent.into(), state.as_str().into(), bucket.into(), n.into()]
        });
        let add = " ON CONFLICT (hour, agent_id, state, bucket) DO UPDATE SET n = task_outcomes.n + excluded.n";
        run_rows(connection, "INSERT INTO task_outcomes VALUES", outcomes.collect(), add).await.map(drop)
    }
}

impl Store {
    /// Task counts for each of these agents that has any. The empty id stands for all agents together.
    pub async fn task_counts(&self, agent_ids: &[&str]) -> Result<HashMap<String, AgentCounts>> {
        let mut found: HashMap<String, AgentCounts> = HashMap::new();
        if agent_ids.is_empty() {
            return Ok(found);
        }
        let select = query("SELECT agent_id, state, n, last_at FROM task_counts WHERE agent_id IN ");
        for row in select.list(agent_ids.iter().copied()).rows(&self.0.reads).await? {
            let (counts, n) = (found.entry(row.text(0)?).or_default(), row.int(2)?);
            counts.last_task_at = counts.last_task_at.max(Some(Timestamp(row.int(3)?)));
            if n > 0 {
                counts.by_state.insert(row.text(1)?.parse().map_err(Error::Corrupt)?, n);
            }
        }
        Ok(found)
    }

    pub async fn outcomes(&self, since: Timestamp) -> Result<Vec<OutcomeRow>> {
        let select = query("SELECT hour, state, bucket, n FROM task_outcomes WHERE hour >= ? AND agent_id = ''");
        let mut outcomes = Vec::new();
        for row in select.bind(since.seconds() / 3600).rows(&self.0.reads).await? {
            outcomes.push(OutcomeRow {
                hour: Timestamp(row.int(0)? * 3_600_000),
                state: row.text(1)?.parse().map_err(Error::Corrupt)?,
                duration: Duration::from_millis((row.int(2)? as f64 / BUCKETS_PER_DOUBLING).exp2().round() as u64),
                count: row.int(3)?,
            });
        }
        Ok(outcomes)
    }

    /// The agents with the most failed tasks, each with its count.
    pub async fn most_failing(&self, since: Timestamp, limit: i64) -> Result<Vec<(String, i64)>> {
        let select = query(
            "SELECT agent_id, CAST(SUM(n) AS BIGINT) FROM task_outcomes WHERE hour >= ? AND agent_id <> ''
             GROUP BY agent_id ORDER BY 2 DESC, 1 LIMIT ?",
        );
        let rows = select.bind(since.seconds() / 3600).bind(limit).rows(&self.0.reads).await?;
        rows.iter().map(|row| Ok((row.text(0)?, row.int(1)?))).collect()
    }
}
