//! Sending a message, and the only cases in which it is sent again.

use std::borrow::Cow;
use std::time::Duration;

use oacp_protocol::{Code, Event, Method, Quirk, SendRequest};
use tokio::time::timeout;

use crate::wire::{self, Operation};
use crate::{Answer, CallError, Client, Endpoint, Target, Trace};

/// How long a stream that opened with a refusal may take to show that the refusal was not its only answer.
const AFTER_REFUSAL: Duration = Duration::from_secs(1);

impl Client {
    /// Sends a message, and gives the first event with the rest of the answer.
    ///
    /// It tries again only where the agent surely did not act. On success `target.endpoint` holds what worked, with
    /// no spares, so that the task's later calls go there alone.
    pub async fn send(
        &self,
        target: &mut Target,
        request: &SendRequest,
        trace: &mut Trace,
    ) -> Result<(Event, Answer), CallError> {
        let declared = target.endpoint.clone();
        let mut passed_over = Vec::new();
        let mut errors = Vec::new();
        let mut outcome = None;
        for endpoint in declared.clone().each() {
            let name = format!("{} at {}", endpoint.style, endpoint.url);
            target.endpoint = endpoint;
            match self.send_to_interface(target, request, trace).await {
                Err(error) if error.rules_out_interface() || lacks_credential(target, &error) => {
                    passed_over.push(name);
                    errors.push(error);
                }
                // A live interface has the last word, and may have the message.
                last_word => {
                    passed_over.iter().for_each(|name| trace.findings.note(Quirk::DeadInterface, name));
                    outcome = Some(last_word);
                    break;
                }
            }
        }
        let most_useful = errors.into_iter().min_by_key(|error| !matches!(error.status(), Some(401 | 403)));
        let outcome = outcome.or(most_useful.map(Err)).expect("an endpoint is at least itself");
        outcome.inspect_err(|_| target.endpoint = declared)
    }

    async fn send_to_interface(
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
                    target.endpoint.has_sessions |= trace.findings.has(Quirk::HostSessions);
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
}

/// Whether an interface wants a credential, and ours is for another origin.
fn lacks_credential(target: &Target, error: &CallError) -> bool {
    let is_withheld = target.login.as_ref().is_some_and(|login| !login.serves(&target.endpoint.url.origin()));
    is_withheld && error.is_refusal() && matches!(error.status(), Some(401 | 403))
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
