//! Figures for the whole ledger, read from running totals and never from a scan.

use std::collections::BTreeMap;
use std::time::Duration;

use oacp_protocol::{State, Timestamp};
use oacp_store::{AgentCounts, TaskFilter};
use serde::Serialize;

use crate::summary::STALLED_AFTER;
use crate::{Direction, Ledger, Result, Summary};

const HOUR: Duration = Duration::from_secs(3600);

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Overview {
    /// Every hour of the period, oldest first.
    pub hours: Vec<Hour>,
    /// Of tasks that succeeded, to within an eighth.
    pub median_ms: Option<u128>,
    pub p95_ms: Option<u128>,
    pub failing: Vec<Failing>,
}

#[derive(Debug, Default, Serialize)]
pub struct Hour {
    pub at: String,
    pub succeeded: i64,
    pub failed: i64,
    pub canceled: i64,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Failing {
    pub agent_id: String,
    pub agent_name: String,
    pub failed: i64,
}

/// How many tasks need a person.
#[derive(Debug, Serialize)]
pub struct Attention {
    pub waiting: i64,
    pub stalled: i64,
}

impl Ledger {
    pub async fn counts(&self) -> Result<AgentCounts> {
        Ok(self.0.store.task_counts(&[""]).await?.remove("").unwrap_or_default())
    }

    pub async fn attention(&self) -> Result<Attention> {
        let since = Timestamp::now() - STALLED_AFTER;
        let (waiting, unchanged) = self.0.store.count_unattended(since).await?;
        // An inbound task's row has the time of its status, and chunks may have come since.
        let turns = TaskFilter {
            states: vec![State::Working],
            direction: Some(Direction::Inbound.as_str()),
            updated_before: Some(since),
            ..TaskFilter::default()
        };
        let turns = self.0.store.tasks::<Summary>(&turns, unchanged as usize).await?;
        let streaming = turns.iter().filter(|turn| turn.document.updated_at >= since).count();
        Ok(Attention { waiting, stalled: unchanged - streaming as i64 })
    }

    /// How tasks ended over the last `hours` hours.
    pub async fn overview(&self, hours: u32) -> Result<Overview> {
        let first = Timestamp(Timestamp::now().seconds() / 3600 * 3_600_000) - HOUR * hours.saturating_sub(1);
        let mut by_hour: Vec<Hour> =
            (0..hours).map(|hour| Hour { at: (first + HOUR * hour).to_string(), ..Hour::default() }).collect();
        let mut durations: BTreeMap<Duration, i64> = BTreeMap::new();
        for outcome in self.0.store.outcomes(first).await? {
            let Some(hour) = by_hour.get_mut((outcome.hour.since(first).as_secs() / 3600) as usize) else { continue };
            match outcome.state {
                State::Canceled => hour.canceled += outcome.count,
                state if state.is_failure() => hour.failed += outcome.count,
                _ => {
                    hour.succeeded += outcome.count;
                    *durations.entry(outcome.duration).or_default() += outcome.count;
                }
            }
        }
        let mut failing = Vec::new();
        for (agent_id, failed) in self.0.store.most_failing(first, 8).await? {
            let latest = self
                .0
                .store
                .tasks::<Summary>(&TaskFilter { agent_id: Some(agent_id.clone()), ..TaskFilter::default() }, 1)
                .await?;
            failing.extend(latest.into_iter().map(|task| Failing {
                agent_id: agent_id.clone(),
                agent_name: task.document.agent_name,
                failed,
            }));
        }
        Ok(Overview {
            hours: by_hour,
            median_ms: percentile(&durations, 50),
            p95_ms: percentile(&durations, 95),
            failing,
        })
    }
}

fn percentile(durations: &BTreeMap<Duration, i64>, percent: i64) -> Option<u128> {
    let (total, mut seen) = (durations.values().sum::<i64>(), 0);
    durations.iter().find_map(|(duration, count)| {
        seen += count;
        (seen * 100 >= total * percent).then_some(duration.as_millis())
    })
}
