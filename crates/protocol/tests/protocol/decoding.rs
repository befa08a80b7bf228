use oacp_protocol::{Content, Decoder, Event, Json, Part, Quirk, Role, State, Style, Task, Timestamp};
use serde_json::{Value, json};

use crate::fixtures::{REST_V03, decode, event, json};

fn task(style: Style, result: impl ToString) -> (Task, Vec<Quirk>) {
    match decode(style, result) {
        (Event::Task(task), quirks) => (task, quirks),
        other => panic!("no task: {other:?}"),
    }
}

fn with_status(status: Value) -> (Task, Vec<Quirk>) {
    task(Style::V03, json!({"kind": "task", "id": "t", "status": status}))
}

fn parts(style: Style, parts: &str) -> Vec<Part> {
    match decode(style, format!(r#"{{"message":{{"messageId":"m","parts":{parts}}}}}"#)).0 {
        Event::Message(message) => message.parts,
        other => panic!("no message: {other:?}"),
    }
}

#[test]
fn a_bare_1_0_task_and_a_wrapped_0_3_task_are_read_by_shape() {
    let bare = task(Style::V1, json!({"id": "t", "status": {"state": "TASK_STATE_COMPLETED"}}));
    let wrapped = task(Style::V03, json!({"task": {"kind": "task", "id": "t", "status": {"state": "completed"}}}));
    assert_eq!(bare, wrapped);
    assert_eq!((bare.0.status.state, bare.1), (State::Completed, vec![Quirk::WrongWrapping]));
}

#[test]
fn without_a_kind_the_fields_tell_what_a_result_is() {
    let status = json!({"state": "working"});
    assert!(matches!(event(json!({"kind": "", "id": "t", "status": status})), Event::Task(_)));
    assert!(matches!(event(json!({"id": "t", "status": status, "message": {}})), Event::Task(_)));
    assert!(matches!(event(json!({"taskId": "t", "status": status})), Event::StatusUpdate(_)));
    assert!(matches!(event(json!({"id": "t", "status": status, "final": false})), Event::StatusUpdate(_)));
    assert!(matches!(event(json!({"taskId": "t", "artifact": {}})), Event::ArtifactUpdate(_)));
    assert!(matches!(event(json!({"parts": []})), Event::Message(_)));
}

#[test]
fn what_is_no_event_is_refused() {
    for text in ["null", "[]", "{}", r#"{"status":"ok"}"#, r#"{"task":{"id":"t"}}"#] {
        assert!(Decoder::new(Style::V1).event(json(text).value()).is_err(), "{text}");
    }
}

#[test]
fn spellings_from_before_0_2_are_read() {
    let message = json!({"messageId": "m", "role": "agent", "parts": [{"type": "text", "text": "Hi"}]});
    let old = json!({"id": "t", "sessionId": "s", "status": {"state": "completed", "message": message}});
    let (task, quirks) = task(Style::V03, old);
    assert_eq!((task.context_id.as_deref(), quirks), (Some("s"), vec![Quirk::OldSpelling]));
    assert_eq!(task.status.message.unwrap().parts, [Part::text("Hi")]);
}

#[test]
fn snake_case_is_read_but_keys_inside_data_and_metadata_stay() {
    let artifact = json!({"artifact_id": "x", "parts": [{"data": {"task_id": 1}, "media_type": "a/b"}]});
    let update = json!({"task_id": "t", "artifact": artifact, "last_chunk": "True", "metadata": {"my_key": null}});
    let (read, quirks) = decode(Style::V1, json!({"artifact_update": update}));
    let expected = r#"{"artifactUpdate":{"taskId":"t","artifact":{"artifactId":"x","parts":[{"data":{"task_id":1},
        "mediaType":"a/b"}]},"lastChunk":true,"metadata":{"my_key":null}}}"#;
    assert_eq!((Json::of(&read), quirks), (json(expected), vec![Quirk::SnakeCase]));
}

#[test]
fn a_bad_time_never_fails_a_task() {
    let cases = [
        (json!("1970-01-01T01:00:01.5+01:00"), Some(1500), false),
        (json!("1970-01-01T00:00:01.500123"), Some(1500), true),
        (json!("1970-01-01 00:00:01"), Some(1000), true),
        (json!("teatime"), None, true),
        (json!(1e99), None, true),
    ];
    for (time, expected, is_forgiven) in cases {
        let (task, quirks) = with_status(json!({"state": "completed", "timestamp": time}));
        assert_eq!((task.status.timestamp, quirks.contains(&Quirk::BadTime)), (expected.map(Timestamp), is_forgiven));
    }
}

#[test]
fn states_are_read_in_any_spelling_and_an_unknown_one_is_working() {
    let cases = [
        (json!("cancelled"), State::Canceled),
        (json!("INPUT_REQUIRED"), State::InputRequired),
        (json!(3), State::Completed),
        (json!(7.0), State::Rejected),
        (json!("pondering"), State::Working),
        (json!("unknown"), State::Working),
        (json!("replied"), State::Working),
        (json!(null), State::Working),
    ];
    for (name, state) in cases {
        let (task, quirks) = with_status(json!({"state": name}));
        assert_eq!((task.status.state, quirks), (state, vec![Quirk::StateName]), "{name}");
    }
    assert_eq!(with_status(json!({"state": "TASK_STATE_FAILED"})).1, [Quirk::WrongDialect]);
    assert_eq!(with_status(json!("completed")).0.status.state, State::Completed);
}

#[test]
fn digits_pass_through_untouched() {
    let read = parts(Style::V1, r#"[{"data": {"a": 3.0, "b": 9007199254740993, "c": 1e400, "d": " x "}}]"#);
    assert_eq!(Json::of(&read).get(), r#"[{"data":{"a":3.0,"b":9007199254740993,"c":1e400,"d":" x "}}]"#);
}

#[test]
fn the_http_json_of_0_3_is_read_with_nothing_to_forgive() {
    let file = json!({"fileWithBytes": "aGk=", "name": "hi.txt", "mimeType": "text/plain"});
    let message =
        json!({"messageId": "m", "role": "ROLE_USER", "content": [{"file": file}, {"data": {"data": {"n": 1}}}]});
    let result = json!({"task": {"id": "t", "status": {"state": "TASK_STATE_CANCELLED"}, "history": [message]}});
    let (task, quirks) = task(REST_V03, result);
    assert_eq!((task.status.state, task.history[0].role, quirks), (State::Canceled, Role::User, vec![]));
    let expected = [Part::file("hi.txt", "text/plain", b"hi"), Content::Data(json(r#"{"n":1}"#)).into()];
    assert_eq!(task.history[0].parts, expected);
}

#[test]
fn a_part_that_we_cannot_read_is_kept_as_text_or_data() {
    let read = parts(Style::V1, r#"["bare", {"kind": "hologram"}, {"text": null, "data": [1], "url": ""}]"#);
    assert_eq!(Json::of(&read).get(), r#"[{"text":"bare"},{"data":{"kind":"hologram"}},{"data":[1]}]"#);
}

#[test]
fn half_a_surrogate_pair_spoils_nothing_else() {
    let read = parts(Style::V1, r#"[{"text": "a\ud83db\ud83d\ude00"}]"#);
    assert_eq!(read[0].as_text().unwrap().replace('\u{fffd}', ""), "ab😀");
}

#[test]
fn artifacts_with_no_id_or_the_same_id_are_all_kept() {
    let artifacts = json!([{}, {}, {"artifactId": "x#4"}, {"artifactId": "x"}, {"artifactId": "x"}]);
    let (task, _) = task(Style::V03, json!({"id": "t", "status": {"state": "completed"}, "artifacts": artifacts}));
    assert_eq!(task.artifacts.len(), 5);
}

#[test]
fn an_odd_status_message_or_artifact_does_not_cost_the_task_its_state() {
    for odd in [json!(""), json!([]), json!(7), json!({"parts": {"text": "Hi"}})] {
        let result = json!({"id": "t", "status": {"state": "completed", "message": odd}, "artifacts": [odd, null]});
        let (task, quirks) = task(Style::V03, result);
        assert_eq!((task.status.state, quirks.contains(&Quirk::WrongType)), (State::Completed, true), "{odd}");
    }
}

#[test]
fn deep_data_is_carried_without_recursion() {
    let deep = format!("{}{}", "[".repeat(100_000), "]".repeat(100_000));
    assert_eq!(parts(Style::V1, &format!(r#"[{{"data":{deep}}}]"#))[0].size(), deep.len());
}
