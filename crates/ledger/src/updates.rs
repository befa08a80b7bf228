//! A task's log as A2A events, for subscribers and webhooks.

use oacp_protocol::{ArtifactUpdate, Change, Dialect, Event, Json, State, Status, StatusUpdate, Style};
use oacp_store::Delivery;
use serde::{Deserialize, Serialize};

use crate::step::Entry;
use crate::{Hook, Step, Task};

/// Where a webhook's deliveries go.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HookTarget {
    pub task_id: String,
    pub scope: Option<String>,
    pub hook: Hook,
}

impl Hook {
    pub const QUEUE_PREFIX: &str = "hook ";

    pub fn queue(task_id: &str, hook_id: &str) -> String {
        format!("{}{task_id} {hook_id}", Self::QUEUE_PREFIX)
    }
}

impl Task {
    /// The events that the entries from version `after` up to version `until` stand for.
    pub fn updates(&self, after: i64, until: i64) -> impl Iterator<Item = Event> {
        let entries = self.log.get(after as usize..until as usize).unwrap_or_default().iter();
        let changes = entries.flat_map(|Entry(at, step)| {
            let changes = if let Step::Changed(_, changes) = step { &changes[..] } else { &[] };
            changes.iter().map(move |change| (*at, change))
        });
        changes.filter_map(|(at, change)| {
            let (task_id, context_id) = (self.remote_id().map(str::to_owned), self.context_id().map(str::to_owned));
            let status = match change.clone() {
                Change::Artifact { artifact, append, last_chunk } => {
                    return Some(Event::ArtifactUpdate(ArtifactUpdate {
                        task_id,
                        context_id,
                        artifact,
                        append,
                        last_chunk,
                        metadata: None,
                    }));
                }
                Change::Status { state, message, timestamp } => Status { state, message, timestamp },
                // Clients take a bare message for the end of the stream.
                Change::Message(message) => {
                    Status { state: State::Working, message: Some(message), timestamp: Some(at) }
                }
                _ => return None,
            };
            Some(Event::StatusUpdate(StatusUpdate { task_id, context_id, status, metadata: None }))
        })
    }

    pub(crate) fn deliveries_since(&self, base: i64) -> Vec<Delivery> {
        let mut deliveries = Vec::new();
        for hook in &self.hooks {
            let mut events = self.updates(base, self.version());
            let bodies: Vec<Json> = match hook.dialect {
                Dialect::V1 => events.map(|event| Style::V1.event(&event)).collect(),
                // A 0.3 webhook gets the whole task, so one for each chunk would be quadratic.
                Dialect::V03 => Vec::from_iter(
                    events.any(|event| event.state().is_some()).then(|| Style::V03.task(&self.tracked.task)),
                ),
            };
            let target = Json::of(&HookTarget {
                task_id: self.id().to_owned(),
                scope: self.origin.scope.clone(),
                hook: hook.clone(),
            });
            let deliver =
                |body: Json| Delivery::new(Hook::queue(self.id(), &hook.id), target.clone(), body.into_string());
            deliveries.extend(bodies.into_iter().map(deliver));
        }
        deliveries
    }
}
