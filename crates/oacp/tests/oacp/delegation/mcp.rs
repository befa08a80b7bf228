//! `/mcp`, and the bridge to it.

use std::io::Write;

use super::*;

/// An assistant that has started `oacp mcp`.
pub struct Assistant {
    bridge: Process,
    input: std::process::ChildStdin,
}

impl Assistant {
    pub async fn start(setup: &Setup) -> Self {
        let mut bridge = setup.spawn(&["mcp"]);
        let mut assistant = Self { input: bridge.stdin(), bridge };
        let about =
            json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}});
        assistant.say(json!({"id": 0, "method": "initialize", "params": about}));
        assistant.hear(json!({"id": 0})).await;
        assistant.say(json!({"method": "notifications/initialized"}));
        assistant
    }

    pub fn say(&mut self, message: Value) {
        self.say_line(&wire::with(message, json!({"jsonrpc": "2.0"})).to_string());
    }

    pub fn say_line(&mut self, line: &str) {
        writeln!(self.input, "{line}").unwrap();
    }

    pub fn send(&mut self, id: u32) {
        let params = json!({"name": "a2a_send", "arguments": to("mock", "hi"), "_meta": {"progressToken": "mine"}});
        self.say(json!({"id": id, "method": "tools/call", "params": params}));
    }

    pub async fn hear(&self, wanted: Value) -> Value {
        let heard = || self.bridge.stdout().lines().flat_map(serde_json::from_str).find(|one| includes(one, &wanted));
        eventually(&wanted.to_string(), async || heard()).await
    }
}

#[tokio::test]
async fn the_mcp_token_opens_the_tools_and_cannot_approve() {
    let peer = Mock::echo();
    let oacp = Setup::new().config(&delegating(&peer.at(""), "")).env("OACP_MCP_TOKEN", "for-mcp").start().await;
    mcp(&oacp, "tools/list", json!({})).bearer("wrong").await.is(401);
    let listed = outcome(mcp(&oacp, "tools/list", json!({})).bearer("for-mcp").events().await).await;
    let tools = [("a2a_discover", true), ("a2a_send", false), ("a2a_get_task", true), ("a2a_cancel", false)];
    listed["tools"]
        .assert(json!(tools.map(|(name, reads)| json!({"name": name, "annotations": {"readOnlyHint": reads}}))));
    let _held = call(&oacp, "a2a_send", to("mock", "hi")).await;
    let path = format!("/api/panel/approvals/{}", pending(&oacp).await["id"].str());
    oacp.anonymous().post(&path, json!({"approve": true})).bearer("for-mcp").await.is(401);
}

#[tokio::test]
async fn the_bridge_relays_notices_results_and_cancellations() {
    let peer = Mock::echo();
    let oacp = delegator(&peer.at(""), "").await;
    let mut assistant = Assistant::start(&oacp).await;
    assistant.send(1);
    assistant.hear(json!({"method": "notifications/progress", "params": {"progressToken": "mine"}})).await;
    decide(&oacp, &pending(&oacp).await, true).await.is(200);
    assert_has(assistant.hear(json!({"id": 1})).await["result"]["structuredContent"].to_string(), "echo: hi");

    let is_clear = async || oacp.panel().get("/approvals").await.is(200)["items"] == json!([]);
    assistant.send(2);
    pending(&oacp).await;
    assistant.say(json!({"method": "notifications/cancelled", "params": {"requestId": 2}}));
    until("a withdrawal", is_clear).await;
    assistant.send(3);
    pending(&oacp).await;
    drop(assistant.input);
    until("another", is_clear).await;
    assistant.bridge.finish().await.ok();
    assert_eq!(peer.seen("SendMessage").len(), 1);
}

#[tokio::test]
async fn the_bridge_outlasts_a_panel_that_starts_later() {
    let peer = Mock::echo();
    let setup = Setup::new().config(&delegating(&peer.at(""), FULL));
    let mut assistant = Assistant::start(&setup).await;
    assistant.send(1);
    assert_has(assistant.hear(json!({"id": 1, "result": {"isError": true}})).await.to_string(), "oacp serve");
    let _oacp = setup.start().await;
    assistant.send(2);
    assert_has(assistant.hear(json!({"id": 2})).await.to_string(), "echo: hi");
}
