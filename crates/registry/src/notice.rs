//! What the operator may want to hear of. Each call raises its alert in the transaction that makes the change.

use oacp_store::{Alert, AlertEvent, Result, Tx};

use crate::{Entry, Source};

/// For an agent that has just gone down, or come back.
pub(crate) async fn health_changed(tx: &mut Tx, entry: &Entry, name: &str) -> Result<()> {
    let alert = if entry.is_down() {
        Alert::new(AlertEvent::AgentDown, &entry.id, name, entry.last_error.as_deref().unwrap_or_default())
    } else {
        Alert::new(AlertEvent::AgentRecovered, &entry.id, name, "")
    };
    tx.raise(alert).await
}

pub(crate) async fn breaking_change(tx: &mut Tx, entry: &Entry, name: &str, summary: &str) -> Result<()> {
    tx.raise(Alert::new(AlertEvent::BreakingChange, &entry.id, name, summary)).await
}

/// For a source that has just stopped giving anything.
pub(crate) async fn source_failing(tx: &mut Tx, source: &Source) -> Result<()> {
    let reason = source.failures.first().map_or("", |failure| &failure.reason);
    // A query may hold a key, and an alert is read by a whole chat room.
    let reason = source.url.query().map_or_else(|| reason.to_owned(), |query| reason.replace(&format!("?{query}"), ""));
    tx.raise(Alert::new(AlertEvent::SourceFailing, &source.id, source.shown_url(), &reason)).await
}
