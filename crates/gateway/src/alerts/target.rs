//! Where alerts go. The URL of a chat tool's hook is its password, so the database holds only a hash of it.

use std::collections::BTreeSet;

use oacp_egress::Policy;
use oacp_store::secrets::{ExposeSecret, SecretString, TokenHash};
use oacp_store::{AlertEvent, Delivery};
use url::Url;

use super::AlertFormat;
use super::message::Message;

/// One of the file's `[[alerts]]`.
#[derive(Clone, Debug)]
pub struct AlertTarget {
    pub url: SecretString,
    queue: String,
    events: Vec<AlertEvent>,
    format: AlertFormat,
}

impl AlertTarget {
    /// By default it gets all events, in the format that its URL suggests.
    pub fn new(url: &Url, events: Option<Vec<AlertEvent>>, format: Option<AlertFormat>) -> Self {
        Self {
            url: url.as_str().into(),
            queue: format!("{}{}", Delivery::ALERT_PREFIX, &TokenHash::of(url.as_str()).as_str()[..16]),
            events: events.unwrap_or_else(|| AlertEvent::ALL.into()),
            format: format.unwrap_or_else(|| AlertFormat::of(url)),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct AlertSettings {
    pub targets: Vec<AlertTarget>,
    /// What they may reach.
    pub policy: Policy,
    /// Where a message sends its reader.
    pub panel_url: String,
}

/// A queued message, as its URL wants it.
pub(crate) struct AlertPost {
    pub url: Url,
    pub body: String,
}

impl AlertSettings {
    /// The events that go anywhere.
    pub(super) fn events(&self) -> Vec<AlertEvent> {
        self.targets.iter().flat_map(|target| target.events.clone()).collect()
    }

    pub(super) fn queues_for(&self, event: AlertEvent) -> BTreeSet<String> {
        let wanting = self.targets.iter().filter(|target| target.events.contains(&event));
        wanting.map(|target| target.queue.clone()).collect()
    }

    /// Whether this is the queue of a URL that the settings no longer name.
    pub(crate) fn is_orphan(&self, queue: &str) -> bool {
        queue.starts_with(Delivery::ALERT_PREFIX) && self.targets.iter().all(|target| target.queue != queue)
    }

    /// The format is applied only now, so that mending it also mends what waits.
    pub(crate) fn post(&self, delivery: &Delivery) -> Option<AlertPost> {
        let message = Message::read(delivery)?;
        // A URL may be listed twice, for different events.
        let entries = self.targets.iter().filter(|target| target.queue == delivery.queue);
        let target = entries.min_by_key(|target| !target.events.contains(&message.event))?;
        let url = target.url.expose_secret().parse().ok()?;
        Some(AlertPost { url, body: target.format.body(&message, &self.panel_url) })
    }
}
