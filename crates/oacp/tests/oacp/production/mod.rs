//! What a deployment relies on: replicas, faults, stopping, data, and seeing what goes on.

#[cfg(target_os = "linux")]
mod accounts;
mod alerts;
mod cluster;
mod connecting;
mod crashes;
mod data;
#[cfg(target_os = "linux")]
mod exhaustion;
mod formats;
mod load;
mod outages;
mod replicas;
mod seeing;
mod slow_peers;
mod state_folder;
mod stopping;
mod stored_tokens;

use sqlx::{AnyConnection, AssertSqlSafe, Connection};

use crate::support::*;

const CALLER: &str = "a-callers-token";
const KEY: &str = "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef";

/// `worker` notes each turn in the file `runs`, and answers once there is no file `hold`.
const AGENTS: &str = r#"
[gateway]
paired_tokens = ["a-callers-token"]
[a2a.server]
enabled = true
[agents.echo]
echo = true
a2a = { published = true }
[agents.worker]
command = ["sh", "-c", 'text=$(cat); echo "$text" >> runs; while [ -e hold ]; do sleep 0.2; done; printf %s "$text"']
sandbox = "off"
max_concurrent = 1
max_queued = 9
a2a = { published = true }
"#;

/// Lets MCP clients ask to call this agent, as the peer `team`.
fn delegating_to(mock: &Mock) -> String {
    let client = "[a2a.client]\nenabled = true\nallow_private_hosts = true";
    format!("{client}\n[[a2a.client.peers]]\nname = 'team'\nbase_url = '{}'\n", mock.at(""))
}

fn publishing() -> Setup {
    Setup::new().config(AGENTS)
}

fn holding() -> Setup {
    publishing().file("hold", "")
}

async fn two_replicas(setup: Setup) -> (Oacp, Oacp) {
    assert!(setup.postgres().is_some(), "set OACP_TEST_POSTGRES");
    tokio::join!(setup.replica().start(), setup.start())
}

/// The params of a send that is answered at once.
fn hand_over(text: &str) -> Value {
    wire::with(wire::send(text), json!({"configuration": {"returnImmediately": true}}))
}

fn call_worker(oacp: &Oacp, method: &str, params: Value) -> Call {
    oacp.rpc("worker", method, params).bearer(CALLER)
}

async fn queue_turn(oacp: &Oacp, text: &str) -> Value {
    call_worker(oacp, "SendMessage", hand_over(text)).await.is(200)["result"]["task"].take()
}

/// A task of `worker`, once its program runs.
async fn begin_turn(oacp: &Oacp, text: &str) -> Value {
    let task = queue_turn(oacp, text).await;
    until("the turn to begin", async || oacp.read("runs").lines().any(|line| line == text)).await;
    task
}

fn release_turns(setup: &Setup) {
    std::fs::remove_file(setup.path("hold")).unwrap();
}

/// Calls `a2a_send` over MCP, and gives the approval that it waits for and its answer to come.
async fn ask_to_delegate(oacp: &Oacp) -> (Value, tokio::task::JoinHandle<Reply>) {
    let params = json!({"name": "a2a_send", "arguments": {"peer": "team", "agent": "mock", "message": "may I"}});
    let call = oacp.anonymous().bearer(&oacp.token()).rpc("/mcp", "tools/call", params);
    let answer = tokio::spawn(call.header("accept", "application/json, text/event-stream").into_future());
    let pending = async || oacp.panel().get("/approvals").await.is(200)["items"].list().first().cloned();
    (eventually("an approval to wait", pending).await, answer)
}

async fn metrics(oacp: &Oacp) -> String {
    oacp.anonymous().bearer(&oacp.token()).get("/metrics").await.text()
}

/// The value of one series, named with its labels.
async fn metric(oacp: &Oacp, series: &str) -> Option<f64> {
    metrics(oacp).await.lines().find_map(|line| line.strip_prefix(series)?.strip_prefix(' ')?.parse().ok())
}

/// The text that a query gives, read behind the server's back.
async fn select(url: &str, sql: &str) -> String {
    sqlx::any::install_default_drivers();
    let mut connection = AnyConnection::connect(url).await.unwrap();
    let text = sqlx::query_scalar(AssertSqlSafe(sql)).fetch_one(&mut connection).await.unwrap();
    connection.close().await.unwrap();
    text
}

fn sqlite_url(setup: &Setup, name: &str) -> String {
    format!("sqlite:{}?mode=rwc", setup.path(name).display())
}

async fn assert_intact(setup: &Setup, name: &str) {
    assert_eq!(select(&sqlite_url(setup, name), "PRAGMA integrity_check").await, "ok");
}
