//! Alerts. The replica that saw an event reports it, and events of one kind are gathered into few messages.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use oacp_gateway::AlertTarget;
use oacp_ledger::Direction;
use oacp_protocol::json::object;
use oacp_protocol::text::excerpt;
use oacp_protocol::{Json, Timestamp};
use oacp_registry::Notice;
use oacp_store::secrets::{ExposeSecret, TokenHash};
use oacp_store::{Batch, Change};
use serde::Serialize;
use tokio::time::{Instant, interval};
use tokio_util::sync::CancellationToken;

use super::App;
use crate::settings::file::AlertEvent;

const GATHER: Duration = Duration::from_secs(2);
const FIRST_HOLD: Duration = Duration::from_secs(15);
const LONGEST_HOLD: Duration = Duration::from_secs(300);
const ITEMS_LISTED: usize = 50;
const ITEMS_IN_TEXT: usize = 5;

#[derive(Serialize)]
struct Item {
    id: String,
    name: String,
    detail: String,
}

/// The events of one kind that have not been sent. The wait doubles for as long as more keep coming.
struct Digest {
    items: BTreeMap<String, Item>,
    due: Instant,
    hold: Duration,
}

#[derive(Default)]
struct Digests(BTreeMap<AlertEvent, Digest>);

impl Digests {
    fn add(&mut self, event: AlertEvent, id: String, name: &str, detail: &str) {
        let opposite = match event {
            AlertEvent::AgentDown => self.0.get_mut(&AlertEvent::AgentRecovered),
            AlertEvent::AgentRecovered => self.0.get_mut(&AlertEvent::AgentDown),
            _ => None,
        };
        // The two kinds are held apart, so sending both could leave the stale one as the last word.
        if opposite.is_some_and(|unsent| unsent.items.remove(&id).is_some()) {
            return;
        }
        let fresh = || Digest { items: BTreeMap::new(), due: Instant::now() + GATHER, hold: FIRST_HOLD };
        let item = Item { id: id.clone(), name: excerpt(name, 100), detail: excerpt(detail, 200) };
        self.0.entry(event).or_insert_with(fresh).items.insert(id, item);
    }

    fn add_notice(&mut self, notice: Notice) {
        match notice {
            Notice::Down { id, name, reason } => self.add(AlertEvent::AgentDown, id, &name, &reason),
            Notice::Recovered { id, name } => self.add(AlertEvent::AgentRecovered, id, &name, ""),
            Notice::BreakingChange { id, name, summary } => self.add(AlertEvent::BreakingChange, id, &name, &summary),
            Notice::SourceFailing { id, url, reason } => self.add(AlertEvent::SourceFailing, id, &url, &reason),
        }
    }

    /// Adds the outbound tasks that this commit left waiting for a person.
    async fn add_questions(&mut self, app: &App, batch: &Batch) {
        for change in batch.changes.iter().filter(|_| batch.origin == app.store.replica_id()) {
            if let Change::Task { id, state, was, version } = change
                && state.is_waiting()
                && let Ok(handle) = app.ledger.open(id).await
                && let Ok(task) = handle.read().await
                && task.origin.direction == Direction::Outbound
                // The next question may follow an answer with no other state in between.
                && (*was != Some(*state) || task.ended_call_at(*version))
            {
                self.add(AlertEvent::InputRequired, id.clone(), &task.origin.agent_name, "");
            }
        }
    }

    /// Sends what is due at `now`, or with no time given, everything.
    async fn send_due(&mut self, app: &App, now: Option<Instant>) {
        let is_due = |digest: &Digest| now.is_none_or(|now| digest.due <= now);
        self.0.retain(|_, digest| !digest.items.is_empty() || !is_due(digest));
        for (event, digest) in self.0.iter_mut().filter(|(_, digest)| is_due(digest)) {
            match enqueue(app, *event, message(app, *event, digest)).await {
                Ok(()) => digest.items.clear(),
                Err(error) => tracing::warn!(%error, "could not queue an alert; it is kept for the next try"),
            }
            digest.due = Instant::now() + digest.hold;
            // An approval expires, so it never waits long.
            if *event != AlertEvent::ApprovalWaiting {
                digest.hold = (digest.hold * 2).min(LONGEST_HOLD);
            }
        }
    }
}

/// Runs until `stop`, and then queues what it still holds.
pub(super) fn watch(app: Arc<App>, stop: CancellationToken) -> impl Future<Output = ()> {
    let (mut notices, mut approvals) = (app.registry.notices(), app.approvals.requests());
    let mut changes = app.store.feed().subscribe(app.store.feed().head());
    async move {
        let (mut digests, mut tick) = (Digests::default(), interval(Duration::from_millis(500)));
        loop {
            tokio::select! {
                // `stop` comes last, so that what was raised before it is still taken in.
                biased;
                now = tick.tick() => digests.send_due(&app, Some(now)).await,
                notice = notices.recv() => notice.into_iter().for_each(|notice| digests.add_notice(notice)),
                request = approvals.recv() => if let Ok(request) = request {
                    digests.add(AlertEvent::ApprovalWaiting, request.id, &request.requested_by, &request.tool);
                },
                batch = changes.next() => if let Some(batch) = batch.ok().filter(|_| !app.config.load().alerts.is_empty()) {
                    digests.add_questions(&app, &batch).await;
                },
                () = stop.cancelled() => return digests.send_due(&app, None).await,
            }
        }
    }
}

fn message(app: &App, event: AlertEvent, digest: &Digest) -> Json {
    let (count, items) = (digest.items.len(), Vec::from_iter(digest.items.values().take(ITEMS_LISTED)));
    let (one, many) = match event {
        AlertEvent::AgentDown => ("agent is down", "agents are down"),
        AlertEvent::AgentRecovered => ("agent has recovered", "agents have recovered"),
        AlertEvent::BreakingChange => ("card has a breaking change", "cards have breaking changes"),
        AlertEvent::SourceFailing => ("source is failing", "sources are failing"),
        AlertEvent::InputRequired => ("task waits for input", "tasks wait for input"),
        AlertEvent::ApprovalWaiting => ("call waits for approval", "calls wait for approval"),
    };
    let describe = |item: &Item| {
        inert(&if item.detail.is_empty() { item.name.clone() } else { format!("{} ({})", item.name, item.detail) })
    };
    let mut named: Vec<String> = items.iter().copied().take(ITEMS_IN_TEXT).map(describe).collect();
    named.extend((count > ITEMS_IN_TEXT).then(|| format!("and {} more", count - ITEMS_IN_TEXT)));
    let text =
        format!("{count} {}: {}. {}", if count == 1 { one } else { many }, named.join(", "), app.exposure.public_url);
    let fields = object().field("text", &text).field("event", &event).field("count", &count).field("items", &items);
    fields.field("at", &Timestamp::now().shown()).build()
}

/// An agent's words as inline code, which chat tools neither link nor turn into a mention.
fn inert(text: &str) -> String {
    let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    format!("`{}`", text.replace('`', "'").replace('@', "@\u{200b}"))
}

async fn enqueue(app: &App, event: AlertEvent, body: Json) -> oacp_store::Result<()> {
    let (config, mut deliveries) = (app.config.load_full(), Vec::new());
    for (url, _) in
        config.alerts.iter().filter(|(_, events)| events.as_ref().is_none_or(|events| events.contains(&event)))
    {
        let target = AlertTarget::new(&app.store, url.expose_secret()).await?;
        deliveries.push(target.delivery(&TokenHash::of(url.expose_secret()).as_str()[..16], body.clone()));
    }
    if deliveries.is_empty() {
        return Ok(());
    }
    app.store.write(|tx| Box::pin(tx.enqueue(deliveries))).await
}
