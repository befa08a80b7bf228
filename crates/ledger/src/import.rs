//! Tasks from the Python control panel's database.

use oacp_client::{Clearance, Endpoint};
use oacp_protocol::json::Value;
use oacp_protocol::{Cause, Change, Decoder, Json, Message, Part, Quirk, Role, State, Style};
use oacp_store::{ReplicaId, TaskWrite, legacy, seq_at};

use crate::step::Entry;
use crate::{Access, Origin, Route, Step, Task, Via};

/// No replica has this id, so the first one to serve the database takes up what is unfinished.
const NO_ONE: ReplicaId = ReplicaId(0);

pub fn import_task(old: legacy::Task) -> TaskWrite {
    let mut decoder = Decoder::new(Style::V03);
    let result = old.response.as_ref().and_then(|text| decoder.event(Value::parse(text.as_bytes()).ok()?).ok());
    let style = if decoder.findings.has(Quirk::WrongDialect) { Style::V1 } else { Style::V03 };
    let route = old.endpoint.and_then(|url| url.parse().ok()).map(|url| Route {
        endpoint: Endpoint::plain(url, style),
        access: Access::Agent { clearance: Clearance::default(), card_hash: String::new() },
        delegated: false,
    });
    // That program kept whole seconds, so its row number orders the tasks within one.
    let seq = seq_at(old.created_at) + old.row % (1 << 29);
    let (agent_id, agent_name, agent_url) = (old.agent_id, old.agent_name, Some(old.agent_url));
    let mut task = Task::default();
    task.apply(Entry(
        old.created_at,
        Step::Opened(Origin { id: old.id, seq, agent_id, agent_name, agent_url, route, ..Origin::default() }.into()),
    ));

    let request =
        old.request.as_ref().and_then(|text| Value::parse(text.as_bytes()).ok()?.object()).unwrap_or_default();
    let message =
        Message { context_id: request.text("contextId"), ..Message::new(Role::User, vec![Part::text(old.input_text)]) };
    task.apply(Entry(
        old.created_at,
        Step::Queued { message: message.into(), metadata: request.json("metadata"), immediate: false },
    ));
    task.apply(Entry(old.created_at, Step::Ended));
    task.apply(Entry(
        old.created_at,
        Step::EarlierMessages(old.message_count.saturating_sub(1).try_into().unwrap_or(0)),
    ));

    let mut changes = result.map(|event| task.tracked.reduce(event, Cause::Answer)).unwrap_or_default();
    changes.extend(old.remote_task_id.filter(|id| !id.is_empty()).map(Change::TaskId));
    changes.extend(old.context_id.filter(|id| !id.is_empty()).map(Change::ContextId));
    task.apply(Entry(
        old.updated_at,
        Step::Changed(if changes.is_empty() { Via::Local } else { Via::Response }, changes),
    ));
    let state = old
        .state
        .parse()
        .ok()
        .filter(|state: &State| !state.is_active() || task.remote_id().is_some())
        .unwrap_or(State::Unknown);
    if state != task.state() && !task.state().is_finished() {
        task.apply(Entry(
            old.updated_at,
            Step::Changed(Via::Local, vec![Change::Status { state, message: None, timestamp: None }]),
        ));
    }
    if let Some(text) = old.error.filter(|text| !text.is_empty()) {
        task.apply(Entry(old.updated_at, Step::Failed { text, passing: false }));
    }
    for event in old.events {
        let payload = event.payload.map(|text| Json::parse(&text).unwrap_or_else(|_| Json::of(&text)));
        task.apply(Entry(event.at, Step::Imported { kind: event.kind, payload }));
    }
    task.owner = task.needs_driver().then_some(NO_ONE);
    task.write_since(0, None)
}
