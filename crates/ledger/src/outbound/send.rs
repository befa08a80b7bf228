//! Sending one message, at most once.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use oacp_client::{Answer, CallError, Target, Trace};
use oacp_protocol::{Event, SendRequest, State};
use tokio::time::timeout;

use super::Courier;
use super::stream::Source;
use crate::{Mailbox, Origin, Result, Step, Task};

/// Counts an unanswered send for as long as it lives.
struct Open<'a>(&'a AtomicUsize);

impl Drop for Open<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}

/// A message that its agent has begun to answer.
struct Sent {
    origin: Arc<Origin>,
    target: Target,
    trace: Trace,
    answer: Answer,
    source: Source,
}

impl Courier {
    pub(super) async fn send(&mut self) -> Result<()> {
        // Boxed, so that a stream that stays open does not carry the state of its request.
        let Some(mut sent) = Box::pin(self.deliver()).await? else { return Ok(()) };
        let Sent { origin, target, trace, answer, source } = &mut *sent;
        self.read_stream(answer, std::mem::take(source), target, trace).await?;
        self.handle.report(origin, trace).await;
        Ok(())
    }

    /// Sends the message if it is ours to send. A failure is recorded here.
    async fn deliver(&mut self) -> Result<Option<Box<Sent>>> {
        let (handle, ledger) = (self.handle.clone(), self.handle.ledger().clone());
        let broadcast_id = handle.read().await?.origin.broadcast_id.clone();
        let lane = tokio::select! {
            biased;
            lane = ledger.0.broadcasts.enter(broadcast_id.as_deref()) => lane,
            called_off = handle.until(|task| (!task.is_sending()).then_some(())) => return called_off.map(|()| None),
            () = ledger.stopping() => return Ok(None),
        };
        let (origin, target) = handle.target().await?;
        let mut target = match target {
            Ok(target) => target,
            Err(error) => {
                self.unsent = false;
                return handle
                    .advance(|task| task.end_unanswered(State::Error, &error.to_string()))
                    .await
                    .map(|()| None);
            }
        };
        if !self.unsent {
            // Captured, since `advance` gives no value after a commit that was in doubt.
            let mut is_ours = false;
            let mark = |task: &mut Task| {
                is_ours = task.mailbox == Mailbox::Queued;
                if is_ours {
                    task.push(Step::Sending);
                }
            };
            handle.advance(mark).await?;
            // Another replica may have had the task meanwhile, and sent the message.
            if !is_ours {
                return Ok(None);
            }
            self.unsent = true;
        }
        let task = handle.read().await?;
        let request = task.latest_request().filter(|_| task.mailbox == Mailbox::Sending && handle.holds_lease(&task));
        let as_data = request.as_ref().and_then(|request| task.tracked.task.reply_as_data(&request.message.parts));
        drop(task);
        self.unsent = false;
        let Some(mut request) = request else { return Ok(None) };
        if let Some(part) = as_data {
            request.message.parts = vec![part];
        }

        let (mut trace, declared) = (Trace::default(), target.endpoint.clone());
        let outcome = self.call(&mut target, &request, &mut trace).await?;
        drop((lane, request));
        let sent = outcome.as_ref().map(|_| &target.endpoint).map_err(ToString::to_string);
        ledger.0.directory.learn(&origin, Some(sent), &trace.findings).await;
        match outcome {
            Ok((first, answer)) => {
                self.pace = Default::default();
                let worked = (target.endpoint != declared).then(|| Box::new(target.endpoint.clone()));
                let source = Source::Send { first: vec![first], worked };
                Ok(Some(Box::new(Sent { origin, target, trace, answer, source })))
            }
            Err(error) => {
                let state = if error.is_refusal() { State::Error } else { State::Unknown };
                let record = |task: &mut Task| {
                    task.keep_exchanges(&trace, true);
                    task.enforce_size(target.max_bytes, Some(&error));
                    task.end_unanswered(state, &error.to_string());
                };
                handle.advance(record).await.map(|()| None)
            }
        }
    }

    /// Waits for the first event, for as long as the task is still wanted.
    async fn call(
        &self,
        target: &mut Target,
        request: &SendRequest,
        trace: &mut Trace,
    ) -> Result<Result<(Event, Answer), CallError>> {
        let (handle, ledger) = (&self.handle, &self.handle.ledger().0);
        ledger.open_sends.fetch_add(1, Ordering::Relaxed);
        let _open = Open(&ledger.open_sends);
        let limit = ledger.settings.task_timeout;
        let abandoned = |why: String| CallError::Transport(oacp_egress::Error::Broken(why));
        let error = tokio::select! {
            biased;
            outcome = timeout(limit, ledger.client.send(target, request, trace)) => match outcome {
                Ok(outcome) => return Ok(outcome),
                Err(_) => abandoned(format!("no answer came within {} s (--task-timeout)", limit.as_secs_f64())),
            },
            over = handle.until(|task| (task.mailbox != Mailbox::Sending).then_some(())) => {
                over.map(|()| abandoned("the task ended first".into()))?
            }
            why = handle.cut_off() => abandoned(why.to_string()),
        };
        trace.failed(&error);
        Ok(Err(error))
    }
}
