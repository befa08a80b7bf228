//! The operator's alerts. Whatever raises one stores it; here they become messages, in one queue for each URL.

mod digest;
mod format;
mod handover;
mod message;
mod target;

use std::sync::Arc;
use std::time::Duration;

use digest::Digests;
pub use format::AlertFormat;
pub use target::{AlertSettings, AlertTarget};
use tokio::time::{Instant, sleep};

use crate::{Gateway, Publication};

const TICK: Duration = Duration::from_millis(500);
const REVIEW_EVERY: Duration = Duration::from_secs(600);

/// The last look at the queues of URLs that are gone.
struct Review {
    publication: Arc<Publication>,
    at: Instant,
}

impl Gateway {
    /// Has the store keep the alerts that the settings in force send somewhere.
    pub(crate) fn want_alerts(&self) {
        self.store().want_alerts(self.publication().settings.alerts.events());
    }

    /// One loop does both jobs, so that no message is queued for an old URL after its queue was handed over.
    pub(crate) async fn queue_alerts_for_ever(self) {
        let store = self.store();
        let mut digests = Digests::default();
        let mut replicas = store.alive();
        let mut review: Option<Review> = None;
        loop {
            let publication = self.publication();
            let settings = &publication.settings.alerts;
            // A replica that has left may have run the old file to its end.
            if replicas.has_changed().unwrap_or_default() {
                replicas.mark_unchanged();
                review = None;
            }
            review.take_if(|last| !Arc::ptr_eq(&last.publication, &publication) || last.at.elapsed() > REVIEW_EVERY);
            if review.is_none() {
                match handover::review(store, settings).await {
                    Ok(()) => review = Some(Review { publication: publication.clone(), at: Instant::now() }),
                    Err(error) => tracing::debug!(%error, "could not look for alerts whose URL is gone"),
                }
            }
            if !settings.targets.is_empty()
                && store.is_my_share("alerts")
                && let Err(error) = digests.queue_due(store, settings).await
            {
                tracing::warn!(%error, "could not queue alerts; they are kept for the next try");
                sleep(Duration::from_secs(5)).await;
            }
            sleep(TICK).await;
        }
    }
}
