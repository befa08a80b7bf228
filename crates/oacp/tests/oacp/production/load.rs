//! A mixed load that remembers what the server acknowledged, so that it can be held to it after a fault.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{Arc, Mutex};

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use tokio::task::JoinSet;

use super::*;

const CLIENTS: usize = 4;

pub fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap())
}

#[derive(Default)]
struct Acknowledged {
    agents: Vec<String>,
    /// Each task's id, and whether its answer came with it.
    tasks: Vec<(String, bool)>,
    /// Statuses other than a success, a full queue and "try again".
    surprises: Vec<String>,
}

pub struct Load {
    pub random: StdRng,
    mock: Mock,
    acknowledged: Arc<Mutex<Acknowledged>>,
    clients: JoinSet<()>,
}

/// Says each message back, under a task named after it, so that it needs no memory.
fn say_back(seen: &Seen) -> Answer {
    let named = |task, text| wire::with(task, json!({"id": text}));
    let (text, asked_for) = (seen.said(), seen.body["params"]["id"].as_str().unwrap_or_default());
    match seen.method.as_str() {
        "SendMessage" if text.starts_with("polled") => named(wire::task("working", ""), text).into(),
        "SendMessage" => named(wire::done(text), text).into(),
        "GetTask" => named(wire::done(asked_for), asked_for).into(),
        "SendStreamingMessage" => {
            let (head, tail) = text.split_at(3);
            let events = [
                wire::task("working", ""),
                wire::chunk(head, false),
                wire::chunk(tail, true),
                wire::update("completed", ""),
            ];
            Answer::events(events.map(|event| event.to_string().replace(wire::TASK, text).parse().unwrap()))
        }
        _ => Answer::Error(-32004, "unsupported"),
    }
}

#[derive(Clone)]
struct Client {
    servers: Vec<Http>,
    cards: String,
    plain: String,
    streaming: String,
    acknowledged: Arc<Mutex<Acknowledged>>,
}

impl Client {
    async fn run(self, mut random: StdRng, name: usize) {
        for number in 0.. {
            let kind = *["card", "blocking", "polled", "streamed", "echo", "worker"].choose(&mut random).unwrap();
            let call = self.call(self.servers.choose(&mut random).unwrap(), kind, &format!("{kind}-{name}-{number}"));
            if let Some(reply) = call.attempt().await {
                self.note(kind, &reply);
            }
            pause(random.random_range(0..40)).await;
        }
    }

    fn call(&self, server: &Http, kind: &str, text: &str) -> Call {
        let submit = |agent: &str, body| server.post(&format!("/api/panel/agents/{agent}/tasks"), body);
        let send = |params| {
            server.rpc(&format!("/a2a/{kind}"), "SendMessage", params).header("a2a-version", "1.0").bearer(CALLER)
        };
        match kind {
            "card" => server.post("/v1/agents", json!({"url": format!("{}/{text}.json", self.cards)})),
            "blocking" => submit(&self.plain, json!({"text": text})),
            "polled" => submit(&self.plain, json!({"text": text, "wait": false})),
            "streamed" => submit(&self.streaming, json!({"text": text, "wait": false})),
            "echo" => send(wire::send(text)),
            _ => send(hand_over(text)),
        }
    }

    fn note(&self, kind: &str, reply: &Reply) {
        let (body, mut acknowledged) = (reply.json(), self.acknowledged.lock().unwrap());
        let task = body.get("task").unwrap_or(&body["result"]["task"]);
        match (reply.status, task["id"].as_str()) {
            (429 | 503, _) => {}
            (201, _) if kind == "card" => acknowledged.agents.push(body["id"].str().into()),
            (200 | 201, Some(id)) => {
                let is_answered = task["state"] == "completed" || task["status"]["state"] == wire::state("completed");
                acknowledged.tasks.push((id.into(), is_answered));
            }
            (status, _) => acknowledged.surprises.push(format!("{kind}: {status} {}", reply.text())),
        }
    }
}

impl Load {
    /// Starts the load on servers that publish [`AGENTS`]. `OACP_TEST_SEED` chooses its mix and its faults.
    pub async fn on(servers: &[&Oacp]) -> Self {
        let mock = Mock::agent(say_back);
        let card = wire::card("another", &mock.at("/rpc"));
        let streaming =
            mock.put("/streaming.json", wire::with(card.clone(), json!({"capabilities": {"streaming": true}})));
        mock.on("", move |_| Answer::json(&card));
        let register = async |url: String| {
            servers[0].anonymous().post("/v1/agents", json!({"url": url})).await.is(201)["id"].str().to_owned()
        };
        let client = Client {
            servers: servers.iter().map(|oacp| oacp.anonymous().bearer(&oacp.token())).collect(),
            cards: mock.at(""),
            plain: register(mock.card_url()).await,
            streaming: register(streaming).await,
            acknowledged: Arc::default(),
        };
        let mut random = StdRng::seed_from_u64(setting("OACP_TEST_SEED", 1));
        let clients = (0..CLIENTS).map(|name| client.clone().run(StdRng::from_rng(&mut random), name)).collect();
        Self { random, mock, acknowledged: client.acknowledged, clients }
    }

    /// Lets a seeded number of further tasks be acknowledged.
    pub async fn run_a_while(&mut self) {
        let count = || self.acknowledged.lock().unwrap().tasks.len();
        let wanted = count() + self.random.random_range(5..25);
        until("more tasks to be acknowledged", async || count() >= wanted).await;
    }

    pub async fn stop(&mut self) {
        self.clients.shutdown().await;
    }

    /// Checks that nothing acknowledged is lost, nothing was sent twice and nothing is stuck. Gives the figures.
    pub async fn verify(mut self, oacp: &Oacp) -> String {
        self.stop().await;
        let acknowledged = std::mem::take(&mut *self.acknowledged.lock().unwrap());
        assert_eq!(acknowledged.surprises, [""; 0]);
        let agents = oacp.anonymous().all("/v1/agents", &[("limit", "100")]).await;
        let agents: HashSet<&str> = agents.each("id").into_iter().collect();
        acknowledged.agents.iter().for_each(|id| assert!(agents.contains(id.as_str()), "the agent {id} is lost"));

        let tasks = eventually("every task to end", async || {
            let counts = oacp.panel().get("/summary").await.json()["tasks"].take();
            let tasks =
                if counts["active"] == 0 { oacp.panel().all("/tasks", &[("limit", "200")]).await } else { None? };
            (counts["total"] == tasks.list().len()).then_some(tasks)
        });
        let tasks = tasks.await;
        let tasks: HashMap<&str, &Value> = tasks.list().iter().map(|task| (task["id"].str(), task)).collect();
        for (id, was_answered) in &acknowledged.tasks {
            let task = tasks.get(id.as_str()).unwrap_or_else(|| panic!("the task {id} is lost"));
            assert!(!was_answered || task["state"] == "completed", "an answer is lost: {task}");
        }

        let (seen, runs, mut delivered) = (self.mock.seen("/rpc"), oacp.read("runs"), HashSet::new());
        for text in seen.iter().map(Seen::said).chain(runs.lines()).filter(|text| !text.is_empty()) {
            assert!(delivered.insert(text), "{text} was sent twice");
        }
        let mut states = BTreeMap::<&str, usize>::new();
        for task in tasks.values() {
            match (task["state"].str(), task["direction"].str()) {
                ("completed", _) => assert_eq!(task["text"], task["inputText"], "{task}"),
                // Only a send whose answer never reached the ledger cannot be followed.
                ("unknown", "outbound") => {
                    assert!(task["remoteTaskId"].is_null() && task["error"].is_string(), "{task}")
                }
                ("failed", "inbound") => assert_has(task["error"].str(), "not run again"),
                _ => panic!("a task ended in a way that no fault explains: {task}"),
            }
            *states.entry(task["state"].str()).or_default() += 1;
        }
        let (agents, tasks) = (acknowledged.agents.len(), acknowledged.tasks.len());
        format!("acknowledged {agents} registrations and {tasks} tasks; {} messages sent; {states:?}", delivered.len())
    }
}
