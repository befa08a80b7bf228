//! Gathering the alerts of one kind into few messages.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use oacp_protocol::json::to_text;
use oacp_protocol::{Json, Timestamp};
use oacp_store::{AlertEvent, Delivery, Result, Store, Tx, next_seq};
use tokio::time::Instant;

use super::AlertSettings;
use super::message::Message;

const GATHER: Duration = Duration::from_secs(2);
const FIRST_HOLD: Duration = Duration::from_secs(15);
const LONGEST_HOLD: Duration = Duration::from_secs(300);
const ITEMS_LISTED: u16 = 50;
/// Trying a dead URL can take longer than the next message takes to come.
const LONGEST_QUEUE: u16 = 1000;

/// The wait after a message. It doubles for as long as more alerts of that kind keep coming.
struct Hold {
    until: Instant,
    length: Duration,
}

/// Only the pace is kept in memory. The alerts stay on disk until the commit that queues their message.
#[derive(Default)]
pub(super) struct Digests(BTreeMap<AlertEvent, Hold>);

impl Digests {
    pub async fn queue_due(&mut self, store: &Store, settings: &AlertSettings) -> Result<()> {
        let raised = store.alerts_raised_before(Timestamp::now() - GATHER).await?;
        let now = Instant::now();
        self.0.retain(|event, hold| hold.until > now || raised.contains(event));
        for event in raised {
            let last = self.0.get(&event);
            let queues = settings.queues_for(event);
            if queues.is_empty() || last.is_some_and(|hold| hold.until > now) {
                continue;
            }
            let panel_url = settings.panel_url.clone();
            store.write(move |tx| Box::pin(queue_message(tx, event, queues, panel_url))).await?;
            // An approval expires, so it never waits long.
            let growing = last.filter(|_| event != AlertEvent::ApprovalWaiting);
            let length = growing.map_or(FIRST_HOLD, |hold| (hold.length * 2).min(LONGEST_HOLD));
            self.0.insert(event, Hold { until: now + length, length });
        }
        Ok(())
    }
}

/// The copies of a message share their `seq`, and each names all the queues that got one.
async fn queue_message(tx: &mut Tx, event: AlertEvent, queues: BTreeSet<String>, panel_url: String) -> Result<()> {
    let gathered = tx.take_alerts(event, ITEMS_LISTED).await?;
    if gathered.count == 0 {
        return Ok(());
    }
    let body = to_text(&Message::new(event, gathered, &panel_url));
    let seq = next_seq();
    for queue in &queues {
        tx.enqueue(vec![Delivery { seq, ..Delivery::new(queue.clone(), Json::of(&queues), body.clone()) }]).await?;
        if tx.trim_deliveries(queue, LONGEST_QUEUE).await? > 0 {
            tracing::warn!("{LONGEST_QUEUE} messages wait for one alert URL, so the oldest is dropped");
        }
    }
    Ok(())
}
