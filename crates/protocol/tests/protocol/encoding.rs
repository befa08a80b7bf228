//! The exact shapes, which a round trip through our own tolerant reader would not show.

use oacp_protocol::{Content, Event, Message, Part, Role, SendRequest, State, Status, Style, Timestamp};
use serde_json::json;

use crate::fixtures::{REST_V03, assert_json, chunk, json, snapshot};

fn request(return_immediately: bool) -> SendRequest {
    let parts = vec![Part::text("Hi"), Part::file("f", "a/b", b"hi"), Content::Data(json("[1]")).into()];
    let message = Message { message_id: "m".into(), ..Message::new(Role::User, parts) };
    SendRequest { message, return_immediately, ..SendRequest::default() }
}

#[test]
fn a_send_in_1_0_has_flat_parts_and_the_tenant() {
    let parts = json!([{"text": "Hi"}, {"raw": "aGk=", "filename": "f", "mediaType": "a/b"}, {"data": [1]}]);
    let message = json!({"messageId": "m", "role": "ROLE_USER", "parts": parts});
    assert_json(&Style::V1.send(&request(false), None), json!({"message": message}));
    let expected = json!({"tenant": "acme", "message": message, "configuration": {"returnImmediately": true}});
    assert_json(&Style::V1.send(&request(true), Some("acme")), expected);
}

#[test]
fn a_send_in_0_3_has_kinds_and_no_tenant() {
    let parts = json!([
        {"kind": "text", "text": "Hi"},
        {"kind": "file", "file": {"bytes": "aGk=", "name": "f", "mimeType": "a/b"}},
        {"kind": "data", "data": {"value": [1]}},
    ]);
    let message = json!({"kind": "message", "messageId": "m", "role": "user", "parts": parts});
    let expected = json!({"message": message, "configuration": {"acceptedOutputModes": [], "blocking": false}});
    assert_json(&Style::V03.send(&request(true), Some("acme")), expected);
    assert_json(&Style::V03.task_params("t", Some("acme")), json!({"id": "t"}));
}

#[test]
fn a_send_in_the_http_json_of_0_3_has_content_and_says_that_it_blocks() {
    let file = json!({"fileWithBytes": "aGk=", "name": "f", "mimeType": "a/b"});
    let content = json!([{"text": "Hi"}, {"file": file}, {"data": {"data": {"value": [1]}}}]);
    let message = json!({"messageId": "m", "role": "ROLE_USER", "content": content});
    let expected = json!({"message": message, "configuration": {"acceptedOutputModes": [], "blocking": true}});
    assert_json(&REST_V03.send(&request(false), None), expected);
}

#[test]
fn updates_are_wrapped_in_1_0_and_tagged_in_0_3() {
    let update = Event::status(Status { state: State::InputRequired, message: None, timestamp: Some(Timestamp(1500)) });
    let status = |state| json!({"state": state, "timestamp": "1970-01-01T00:00:01.500Z"});
    assert_json(&Style::V1.event(&update), json!({"statusUpdate": {"status": status("TASK_STATE_INPUT_REQUIRED")}}));
    let tagged = |last| json!({"kind": "status-update", "status": status("input-required"), "final": last});
    assert_json(&Style::V03.event(&update), tagged(true));
    assert_json(&Style::V03.stream_event(&update, false), tagged(false));

    let artifact = json!({"artifactId": "x", "parts": [{"kind": "text", "text": "a"}]});
    let expected = json!({"kind": "artifact-update", "artifact": artifact, "append": true, "lastChunk": false});
    assert_json(&Style::V03.event(&chunk("x", "a", true)), expected);
}

#[test]
fn the_ledgers_own_states_never_reach_the_wire() {
    for (state, name) in [(State::Replied, "completed"), (State::Error, "failed"), (State::Unknown, "unknown")] {
        let expected = json!({"kind": "task", "id": "t", "contextId": "c", "status": {"state": name}});
        assert_json(&Style::V03.event(&snapshot(state, &[])), expected);
    }
}
