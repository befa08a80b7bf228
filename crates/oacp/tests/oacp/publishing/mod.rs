//! Serving local agents over A2A.

mod a2a;
mod bindings;
mod cards;
mod config;
mod demo;
mod examples;
mod jsonl;
mod last_chunks;
mod pairing;
mod runners;
#[cfg(target_os = "linux")]
mod sandbox;
mod skills;
mod specification;
mod turns;
mod webhooks;

use crate::support::*;

/// Two callers' fixed tokens.
pub const ONE: &str = "token-of-caller-one";
pub const TWO: &str = "token-of-caller-two";

/// Notes its task in `started`, and answers with its input once a file of that name exists.
pub const HELD: &str =
    r#"said=$(cat); echo "$said" >> started; until [ -e "$said" ]; do sleep 0.05; done; printf %s "$said""#;

/// Asks `which?`, and then answers `that one`.
pub const ASKS: &str = r#"
if grep -q 'which?'; then echo '{"artifactUpdate":{"artifact":{"parts":[{"text":"that one"}]}}}'
else echo '{"statusUpdate":{"status":{"state":"TASK_STATE_INPUT_REQUIRED","message":{"parts":[{"text":"which?"}]}}}}'; fi"#;

pub const JSONL: &str = "protocol = 'jsonl'";

/// A file that publishes `echo` to both callers. `rest` begins inside `[a2a.server]`.
pub fn file(rest: &str) -> String {
    format!(
        "agents.echo = {{ echo = true, a2a.published = true }}\ngateway.paired_tokens = ['{ONE}', '{TWO}']\n[a2a.server]\nenabled = true\n{rest}\n"
    )
}

/// The table of a published shell script that trades files with its test, beside the settings, so has no sandbox.
pub fn script(alias: &str, text: &str, keys: &str) -> String {
    sandboxed(alias, text, &format!("sandbox = 'off'\n{keys}"))
}

/// The table of a published shell script.
pub fn sandboxed(alias: &str, text: &str, keys: &str) -> String {
    format!("[agents.{alias}]\ncommand = ['sh', '-c', {}]\na2a.published = true\n{keys}\n", json!(text))
}

pub async fn serving(rest: &str) -> Oacp {
    Setup::new().config(&file(rest)).start().await
}

pub async fn reload(oacp: &Oacp, file: &str) {
    oacp.write("oacp.toml", file);
    oacp.panel().post("/reload", json!({})).await.is(200);
}

/// A new caller's token.
pub async fn pair(oacp: &Oacp, invitation: Value) -> String {
    let code = oacp.panel().post("/pairing-codes", invitation).await.is(201);
    redeem(oacp, code["code"].str()).await.is(200)["token"].str().to_owned()
}

pub async fn redeem(oacp: &Oacp, code: &str) -> Reply {
    oacp.anonymous().request("POST", "/pair").header("x-pairing-code", code).await
}

pub async fn card(oacp: &Oacp, alias: &str) -> Value {
    oacp.anonymous().get(&format!("/a2a/{alias}{CARD_PATH}")).await.is(200)
}

/// The params of a send, with these members in its message.
pub fn saying(text: &str, members: Value) -> Value {
    json!({"message": wire::with(wire::message("ROLE_USER", text), members)})
}

/// The text of a task's only artifact.
#[track_caller]
pub fn answer(task: &Value) -> &str {
    task.assert(json!({"status": {"state": "TASK_STATE_COMPLETED"}, "artifacts": [{"parts": [{}]}]}));
    task["artifacts"][0]["parts"][0]["text"].str()
}

/// Why a task failed.
#[track_caller]
pub fn reason(task: &Value) -> &str {
    task.assert(json!({"status": {"state": "TASK_STATE_FAILED"}}));
    task["status"]["message"]["parts"][0]["text"].str()
}

/// The ledger, newest first.
pub async fn ledger(oacp: &Oacp) -> Value {
    oacp.panel().all("/tasks", &[]).await
}

/// One caller of one published agent, over JSON-RPC 1.0.
pub struct Client {
    pub http: Http,
}

impl Client {
    pub fn new(oacp: &Oacp, alias: &str) -> Self {
        Self::with_token(oacp, alias, ONE)
    }

    pub fn with_token(oacp: &Oacp, alias: &str, token: &str) -> Self {
        Self { http: Http::new(&format!("{}/a2a/{alias}", oacp.url())).header("a2a-version", "1.0").bearer(token) }
    }

    pub fn call(&self, method: &str, params: Value) -> Call {
        self.http.rpc("", method, params)
    }

    pub async fn result(&self, method: &str, params: Value) -> Value {
        let mut reply = self.call(method, params).await.is(200);
        assert!(reply["error"].is_null(), "{reply}");
        reply["result"].take()
    }

    pub async fn error(&self, method: &str, params: Value) -> Value {
        self.call(method, params).await.is(200)["error"]["code"].take()
    }

    pub async fn send(&self, text: &str) -> Value {
        self.send_with(text, json!({})).await
    }

    pub async fn send_with(&self, text: &str, members: Value) -> Value {
        self.result("SendMessage", saying(text, members)).await["task"].take()
    }

    /// Sends without waiting for the end.
    pub async fn begin(&self, text: &str, members: Value) -> Value {
        let params = wire::with(saying(text, members), json!({"configuration": {"returnImmediately": true}}));
        self.result("SendMessage", params).await["task"].take()
    }

    pub async fn get(&self, task: &Value) -> Value {
        self.result("GetTask", json!({"id": task["id"]})).await
    }

    pub async fn cancel(&self, task: &Value) -> Value {
        self.result("CancelTask", json!({"id": task["id"]})).await
    }

    pub async fn when(&self, task: &Value, state: &str) -> Value {
        eventually(state, async || {
            Some(self.get(task).await).filter(|task| task["status"]["state"] == wire::state(state))
        })
        .await
    }
}
