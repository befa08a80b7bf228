//! `notifications/cancelled` at `/mcp`.

use super::mcp::Assistant;
use super::*;

fn post(oacp: &Oacp, token: &str, message: Value) -> Call {
    let http = oacp.anonymous().bearer(token).header("accept", "application/json, text/event-stream");
    http.post("/mcp", wire::with(message, json!({"jsonrpc": "2.0"}))).header("mcp-protocol-version", "2025-06-18")
}

async fn send(oacp: &Oacp, token: &str, id: Value, text: &str) -> Events {
    let params = json!({"name": "a2a_send", "arguments": to("mock", text)});
    post(oacp, token, json!({"id": id, "method": "tools/call", "params": params})).events().await
}

async fn cancel(oacp: &Oacp, token: &str, id: Value) -> u16 {
    post(oacp, token, json!({"method": "notifications/cancelled", "params": {"requestId": id}})).await.status
}

fn setup(peer: &Mock) -> Setup {
    Setup::new().config(&delegating(&peer.at(""), "")).env("OACP_MCP_TOKEN", "for-mcp")
}

async fn only_the_named_call_ends(peer: &Mock, calling: &Oacp, cancelling: &Oacp) {
    let cancelled = send(calling, "for-mcp", json!(1), "cancelled").await;
    let spared = [
        send(calling, "for-mcp", json!("1"), "a string id").await,
        send(calling, &calling.token(), json!(1), "another token").await,
    ];
    let requests = waiting(calling, 3).await;
    assert_eq!(cancel(cancelling, "wrong", json!("1")).await, 401);
    assert_eq!(cancel(cancelling, "for-mcp", json!(1)).await, 202);
    for request in requests.list() {
        decide(cancelling, request, true).await.is(if request["arguments"]["message"] == "cancelled" {
            404
        } else {
            200
        });
    }
    assert!(cancelled.rest().await.is_empty());
    for call in spared {
        assert_has(outcome(call).await.to_string(), "echo: a");
    }

    let again = send(calling, "for-mcp", json!(1), "the id again").await;
    decide(cancelling, &pending(calling).await, true).await.is(200);
    assert_has(outcome(again).await.to_string(), "echo: the id again");
    assert_eq!(peer.seen("SendMessage").len(), 3);
}

#[tokio::test]
async fn a_cancellation_ends_the_call_with_its_token_and_id() {
    let peer = Mock::echo();
    let oacp = setup(&peer).start().await;
    only_the_named_call_ends(&peer, &oacp, &oacp).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_cancellation_may_come_to_another_replica() {
    let peer = Mock::echo();
    let setup = setup(&peer);
    let (a, b) = tokio::join!(setup.replica().start(), setup.start());
    only_the_named_call_ends(&peer, &a, &b).await;
}

#[tokio::test]
async fn a_call_through_a_bridge_is_cancelled_only_through_that_bridge() {
    let peer = Mock::echo();
    let oacp = delegator(&peer.at(""), "").await;
    let mut one = Assistant::start(&oacp).await;
    let mut other = Assistant::start(&oacp).await;
    one.send(1);
    other.send(1);
    waiting(&oacp, 2).await;
    for id in 0..3 {
        assert_eq!(cancel(&oacp, &oacp.token(), json!(id)).await, 202);
    }
    one.say(json!({"method": "notifications/cancelled", "params": {"requestId": 1}}));
    decide(&oacp, &waiting(&oacp, 1).await[0], true).await.is(200);
    assert_has(other.hear(json!({"id": 1})).await.to_string(), "echo: hi");
    assert_eq!(peer.seen("SendMessage").len(), 1);
}
