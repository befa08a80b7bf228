//! Keeping cards registered with ADP registries.

use std::collections::HashMap;
use std::time::Duration;

use oacp_egress::header::{AUTHORIZATION, CONTENT_TYPE, HeaderName};
use oacp_egress::{Egress, Method, Policy, Request};
use oacp_protocol::json::{Value, object};
use oacp_protocol::text::excerpt;
use oacp_store::secrets::{ExposeSecret, SecretString, TokenHash};
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use url::Url;

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(15);
const WITHDRAW_TIMEOUT: Duration = Duration::from_secs(3);

/// One card at one registry.
#[derive(Clone, Debug)]
pub struct Announcement {
    pub registry: Url,
    pub card_url: String,
    /// How often to check that the entry is still there. Zero registers once and stops.
    pub heartbeat: Duration,
    /// For a closed registry.
    pub registry_token: Option<SecretString>,
}

type Key = (Url, String, Option<String>);

impl Announcement {
    fn key(&self) -> Key {
        let token = self.registry_token.as_ref().map(|token| TokenHash::of(token.expose_secret()).as_str().to_owned());
        (self.registry.clone(), self.card_url.clone(), token)
    }
}

pub struct Announcer {
    egress: Egress,
    running: HashMap<Key, (CancellationToken, JoinHandle<()>)>,
}

struct Registration {
    egress: Egress,
    announcement: Announcement,
    id: Option<String>,
    manage_token: Option<SecretString>,
}

struct Answer {
    status: u16,
    retry_after: Option<Duration>,
    body: bytes::Bytes,
}

impl Announcer {
    pub fn new(egress: Egress) -> Self {
        Self { egress, running: HashMap::new() }
    }

    /// Announces exactly these, and withdraws the cards that are no longer among them.
    pub async fn set(&mut self, wanted: Vec<Announcement>) {
        let wanted: HashMap<Key, Announcement> = wanted.into_iter().map(|one| (one.key(), one)).collect();
        // Withdrawn first: with a new token, the same card is announced again.
        let stale = self.running.extract_if(|key, _| !wanted.contains_key(key)).map(|(_, (withdraw, task))| {
            withdraw.cancel();
            task
        });
        futures_util::future::join_all(stale.collect::<Vec<_>>()).await;
        for (key, announcement) in wanted {
            self.running.entry(key).or_insert_with(|| {
                let (withdraw, egress) = (CancellationToken::new(), self.egress.clone());
                let registration = Registration { egress, announcement, id: None, manage_token: None };
                (withdraw.clone(), tokio::spawn(registration.run(withdraw)))
            });
        }
    }
}

impl Registration {
    async fn run(mut self, withdraw: CancellationToken) {
        withdraw.run_until_cancelled(self.keep_registered()).await;
        withdraw.cancelled().await;
        let (Some(id), Some(token)) = (&self.id, &self.manage_token) else { return };
        let mut request = self.request(Method::DELETE, Some(id));
        request
            .credentials
            .extend(token.expose_secret().parse().ok().map(|token| (HeaderName::from_static("x-adp-token"), token)));
        if let Ok(Ok(Answer { status: 204, .. })) = timeout(WITHDRAW_TIMEOUT, self.send(request)).await {
            tracing::info!(registry = %self.announcement.registry, "unregistered");
        }
    }

    async fn keep_registered(&mut self) {
        let (mut pause, mut last_failure) = (FIRST_PAUSE, None);
        loop {
            match self.check_or_register().await {
                Ok(()) if self.announcement.heartbeat.is_zero() => return,
                Ok(()) => {
                    (pause, last_failure) = (FIRST_PAUSE, None);
                    sleep(self.announcement.heartbeat).await;
                }
                Err((why, retry_after)) => {
                    if last_failure.as_ref() != Some(&why) {
                        tracing::warn!(registry = %self.announcement.registry, "not registered: {why}; still serving, and trying again");
                    }
                    last_failure = Some(why);
                    sleep(retry_after.unwrap_or_default().max(pause)).await;
                    pause = (pause * 2).min(LONGEST_PAUSE);
                }
            }
        }
    }

    async fn check_or_register(&mut self) -> Result<(), (String, Option<Duration>)> {
        if let Some(id) = &self.id {
            match self.send(self.request(Method::GET, Some(id))).await.map_err(|why| (why, None))?.status {
                200 => return Ok(()),
                404 => {}
                status => return Err((format!("HTTP {status}"), None)),
            }
        }
        let body = object().field("url", &self.announcement.card_url).into_string().into();
        let request = Request { body, ..self.request(Method::POST, None) }.header(CONTENT_TYPE, "application/json");
        let answer = self.send(request).await.map_err(|why| (why, None))?;
        let fields = Value::parse(&answer.body).ok().and_then(Value::object).unwrap_or_default();
        let Some(id) = fields.text("id").filter(|_| matches!(answer.status, 200 | 201)) else {
            let said = fields.text("message").or_else(|| fields.text("detail")).unwrap_or_default();
            return Err((format!("HTTP {} {}", answer.status, excerpt(&said, 300)), answer.retry_after));
        };
        tracing::info!(registry = %self.announcement.registry, card = self.announcement.card_url, id, "registered");
        self.id = Some(id);
        self.manage_token = fields.text("manageToken").map(Into::into).or(self.manage_token.take());
        Ok(())
    }

    fn request(&self, method: Method, id: Option<&String>) -> Request {
        let mut url = self.announcement.registry.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(["v1", "agents"]).extend(id);
        }
        let mut request = Request::new(method, url);
        let bearer = self
            .announcement
            .registry_token
            .as_ref()
            .and_then(|token| format!("Bearer {}", token.expose_secret()).parse().ok());
        request.credentials.extend(bearer.map(|value| (AUTHORIZATION, value)));
        request
    }

    async fn send(&self, request: Request) -> Result<Answer, String> {
        let exchange = async {
            // The operator typed this address, so it may be a private one.
            let response = self.egress.send(&request, &Policy::relaxed()).await?;
            let status = response.status().as_u16();
            let retry_after = oacp_egress::retry_after(response.headers());
            Ok(Answer { status, retry_after, body: response.bytes(4 << 20).await? })
        };
        timeout(REQUEST_TIMEOUT, exchange)
            .await
            .unwrap_or(Err(oacp_egress::Error::Timeout))
            .map_err(|error| error.to_string())
    }
}
