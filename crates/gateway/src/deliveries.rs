//! Delivering webhooks and alerts from disk: each queue in order, each request at least once.

use std::collections::HashMap;
use std::time::Duration;

use oacp_egress::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName};
use oacp_egress::{Method, Policy, Redirects, Request};
use oacp_ledger::HookTarget;
use oacp_protocol::{Dialect, Json, PushConfig, Timestamp};
use oacp_store::secrets::{ExposeSecret, Sealed};
use oacp_store::{Change, Delivery, Result, Store};
use serde::{Deserialize, Serialize};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use url::Url;

use crate::Gateway;
use crate::service::{Scope, open_hook};

const QUEUES_AT_ONCE: usize = 256;
const REQUEST_TIMEOUT: Duration = Duration::from_secs(15);
const LONGEST_PAUSE: Duration = Duration::from_secs(900);
/// About four hours of trying.
const MAX_ATTEMPTS: i64 = 25;

/// Where an alert goes. The URL of a chat tool's hook is itself a secret.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AlertTarget(Sealed);

impl AlertTarget {
    const PURPOSE: &str = "alert";

    pub async fn new(store: &Store, url: &str) -> Result<Self> {
        store.seal(Self::PURPOSE, url).await.map(Self)
    }

    pub fn delivery(&self, queue: &str, body: Json) -> Delivery {
        Delivery::new(format!("alert {queue}"), Json::of(self), body.into_string())
    }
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
            for head in queues.into_iter().filter(|head| store.is_my_share(&head.queue)) {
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

    async fn drain(self, queue: String) {
        if let Err(error) = self.deliver_in_order(&queue).await {
            tracing::warn!(%error, "could not work through a delivery queue");
            sleep(Duration::from_secs(5)).await;
        }
    }

    async fn deliver_in_order(&self, queue: &str) -> Result<()> {
        let store = self.store();
        // A replica that joins takes a share of the queues, busy ones too.
        while store.is_my_share(queue)
            && let Some(delivery) = store.next_delivery(queue).await?
        {
            let Some((request, policy)) = self.request_for(&delivery).await? else {
                return store.drop_deliveries(queue).await;
            };
            let failure = match timeout(REQUEST_TIMEOUT, self.0.egress.send(&request, &policy)).await {
                Ok(Ok(response)) if response.status().is_success() => {
                    store.finish_delivery(&delivery).await?;
                    continue;
                }
                Ok(Ok(response)) => format!("HTTP {}", response.status().as_u16()),
                Ok(Err(error)) => error.to_string(),
                Err(_) => "no answer in time".to_owned(),
            };
            let host = request.url.host_str();
            if delivery.attempts + 1 >= MAX_ATTEMPTS {
                tracing::warn!(host, failure, "giving up on a webhook, and on what waits behind it");
                return store.drop_deliveries(queue).await;
            }
            tracing::info!(host, failure, "a webhook failed, and will be tried again");
            let pause = Duration::from_secs(1 << delivery.attempts.clamp(0, 20)).min(LONGEST_PAUSE);
            return store.postpone_delivery(&delivery, Timestamp::now() + pause).await;
        }
        Ok(())
    }

    /// The request for a delivery, or nothing if it must no longer be made.
    async fn request_for(&self, delivery: &Delivery) -> Result<Option<(Request, Policy)>> {
        let (store, settings) = (self.store(), &self.publication().settings);
        let (url, credentials, media_type, policy) = if delivery.queue.starts_with(Delivery::HOOK_PREFIX) {
            let HookTarget { task_id, scope, hook } = serde_json::from_str(delivery.target.get())?;
            let is_welcome = self.allowed(&Scope::parse(scope.as_deref())).await?.is_some();
            let Some(config) = open_hook(store, &task_id, &hook).ok().filter(|_| is_welcome) else { return Ok(None) };
            let media_type = if hook.dialect == Dialect::V1 { "application/a2a+json" } else { "application/json" };
            (
                Url::parse(&config.url).ok(),
                credentials(&config).unwrap_or_default(),
                media_type,
                &settings.webhook_policy,
            )
        } else {
            let AlertTarget(sealed) = serde_json::from_str(delivery.target.get())?;
            let url =
                store.key().unseal(AlertTarget::PURPOSE, &sealed).ok().and_then(|url| url.expose_secret().parse().ok());
            (url, HeaderMap::new(), "application/json", &settings.alert_policy)
        };
        let request = url.map(|url| Request {
            credentials,
            body: delivery.body.clone().into(),
            redirects: Redirects::Refuse,
            ..Request::new(Method::POST, url)
        });
        Ok(request.map(|request| (request.header(CONTENT_TYPE, media_type), policy.clone())))
    }
}
