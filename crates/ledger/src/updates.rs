//! A task's log as A2A events, for subscribers and webhooks.

use oacp_protocol::{ArtifactUpdate, Change, Dialect, Event, Json, State, Status, StatusUpdate, Style, Timestamp};
use oacp_store::Delivery;
use serde::{Deserialize, Serialize};

use crate::step::Entry;
use crate::{Audience, Hook, Step, Task};

/// Past this weight, a 0.3 webhook hears of a task only when its state changes.
const SMALL_TASK_BYTES: usize = 16 << 10;

/// Where a webhook's deliveries go.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HookTarget {
    pub task_id: String,
    pub scope: Option<String>,
    pub hook: Hook,
}

impl Task {
    /// The events that the entries from version `after` up to version `until` stand for.
    pub fn updates(&self, after: i64, until: i64, audience: Audience) -> impl Iterator<Item = Event> {
        let entries = self.log.get(after as usize..until as usize).unwrap_or_default();
        (after as usize..).zip(entries).flat_map(move |(position, Entry(at, step))| {
            let changes = if let Step::Changed(_, changes) = step { &changes[..] } else { &[] };
            changes.iter().flat_map(move |change| {
                // What a failed or cancelled turn leaves is not whole.
                let ends_well = |state: State| state == State::Completed || state.is_waiting();
                let closings = match change {
                    Change::Status { state, .. } if ends_well(*state) => self.closings(position, audience),
                    _ => Vec::new(),
                };
                let closings = closings.into_iter().map(|closing| self.artifact_event(closing));
                closings.chain(self.update(change, position, *at, audience))
            })
        })
    }

    fn update(&self, change: &Change, position: usize, at: Timestamp, audience: Audience) -> Option<Event> {
        let status = match change.clone() {
            Change::Artifact { artifact, append, last_chunk } => {
                let whole = (append && last_chunk).then(|| self.whole(&artifact.artifact_id, position, audience));
                let chunk = ArtifactUpdate { artifact, append, last_chunk, ..ArtifactUpdate::default() };
                return Some(self.artifact_event(whole.flatten().unwrap_or(chunk)));
            }
            Change::Status { state, message, timestamp } => Status { state, message, timestamp },
            // Clients take a bare message for the end of the stream.
            Change::Message(message) => Status { state: State::Working, message: Some(message), timestamp: Some(at) },
            _ => return None,
        };
        let task_id = self.remote_id().map(str::to_owned);
        let context_id = self.context_id().map(str::to_owned);
        Some(Event::StatusUpdate(StatusUpdate { task_id, context_id, status, metadata: None }))
    }

    fn artifact_event(&self, update: ArtifactUpdate) -> Event {
        let task_id = self.remote_id().map(str::to_owned);
        let context_id = self.context_id().map(str::to_owned);
        Event::ArtifactUpdate(ArtifactUpdate { task_id, context_id, ..update })
    }

    /// What webhooks are sent for the entries after version `base`, at which the state was `was`.
    pub(crate) fn deliveries_since(&self, base: i64, was: Option<State>) -> Vec<Delivery> {
        let mut deliveries = Vec::new();
        for hook in &self.hooks {
            let mut events = self.updates(base, self.version(), Audience::Webhook);
            let bodies: Vec<Json> = match hook.dialect {
                Dialect::V1 => events.map(|event| Style::V1.event(&event)).collect(),
                // A 0.3 webhook gets the whole task, so one for each chunk or note would be quadratic.
                Dialect::V03 => {
                    let is_worth_it = was != Some(self.state()) || self.held_bytes <= SMALL_TASK_BYTES;
                    let is_due = is_worth_it && events.any(|event| event.state().is_some());
                    Vec::from_iter(is_due.then(|| Style::V03.task(&self.tracked.task)))
                }
            };
            let (queue, target) = self.address(hook);
            let deliver = |body: Json| Delivery::new(queue.clone(), target.clone(), body.into_string());
            deliveries.extend(bodies.into_iter().map(deliver));
        }
        deliveries
    }

    /// A webhook that is set again takes over what waited for the one that it replaces.
    pub(crate) fn redirects_since(&self, base: i64) -> Vec<(String, Json)> {
        let set = self.log[base as usize..].iter().filter_map(|Entry(_, step)| match step {
            Step::HookSet(hook) if base > 0 => Some(self.address(hook)),
            _ => None,
        });
        set.collect()
    }

    /// A webhook's queue and target.
    fn address(&self, hook: &Hook) -> (String, Json) {
        let target = HookTarget { task_id: self.id().to_owned(), scope: self.origin.scope.clone(), hook: hook.clone() };
        (Delivery::hook_queue(self.id(), &hook.id), Json::of(&target))
    }
}
