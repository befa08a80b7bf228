//! Handing work to other agents: the four tools, approvals, model agents and MCP.

mod approvals;
mod cancelling;
mod chains;
mod mcp;
mod model_apis;
mod model_streams;
mod models;
mod numbers;
mod peers;
mod provider;
mod revoking;
mod tool_servers;
mod tools;
mod withdrawals;

use crate::publishing::*;
use crate::support::*;

/// Delegation to the peer `team` as caller one, with the risk profile `mine` for MCP. `risk` is that profile's keys.
pub fn delegating(peer: &str, risk: &str) -> String {
    format!(
        "[a2a.client]\nenabled = true\nallowed_private_hosts = ['127.0.0.1']\n\
         [[a2a.client.peers]]\nname = 'team'\nbase_url = '{peer}'\ntoken = '{ONE}'\ntags = ['near', 'prod']\n\
         [mcp]\nrisk_profile = 'mine'\n[risk_profiles.mine]\n{risk}\n"
    )
}

pub const FULL: &str = "level = 'full'";

pub async fn delegator(peer: &str, risk: &str) -> Oacp {
    Setup::new().config(&delegating(peer, risk)).start().await
}

/// The same file with one more key in `[a2a.client]`.
pub fn client_key(file: &str, key: &str) -> String {
    file.replace("[a2a.client]\n", &format!("[a2a.client]\n{key}\n"))
}

pub fn turned_off(oacp: &Oacp) -> String {
    oacp.read("oacp.toml").replace("[a2a.client]\nenabled = true", "[a2a.client]")
}

/// The arguments of a send to `team`.
pub fn to(agent: &str, message: &str) -> Value {
    json!({"peer": "team", "agent": agent, "message": message})
}

pub fn fenced(kind: &str, text: &str) -> String {
    format!("<a2a-{kind} trust=\"untrusted-external\">{text}</a2a-{kind}>")
}

pub fn mcp(oacp: &Oacp, method: &str, params: Value) -> Call {
    let http = oacp.anonymous().bearer(&oacp.token()).header("accept", "application/json, text/event-stream");
    http.rpc("/mcp", method, params).header("mcp-protocol-version", "2025-06-18")
}

/// Begins a call over MCP.
pub async fn call(oacp: &Oacp, tool: &str, arguments: Value) -> Events {
    mcp(oacp, "tools/call", json!({"name": tool, "arguments": arguments, "_meta": {"progressToken": "p"}}))
        .events()
        .await
}

pub async fn outcome(mut call: Events) -> Value {
    call.find(|event| event.data["result"].is_object()).await.data["result"].take()
}

/// The result of a call that succeeds.
pub async fn tool(oacp: &Oacp, tool: &str, arguments: Value) -> Value {
    let mut result = outcome(call(oacp, tool, arguments).await).await;
    assert_ne!(result["isError"], true, "{result}");
    assert_eq!(serde_json::from_str::<Value>(result["content"][0]["text"].str()).unwrap(), result["structuredContent"]);
    result["structuredContent"].take()
}

pub async fn failure(call: Events) -> String {
    let result = outcome(call).await;
    assert_eq!(result["isError"], true, "{result}");
    result["content"][0]["text"].str().to_owned()
}

pub async fn refusal(oacp: &Oacp, tool: &str, arguments: Value) -> String {
    failure(call(oacp, tool, arguments).await).await
}

/// The request that waits for approval, once there is one.
pub async fn pending(oacp: &Oacp) -> Value {
    eventually("a request", async || oacp.panel().get("/approvals").await.is(200)["items"].list().first().cloned())
        .await
}

/// The requests that wait, once there are just so many.
pub async fn waiting(oacp: &Oacp, count: usize) -> Value {
    let requests = async || Some(oacp.panel().get("/approvals").await.is(200)["items"].take());
    eventually("the requests", async || requests().await.filter(|items| items.list().len() == count)).await
}

pub async fn verdicts(oacp: &Oacp) -> Value {
    json!(oacp.panel().get("/decisions").await.is(200)["items"].each("verdict"))
}

pub async fn decide(oacp: &Oacp, request: &Value, approve: bool) -> Reply {
    oacp.panel().post(&format!("/approvals/{}", request["id"].str()), json!({"approve": approve})).await
}
