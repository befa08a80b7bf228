//! Taking a message: as a new task, or as the answer that a task waits for.

use futures_util::stream::BoxStream;
use oacp_ledger::{Direction, Handle, Hook, Mailbox, Origin, Step, Summary, Task, Via, detached};
use oacp_protocol::{Change, Code, Event, Fault, Json, Message, Role, SendRequest, State, Status, Style, new_id};

use super::{Call, Refusal, Scope, parts};

/// The task as it stood when the message was taken, and its version.
type Opening = Box<(oacp_protocol::Task, i64)>;

/// A message that is on disk.
struct Taken {
    handle: Handle,
    /// Only kept for callers that will be shown it.
    opening: Option<Opening>,
}

impl Taken {
    fn new(handle: Handle, opening: Option<Opening>, place: Option<crate::lanes::Place>) -> Self {
        if let Some(place) = place {
            let handle = handle.clone();
            // The request may be answered before the turn has taken a place of its own.
            tokio::spawn(async move {
                let has_left =
                    |task: &Task| (task.mailbox != Mailbox::Queued || !handle.holds_lease(task)).then_some(());
                drop((handle.until(has_left).await, place));
            });
        }
        Self { handle, opening }
    }
}

impl Call {
    pub(super) async fn send(self, request: SendRequest, style: Style) -> Result<Json, Refusal> {
        let (immediate, history_length) = (request.return_immediately, request.history_length);
        let Taken { handle, .. } = self.take(request, style, false).await?;
        let result = |task: &oacp_protocol::Task| match &task.status {
            Status { state: State::Replied, message: Some(reply), .. } if task.history.len() <= 2 => {
                style.event(&Event::Message(Message { task_id: None, ..reply.clone() }))
            }
            _ if history_length.is_some() => style.task_event(&task.clone().with_history(history_length)),
            _ => style.task_event(task),
        };
        tokio::select! {
            biased;
            result = handle.until(|task| (immediate || task.is_at_rest()).then(|| result(&task.tracked.task))) => Ok(result?),
            () = self.revoked() => Err(Refusal::Unauthenticated),
        }
    }

    pub(super) async fn stream(self, request: SendRequest, style: Style) -> Result<BoxStream<'static, Json>, Refusal> {
        let history_length = request.history_length;
        let Taken { handle, opening } = self.take(request, style, true).await?;
        let (task, version) = *opening.unwrap_or_default();
        Ok(self.watch(handle, task.with_history(history_length), version, style))
    }

    async fn take(&self, mut request: SendRequest, style: Style, wants_opening: bool) -> Result<Taken, Refusal> {
        parts::fit(&mut request.message, self.profile.runner.modes())?;
        if self.lineage.as_ref().is_some_and(|lineage| lineage.hops > oacp_ledger::Lineage::MAX_HOPS) {
            return Err(Fault::new(Code::UNSUPPORTED, "this task has been delegated too many times").into());
        }
        if self.gateway.0.ledger.is_stopping() {
            return Err(Refusal::Unavailable);
        }
        let call = self.clone();
        detached(async move {
            match request.message.task_id.clone() {
                Some(id) => Box::pin(call.resume(&id, request, style)).await,
                None => call.create(request, style, wants_opening).await,
            }
        })
        .await
    }

    async fn create(&self, mut request: SendRequest, style: Style, wants_opening: bool) -> Result<Taken, Refusal> {
        let (gateway, alias) = (&self.gateway, &self.profile.alias);
        let mut origin = Origin::new(Direction::Inbound, format!("published:{alias}"), alias.clone());
        let mut scope = self.scope();
        if let Some(context_id) = &request.message.context_id {
            let earlier = gateway.store().tasks::<Summary>(&scope.filter(context_id), 1).await?.pop();
            origin.conversation_id = earlier.map(|task| task.document.conversation_id.unwrap_or(task.document.id));
            scope = Scope { is_loose: self.caller.is_anyone() && origin.conversation_id.is_none(), ..scope };
        }
        (origin.scope, origin.caller, origin.lineage) =
            (Some(scope.to_string()), Some(self.caller.name.clone()), self.lineage.clone());
        let context_id = request.message.context_id.clone().unwrap_or_else(|| format!("a2a_{alias}_{}", new_id()));
        let hook = self.hook_of(&origin.id, &mut request, style).await?;
        let answer = self.profile.runner.answer_at_once(&request.message);
        let place = match answer {
            Some(_) => None,
            None => Some(gateway.0.lanes.admit(&self.profile, &origin.id, request.weight()).ok_or(Refusal::QueueFull)?),
        };

        let mut task = Task::new(origin);
        task.push(Step::Changed(Via::Local, vec![Change::TaskId(task.id().to_owned()), Change::ContextId(context_id)]));
        queue(&mut task, request, hook);
        let opening = wants_opening.then(|| Box::new((task.tracked.task.clone(), task.version())));
        if let Some(artifact) = answer {
            let done = Status::now(State::Completed, None).into();
            task.push(Step::Changed(
                Via::Local,
                vec![Change::Artifact { artifact, append: false, last_chunk: true }, done],
            ));
        }
        Ok(Taken::new(gateway.0.ledger.create(task).await?, opening, place))
    }

    async fn resume(&self, id: &str, mut request: SendRequest, style: Style) -> Result<Taken, Refusal> {
        let handle = self.task(id).await?;
        check_resumable(&*handle.read().await?, &request.message)?;
        let hook = self.hook_of(id, &mut request, style).await?;
        let place = Some(self.gateway.0.lanes.admit(&self.profile, id, request.weight()).ok_or(Refusal::QueueFull)?);
        let resume = |task: &mut Task| {
            Ok(check_resumable(task, &request.message).map(|()| {
                queue(task, request.clone(), hook.clone());
                Box::new((task.tracked.task.clone(), task.version()))
            }))
        };
        let opening = Some(handle.update(resume).await??);
        Ok(Taken::new(handle, opening, place))
    }

    async fn hook_of(&self, task_id: &str, request: &mut SendRequest, style: Style) -> Result<Option<Hook>, Refusal> {
        let Some(mut config) = request.push.take() else { return Ok(None) };
        self.seal_hook(task_id, &mut config, style).await.map(Some)
    }
}

fn check_resumable(task: &Task, message: &Message) -> Result<(), Fault> {
    if message.context_id.is_some() && message.context_id.as_deref() != task.context_id() {
        return Err(Fault::invalid("contextId is not this task's"));
    }
    let why = match task.state() {
        state if state.is_finished() => format!("the task is already {state}; send a new message with its contextId"),
        state if !state.is_waiting() || task.mailbox != Mailbox::Idle => {
            "the task is running, and takes a message only when it asks for one".into()
        }
        _ => return Ok(()),
    };
    Err(Fault::new(Code::UNSUPPORTED, why))
}

fn queue(task: &mut Task, request: SendRequest, hook: Option<Hook>) {
    let (task_id, context_id) = (Some(task.id().to_owned()), task.context_id().map(str::to_owned));
    let message = Message { task_id, context_id, role: Role::User, ..request.message };
    if let Some(hook) = hook.filter(|hook| super::push::has_room(task, hook)) {
        task.push(Step::HookSet(hook));
    }
    task.push(Step::Queued { message: message.into(), metadata: request.metadata, immediate: false });
    task.set_state(State::Submitted, None, Via::Local);
}
