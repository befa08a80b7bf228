//! How soon to ask about a task again, and when to stop asking.

use std::time::Duration;

use oacp_client::CallError;
use oacp_protocol::Code;
use tokio::time::Instant;

use super::read::Read;

const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// An agent may answer before it has stored the task, so one "not found" is not yet the end.
const MISSES_UNTIL_FORGOTTEN: u32 = 3;
/// How long a deploy may leave a proxy with no route to the agent.
pub(super) const LONGEST_DEPLOY: Duration = Duration::from_secs(600);

#[derive(Default)]
pub(super) struct Pace {
    pub pause: Duration,
    pub no_subscriptions: bool,
    pub no_gets: bool,
    misses: u32,
    /// The end of the wait that the server asked for.
    not_before: Option<Instant>,
    /// Since when no way of asking has reached the agent, though none is sure to stay closed.
    away_since: Option<Instant>,
}

/// Why a task is followed no further.
pub(super) enum Lost {
    Forgotten(CallError),
    NoGetTask(CallError),
    NoRoute(CallError),
}

impl Pace {
    /// The pause before the next round. Growing by half keeps the delay in noticing an end to a third of the task's time.
    pub fn next_pause(&mut self) -> Duration {
        self.pause = self.pause.mul_f32(1.5).clamp(FIRST_PAUSE, LONGEST_PAUSE);
        self.pause.max(self.asked_wait())
    }

    /// What is left of the wait that the server asked for.
    pub fn asked_wait(&self) -> Duration {
        self.not_before.map_or(Duration::ZERO, |end| end.saturating_duration_since(Instant::now()))
    }

    pub fn heed(&mut self, error: &CallError) {
        self.not_before = self.not_before.max(error.retry_after().map(|wait| Instant::now() + wait));
    }

    /// Notes that a subscription brought news.
    pub fn heard(&mut self) {
        self.pause = Duration::ZERO;
        self.away_since = None;
    }

    /// Takes in a round's read, and the error of its subscription if that did not open.
    pub fn after(&mut self, read: Read, unopened: Option<CallError>, patience: Duration) -> Option<Lost> {
        let misses = std::mem::take(&mut self.misses);
        let away_since = self.away_since.take();
        let error = match read {
            Read::Failed(error) => error,
            read => {
                if matches!(read, Read::News) {
                    self.pause /= 4;
                }
                // The agent is there, so it is the agent that lacks the route.
                self.no_subscriptions |= unopened.is_some_and(|error| matches!(error.status(), Some(404 | 405)));
                return None;
            }
        };
        if error.code() == Some(Code::TASK_NOT_FOUND) {
            self.misses = misses + 1;
            self.pause = FIRST_PAUSE * 4;
            return (self.misses >= MISSES_UNTIL_FORGOTTEN).then_some(Lost::Forgotten(error));
        }
        let may_yet_subscribe = unopened.is_some_and(|error| error.code().is_none());
        let lost = match error {
            error if error.is_unsupported() && !may_yet_subscribe => return Some(Lost::NoGetTask(error)),
            error if error.is_unsupported() => Lost::NoGetTask(error),
            // An endpoint that takes nothing but messages finds fault with the form of any other request.
            error @ CallError::Http { status: 400 | 422, .. } => Lost::NoGetTask(error),
            error if error.finds_no_route() => Lost::NoRoute(error),
            _ => return None,
        };
        let since = *self.away_since.insert(away_since.unwrap_or_else(Instant::now));
        (since.elapsed() >= patience).then_some(lost)
    }
}
