//! Delivering webhooks and alerts from disk: each queue in order, each request at least once.

use std::collections::HashMap;
use std::time::Duration;

use oacp_egress::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName};
use oacp_egress::{Method, Policy, Redirects, Request, retry_after};
use oacp_ledger::HookTarget;
use oacp_protocol::{Dialect, PushConfig, Timestamp};
use oacp_store::{Change, Delivery, Result};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use url::Url;

use crate::service::{Scope, open_hook};
use crate::{Gateway, Settings};

const QUEUES_AT_ONCE: usize = 256;
const REQUEST_TIMEOUT: Duration = Duration::from_secs(15);
const LONGEST_PAUSE: Duration = Duration::from_secs(900);
/// About four hours of trying.
const MAX_ATTEMPTS: i64 = 25;
/// A delivery that has waited this long behind one that is given up gets a single try, so that a dead URL's queue drains.
const STALE_AFTER: Duration = Duration::from_secs(3 * 3600);

struct Failure {
    why: String,
    retry_after: Duration,
}

/// The headers with which a webhook proves itself.
pub(crate) fn credentials(config: &PushConfig) -> Result<HeaderMap, &'static str> {
    let login =
        config.authentication.as_ref().and_then(|auth| Some(format!("{} {}", auth.scheme, auth.credentials.as_ref()?)));
    let headers = [(AUTHORIZATION, login), (HeaderName::from_static("x-a2a-notification-token"), config.token.clone())];
    let present = headers.into_iter().filter_map(|(name, value)| Some(value?.parse().map(|value| (name, value))));
    present.collect::<Result<_, _>>().map_err(|_| "its token or credentials cannot go in a header")
}

impl Gateway {
    pub(crate) async fn deliver_for_ever(self) {
        let (store, mut workers, mut busy) = (self.store(), JoinSet::new(), HashMap::new());
        loop {
            let mut changes = store.feed().subscribe(store.feed().head());
            let (queues, now) = (store.delivery_queues().await.unwrap_or_default(), Timestamp::now());
            metrics::gauge!("oacp_deliveries_waiting").set(queues.iter().map(|queue| queue.length as f64).sum::<f64>());
            let mut pause = Duration::from_secs(5);
            for head in queues.into_iter().filter(|head| self.delivers(&head.queue, &self.publication().settings)) {
                if head.due_at > now {
                    pause = pause.min(head.due_at.since(now));
                } else if busy.len() < QUEUES_AT_ONCE && !busy.values().any(|queue| *queue == head.queue) {
                    busy.insert(workers.spawn(self.clone().drain(head.queue.clone())).id(), head.queue);
                }
            }
            let enqueued =
                async { while changes.next().await.is_ok_and(|batch| !batch.changes.contains(&Change::Deliveries)) {} };
            let mut done = tokio::select! {
                done = workers.join_next_with_id(), if !workers.is_empty() => done,
                _ = timeout(pause, enqueued) => None,
            };
            // Looking at the queues costs a scan, so do it at most so often.
            sleep(Duration::from_millis(20)).await;
            while let Some(worker) = done.take().or_else(|| workers.try_join_next_with_id()) {
                busy.remove(&worker.map_or_else(|error| error.id(), |(id, ())| id));
            }
        }
    }

    /// A replica that joins takes a share of the queues, and a reload may take a URL away: busy ones too.
    fn delivers(&self, queue: &str, settings: &Settings) -> bool {
        self.store().is_my_share(queue) && !settings.alerts.is_orphan(queue)
    }

    async fn drain(self, queue: String) {
        if let Err(error) = self.deliver_in_order(&queue).await {
            tracing::warn!(%error, "could not work through a delivery queue");
            sleep(Duration::from_secs(5)).await;
        }
    }

    async fn deliver_in_order(&self, queue: &str) -> Result<()> {
        let store = self.store();
        while let Some(delivery) = store.next_delivery(queue).await? {
            let settings = &self.publication().settings;
            if !self.delivers(queue, settings) {
                break;
            }
            let Some((request, policy)) = self.request_for(&delivery, settings).await? else {
                store.finish_delivery(&delivery).await?;
                continue;
            };
            match self.attempt(&request, &policy).await {
                Ok(()) => store.finish_delivery(&delivery).await?,
                Err(failure) => return self.note_failure(&delivery, &request.url, failure).await,
            }
        }
        Ok(())
    }

    async fn attempt(&self, request: &Request, policy: &Policy) -> Result<(), Failure> {
        let unanswered = |why| Failure { why, retry_after: Duration::ZERO };
        match timeout(REQUEST_TIMEOUT, self.0.egress.send(request, policy)).await {
            Ok(Ok(response)) if response.status().is_success() => Ok(()),
            Ok(Ok(response)) => Err(Failure {
                why: format!("HTTP {}", response.status().as_u16()),
                retry_after: retry_after(response.headers()).unwrap_or_default(),
            }),
            Ok(Err(error)) => Err(unanswered(error.to_string())),
            Err(_) => Err(unanswered("no answer in time".to_owned())),
        }
    }

    async fn note_failure(&self, delivery: &Delivery, url: &Url, failure: Failure) -> Result<()> {
        let host = url.host_str();
        let now = Timestamp::now();
        if delivery.attempts + 1 >= MAX_ATTEMPTS {
            tracing::warn!(host, failure = failure.why, "giving up on one delivery to a webhook");
            return self.store().give_up_delivery(delivery, now + failure.retry_after, now - STALE_AFTER).await;
        }
        tracing::info!(host, failure = failure.why, "a webhook failed, and will be tried again");
        let backoff = Duration::from_secs(1 << delivery.attempts.clamp(0, 20)).min(LONGEST_PAUSE);
        self.store().postpone_delivery(delivery, now + backoff.max(failure.retry_after)).await
    }

    /// The request for a delivery, or nothing if it must no longer be made.
    async fn request_for(&self, delivery: &Delivery, settings: &Settings) -> Result<Option<(Request, Policy)>> {
        if delivery.queue.starts_with(Delivery::HOOK_PREFIX) {
            let request = self.hook_request(delivery).await?;
            if request.is_none() {
                // What holds for one event holds for all that the webhook waits for.
                self.store().drop_deliveries(&delivery.queue).await?;
            }
            return Ok(request.map(|request| (request, settings.webhook_policy.clone())));
        }
        let request = settings.alerts.post(delivery).map(|alert| post(alert.url, alert.body, "application/json"));
        Ok(request.map(|request| (request, settings.alerts.policy.clone())))
    }

    async fn hook_request(&self, delivery: &Delivery) -> Result<Option<Request>> {
        let HookTarget { task_id, scope, hook } = serde_json::from_str(delivery.target.get())?;
        let is_welcome = self.allowed(&Scope::parse(scope.as_deref())).await?.is_some();
        let Some(config) = open_hook(self.store(), &task_id, &hook).ok().filter(|_| is_welcome) else {
            return Ok(None);
        };
        let media_type = if hook.dialect == Dialect::V1 { "application/a2a+json" } else { "application/json" };
        let credentials = credentials(&config).unwrap_or_default();
        let url = Url::parse(&config.url).ok();
        Ok(url.map(|url| Request { credentials, ..post(url, delivery.body.clone(), media_type) }))
    }
}

fn post(url: Url, body: String, media_type: &'static str) -> Request {
    let request = Request { body: body.into(), redirects: Redirects::Refuse, ..Request::new(Method::POST, url) };
    request.header(CONTENT_TYPE, media_type)
}
