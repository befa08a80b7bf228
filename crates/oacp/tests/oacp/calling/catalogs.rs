//! What the tests of sources share.

use crate::support::*;

pub const CATALOG: &str = "/.well-known/ai-catalog.json";

/// Serves an AI Catalog of these cards, and gives its URL.
pub fn list(mock: &Mock, urls: &[&str]) -> String {
    let entries = urls.iter().map(|url| json!({"type": "application/a2a-agent-card+json", "url": url}));
    mock.put(CATALOG, json!({"specVersion": "1.0", "entries": Vec::from_iter(entries)}))
}

/// The names of the agents that the panel knows, sorted.
pub async fn names(oacp: &Oacp) -> String {
    let agents = oacp.panel().all("/agents", &[]).await;
    let mut names = agents.each("name");
    names.sort_unstable();
    names.join(" ")
}

pub fn bearer(token: &str) -> Value {
    json!({"type": "bearer", "token": token})
}

/// Adds a source, and gives what reading it came to.
pub async fn add(oacp: &Oacp, source: Value) -> Value {
    oacp.panel().post("/sources", source).await.is(201)
}

pub fn source_path(reading: &Value, rest: &str) -> String {
    format!("/sources/{}{rest}", reading["source"]["id"].str())
}

pub fn connect(oacp: &Oacp, id: &str, connection: Value) -> Call {
    oacp.panel().request("PUT", &agent_path(id, "/connection")).json(connection)
}

pub fn set_flags(oacp: &Oacp, id: &str, flags: Value) -> Call {
    oacp.panel().request("PATCH", &agent_path(id, "")).json(flags)
}

/// The `Authorization` with which a message reaches the agent.
pub async fn sent_with(oacp: &Oacp, mock: &Mock, id: &str) -> String {
    assert_eq!(oacp.send(id, "hi").await["state"], "completed");
    mock.seen("SendMessage").last().unwrap().header("authorization").to_owned()
}

/// The id of the first agent, once there is one.
pub async fn first_agent(oacp: &Oacp) -> String {
    eventually("an agent", async || Some(oacp.panel().all("/agents", &[]).await.get(0)?["id"].str().to_owned())).await
}
