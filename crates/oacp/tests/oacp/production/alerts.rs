//! `[[alerts]]`.

mod crashes;
mod formats;
mod queues;

use std::collections::BTreeSet;

use super::*;

const PROBE_OFTEN: [&str; 4] = ["--probe-interval", "0.5", "--down-probe-interval", "0.1"];

/// A chat tool that takes alerts at any path.
fn chat() -> Mock {
    let chat = Mock::empty();
    chat.on("", |_| Answer::status(200));
    chat
}

/// One of the file's `[[alerts]]`.
fn entry(chat: &Mock, path: &str, keys: &str) -> String {
    format!("[[alerts]]\nurl = '{}'\n{keys}\n", chat.at(path))
}

fn database_url(setup: &Setup) -> String {
    setup.postgres().map_or_else(|| sqlite_url(setup, "oacp.db"), |postgres| postgres.url.to_string())
}

/// How many alerts are being gathered, and how many deliveries wait.
async fn unsent(setup: &Setup) -> String {
    let count = "(SELECT COUNT(*) FROM deliveries) + (SELECT COUNT(*) FROM documents WHERE kind = 'alert')";
    select(&database_url(setup), &format!("SELECT CAST({count} AS TEXT)")).await
}

async fn take_down(oacp: &Oacp, mock: &Mock, id: &str) {
    mock.on(CARD_PATH, |_| Answer::status(500));
    until("the agent to be down", async || oacp.probe(id).await["status"] == "down").await;
}

fn alerting(chat: &Mock, more: &str) -> Setup {
    Setup::new().config(&format!("{more}\n{}", entry(chat, "/all", ""))).flags(&PROBE_OFTEN)
}

fn of_kind(chat: &Mock, event: &str) -> Vec<Value> {
    chat.seen("/all").into_iter().map(|seen| seen.body).filter(|alert| alert["event"] == event).collect()
}

async fn alert(chat: &Mock, event: &str) -> Value {
    eventually(event, async || of_kind(chat, event).pop()).await
}

/// On PostgreSQL there are two replicas, and both probe, read sources and deliver.
#[tokio::test]
async fn each_event_raises_one_alert() {
    let (chat, peer, mock) = (chat(), Mock::echo(), Mock::agent(|_| wire::task("input-required", "which?")));
    let picky = entry(&chat, "/picky", "events = ['agent_recovered']");
    let setup = alerting(&chat, &(delegating_to(&peer) + &picky));
    let mut servers = Vec::new();
    if setup.postgres().is_some() {
        servers.push(setup.replica().start().await);
    }
    servers.push(setup.start().await);
    let (oacp, id) = (&servers[0], servers[0].add(&mock.card_url()).await);

    let (task, (approval, held)) = (oacp.send(&id, "hi").await, ask_to_delegate(oacp).await);
    mock.set_card(json!({"skills": []}));
    alert(&chat, "input_required").await.assert(json!({"count": 1, "items": [{"id": task["id"], "name": "mock"}]}));
    alert(&chat, "approval_waiting").await.assert(json!({"items": [{"id": approval["id"], "detail": "a2a_send"}]}));
    held.abort();
    assert_has(alert(&chat, "breaking_change").await["text"].str(), "Skill removed: chat");
    mock.on(CARD_PATH, |_| Answer::status(500));
    let down = alert(&chat, "agent_down").await;
    down.assert(json!({"items": [{"id": id}]}));
    assert_has(down["text"].str(), "1 agent is down: `mock (");
    assert_has(alert(&chat, "source_failing").await["items"][0]["name"].str(), &mock.card_url());
    mock.set_card(json!({"skills": []}));
    alert(&chat, "agent_recovered").await;
    assert_eq!(chat.wait_for("/picky", 1).await[0].header("content-type"), "application/json");

    drain(&mut servers).await;
    assert_eq!((chat.seen("/all").len(), chat.seen("/picky").len()), (6, 1));
}

/// Restarts the servers, which ends their wait between messages, and waits until all that they raised is delivered.
async fn drain(servers: &mut [Oacp]) {
    let url = database_url(&servers[0]);
    for oacp in &mut *servers {
        until("the queue to be empty", async || {
            select(&url, "SELECT CAST(COUNT(*) AS TEXT) FROM deliveries").await == "0"
        })
        .await;
        oacp.restart().await;
    }
    until("all to be sent", async || unsent(&servers[0]).await == "0").await;
}

#[tokio::test]
async fn a_fleet_that_goes_down_makes_few_messages_and_a_stop_loses_none() {
    const FLEET: usize = 120;
    let (chat, fleet) = (chat(), Mock::empty());
    let card = wire::card("<!channel> @everyone `", &fleet.at("/rpc"));
    fleet.on("", move |_| Answer::json(&card));
    let mut oacp = alerting(&chat, "");
    oacp.flags[1] = "3".into();
    let oacp = oacp.start().await;
    let register =
        |n| oacp.anonymous().post("/v1/agents", json!({"url": fleet.at(&format!("/{n}.json"))})).into_future();
    futures_util::future::join_all((0..FLEET).map(register)).await;
    fleet.on("", |_| Answer::status(503));
    until("all to be down", async || oacp.panel().get("/summary").await.is(200)["agents"]["down"] == FLEET).await;
    drain(&mut [oacp]).await;

    // A delivery that the stop cut short is made again.
    let alerts: BTreeSet<String> = chat.seen("/all").into_iter().map(|seen| seen.text).collect();
    let alerts: Vec<Value> = alerts.iter().map(|text| text.parse().unwrap()).collect();
    assert!(alerts.len() <= 4, "{} messages", alerts.len());
    assert_eq!(alerts.iter().map(|alert| alert["count"].as_u64().unwrap()).sum::<u64>(), FLEET as u64);
    for text in alerts.iter().map(|alert| alert["text"].str()) {
        assert!(text.len() < 2000 && !text.contains("<!channel>") && !text.contains("@everyone"), "{text}");
    }
}

#[tokio::test]
async fn an_alert_is_tried_again_and_a_source_that_keeps_failing_raises_no_second() {
    let (chat, broken) = (chat(), Mock::empty());
    chat.on("/all", |seen| Answer::status(if seen.earlier == 0 { 500 } else { 200 }));
    let mut servers = [alerting(&chat, &format!("[[sources]]\nurl = '{}'", broken.card_url())).start().await];
    let tries = chat.wait_for("/all", 2).await;
    assert_eq!((&tries[0].text, tries[1].body["event"].str()), (&tries[1].text, "source_failing"));
    drain(&mut servers).await;
    servers[0].panel().post("/reload", json!({})).await.is(200);
    broken.wait_for(CARD_PATH, broken.seen(CARD_PATH).len() + 3).await;
    drain(&mut servers).await;
    assert_eq!(chat.seen("/all").len(), 2);
}

#[tokio::test]
async fn a_second_question_in_one_task_raises_a_second_alert() {
    let (chat, sends) = (chat(), std::sync::atomic::AtomicUsize::new(0));
    let mock = Mock::agent(move |seen| {
        let is_send = usize::from(seen.method == "SendMessage");
        let number = sends.fetch_add(is_send, std::sync::atomic::Ordering::Relaxed) + is_send;
        wire::task("input-required", &format!("question {number}"))
    });
    let mut servers = [alerting(&chat, "").start().await];
    let task = servers[0].send(&servers[0].add(&mock.card_url()).await, "hi").await;
    alert(&chat, "input_required").await;
    servers[0].panel().post(&task_path(&task, "/messages"), json!({"text": "that one"})).await.is(201);
    drain(&mut servers).await;
    assert_eq!(of_kind(&chat, "input_required").len(), 2);
}

#[tokio::test]
async fn an_alert_that_could_never_be_sent_stops_the_start() {
    let chat = chat();
    assert_has(alerting(&chat, "").flags(&["--strict"]).refusal().await, "--allow-host");
    let misspelt = format!("[[alerts]]\nurl = '{}'\nevents = ['agent_dwon']", chat.at("/"));
    assert_has(alerting(&chat, &misspelt).refusal().await, "agent_down");
    assert_has(alerting(&chat, &entry(&chat, "/", "format = 'team'")).refusal().await, "google_chat");
}
