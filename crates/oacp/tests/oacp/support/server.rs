use std::ops::{Deref, DerefMut};

use super::{Call, Http, Mock, Output, Process, Setup, Signal, Value, ValueExt, eventually, includes, json, until};

/// A running `oacp serve`. It is also its [`Setup`].
pub struct Oacp {
    pub process: Process,
    setup: Setup,
}

impl Deref for Oacp {
    type Target = Setup;

    fn deref(&self) -> &Setup {
        &self.setup
    }
}

impl DerefMut for Oacp {
    fn deref_mut(&mut self) -> &mut Setup {
        &mut self.setup
    }
}

async fn listening(setup: &Setup) -> Process {
    let mut process = setup.serve();
    until("the server to listen", async || {
        assert!(process.is_running(), "the server did not start");
        process.stdout().contains("is listening on")
    })
    .await;
    process
}

impl Oacp {
    /// A server with default settings.
    pub async fn start() -> Self {
        Setup::new().start().await
    }

    pub async fn with_flags(flags: &[&str]) -> Self {
        Setup::new().flags(flags).start().await
    }

    pub(super) async fn launch(setup: Setup) -> Self {
        Self { process: listening(&setup).await, setup }
    }

    /// `kill -9`.
    pub async fn kill(&mut self) {
        self.process.signal(Signal::KILL);
        self.process.finish().await;
    }

    /// SIGTERM, and a clean exit.
    pub async fn stop(&mut self) -> Output {
        self.process.signal(Signal::TERM);
        self.process.finish().await.exits(0)
    }

    /// Starts again on the same port and database, after a `stop` if it still runs.
    pub async fn restart(&mut self) {
        if self.process.is_running() {
            self.stop().await;
        }
        self.process = listening(&self.setup).await;
    }

    /// `kill -9`, and a restart.
    pub async fn crash(&mut self) {
        self.kill().await;
        self.restart().await;
    }

    /// The panel token, given or made, or "" if there is none. Only one database may have made one.
    pub fn token(&self) -> String {
        if let Some(given) = self.variables.get("OACP_PANEL_TOKEN").map(String::as_str).or(self.postgres_token()) {
            return given.to_owned();
        }
        let folders = self.database_folders();
        let stored = folders.iter().find_map(|folder| std::fs::read_to_string(folder.join("panel-token")).ok());
        stored.unwrap_or_default().trim().to_owned()
    }

    /// A client with no token, for paths from the root.
    pub fn anonymous(&self) -> Http {
        Http::new(&self.url())
    }

    /// The operator's client, for paths under `/api/panel`.
    pub fn panel(&self) -> Http {
        let (http, token) = (Http::new(&format!("{}/api/panel", self.url())), self.token());
        if token.is_empty() { http } else { http.header("x-panel-token", &token) }
    }

    /// An A2A 1.0 JSON-RPC call to a published agent, with no token yet.
    pub fn rpc(&self, alias: &str, method: &str, params: Value) -> Call {
        self.anonymous().rpc(&format!("/a2a/{alias}"), method, params).header("a2a-version", "1.0")
    }

    /// Adds the one agent at an address, as the operator, and gives its id.
    pub async fn add(&self, url: &str) -> String {
        self.panel().post("/sources", json!({"url": url})).await.is(201)["agents"][0]["id"].str().to_owned()
    }

    /// A default server that knows this agent, and the agent's id.
    pub async fn knowing(mock: &Mock) -> (Self, String) {
        let oacp = Self::start().await;
        let id = oacp.add(&mock.card_url()).await;
        (oacp, id)
    }

    /// Registers a card's URL as a stranger would.
    pub fn register(&self, url: &str) -> Call {
        self.anonymous().post("/v1/agents", json!({"url": url}))
    }

    /// An agent's detail.
    pub async fn agent(&self, id: &str) -> Value {
        self.panel().get(&agent_path(id, "")).await.is(200)
    }

    /// Probes an agent now, and gives its list form.
    pub async fn probe(&self, id: &str) -> Value {
        self.panel().post(&agent_path(id, "/refresh"), json!({})).await.is(200)["agent"].take()
    }

    /// Waits until an agent has this finding.
    pub async fn finding(&self, id: &str, code: &str) {
        until(code, async || self.agent(id).await["findings"].each("code").contains(&code)).await;
    }

    /// Sends a follow-up as a blocking send does, and gives the task that answers it.
    pub async fn follow_up(&self, task: &Value, text: &str) -> Value {
        self.panel().post(&task_path(task, "/messages"), json!({"text": text})).await.is(201)["task"].take()
    }

    /// Does `refresh` or `cancel`, and gives the task.
    pub async fn act(&self, task: &Value, action: &str) -> Value {
        self.panel().post(&task_path(task, &format!("/{action}")), json!({})).await.is(200)["task"].take()
    }

    /// Sends a task, and gives it.
    pub async fn submit(&self, agent_id: &str, body: Value) -> Value {
        self.panel().post(&format!("/agents/{agent_id}/tasks"), body).await.is(201)["task"].take()
    }

    /// Sends a text as a blocking send does, and gives the task.
    pub async fn send(&self, agent_id: &str, text: &str) -> Value {
        self.submit(agent_id, json!({"text": text})).await
    }

    /// A task's detail as it is now.
    pub async fn task(&self, task: &Value) -> Value {
        self.panel().get(&task_path(task, "")).await.is(200)["task"].take()
    }

    /// A task's detail, once it has the members of `expected`.
    pub async fn task_when(&self, task: &Value, expected: Value) -> Value {
        let probe = async || Some(self.task(task).await).filter(|task| includes(task, &expected));
        eventually(&format!("a task with {expected}"), probe).await
    }
}

/// The panel's path of a task, followed by `rest`.
pub fn task_path(task: &Value, rest: &str) -> String {
    format!("/tasks/{}{rest}", task["id"].str())
}

/// The panel's path of an agent, followed by `rest`.
pub fn agent_path(id: &str, rest: &str) -> String {
    format!("/agents/{id}{rest}")
}
