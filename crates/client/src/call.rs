//! One call to an agent: its headers, its credential, and what a refusal says.

use oacp_egress::header::HeaderMap;
use oacp_egress::{Policy, Redirects};
use oacp_protocol::{Binding, Event, Method, Quirk};

use crate::session::SESSION_HEADER;
use crate::wire::{self, Operation};
use crate::{Answer, CallError, Client, Endpoint, Login, Session, Trace};

const ERROR_BODY: usize = 1 << 20;

/// Everything needed to call one agent.
#[derive(Clone, Debug)]
pub struct Target {
    pub endpoint: Endpoint,
    pub policy: Policy,
    pub login: Option<Login>,
    pub headers: HeaderMap,
    pub session: Session,
    pub redirects: Redirects,
    /// The most bytes in one response, or one event of a stream.
    pub max_bytes: usize,
}

impl Target {
    pub const DEFAULT_MAX_BYTES: usize = 32 << 20;

    pub fn new(endpoint: Endpoint, policy: Policy) -> Self {
        let (headers, redirects) = (HeaderMap::new(), Redirects::Follow);
        Self {
            endpoint,
            policy,
            login: None,
            headers,
            session: Session::fresh(),
            redirects,
            max_bytes: Self::DEFAULT_MAX_BYTES,
        }
    }
}

impl Client {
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

    pub(crate) async fn open(
        &self,
        target: &Target,
        operation: Operation<'_>,
        trace: &mut Trace,
    ) -> Result<Answer, CallError> {
        let (style, login) = (target.endpoint.style, target.login.as_ref());
        let mut request = wire::request(&target.endpoint, operation);
        // First, so that a session that the operator names replaces it.
        target.session.add_to(&mut request.headers);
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
            if response.headers().contains_key(SESSION_HEADER) {
                trace.findings.note(Quirk::HostSessions, "");
            }
            if response.status().is_success() {
                return Ok(Answer::new(response, style, operation.method(), target.max_bytes, trace));
            }
            let status = response.status().as_u16();
            let retry_after = oacp_egress::retry_after(response.headers());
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
            let error = wire::failure(style.binding, operation, status, retry_after, &body);
            if style.binding == Binding::JsonRpc && error.code().is_some() && !matches!(status, 401 | 403) {
                trace.findings.note(Quirk::ErrorStatus, &format!("HTTP {status}"));
            }
            return Err(error);
        }
    }
}
