//! What becomes of the messages that wait for a URL which the settings no longer name.
//!
//! Each goes to the URLs that want its event and have not had it. So mending a typo loses nothing, in one reload or in
//! two, and a URL that was there all along gets nothing twice. What no URL claims is dropped in the end.

use std::collections::BTreeSet;
use std::time::Duration;

use oacp_protocol::{Json, Timestamp};
use oacp_store::{Delivery, Result, Store, Tx};

use super::AlertSettings;
use super::message::Message;

const UNCLAIMED_KEPT_FOR: Duration = Duration::from_secs(4 * 3600);

pub(super) async fn review(store: &Store, settings: &AlertSettings) -> Result<()> {
    let oldest_kept = Timestamp::now() - UNCLAIMED_KEPT_FOR;
    for head in store.delivery_queues().await?.into_iter().filter(|head| settings.is_orphan(&head.queue)) {
        let settings = settings.clone();
        let write = store.write(move |tx| {
            Box::pin(async move {
                for delivery in tx.deliveries(&head.queue).await? {
                    let is_claimed = hand_over(tx, &delivery, &settings).await?;
                    if is_claimed || delivery.was_queued_before(oldest_kept) {
                        tx.delete_delivery(&delivery).await?;
                    }
                }
                Ok(())
            })
        });
        write.await?;
    }
    for event in store.alerts_raised_before(oldest_kept).await? {
        if settings.queues_for(event).is_empty() {
            store.write(move |tx| Box::pin(tx.take_alerts(event, 0))).await?;
        }
    }
    Ok(())
}

/// Copies a message to the queues that lack it, and tells whether there were any.
async fn hand_over(tx: &mut Tx, delivery: &Delivery, settings: &AlertSettings) -> Result<bool> {
    let Some(message) = Message::read(delivery) else { return Ok(false) };
    // Release 0.1.0 stored the sealed URL here, which names no queue.
    let mut addressed: BTreeSet<String> = serde_json::from_str(delivery.target.get()).unwrap_or_default();
    let lacking = &settings.queues_for(message.event) - &addressed;
    if lacking.is_empty() {
        return Ok(false);
    }
    addressed.remove(&delivery.queue);
    addressed.extend(lacking.iter().cloned());
    let target = Json::of(&addressed);
    // Another copy may be handed over later, and must not go to the same URLs.
    for queue in &addressed {
        tx.retarget_delivery(queue, delivery.seq, &target).await?;
    }
    let copy = |queue| Delivery { queue, target: target.clone(), ..delivery.clone() };
    tx.enqueue(lacking.into_iter().map(copy).collect()).await?;
    Ok(true)
}
