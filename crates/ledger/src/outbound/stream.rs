//! Reading an answer into the ledger. Whatever arrives during one commit goes into the next.

use std::time::Duration;

use oacp_client::{Answer, CallError, Endpoint, Target, Trace};
use oacp_protocol::{Cause, Event, Quirk, State};
use tokio::time::{Instant, sleep, timeout};

use super::{Courier, Ending};
use crate::{Mailbox, Result, Step, Task, Via};

const BATCH: usize = 1024;
/// After this much silence on a stream, we ask the agent whether the task has ended behind our back.
const SILENCE: Duration = Duration::from_secs(30);

#[derive(Default)]
pub(super) enum Source {
    /// The answer to our message, with the endpoint that took it if that is news.
    Send { first: Vec<Event>, worked: Option<Box<Endpoint>> },
    #[default]
    Subscription,
}

/// What the reader knows of its call.
struct Reading {
    is_send: bool,
    /// What has arrived and is not yet on disk.
    events: Vec<Event>,
    worked: Option<Box<Endpoint>>,
    /// Whether `events` starts with the first event that answers our message.
    opening: bool,
    ending: Option<Ending>,
    error: Option<CallError>,
}

impl Courier {
    /// Reads until the task is at rest or the stream ends, and gives the error that ended it, if one did.
    pub(super) async fn read_stream(
        &self,
        answer: &mut Answer,
        source: Source,
        target: &Target,
        trace: &mut Trace,
    ) -> Result<Option<CallError>> {
        let (events, worked) = match source {
            Source::Send { first, worked } => (first, worked),
            Source::Subscription => (Vec::new(), None),
        };
        let is_send = !events.is_empty();
        let ending = (is_send && !answer.is_stream()).then_some(Ending::Whole);
        let mut reading = Reading { is_send, events, worked, opening: is_send, ending, error: None };
        let (handle, started) = (&self.handle, Instant::now());
        loop {
            while reading.ending.is_none() && reading.events.len() < BATCH {
                // The connection's task hands over one HTTP chunk at a time, so it needs a turn to show what it holds.
                tokio::select! {
                    biased;
                    item = answer.next(trace) => reading.take(item),
                    () = tokio::task::yield_now() => break,
                }
            }
            if !is_send {
                Box::pin(self.settle_from_snapshot(&mut reading.events, target, trace)).await?;
            }
            let is_stream = answer.is_stream();
            let mut is_over = false;
            let mut is_answered = false;
            let mut reply_pause = None;
            let record = |task: &mut Task| {
                is_over = reading.record(task, is_stream, target.max_bytes, trace);
                is_answered = task.mailbox != Mailbox::Sending;
                reply_pause = task.tracked.reply_pause();
            };
            handle.advance(record).await?;
            if is_over {
                return Ok(reading.error);
            }
            (reading.events, reading.opening) = (Vec::new(), false);
            let limit = handle.ledger().0.settings.task_timeout;
            tokio::select! {
                biased;
                item = answer.next(trace) => reading.take(item),
                interrupted = handle.until(|task| (reading.is_unwanted(task) || !handle.holds_lease(task)).then_some(())) => interrupted?,
                () = handle.ledger().stopping(), if !is_send => reading.ending = Some(Ending::Cut),
                _ = handle.cut_off() => reading.ending = Some(Ending::Cut),
                () = sleep(reply_pause.unwrap_or_default().min(limit)), if reply_pause.is_some() => {
                    trace.findings.note(Quirk::ReplyLeftOpen, "");
                    answer.close();
                }
                () = sleep(if is_answered { SILENCE } else { SILENCE.min(limit) }) => {
                    let is_named = handle.read().await?.remote_id().is_some();
                    let is_overdue = !(is_named && is_answered) && started.elapsed() >= limit;
                    reading.ending = is_overdue.then_some(Ending::Cut);
                    if is_named && !is_overdue {
                        Box::pin(handle.get_or_cancel(Via::Poll, true)).await?;
                    }
                }
            }
        }
    }

    /// A subscription may have missed or doubled chunks, so the task's last word is taken from a get.
    async fn settle_from_snapshot(&self, events: &mut [Event], target: &Target, trace: &mut Trace) -> Result<()> {
        let settles = |event: &Event| event.state().is_some_and(|state| state.is_settled());
        let Some(at) = events.iter().position(settles).filter(|at| !matches!(events[*at], Event::Task(_))) else {
            return Ok(());
        };
        let (ledger, id) = (&self.handle.ledger().0, self.handle.read().await?.tracked.task.id.clone());
        let mut side = Trace::default();
        if let Ok(Ok(Event::Task(mut snapshot))) =
            timeout(ledger.settings.call_timeout, Box::pin(ledger.client.get(target, &id, &mut side))).await
            && snapshot.status.state.is_settled()
            && let Event::StatusUpdate(update) = &events[at]
        {
            snapshot.status = update.status.clone();
            events[at] = Event::Task(snapshot);
        }
        trace.findings.merge(&side.findings);
        Ok(())
    }
}

impl Reading {
    fn take(&mut self, item: Option<Result<Event, CallError>>) {
        match item {
            Some(Ok(event)) => self.events.push(event),
            Some(Err(error)) => (self.ending, self.error) = (Some(Ending::Cut), Some(error)),
            None => self.ending = Some(Ending::Whole),
        }
    }

    /// Whether the task has moved on by another way: a cancel, a refresh or a new message.
    fn is_unwanted(&self, task: &Task) -> bool {
        let is_answered = task.mailbox != Mailbox::Sending;
        task.mailbox == Mailbox::Queued
            || (is_answered && (task.state().is_settled() || (task.cancel_wanted && task.remote_id().is_some())))
    }

    /// Logs what has arrived, and tells whether the call is over.
    fn record(&self, task: &mut Task, is_stream: bool, max_bytes: usize, trace: &mut Trace) -> bool {
        for (position, event) in self.events.iter().enumerate() {
            if task.mailbox != Mailbox::Sending && !task.state().is_running() && task.mailbox != Mailbox::Queued {
                break;
            }
            self.record_event(task, event, position, is_stream, trace);
            task.enforce_size(max_bytes, None);
        }
        task.enforce_size(max_bytes, self.error.as_ref());
        if self.ending.is_none() && !self.is_unwanted(task) {
            return false;
        }
        if task.mailbox == Mailbox::Sending {
            task.push(Step::Answered(self.worked.clone()));
        }
        if let Some(error) = self.error.as_ref().filter(|_| self.is_send && task.state().is_running()) {
            task.push(Step::Failed { text: error.to_string(), passing: error.code().is_none() });
        }
        task.keep_exchanges(trace, self.is_send);
        task.end_call(self.ending.unwrap_or(Ending::Cut));
        let is_unfinished = task.state().is_running() || task.state() == State::Unknown;
        if self.ending.is_some() && is_stream && is_unfinished && self.error.is_none() && self.is_send {
            trace.findings.note(Quirk::StreamCut, "");
        }
        true
    }

    fn record_event(&self, task: &mut Task, event: &Event, position: usize, is_stream: bool, trace: &mut Trace) {
        let unanswered = task.mailbox == Mailbox::Sending;
        let cause = match (unanswered, is_stream) {
            (false, _) => Cause::Update,
            (true, true) => Cause::Opening,
            (true, false) => Cause::Answer,
        };
        match event {
            Event::ArtifactUpdate(update)
                if update.append && !task.tracked.task.artifacts.contains_key(&update.artifact.artifact_id) =>
            {
                trace.findings.note(Quirk::AppendToUnknown, "");
            }
            _ if unanswered && task.remote_id().zip(event.ids().0).is_some_and(|(old, new)| old != new) => {
                trace.findings.note(Quirk::NewTaskId, "");
            }
            _ => {}
        }
        // A follow-up's stream may open with the task as it stood, or with chunks, while the old question still shows.
        let repeats_question = self.opening
            && position == 0
            && matches!(event, Event::Task(snapshot) if !snapshot.status.is_news_after(&task.tracked.task.status));
        if self.is_send || unanswered {
            task.absorb(event.clone(), cause, if unanswered { Via::Response } else { Via::Stream });
        } else {
            task.absorb_after_gap(event, Via::Stream);
        }
        let is_open = is_stream && task.state().is_waiting() && (event.state().is_none() || repeats_question);
        if unanswered && !is_open {
            // A finished task has no message in flight, but its route is still worth keeping.
            task.push(Step::Answered(self.worked.clone()));
        }
    }
}
