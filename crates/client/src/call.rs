//! The four calls, and the only cases in which a message is sent again.

use std::borrow::Cow;
use std::time::Duration;

use oacp_egress::header::HeaderMap;
use oacp_egress::{Policy, Redirects};
use oacp_protocol::{Binding, Code, Event, Method, Quirk, SendRequest};
use tokio::time::timeout;

use crate::wire::{self, Operation};
use crate::{Answer, CallError, Client, Endpoint, Login, Trace};

/// How long a stream that opened with a refusal may take to show that the refusal was not its only answer.
const AFTER_REFUSAL: Duration = Duration::from_secs(1);
const ERROR_BODY: usize = 1 << 20;

/// Everything needed to call one agent.
#[derive(Clone, Debug)]
pub struct Target {
    pub endpoint: Endpoint,
    pub policy: Policy,
    pub login: Option<Login>,
    pub headers: HeaderMap,
    pub redirects: Redirects,
    /// The most bytes in one response, or one event of a stream.
    pub max_bytes: usize,
}

impl Target {
    pub const DEFAULT_MAX_BYTES: usize = 32 << 20;

    pub fn new(endpoint: Endpoint, policy: Policy) -> Self {
        let (headers, redirects) = (HeaderMap::new(), Redirects::Follow);
        Self { endpoint, policy, login: None, headers, redirects, max_bytes: Self::DEFAULT_MAX_BYTES }
    }
}

impl Client {
    /// Sends a message, and gives the first event with the rest of the answer.
    ///
    /// It tries again only where the agent surely did not act. On success `target.endpoint` holds what worked.
    pub async fn send(
        &self,
        target: &mut Target,
        request: &SendRequest,
        trace: &mut Trace,
    ) -> Result<(Event, Answer), CallError> {
        let (declared, mut request) = (target.endpoint.clone(), Cow::Borrowed(request));
        let mut first_dialect_error: Option<CallError> = None;
        loop {
            let endpoint = &target.endpoint;
            let method = if endpoint.streaming { Method::Stream } else { Method::Send };
            // A stream tells the task's id at once anyway, and some servers end one early when asked to return.
            let immediate = request.return_immediately && !endpoint.streaming && !endpoint.blocking_only;
            let waiting = (immediate != request.return_immediately)
                .then(|| SendRequest { return_immediately: false, ..SendRequest::clone(&request) });
            let operation = Operation::Send(method, waiting.as_ref().unwrap_or(&request));
            let error = match self.send_once(target, operation, trace).await {
                Ok(answer) => {
                    note_differences(&declared, &target.endpoint, trace);
                    (target.endpoint.proven, target.endpoint.otherwise) = (true, None);
                    return Ok(answer);
                }
                Err(error) => error,
            };
            let endpoint = &mut target.endpoint;
            let in_doubt = error.code() != Some(Code::INVALID_PARAMS) || !endpoint.proven;
            if let Some(home) = endpoint.otherwise.take_if(|_| error.finds_no_agent()) {
                endpoint.url = home;
            } else if error.code() == Some(Code::UNSUPPORTED) && endpoint.streaming {
                endpoint.streaming = false;
            } else if error.code() == Some(Code::UNSUPPORTED) && immediate {
                endpoint.blocking_only = true;
            } else if wire::may_lack_part_details(endpoint.style, &request, &error) {
                request
                    .to_mut()
                    .message
                    .parts
                    .iter_mut()
                    .for_each(|part| (part.filename, part.metadata) = (None, None));
            } else if error.suggests_other_dialect() && in_doubt && first_dialect_error.is_none() {
                endpoint.style.dialect = endpoint.style.dialect.other();
                first_dialect_error = Some(error);
            } else {
                *endpoint = declared;
                return Err(most_telling(first_dialect_error, error));
            }
        }
    }

    async fn send_once(
        &self,
        target: &Target,
        operation: Operation<'_>,
        trace: &mut Trace,
    ) -> Result<(Event, Answer), CallError> {
        let mut answer = self.open(target, operation, trace).await?;
        match answer.first(trace).await {
            Ok(event) => Ok((event, answer)),
            // An error counts as a refusal only when it is the whole answer.
            Err(error) => match timeout(AFTER_REFUSAL, answer.next(trace)).await {
                Ok(Some(Ok(event))) => Ok((event, answer)),
                Ok(Some(Err(later))) if later.code().is_some() && !later.is_refusal() => Err(later),
                _ => Err(error),
            },
        }
    }

    pub async fn get(&self, target: &Target, id: &str, trace: &mut Trace) -> Result<Event, CallError> {
        self.open(target, Operation::OnTask(Method::Get, id), trace).await?.first(trace).await
    }

    pub async fn cancel(&self, target: &Target, id: &str, trace: &mut Trace) -> Result<Event, CallError> {
        self.open(target, Operation::OnTask(Method::Cancel, id), trace).await?.first(trace).await
    }

    /// Opens a stream of a task's events. A refusal may be its first item.
    pub async fn subscribe(&self, target: &Target, id: &str, trace: &mut Trace) -> Result<Answer, CallError> {
        self.open(target, Operation::OnTask(Method::Subscribe, id), trace).await
    }

    async fn open(&self, target: &Target, operation: Operation<'_>, trace: &mut Trace) -> Result<Answer, CallError> {
        let (style, login) = (target.endpoint.style, target.login.as_ref());
        let mut request = wire::request(&target.endpoint, operation);
        request.headers.extend(target.headers.clone());
        request.redirects = target.redirects;
        let mut rejected = None;
        let mut has_other_verb = style.binding == Binding::HttpJson && operation.method() == Method::Subscribe;
        loop {
            let credential = self.credential(login, &request.url, rejected.as_ref()).await?;
            request.credentials = credential.as_ref().map(|sent| sent.headers.clone()).unwrap_or_default();
            trace.begin(&request, credential.as_ref().map(|header| header.mask.clone()).unwrap_or_default());
            let sent = self.egress.send(&request, &target.policy).await.map_err(|error| trace.mask().transport(error));
            let response = sent.inspect_err(|error| trace.failed(error))?;
            trace.answered(&response);
            if response.status().is_success() {
                return Ok(Answer::new(response, style, operation.method(), target.max_bytes, trace));
            }
            let status = response.status().as_u16();
            let body = trace.refused(&response.bytes(ERROR_BODY).await.unwrap_or_default());
            let renewable = credential.as_ref().is_some_and(|sent| sent.is_renewable());
            if status == 401 && renewable && rejected.is_none() {
                rejected = credential;
                continue;
            }
            if matches!(status, 405 | 501) && std::mem::take(&mut has_other_verb) {
                wire::swap_verb(&mut request);
                continue;
            }
            let error = wire::failure(style.binding, operation, status, &body);
            if style.binding == Binding::JsonRpc && error.code().is_some() && !matches!(status, 401 | 403) {
                trace.findings.note(Quirk::ErrorStatus, &format!("HTTP {status}"));
            }
            return Err(error);
        }
    }
}

fn note_differences(declared: &Endpoint, worked: &Endpoint, trace: &mut Trace) {
    let differences = [
        (declared.url != worked.url, Quirk::LocalEndpoint, declared.url.as_str()),
        (declared.style != worked.style, Quirk::WrongDialect, ""),
        (declared.streaming != worked.streaming, Quirk::StreamingRefused, ""),
        (declared.blocking_only != worked.blocking_only, Quirk::ImmediateRefused, ""),
    ];
    for (_, quirk, at) in differences.into_iter().filter(|(differs, ..)| *differs) {
        trace.findings.note(quirk, at);
    }
}

/// Of the errors in two dialects, the one that says more than "not this dialect".
fn most_telling(first: Option<CallError>, second: CallError) -> CallError {
    let is_bare = |error: &CallError| error.code() == Some(Code::METHOD_NOT_FOUND);
    match first {
        Some(first) if is_bare(&first) && is_bare(&second) && second.status() != Some(404) => CallError::NoDialect,
        Some(first) if is_bare(&second) => first,
        Some(first) if first.code() == Some(Code::INVALID_PARAMS) && second.suggests_other_dialect() => first,
        _ => second,
    }
}
