use oacp_protocol::json::Value;
use oacp_protocol::{
    Artifact, Binding, Cause, Change, Decoder, Dialect, Event, Findings, Json, Part, Quirk, State, Status, Style, Task,
    Tracked,
};

pub const REST_V1: Style = Style { binding: Binding::HttpJson, dialect: Dialect::V1 };
pub const REST_V03: Style = Style { binding: Binding::HttpJson, dialect: Dialect::V03 };

pub fn json(text: &str) -> Json {
    Json::parse(text).unwrap()
}

/// Compares JSON whatever the order of its keys.
#[track_caller]
pub fn assert_json(actual: &Json, expected: serde_json::Value) {
    assert_eq!(serde_json::from_str::<serde_json::Value>(actual.get()).unwrap(), expected);
}

pub fn quirks(findings: &Findings) -> Vec<Quirk> {
    let mut quirks: Vec<Quirk> = findings.iter().map(|finding| finding.quirk).collect();
    quirks.dedup();
    quirks
}

/// An event, and what had to be forgiven in it.
pub fn decode(style: Style, text: impl ToString) -> (Event, Vec<Quirk>) {
    let mut decoder = Decoder::new(style);
    let event = decoder.event(Value::parse(text.to_string().as_bytes()).unwrap()).unwrap();
    (event, quirks(&decoder.findings))
}

pub fn event(text: impl ToString) -> Event {
    decode(Style::V1, text).0
}

pub fn status(state: State, note: Option<&str>) -> Event {
    Event::status(Status::now(state, note))
}

pub fn chunk(id: &str, text: &str, append: bool) -> Event {
    Event::artifact(Artifact::new(id, vec![Part::text(text)]), append, false)
}

/// Task `t` in context `c`, with these ids and texts as its artifacts.
pub fn snapshot(state: State, artifacts: &[(&str, &str)]) -> Event {
    let artifact = |(id, text): &(&str, &str)| (id.to_string(), Artifact::new(*id, vec![Part::text(*text)]));
    Event::Task(Task {
        id: "t".into(),
        context_id: Some("c".into()),
        status: Status { state, ..Status::default() },
        artifacts: artifacts.iter().map(artifact).collect(),
        ..Task::default()
    })
}

pub fn step(tracked: &mut Tracked, event: Event, cause: Cause) -> Vec<Change> {
    let changes = tracked.reduce(event, cause);
    changes.iter().for_each(|change| tracked.apply(change));
    changes
}

/// A working task after these updates.
pub fn after(updates: impl IntoIterator<Item = Event>) -> Tracked {
    let mut tracked = Tracked::default();
    step(&mut tracked, snapshot(State::Working, &[]), Cause::Opening);
    for update in updates {
        step(&mut tracked, update, Cause::Update);
    }
    tracked
}

pub fn answer(tracked: &Tracked) -> String {
    tracked.answer_text(usize::MAX)
}
