use std::cmp::Reverse;

use oacp_ledger::Error;
use oacp_protocol::json::object;
use oacp_protocol::{Fault, Json, ListQuery, Style, Timestamp};
use oacp_store::ScopeQuery;

use super::{Call, Refusal};

/// A page ends early once it holds this much.
const PAGE_BYTES: usize = 32 << 20;

impl Call {
    pub(super) async fn list(&self, query: ListQuery, style: Style) -> Result<Json, Refusal> {
        let read_token = |token: &str| {
            token.split_once('_').and_then(|(time, seq)| Some((Timestamp(time.parse().ok()?), seq.parse().ok()?)))
        };
        let after = query
            .page_token
            .as_deref()
            .map(|token| read_token(token).ok_or_else(|| Fault::invalid("pageToken is not one of ours")));
        let filter = ScopeQuery {
            scope: self.scope().to_string(),
            context_id: query.context_id,
            state: query.state,
            updated_after: query.updated_after,
            after: after.transpose()?,
        };
        // With pairing off, no task is known to be the caller's.
        let (rows, total) = match self.caller.is_anyone() {
            true => (Vec::new(), 0),
            false => self.gateway.store().scope_tasks(&filter, query.page_size + 1).await?,
        };
        let (mut tasks, mut bytes, mut next_token) = (Vec::new(), 0, String::new());
        for (position, row) in rows.iter().enumerate() {
            let mut task =
                match async { Ok(self.gateway.0.ledger.open(&row.id).await?.read().await?.tracked.task.clone()) }.await
                {
                    Err(Error::NotFound(_)) => continue,
                    task => task?.with_history(query.history_length),
                };
            if !query.include_artifacts {
                task.artifacts.clear();
            }
            let written = style.task(&task);
            bytes += written.get().len();
            tasks.push((task.status.timestamp, written));
            if position + 1 < rows.len() && (tasks.len() == query.page_size || bytes > PAGE_BYTES) {
                next_token = format!("{}_{}", row.updated_at.0, row.seq);
                break;
            }
        }
        // A task may have moved on since its row was read.
        tasks.sort_by_key(|(time, _)| Reverse(*time));
        let tasks: Vec<Json> = tasks.into_iter().map(|(_, written)| written).collect();
        Ok(object()
            .field("tasks", &tasks)
            .field("nextPageToken", &next_token)
            .field("pageSize", &query.page_size)
            .field("totalSize", &total)
            .build())
    }
}
