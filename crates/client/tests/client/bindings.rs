use oacp_protocol::{Code, Quirk, State, Style};
use serde_json::json;

use crate::mock::{Mock, REST_V1, REST_V03, done, html, plain, task};

/// Sends, streams, gets, cancels and subscribes, as tenant `acme`.
async fn every_operation(style: Style, path: &str) -> Mock {
    let agent = Mock::script([done()]).await;
    let mut caller = agent.caller(style);
    (caller.target.endpoint.url, caller.target.endpoint.tenant) = (agent.at(path), Some("acme".into()));
    for streaming in [false, true] {
        caller.target.endpoint.streaming = streaming;
        assert_eq!(caller.send().await.unwrap(), [State::Completed]);
    }
    for event in [caller.get("a/b").await, caller.cancel("t").await, caller.subscribe("t").await] {
        assert_eq!(event.unwrap().state(), Some(State::Completed));
    }
    assert_eq!(agent.each(|asked| asked.header("a2a-version").to_owned()), [style.dialect.version(); 5]);
    assert_eq!(agent.each(|asked| asked.header("accept").contains("event-stream")), [false, true, false, false, true]);
    agent
}

#[tokio::test]
async fn json_rpc_1_0_sends_the_tenant_and_adds_no_slash() {
    let agent = every_operation(Style::V1, "/rpc?k=v").await;
    assert_eq!(agent.methods(), ["SendMessage", "SendStreamingMessage", "GetTask", "CancelTask", "SubscribeToTask"]);
    assert_eq!(agent.each(|asked| asked.line.clone()), ["POST /rpc?k=v"; 5]);
    assert_eq!(agent.each(|asked| asked.json()["params"]["tenant"].clone()), ["acme"; 5]);
}

#[tokio::test]
async fn json_rpc_0_3_has_its_own_methods_and_strips_no_slash() {
    let agent = every_operation(Style::V03, "/rpc/").await;
    assert_eq!(agent.methods(), ["message/send", "message/stream", "tasks/get", "tasks/cancel", "tasks/resubscribe"]);
    assert_eq!(agent.each(|asked| asked.line.clone()), ["POST /rpc/"; 5]);
    assert_eq!(agent.asked()[2].json()["params"], json!({"id": "a/b"}));
}

#[tokio::test]
async fn http_json_1_0_has_the_tenant_in_the_path() {
    let expected = [
        "POST /a2a/acme/message:send?k=v",
        "POST /a2a/acme/message:stream?k=v",
        "GET /a2a/acme/tasks/a%2Fb?k=v",
        "POST /a2a/acme/tasks/t:cancel?k=v",
        "POST /a2a/acme/tasks/t:subscribe?k=v",
    ];
    assert_eq!(every_operation(REST_V1, "/a2a?k=v").await.each(|asked| asked.line.clone()), expected);
}

#[tokio::test]
async fn http_json_0_3_is_a_dialect_of_its_own() {
    let agent = every_operation(REST_V03, "/a2a/").await;
    let expected = [
        "POST /a2a/v1/message:send",
        "POST /a2a/v1/message:stream",
        "GET /a2a/v1/tasks/a%2Fb",
        "POST /a2a/v1/tasks/t:cancel",
        "GET /a2a/v1/tasks/t:subscribe",
    ];
    assert_eq!(agent.each(|asked| asked.line.clone()), expected);
    let sent = agent.asked()[0].json();
    assert_eq!(
        (&sent["message"]["content"], &sent["configuration"]["blocking"]),
        (&json!([{"text": "Hi"}]), &json!(true))
    );
}

#[tokio::test]
async fn a_subscription_tries_the_other_verb_once() {
    for (style, verbs) in [(REST_V1, ["POST {}", "GET "]), (REST_V03, ["GET ", "POST {}"])] {
        for (second, works) in [(done(), true), (html().status(405), false)] {
            let agent = Mock::script([html().status(405), second]).await;
            assert_eq!(agent.caller(style).subscribe("t").await.is_ok(), works);
            assert_eq!(agent.each(|asked| format!("{}{}", asked.line.split('/').next().unwrap(), asked.body)), verbs);
        }
    }
}

#[tokio::test]
async fn a_server_on_the_first_protobuf_of_0_3_gets_parts_without_the_later_fields() {
    let refusal = plain(json!({"code": 3, "message": "unknown field"})).status(400);
    for (second, works) in [(done(), true), (refusal.clone(), false)] {
        let agent = Mock::script([refusal.clone(), second]).await;
        let mut caller = agent.caller(REST_V03);
        caller.request.message.parts =
            serde_json::from_str(r#"[{"raw": "aGk=", "filename": "f", "metadata": {"k": 1}}]"#).unwrap();
        assert_eq!(caller.send().await.is_ok(), works);
        let full = json!({"file": {"fileWithBytes": "aGk=", "name": "f"}, "metadata": {"k": 1}});
        let parts = agent.each(|asked| asked.json()["message"]["content"][0].clone());
        assert_eq!(parts, [full, json!({"file": {"fileWithBytes": "aGk="}})]);
    }
}

#[tokio::test]
async fn a_404_means_a_lost_task_only_if_the_agent_says_so() {
    let by_reason = json!({"error": {"code": 404, "details": [{"reason": "TASK_NOT_FOUND"}]}});
    let cases = [
        (plain(by_reason), true),
        (plain(json!({"code": -32001, "message": "Gone"})), true),
        (plain(json!({"message": "Task not found"})), true),
        (plain(json!({"detail": "Task t was not found"})), true),
        (plain(json!({"type": "https://a2a-protocol.org/errors/task-not-found"})), true),
        (html(), false),
        (plain(json!({"message": "Not Found"})), false),
        (plain(json!({"message": "Route GET:/tasks/t not found", "error": "Not Found"})), false),
        (plain(json!({"error": {"code": 404, "status": "NOT_FOUND", "message": "No route"}})), false),
    ];
    for (reply, is_lost) in cases {
        let agent = Mock::script([reply.status(404)]).await;
        for style in [REST_V03, REST_V1] {
            let error = agent.caller(style).get("t").await.unwrap_err();
            assert_eq!(error.code(), is_lost.then_some(Code::TASK_NOT_FOUND), "{error}");
            assert_eq!(error.finds_no_route(), !is_lost);
        }
    }
}

#[tokio::test]
async fn http_json_errors_are_read_by_reason_then_code_then_status() {
    let by_reason = json!({"error": {"code": 400, "message": "No", "details": [{"reason": "TASK_NOT_CANCELABLE"}]}});
    for reply in [plain(by_reason).status(400), plain(json!({"code": -32002})).status(400), html().status(409)] {
        let error = Mock::script([reply]).await.caller(REST_V1).cancel("t").await.unwrap_err();
        assert_eq!(error.code(), Some(Code::NOT_CANCELABLE));
    }
}

#[tokio::test]
async fn a_redirected_post_is_sent_on_with_the_same_body() {
    for status in [307, 308] {
        let agent = Mock::script([html().status(status).header("location", "/rpc/"), done()]).await;
        let mut caller = agent.caller(Style::V1);
        assert!(caller.send().await.is_ok() && caller.found(Quirk::Redirected));
        let asked = agent.asked();
        assert_eq!((&*asked[1].line, &asked[1].body), ("POST /rpc/", &asked[0].body));
    }
}

#[tokio::test]
async fn a_faultless_agent_leaves_no_findings_and_a_null_error_leaves_one() {
    let mut with_null = task(State::Completed);
    with_null["error"] = json!(null);
    let mut caller = Mock::script([done(), plain(with_null)]).await.caller(Style::V1);
    assert!(caller.send().await.is_ok() && caller.trace.findings.is_empty());
    assert!(caller.send().await.is_ok() && caller.found(Quirk::NullError));
}
