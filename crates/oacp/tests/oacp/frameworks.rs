//! Habits of agents built on ADK, fasta2a and the Python SDK of 0.3, played by mocks.

use crate::support::*;

#[tokio::test]
async fn check_finds_an_agent_whose_default_card_names_the_panels_port() {
    let (oacp, mock) = (Oacp::start().await, Mock::empty());
    mock.on("/", |_| wire::done("hello"));
    mock.put(CARD_PATH, wire::card("adk", &oacp.url()));
    let report = oacp.cli(&["check", &mock.card_url(), "--send", "hi"]).await.ok();
    assert_has(&report, "completed: hello");
    assert_has(&report, "a local address where the agent is not");
}

#[tokio::test]
async fn send_names_the_tool_call_that_it_offers_to_approve() {
    let mock = Mock::agent(|_| {
        let args = json!({"originalFunctionCall": {"name": "refund", "args": {"amount": 42}}});
        let mut task = wire::task("input-required", "?");
        task["status"]["message"]["parts"] = json!([{
            "data": {"id": "call-1", "name": "adk_request_confirmation", "args": args},
            "metadata": {"adk_type": "function_call"},
        }]);
        task
    });
    let (oacp, id) = Oacp::knowing(&mock).await;
    assert_has(oacp.cli(&["send", &id, "hi"]).await.stderr, r#"asks to run refund with {"amount":42}"#);
}

#[tokio::test]
async fn a_cut_stream_of_0_3_is_polled_and_subscribed_to_only_if_it_cannot_be() {
    for has_get in [true, false] {
        let mock = Mock::agent(move |seen| match &*seen.method {
            "message/stream" => Answer::events([wire::task("working", "")]),
            "tasks/resubscribe" => Answer::events([wire::done("whole")]),
            _ if !has_get => Answer::Error(-32601, "no such method"),
            _ if seen.earlier == 0 => wire::task("working", "").into(),
            _ => wire::done("whole").into(),
        });
        let interface = json!({"url": mock.at("/rpc"), "protocolBinding": "JSONRPC", "protocolVersion": "0.3"});
        mock.set_card(json!({"supportedInterfaces": [interface], "capabilities": {"streaming": true}}));
        let (oacp, id) = Oacp::knowing(&mock).await;
        let task = oacp.submit(&id, json!({"text": "hi", "wait": false})).await;
        oacp.task_when(&task, json!({"state": "completed", "text": "whole"})).await;
        assert_eq!(mock.seen("tasks/resubscribe").is_empty(), has_get);
    }
}
