//! A long number keeps its digits, or its call is refused.

use super::mcp::Assistant;
use super::provider::*;
use super::tool_servers::{ran, scripted, tool_server};
use super::*;

const LONG: &str = "123456789012345678901";

/// JSON in which the string `LONG` has become that number.
fn with_long(json: &Value) -> String {
    json.to_string().replace("\"LONG\"", LONG)
}

fn send() -> Value {
    wire::with(to("mock", "pay"), json!({"parts": [{"data": {"wei": "LONG"}}]}))
}

fn send_over_mcp() -> String {
    let params = json!({"name": "a2a_send", "arguments": send()});
    with_long(&json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}))
}

#[tokio::test]
async fn a_model_delegates_the_digits_and_gives_no_tool_server_a_rounded_number() {
    let model = obedient();
    let server = tool_server(&["act"]);
    let peer = Mock::echo();
    let oacp = scripted("openai", &model, &server).await;
    reload(&oacp, &format!("{}\n{}", oacp.read("oacp.toml"), delegating(&peer.at(""), ""))).await;
    let wanted = json!([["act", with_long(&json!({"wei": ["LONG"]}))], ["a2a_send", with_long(&send())]]);
    let results = reported(&Client::new(&oacp, "bot").send(&wanted.to_string()).await);
    assert_has(&results[0], &format!("{LONG} would be rounded"));
    assert!(ran(&server).is_empty());
    assert_has(&peer.seen("SendMessage")[0].text, &format!("{{\"wei\":{LONG}}}"));
}

#[tokio::test]
async fn mcp_keeps_the_digits_and_the_bridge_refuses_them() {
    let peer = Mock::echo();
    let oacp = delegator(&peer.at(""), FULL).await;
    let mut assistant = Assistant::start(&oacp).await;
    assistant.say_line(&send_over_mcp());
    assert_has(assistant.hear(json!({"id": 1, "result": {"isError": true}})).await.to_string(), "would be rounded");
    assert!(peer.seen("SendMessage").is_empty());

    outcome(mcp(&oacp, "tools/call", json!({})).body(send_over_mcp()).events().await).await;
    assert_has(&peer.seen("SendMessage")[0].text, &format!("{{\"wei\":{LONG}}}"));
}
