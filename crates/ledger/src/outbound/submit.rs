//! New tasks and follow-ups.

use std::sync::atomic::Ordering;
use std::time::Duration;

use oacp_protocol::{Change, Json, Message, Part, Role, State};
use tokio::time::timeout;

use crate::{Direction, Error, Handle, Ledger, Mailbox, Origin, Result, Step, Task, Via, detached};

const MAX_INPUT_BYTES: usize = 10 << 20;
/// Leaves room for names and metadata beside the content.
const MAX_INPUT_WEIGHT: usize = 11 << 20;
const MAX_OPEN_SENDS: usize = 4096;

/// What a caller has to say.
#[derive(Clone, Debug, Default)]
pub struct Input {
    pub parts: Vec<Part>,
    pub metadata: Option<Json>,
}

impl Input {
    /// Text, then any other parts. It refuses a message that is empty, too large or malformed.
    pub fn new(text: Option<String>, parts: Vec<Part>, metadata: Option<Json>) -> Result<Self> {
        let parts: Vec<Part> =
            text.filter(|text| !text.trim().is_empty()).map(Part::text).into_iter().chain(parts).collect();
        let input = Self { parts, metadata };
        if input.parts.iter().map(Part::size).sum::<usize>() > MAX_INPUT_BYTES || input.weight() > MAX_INPUT_WEIGHT {
            return Err(Error::TooLarge("a message may hold at most 10 MiB; send a large file as a url part".into()));
        }
        let message = Message { parts: input.parts, metadata: input.metadata, ..Message::default() };
        message.check().map_err(|why| Error::Invalid(why.into()))?;
        Ok(Self { parts: message.parts, metadata: message.metadata })
    }

    pub(crate) fn weight(&self) -> usize {
        self.parts.iter().map(Part::weight).sum::<usize>() + self.metadata.as_ref().map_or(0, |json| json.get().len())
    }
}

/// When a request that sends a message is answered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wait {
    /// Once the task is on disk.
    No,
    /// When a blocking send would return.
    ForCall,
    /// When the task is finished or waits for input.
    ForRest,
}

impl From<Option<bool>> for Wait {
    fn from(wait: Option<bool>) -> Self {
        wait.map_or(Self::ForCall, |wait| if wait { Self::ForRest } else { Self::No })
    }
}

#[derive(Clone, Debug)]
pub struct Submission {
    pub origin: Origin,
    /// Why the agent cannot be called, if `origin` has no route.
    pub obstacle: Option<String>,
    pub input: Input,
    pub context_id: Option<String>,
    pub reference_task_ids: Vec<String>,
    pub wait: Wait,
}

impl Submission {
    pub fn new(origin: Origin, obstacle: Option<String>, input: Input, wait: Wait) -> Self {
        Self { origin, obstacle, input, context_id: None, reference_task_ids: Vec::new(), wait }
    }

    pub(crate) fn into_task(self) -> Task {
        let Self { origin, obstacle, input, context_id, reference_task_ids, wait } = self;
        let mut task = Task::new(origin);
        let message =
            Message { context_id: context_id.clone(), reference_task_ids, ..Message::new(Role::User, input.parts) };
        task.push(Step::Queued { message: message.into(), metadata: input.metadata, immediate: wait == Wait::No });
        if let Some(context_id) = context_id {
            task.push(Step::Changed(Via::Local, vec![Change::ContextId(context_id)]));
        }
        match obstacle {
            Some(why) => task.end_unanswered(State::Error, &why),
            // A broadcast's messages wait for their turn.
            None if task.origin.broadcast_id.is_some() => {}
            None => task.push(Step::Sending),
        }
        task
    }
}

impl Ledger {
    /// Stores a task and starts sending it.
    pub async fn submit(&self, mut submission: Submission) -> Result<Handle> {
        self.admit_send()?;
        let Submission { origin, context_id, .. } = &mut submission;
        if let Some(context_id) = context_id.as_ref().filter(|_| origin.conversation_id.is_none()) {
            origin.session_of = self.session_of_context(origin, context_id).await?;
        }
        let ledger = self.clone();
        detached(async move { ledger.create(submission.into_task()).await }).await
    }

    fn admit_send(&self) -> Result<()> {
        if self.is_stopping() || self.0.open_sends.load(Ordering::Relaxed) >= MAX_OPEN_SENDS {
            Err(Error::Busy)
        } else {
            Ok(())
        }
    }
}

impl Handle {
    /// Waits as asked, for at most `limit`.
    pub async fn wait(&self, wait: Wait, limit: Duration) -> Result<()> {
        let until = |wait| {
            self.until(move |task| match wait {
                Wait::No => Some(()),
                Wait::ForCall => (task.is_at_rest() || task.mailbox == Mailbox::Idle).then_some(()),
                Wait::ForRest => task.is_at_rest().then_some(()),
            })
        };
        let waited = async {
            tokio::select! {
                biased;
                outcome = until(wait) => return outcome,
                () = self.ledger().stopping() => {}
            }
            // A ledger that is stopping follows nothing, so only a call that is still open can bring news.
            until(if wait == Wait::No { wait } else { Wait::ForCall }).await
        };
        timeout(limit, waited).await.unwrap_or(Ok(()))
    }

    /// Sends another message: into this task if it is unfinished, and else as the next task of its conversation.
    /// `next` is where that one would go.
    pub async fn follow_up(&self, input: Input, wait: Wait, next: (Origin, Option<String>)) -> Result<Handle> {
        let ledger = self.ledger();
        ledger.admit_send()?;
        // Which of the two it is depends on the answer to the message before.
        drop(timeout(ledger.0.settings.call_timeout, self.until(|task| (!task.is_sending()).then_some(()))).await);
        let (handle, queued) = (self.clone(), input.clone());
        if detached(async move { handle.update(|task| task.queue_follow_up(&queued, wait)).await }).await? {
            return Ok(self.clone());
        }
        let task = self.read().await?;
        let conversation_id = Some(task.origin.conversation_id.clone().unwrap_or_else(|| task.id().to_owned()));
        let submission = Submission {
            context_id: task.context_id().map(str::to_owned),
            reference_task_ids: Vec::from_iter(task.remote_id().map(str::to_owned)),
            ..Submission::new(
                Origin { conversation_id, session_of: task.origin.session_of.clone(), ..next.0 },
                next.1,
                input,
                wait,
            )
        };
        drop(task);
        ledger.submit(submission).await
    }
}

impl Task {
    /// Queues a message into this task, unless it can take none.
    fn queue_follow_up(&mut self, input: &Input, wait: Wait) -> Result<bool> {
        if self.origin.direction == Direction::Inbound {
            return Err(Error::Conflict("only its caller can add to an inbound task".into()));
        }
        if self.is_sending() || (self.state().is_running() && self.remote_id().is_none()) {
            return Err(Error::Conflict(
                "the agent has not answered the last message yet; try again when it has".into(),
            ));
        }
        let Some(task_id) = self.remote_id().filter(|_| !self.state().is_finished() && !self.forgotten) else {
            return Ok(false);
        };
        let (task_id, context_id) = (Some(task_id.to_owned()), self.context_id().map(str::to_owned));
        let message = Message { task_id, context_id, ..Message::new(Role::User, input.parts.clone()) };
        self.push(Step::Queued {
            message: message.into(),
            metadata: input.metadata.clone(),
            immediate: wait == Wait::No,
        });
        Ok(true)
    }
}
