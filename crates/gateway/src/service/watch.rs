//! Streams of a task's events. They are read from its log, so every subscriber sees the same, at its own pace.

use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use oacp_ledger::{Audience, Handle, Task};
use oacp_protocol::{Code, Event, Fault, Json, State, StatusUpdate, Style};
use tokio::time::timeout;

use super::{Call, Refusal};

/// How many log entries are turned into events at once.
const STEP: i64 = 256;
/// How long a subscription that begins at a question waits for the reply. A caller may subscribe first and then send it.
const REPLY_WAIT: Duration = Duration::from_secs(3);

impl Call {
    pub(super) async fn subscribe(self, id: &str, style: Style) -> Result<BoxStream<'static, Json>, Refusal> {
        let handle = self.task(id).await?;
        let (task, version) = handle.read().await.map(|task| (task.tracked.task.clone(), task.version()))?;
        if task.status.state.is_finished() {
            return Err(Fault::new(
                Code::UNSUPPORTED,
                format!("the task is already {}; get it instead", task.status.state),
            )
            .into());
        }
        Ok(self.watch(handle, task, version, style))
    }

    /// The task as it stood at `version`, then each event until it is finished or asks a question.
    pub(super) fn watch(
        self,
        handle: Handle,
        task: oacp_protocol::Task,
        version: i64,
        style: Style,
    ) -> BoxStream<'static, Json> {
        let question = task.status.state.is_waiting().then(|| {
            let update = StatusUpdate {
                task_id: Some(task.id.clone()),
                context_id: task.context_id.clone(),
                status: task.status.clone(),
                metadata: None,
            };
            style.stream_event(&Event::StatusUpdate(update), true)
        });
        let opening = style.event(&Event::Task(task));
        let rest = stream::once(async move {
            let moves_on =
                |task: &Task| task.updates(version, task.version(), Audience::Stream(style.dialect)).next().map(drop);
            if let Some(question) = question
                && Box::pin(timeout(REPLY_WAIT, handle.until(moves_on))).await.is_err()
            {
                return stream::iter([question]).boxed();
            }
            events_after(handle, version, style)
        });
        stream::iter([opening]).chain(rest.flatten()).take_until(async move { self.revoked().await }).boxed()
    }

    /// Resolves once the caller may no longer call this agent.
    pub(super) async fn revoked(&self) {
        let mut changed = self.access_changed.clone();
        loop {
            drop(changed.changed().await);
            if Box::pin(self.gateway.allowed(&self.scope())).await.is_ok_and(|profile| profile.is_none()) {
                return;
            }
        }
    }
}

fn events_after(handle: Handle, version: i64, style: Style) -> BoxStream<'static, Json> {
    let batches = stream::unfold((handle, Some(version)), move |(handle, after)| async move {
        let after = after?;
        let unseen = |task: &Task| {
            let until = task.version().min(after + STEP);
            (until > after)
                .then(|| (task.updates(after, until, Audience::Stream(style.dialect)).collect::<Vec<Event>>(), until))
        };
        let (mut events, until) = handle.until(unseen).await.ok()?;
        let last = events.iter().position(|event| event.state().is_some_and(State::is_settled));
        events.truncate(last.map_or(usize::MAX, |last| last + 1));
        let encoded = events
            .into_iter()
            .enumerate()
            .map(move |(position, event)| style.stream_event(&event, last == Some(position)));
        Some((stream::iter(encoded), (handle, last.is_none().then_some(until))))
    });
    batches.flatten().boxed()
}
