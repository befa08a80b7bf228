//! The change feed as server-sent events. Each reader keeps its own place, so none holds up a writer.

use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::Response;
use axum::response::sse::Event;
use futures_util::{StreamExt, stream};
use oacp_agents::Approval;
use oacp_gateway::Paired;
use oacp_protocol::json::object;
use oacp_registry::Source;
use oacp_store::{Batch, Change, Document};

use crate::http::error::Result;
use crate::http::front::Visitor;
use crate::http::input::header;
use crate::http::tokens::Door;
use crate::http::{Shared, output};
use crate::server::ReloadMark;

/// Follow what changes
#[utoipa::path(get, path = "/events", responses((status = OK, content_type = "text/event-stream")))]
pub async fn events(State(app): Shared, visitor: Visitor, headers: HeaderMap) -> Result<Response> {
    let newest = app.store.feed().newest().await?;
    let resumed = header(&headers, "last-event-id")
        .map_or(Some(newest), |id| id.parse().ok().filter(|id| (0..=newest).contains(id)));
    let opening =
        resumed.map_or_else(|| reload(newest), |after| Event::default().comment("ready").id(after.to_string()));
    let (changes, stopping) = (app.store.feed().subscribe(resumed.unwrap_or(newest)), app.stopping.clone());
    let batches = stream::unfold((changes, app, visitor, headers), async |(mut changes, app, visitor, headers)| {
        let events = changes.next().await.map_or_else(|_| vec![reload(changes.position())], |batch| of_batch(&batch));
        // The token may have been reset since the stream began.
        let is_welcome = app.tokens.admits(Door::Panel, &visitor, &headers);
        is_welcome.then_some((stream::iter(events), (changes, app, visitor, headers)))
    });
    Ok(output::events(stream::iter([opening]).chain(batches.flatten()).take_until(stopping.cancelled_owned())))
}

fn reload(position: i64) -> Event {
    Event::default().event("reload").data("{}").id(position.to_string())
}

/// Only a commit's last event carries its number, so a reader that is cut off in the middle gets all of it again.
fn of_batch(batch: &Batch) -> Vec<Event> {
    let mut events: Vec<Event> = batch.changes.iter().filter_map(of_change).collect();
    let last = events.pop().map(|event| event.id(batch.number.to_string()));
    events.extend(last);
    events
}

fn of_change(change: &Change) -> Option<Event> {
    let named = |id: &str| object().field("id", id);
    let (name, data) = match change {
        Change::Task { id, state, version, .. } => ("task", named(id).field("state", state).field("version", version)),
        Change::TaskGone { id } => ("task", named(id).field("gone", &true)),
        Change::Agent { id, quiet: false } => ("agent", named(id)),
        Change::Document { kind, id } => match kind.as_str() {
            Approval::KIND => ("approval", named(id)),
            Source::KIND => ("source", named(id)),
            Paired::KIND => ("caller", named(id)),
            ReloadMark::KIND => ("config", named(id)),
            _ => return None,
        },
        Change::Agent { .. } | Change::Deliveries => return None,
    };
    Some(Event::default().event(name).data(data.into_string()))
}
