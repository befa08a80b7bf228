//! Following a task while something else answers for its agent.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crate::support::*;

/// Takes a task over HTTP+JSON, and answers each read of it with this status.
fn unreadable(status: u16) -> Mock {
    let mock = Mock::empty();
    mock.set_card(json!({"supportedInterfaces": [{"url": mock.at("/a"), "protocolBinding": "HTTP+JSON"}]}));
    mock.put("/a/message:send", json!({"task": wire::task("working", "")}));
    mock.on("", move |_| Answer::status(status));
    mock
}

#[tokio::test]
async fn a_proxys_error_does_not_lose_the_task() {
    let oacp = Oacp::start().await;
    let path = format!("/a/tasks/{}", wire::TASK);
    for status in [404, 405] {
        let mock = unreadable(status);
        let id = oacp.add(&mock.card_url()).await;
        let task = oacp.send(&id, "go").await;
        mock.wait_for(&path, 6).await;
        oacp.finding(&id, "bare_not_found").await;
        mock.put(&path, wire::done("back"));
        oacp.task_when(&task, json!({"state": "completed", "text": "back", "error": null})).await;
    }
}

#[tokio::test]
async fn a_route_that_never_comes_back_ends_as_unknown() {
    let oacp = Oacp::with_flags(&["--task-timeout", "2"]).await;
    for (status, why) in [(404, "gone or has no GetTask"), (400, "the agent has no GetTask")] {
        let mock = unreadable(status);
        let task = oacp.send(&oacp.add(&mock.card_url()).await, "go").await;
        assert_has(oacp.task_when(&task, json!({"state": "unknown"})).await["error"].str(), why);
    }
}

#[tokio::test]
async fn an_agent_that_can_only_be_subscribed_to_is_waited_for_too() {
    let mock = Mock::agent(|seen| match seen.method.as_str() {
        "GetTask" => Answer::Error(-32601, "Method not found"),
        "SubscribeToTask" if seen.earlier < 3 => Answer::status(404),
        "SubscribeToTask" => Answer::events([wire::done("back")]),
        _ => Answer::events([wire::task("working", "")]),
    })
    .streaming();
    let (oacp, id) = Oacp::knowing(&mock).await;
    oacp.task_when(&oacp.send(&id, "go").await, json!({"state": "completed", "text": "back"})).await;
}

#[tokio::test]
async fn nothing_is_asked_before_the_time_that_the_server_names() {
    let oacp = Oacp::start().await;
    let in_seconds = || Answer::status(429).header("retry-after", "1");
    let as_date = || {
        let now = Answer::status(503).header("date", "Sun, 06 Nov 1994 08:49:37 GMT");
        now.header("retry-after", "Sun, 06 Nov 1994 08:49:38 GMT")
    };
    for (streaming, refusal) in [(false, in_seconds as fn() -> Answer), (false, as_date), (true, in_seconds)] {
        let times = Arc::new(Mutex::new(Vec::new()));
        let asked = times.clone();
        let mock = Mock::agent(move |seen| {
            if seen.method.starts_with("Send") {
                return wire::task("working", "").into();
            }
            let mut asked = asked.lock().unwrap();
            asked.push(Instant::now());
            if asked.len() == 1 { refusal() } else { wire::done("at last").into() }
        })
        .card(json!({"capabilities": {"streaming": streaming}}));
        let task = oacp.send(&oacp.add(&mock.card_url()).await, "go").await;
        oacp.task_when(&task, json!({"state": "completed"})).await;
        let times = times.lock().unwrap();
        assert!(times[1] - times[0] >= Duration::from_secs(1));
    }
}

#[tokio::test]
async fn a_cancel_does_not_wait_for_that_time() {
    let mock = Mock::agent(|seen| match seen.method.as_str() {
        "GetTask" => Answer::status(429).header("retry-after", "3000"),
        "CancelTask" => wire::task("canceled", "").into(),
        _ => wire::task("working", "").into(),
    });
    let (oacp, id) = Oacp::knowing(&mock).await;
    let task = oacp.send(&id, "go").await;
    mock.wait_for("GetTask", 1).await;
    oacp.act(&task, "cancel?wait=false").await;
    oacp.task_when(&task, json!({"state": "canceled"})).await;
    assert_eq!(mock.seen("GetTask").len(), 1);
}
