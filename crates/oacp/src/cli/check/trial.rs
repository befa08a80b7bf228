//! Trying one interface: whether it answers, and with a message to send, whether each capability works.

use std::time::Duration;

use oacp_client::{CallError, Client, Target, Trace};
use oacp_egress::{Error as Transport, is_loopback_host};
use oacp_protocol::card::Card;
use oacp_protocol::text::excerpt;
use oacp_protocol::{
    Cause, Code, Event, Message, Part, PushConfig, Quirk, Role, SendRequest, State, Style, Tracked, new_id,
};
use tokio::time::{sleep, timeout};

use super::report::{Report, Verdict};
use super::webhook::Receiver;

const PROBE_TIMEOUT: Duration = Duration::from_secs(15);
const WEBHOOK_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) struct Trial<'a> {
    pub client: &'a Client,
    pub card: &'a Card,
    pub declared: Style,
    pub target: Target,
    pub patience: Duration,
    pub report: &'a mut Report,
}

impl Trial<'_> {
    pub async fn run(mut self, text: Option<&str>) {
        let is_there = self.probe().await;
        let Some(text) = text else { return };
        if !is_there || self.try_task("send", text, false, None).await.is_none() {
            return;
        }
        if self.card.streaming {
            self.try_task("streaming", text, true, None).await;
        }
        if self.card.push_notifications {
            self.try_webhook(text).await;
        }
    }

    fn say(&mut self, what: &str, verdict: Verdict, detail: impl AsRef<str>) {
        self.report.add(&format!("{} {what}", self.declared), verdict, detail);
    }

    /// Asks for a task that cannot exist, which runs nothing and still shows who listens.
    async fn ask_for_nothing(&mut self, target: &Target) -> Result<Event, CallError> {
        let mut trace = Trace::default();
        let outcome = timeout(PROBE_TIMEOUT, self.client.get(target, &new_id(), &mut trace)).await;
        self.report.findings.merge(&trace.findings);
        outcome.unwrap_or(Err(Transport::Timeout.into()))
    }

    /// Tells whether there is any point in sending.
    async fn probe(&mut self) -> bool {
        let mut outcome = self.ask_for_nothing(&self.target.clone()).await;
        if let Some(home) =
            self.target.endpoint.otherwise.take().filter(|_| outcome.as_ref().is_err_and(CallError::finds_no_agent))
        {
            self.report.findings.note(Quirk::LocalEndpoint, self.target.endpoint.url.as_str());
            self.target.endpoint.url = home;
            outcome = self.ask_for_nothing(&self.target.clone()).await;
        }
        let (url, mut other) = (self.target.endpoint.url.to_string(), self.target.clone());
        other.endpoint.style.dialect = self.declared.dialect.other();
        let is_understood = |outcome: &Result<Event, CallError>| {
            outcome.as_ref().err().is_none_or(|error| error.code() == Some(Code::TASK_NOT_FOUND))
        };
        let (verdict, detail) = match &outcome {
            _ if is_understood(&outcome) => (Verdict::Ok, format!("{url} answers")),
            Err(error)
                if matches!(error.status(), Some(401 | 403))
                    && self.target.login.is_none()
                    && !self.card.security.is_empty() =>
            {
                (Verdict::Skipped, format!("{url} needs credentials, as its card says; give --token or --header"))
            }
            Err(error) if matches!(error.status(), Some(401 | 403)) || error.code().is_none() => {
                self.say("endpoint", Verdict::Fault, format!("{url}: {error}"));
                return error.status().is_some_and(|status| status >= 500);
            }
            Err(error) if error.suggests_other_dialect() && is_understood(&self.ask_for_nothing(&other).await) => {
                self.report.findings.note(Quirk::WrongDialect, "");
                self.target = other;
                (Verdict::Fault, format!("{url} speaks {} and not the declared version", self.target.endpoint.style))
            }
            Err(error) if error.code() == Some(Code::VERSION) => {
                (Verdict::Fault, format!("{url} refuses the declared version: {error}"))
            }
            Err(error) => {
                if error.is_unsupported() {
                    self.report.findings.note(Quirk::NoGetTask, "");
                }
                (Verdict::Ok, format!("{url} answers, though not with -32001 for an unknown task: {error}"))
            }
            Ok(_) => (Verdict::Ok, url),
        };
        self.say("endpoint", verdict, detail);
        true
    }

    async fn try_task(&mut self, what: &str, text: &str, streaming: bool, push: Option<PushConfig>) -> Option<State> {
        let request =
            SendRequest { message: Message::new(Role::User, vec![Part::text(text)]), push, ..SendRequest::default() };
        let (mut target, mut trace, mut tracked) = (self.target.clone(), Trace::default(), Tracked::default());
        target.endpoint.streaming = streaming;
        let outcome = timeout(self.patience, self.converse(&mut target, &request, &mut tracked, &mut trace)).await;
        let (task, state) = (&tracked.task, tracked.task.status.state);
        if state.is_active() && !task.id.is_empty() {
            // The task is ours to clear away, whatever the agent makes of that.
            drop(timeout(PROBE_TIMEOUT, self.client.cancel(&target, &task.id, &mut Trace::default())).await);
        }
        if state == State::Failed && task.status.message.is_none() {
            trace.findings.note(Quirk::NoReason, "");
        }
        tracked.note_findings(&mut trace.findings);
        self.report.findings.merge(&trace.findings);
        let said = format!("{state}: {}", excerpt(&tracked.answer_text(1000), 100));
        let fault = match outcome {
            Err(_) => Some(format!("the task did not end within {} s (--timeout)", self.patience.as_secs_f64())),
            Ok(Err(error)) => Some(error.to_string()),
            Ok(Ok(())) if streaming && !target.endpoint.streaming => {
                Some("the card offers streaming, but the agent refuses to stream".into())
            }
            Ok(Ok(())) if target.endpoint.style != self.target.endpoint.style => {
                Some(format!("it takes messages only as {}", target.endpoint.style))
            }
            Ok(Ok(())) => state.is_failure().then(|| format!("the task ended as {said}")),
        };
        let worked = fault.is_none();
        self.say(what, if worked { Verdict::Ok } else { Verdict::Fault }, fault.unwrap_or(said));
        worked.then_some(state)
    }

    /// Sends, reads the answer, and then asks for the task until it is settled.
    async fn converse(
        &self,
        target: &mut Target,
        request: &SendRequest,
        tracked: &mut Tracked,
        trace: &mut Trace,
    ) -> Result<(), CallError> {
        let absorb = |tracked: &mut Tracked, event, cause| {
            tracked.reduce(event, cause).iter().for_each(|change| tracked.apply(change))
        };
        let is_settled = |tracked: &Tracked| tracked.task.status.state.is_settled();
        let (first, mut answer) = self.client.send(target, request, trace).await?;
        absorb(tracked, first, if answer.is_stream() { Cause::Opening } else { Cause::Answer });
        while !is_settled(tracked) {
            match timeout(tracked.reply_pause().unwrap_or(Duration::MAX), answer.next(trace)).await {
                Ok(Some(event)) => absorb(tracked, event?, Cause::Update),
                Ok(None) => break,
                Err(_) => {
                    trace.findings.note(Quirk::ReplyLeftOpen, "");
                    answer.close();
                }
            }
        }
        if tracked.task.id.is_empty() && !is_settled(tracked) {
            tracked.reply().iter().flatten().for_each(|change| tracked.apply(change));
        }
        if answer.is_stream() && !is_settled(tracked) {
            trace.findings.note(Quirk::StreamCut, "");
        }
        while !tracked.task.id.is_empty() {
            match self.client.get(target, &tracked.task.id, trace).await {
                Ok(snapshot) if !is_settled(tracked) => absorb(tracked, snapshot, Cause::Update),
                Err(error) if !is_settled(tracked) => return Err(error),
                Err(error) if error.is_unsupported() => trace.findings.note(Quirk::NoGetTask, ""),
                _ => {}
            }
            if is_settled(tracked) {
                return Ok(());
            }
            sleep(Duration::from_millis(250)).await;
        }
        if is_settled(tracked) { Ok(()) } else { Err(CallError::Invalid("it names no task".into())) }
    }

    async fn try_webhook(&mut self, text: &str) {
        const WHAT: &str = "push notifications";
        if !self.target.endpoint.url.host_str().is_some_and(is_loopback_host) {
            return self.say(WHAT, Verdict::Skipped, "only an agent on this machine can reach a webhook of ours");
        }
        let receiver = match Receiver::start().await {
            Ok(receiver) => receiver,
            Err(why) => return self.say(WHAT, Verdict::Skipped, why),
        };
        let mut scratch = Report::new(&self.target.endpoint.url);
        let mut aside = Trial { target: self.target.clone(), report: &mut scratch, ..*self };
        let push = PushConfig { url: receiver.url.clone(), ..PushConfig::default() };
        let (verdict, detail) = match aside.try_task(WHAT, text, false, Some(push)).await {
            None => (Verdict::Skipped, "the agent refused a loopback webhook, as a careful one may"),
            Some(State::Replied) => (Verdict::Skipped, "the agent replied with no task, so there was nothing to push"),
            Some(_) if timeout(WEBHOOK_TIMEOUT, receiver.called()).await.is_ok() => {
                (Verdict::Ok, "the webhook was called")
            }
            Some(_) => {
                (Verdict::Fault, "the card offers them and the agent took a webhook, but did not call it within 10 s")
            }
        };
        self.say(WHAT, verdict, detail);
    }
}
