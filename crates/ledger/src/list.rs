//! Listing, searching and pruning.

use std::time::{Duration, Instant};

use oacp_protocol::text::fold;
use oacp_protocol::{State, Timestamp};
use oacp_store::{Page, Stored, TaskFilter, seq_at};

use crate::summary::STALLED_AFTER;
use crate::{Broadcast, Error, Ledger, Result, Summary};

const SEARCH_BUDGET: Duration = Duration::from_millis(500);
const SEARCH_PAGE: usize = 500;
const PRUNE_BATCH: usize = 200;

#[derive(Clone, Debug, Default)]
pub struct Query {
    pub filter: TaskFilter,
    /// A literal substring of the title, input, answer or remote id, in any case.
    pub text: Option<String>,
    /// Only running tasks that have long been silent.
    pub stalled: bool,
}

impl Ledger {
    /// A page of tasks, newest first. A search that runs out of time gives what it has, with a cursor.
    pub async fn list(&self, query: Query, limit: usize) -> Result<Page<Summary>> {
        let Query { mut filter, text, stalled } = query;
        let silent_since = stalled.then(|| Timestamp::now() - STALLED_AFTER);
        if stalled {
            filter.states = State::RUNNING.into();
            filter.updated_before = silent_since;
        }
        let (needle, started) = (text.as_deref().filter(|text| !text.is_empty()).map(fold), Instant::now());
        let (mut items, mut page_size) = (Vec::new(), limit + 1);
        loop {
            let page: Vec<Stored<Summary>> = self.0.store.tasks(&filter, page_size).await?;
            let is_last = page.len() < page_size;
            for (position, Stored { seq, document: task }) in page.into_iter().enumerate() {
                let out_of_time = needle.is_some() && position > 0 && started.elapsed() > SEARCH_BUDGET;
                // An inbound task's row has the time of its status, and chunks may have come since.
                let is_too_fresh = silent_since.is_some_and(|since| task.updated_at >= since);
                let matches = !out_of_time && !is_too_fresh && self.matches(&task, needle.as_deref()).await?;
                if out_of_time || (matches && items.len() == limit) {
                    return Ok(Page { items, next_cursor: filter.before_seq.map(|seq| seq.to_string()) });
                }
                filter.before_seq = Some(seq);
                items.extend(matches.then_some(task));
            }
            if is_last {
                return Ok(Page { items, next_cursor: None });
            }
            page_size = SEARCH_PAGE;
        }
    }

    async fn matches(&self, task: &Summary, needle: Option<&str>) -> Result<bool> {
        let Some(needle) = needle else { return Ok(true) };
        let holds = |task: &Summary| {
            let fields = [&task.input_text, &task.text, &task.title].into_iter().chain(&task.remote_task_id);
            fields.into_iter().any(|field| fold(field).contains(needle))
        };
        if holds(task) || !task.clipped {
            return Ok(holds(task));
        }
        match async { Ok(self.open(&task.id).await?.read().await?.summary(usize::MAX)) }.await {
            Err(Error::NotFound(_)) => Ok(false),
            whole => whole.map(|whole| holds(&whole)),
        }
    }

    /// Deletes tasks that ended before `cutoff`, a small batch at a time, and gives their number.
    pub async fn prune(&self, cutoff: Timestamp) -> Result<usize> {
        let states = State::ALL.into_iter().filter(|state| state.is_finished()).collect();
        let mut filter = TaskFilter {
            states,
            updated_before: Some(cutoff),
            before_seq: Some(seq_at(cutoff)),
            ..TaskFilter::default()
        };
        let (store, mut pruned) = (&self.0.store, 0);
        loop {
            let batch: Vec<Stored<Summary>> = store.tasks(&filter, PRUNE_BATCH).await?;
            let Some(last) = batch.last() else { break };
            filter.before_seq = Some(last.seq);
            pruned += store.delete_tasks(batch.into_iter().map(|task| task.document.id).collect()).await?;
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        for Stored { document: broadcast, .. } in store.page::<Broadcast>("", Some(seq_at(cutoff)), PRUNE_BATCH).await?
        {
            let of_it = TaskFilter { broadcast_id: Some(broadcast.id.clone()), ..TaskFilter::default() };
            if store.tasks::<Summary>(&of_it, 1).await?.is_empty() {
                store.take::<Broadcast>(&broadcast.id).await?;
            }
        }
        Ok(pruned)
    }
}
