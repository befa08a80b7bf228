use oacp_protocol::{Code, Decoder, Fault, ListQuery, Method, PushAuth, PushConfig, Request, State, Style, Timestamp};
use serde_json::json;

use crate::fixtures::json;

fn read(style: Style, method: Method, params: impl ToString) -> Result<Request, Fault> {
    Decoder::new(style).request(method, &json(&params.to_string()).value().object().unwrap())
}

#[track_caller]
fn assert_refused(method: Method, params: serde_json::Value, blamed: &str) {
    let fault = read(Style::V1, method, params).unwrap_err();
    assert!(fault.code == Code::INVALID_PARAMS && fault.message.contains(blamed), "{fault}");
}

#[test]
fn a_message_that_makes_no_sense_is_refused_by_field() {
    let cases = [
        ("messageId", json!(""), "messageId is required"),
        ("contextId", json!("c".repeat(513)), "contextId must be at most"),
        ("taskId", json!("a\0"), "control characters"),
        ("role", json!("system"), "message.role"),
        ("parts", json!("Hi"), "must be a list"),
        ("parts", json!([{"text": " "}]), "no content"),
        ("parts", json!([{"kind": "hologram"}]), "a part needs"),
        ("parts", json!([{"raw": "not base64!"}]), "base64"),
        ("metadata", json!([1]), "metadata must be an object"),
        ("parts", json!([{"text": "Hi", "metadata": "note"}]), "metadata must be an object"),
    ];
    for (field, value, blamed) in cases {
        let mut message = json!({"messageId": "m", "parts": [{"text": "Hi"}]});
        message[field] = value;
        assert_refused(Method::Send, json!({"message": message}), blamed);
    }
    assert_refused(Method::Stream, json!({}), "message must be an object");
}

#[test]
fn a_count_may_be_written_as_a_float_or_a_string_but_must_be_whole() {
    let get = |length| json!({"id": "t", "historyLength": length});
    for length in [json!(3), json!(3.0), json!("3")] {
        assert_eq!(
            read(Style::V1, Method::Get, get(length)),
            Ok(Request::Get { id: "t".into(), history_length: Some(3) })
        );
    }
    for length in [json!(-1), json!(0.5), json!("NaN"), json!([])] {
        assert_refused(Method::Get, get(length), "historyLength");
    }
}

#[test]
fn a_list_has_defaults_and_bounds() {
    let list = |params| read(Style::V1, Method::List, params);
    let plain = ListQuery { page_size: 50, ..ListQuery::default() };
    assert_eq!(list(json!({"status": "TASK_STATE_UNSPECIFIED", "pageToken": ""})), Ok(Request::List(plain.clone())));
    assert_eq!(
        list(json!({"status": "TASK_STATE_FAILED", "statusTimestampAfter": "1970-01-01T00:00:01Z"})),
        Ok(Request::List(ListQuery { state: Some(State::Failed), updated_after: Some(Timestamp(1000)), ..plain }))
    );
    for (field, value) in [("pageSize", "0"), ("pageSize", "101"), ("status", "odd"), ("statusTimestampAfter", "now")] {
        assert_refused(Method::List, json!({field: value}), field);
    }
}

#[test]
fn a_webhook_survives_both_dialects_and_prints_no_secret() {
    let config = PushConfig {
        id: Some("p".into()),
        url: "https://example.com/hunter2".into(),
        token: Some("hunter2".into()),
        authentication: Some(PushAuth { scheme: "Bearer".into(), credentials: Some("hunter2".into()) }),
    };
    assert!(!format!("{config:?}").contains("hunter2"));
    for style in [Style::V1, Style::V03] {
        let request = read(style, Method::SetPush, style.push_config("t", &config).get());
        assert_eq!(request, Ok(Request::SetPush { task_id: "t".into(), config: config.clone() }));
    }
    assert_refused(Method::SetPush, json!({"taskId": "t"}), "needs a url");
}

#[test]
fn id_names_the_webhook_in_1_0_and_the_task_in_0_3() {
    let expected = Ok(Request::DeletePush { task_id: "t".into(), id: "p".into() });
    assert_eq!(read(Style::V1, Method::DeletePush, json!({"taskId": "t", "id": "p"})), expected);
    assert_eq!(read(Style::V03, Method::DeletePush, json!({"id": "t", "pushNotificationConfigId": "p"})), expected);
}
