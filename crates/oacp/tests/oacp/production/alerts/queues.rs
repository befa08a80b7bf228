//! What becomes of deliveries that fail, and of those whose URL is gone.

use std::time::Instant;

use oacp_protocol::Timestamp;
use oacp_store::secrets::TokenHash;

use super::*;

const HOUR: i64 = 3_600_000;

/// Queues a message about the agent `name`, as release 0.1.0 did.
async fn leave_queued(oacp: &Oacp, url: &str, name: &str, queued_at: Timestamp, attempts: u8) {
    let queue = format!("alert {}", &TokenHash::of(url).as_str()[..16]);
    let seq = oacp_store::seq_at(queued_at);
    let items = json!([{"id": "a_1", "name": name, "detail": ""}]);
    let body = json!({"text": name, "event": "agent_down", "count": 1, "items": items, "at": queued_at.to_string()});
    let insert = format!(r#"INSERT INTO deliveries VALUES ('{queue}', {seq}, 0, {attempts}, '"enc:x"', '{body}')"#);
    run_sql(&database_url(oacp), &insert).await;
}

fn ago(milliseconds: i64) -> Timestamp {
    Timestamp(Timestamp::now().0 - milliseconds)
}

async fn reload(oacp: &Oacp, entries: &[String]) {
    oacp.write("oacp.toml", entries.concat());
    oacp.panel().post("/reload", json!({})).await.is(200);
}

#[tokio::test]
async fn giving_up_spares_what_waits_behind_and_a_dead_url_drains() {
    let chat = Mock::empty();
    let url = chat.at("/all");
    let mut oacp = alerting(&chat, "").start().await;
    oacp.stop().await;
    leave_queued(&oacp, &url, "first", ago(5 * HOUR), 24).await;
    leave_queued(&oacp, &url, "stale", ago(4 * HOUR), 0).await;
    leave_queued(&oacp, &url, "fresh", ago(HOUR), 0).await;
    oacp.restart().await;
    let tries = chat.wait_for("/all", 4).await;
    let names: Vec<&str> = tries.iter().take(4).map(|seen| seen.body["text"].str()).collect();
    assert_eq!(names, ["first", "stale", "fresh", "fresh"]);
}

#[tokio::test]
async fn a_callers_webhook_gets_the_events_behind_one_that_it_refuses() {
    let hook = Mock::empty();
    hook.on("", |seen| Answer::status(if seen.text.contains("TASK_STATE_COMPLETED") { 200 } else { 400 }));
    let mut oacp = publishing().start().await;
    let push = json!({"configuration": {"taskPushNotificationConfig": {"url": hook.at("/")}}});
    oacp.rpc("echo", "SendMessage", wire::with(wire::send("hi"), push)).bearer(CALLER).await.is(200);
    oacp.stop().await;
    run_sql(&database_url(&oacp), "UPDATE deliveries SET attempts = 24, due_at = 0").await;
    oacp.restart().await;
    until("the queue to be empty", async || unsent(&oacp).await == "0").await;
    assert!(hook.seen("/").len() > 1);
    assert_has(&hook.seen("/").pop().unwrap().text, "TASK_STATE_COMPLETED");
}

#[tokio::test]
async fn retry_after_is_honoured() {
    let chat = Mock::empty();
    let times = std::sync::Arc::new(std::sync::Mutex::new(Vec::new()));
    let noted = times.clone();
    chat.on("", move |_| {
        noted.lock().unwrap().push(Instant::now());
        Answer::status(429).header("retry-after", "4")
    });
    let broken = Mock::empty();
    let _oacp = alerting(&chat, &format!("[[sources]]\nurl = '{}'", broken.card_url())).start().await;
    let wait = eventually("a second try", async || {
        let times = times.lock().unwrap();
        Some(*times.get(1)? - times[0])
    });
    assert!(wait.await.as_millis() >= 3990);
}

#[tokio::test]
async fn mended_urls_get_what_waited_and_no_url_gets_it_twice() {
    let chat = chat();
    for typo in ["/typo-1", "/typo-2"] {
        chat.on(typo, |_| Answer::status(404));
    }
    let plain = |path| entry(&chat, path, "");
    let mock = Mock::echo();
    let mut oacp = Setup::new().config(&["/kept", "/typo-1", "/typo-2"].map(plain).concat()).start().await;
    take_down(&oacp, &mock, &oacp.add(&mock.card_url()).await).await;
    for path in ["/kept", "/typo-1", "/typo-2"] {
        chat.wait_for(path, 1).await;
    }

    let mended = entry(&chat, "/mended-1", "format = 'discord'");
    let picky = entry(&chat, "/picky", "events = ['agent_recovered']");
    reload(&oacp, &[plain("/kept"), mended.clone(), plain("/typo-2"), picky]).await;
    assert_has(chat.wait_for("/mended-1", 1).await[0].body["content"].str(), "1 agent is down");
    let tries = chat.seen("/typo-1").len();

    // The other is mended in two steps, of which the second is a restart.
    reload(&oacp, &[]).await;
    oacp.write("oacp.toml", [plain("/kept"), mended, plain("/mended-2")].concat());
    oacp.restart().await;
    drain(&mut [oacp]).await;
    let counts = ["/kept", "/mended-1", "/mended-2", "/picky", "/typo-1"].map(|path| chat.seen(path).len());
    assert_eq!(counts, [1, 1, 1, 0, tries]);
}

#[tokio::test]
async fn a_removed_url_gets_nothing_and_what_no_url_claims_is_dropped_in_the_end() {
    let chat = chat();
    let mut oacp = Oacp::start().await;
    oacp.stop().await;
    leave_queued(&oacp, &chat.at("/removed"), "old", ago(5 * HOUR), 0).await;
    leave_queued(&oacp, &chat.at("/removed"), "recent", ago(HOUR), 0).await;
    oacp.restart().await;
    until("one message to be left", async || unsent(&oacp).await == "1").await;
    reload(&oacp, &[entry(&chat, "/all", "")]).await;
    assert_eq!(alert(&chat, "agent_down").await["text"], "recent");
    assert!(chat.seen("/removed").is_empty());
}
