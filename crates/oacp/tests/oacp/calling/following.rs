//! Long tasks: waiting, polling, refreshing and cancelling.

use crate::support::*;

#[tokio::test]
async fn an_unfinished_task_is_handed_back_and_then_polled_on_its_own_route() {
    let gate = Gate::default();
    let mock = Mock::slow(&gate);
    let (oacp, id) = Oacp::knowing(&mock).await;
    let task = oacp.send(&id, "go").await;
    assert_eq!(task["state"], "working");
    mock.put(CARD_PATH, wire::card("moved", &mock.at("/elsewhere")));
    oacp.probe(&id).await;
    gate.open();
    oacp.task_when(&task, json!({"state": "completed", "text": "done"})).await;
    assert!(mock.seen("/elsewhere").is_empty());
}

#[tokio::test]
async fn wait_true_outlasts_a_blocking_send_that_returns_submitted() {
    let mock = Mock::agent(|seen| if seen.earlier < 2 { wire::task("submitted", "") } else { wire::done("at last") });
    let (oacp, id) = Oacp::knowing(&mock).await;
    assert_eq!(oacp.submit(&id, json!({"text": "go", "wait": true})).await["text"], "at last");
}

#[tokio::test]
async fn wait_false_answers_first_even_if_the_agent_ignores_the_wish() {
    let gate = Gate::default();
    let held = gate.clone();
    let mock = Mock::agent(move |_| Answer::from(wire::done("late")).after(&held));
    let (oacp, id) = Oacp::knowing(&mock).await;
    let task = oacp.submit(&id, json!({"text": "go", "wait": false})).await;
    task.assert(json!({"state": "submitted", "sending": true, "remoteTaskId": null}));
    assert_eq!(mock.wait_for("SendMessage", 1).await[0].body["params"]["configuration"]["returnImmediately"], true);
    gate.open();
    oacp.task_when(&task, json!({"text": "late", "sending": false})).await;
}

#[tokio::test]
async fn an_answer_that_comes_after_the_request_gave_up_is_kept() {
    let gate = Gate::default();
    let held = gate.clone();
    let mock = Mock::agent(move |_| Answer::from(wire::done("late")).after(&held));
    let oacp = Oacp::with_flags(&["--a2a-timeout", "0.1"]).await;
    let task = oacp.send(&oacp.add(&mock.card_url()).await, "go").await;
    assert_eq!(task["state"], "submitted");
    oacp.panel().post(&task_path(&task, "/messages"), json!({"text": "well?"})).await.is(409);
    gate.open();
    oacp.task_when(&task, json!({"state": "completed", "text": "late"})).await;
}

#[tokio::test]
async fn a_send_that_is_never_answered_ends_as_unknown() {
    let (oacp, mock) = (Oacp::with_flags(&["--task-timeout", "0.2"]).await, Mock::agent(|_| Answer::never()));
    let task = oacp.send(&oacp.add(&mock.card_url()).await, "go").await;
    assert_eq!(task["state"], "unknown");
    assert_has(task["error"].str(), "--task-timeout");
}

#[tokio::test]
async fn a_forgotten_task_ends_as_unknown_and_a_refresh_may_still_resolve_it() {
    let mock = Mock::agent(|seen| match seen.method.as_str() {
        "GetTask" => Answer::Error(-32001, "Task not found"),
        _ => wire::task("working", "").into(),
    });
    let (oacp, id) = Oacp::knowing(&mock).await;
    let task = oacp.task_when(&oacp.send(&id, "go").await, json!({"state": "unknown"})).await;
    assert_has(task["error"].str(), "forgotten");
    oacp.finding(&id, "forgot_task").await;
    mock.on("/rpc", |_| wire::done("found"));
    oacp.act(&task, "refresh").await.assert(json!({"state": "completed", "text": "found", "error": null}));
}

#[tokio::test]
async fn an_agent_with_no_get_is_asked_once() {
    let mock = Mock::agent(|seen| match seen.method.as_str() {
        "SendMessage" => wire::task("working", "").into(),
        _ => Answer::Error(-32601, "Method not found"),
    });
    let (oacp, id) = Oacp::knowing(&mock).await;
    assert_has(oacp.submit(&id, json!({"text": "go", "wait": true})).await["error"].str(), "no GetTask");
    pause(300).await;
    assert_eq!(mock.seen("/rpc").len(), 2);
}

#[tokio::test]
async fn a_failing_poll_is_shown_and_then_cleared() {
    let mock = Mock::agent(|seen| match seen.method.as_str() {
        "GetTask" => Answer::status(502),
        _ => wire::task("working", "").into(),
    });
    let (oacp, id) = Oacp::knowing(&mock).await;
    let task = oacp.send(&id, "go").await;
    until("the failure to show", async || oacp.task(&task).await["error"].is_string()).await;
    mock.on("/rpc", |_| wire::done("back"));
    oacp.task_when(&task, json!({"state": "completed", "error": null})).await;
}

#[tokio::test]
async fn a_finished_task_never_changes() {
    let mock = Mock::echo();
    let (oacp, id) = Oacp::knowing(&mock).await;
    let (task, same) = (oacp.send(&id, "hi").await, json!({"state": "completed", "text": "echo: hi"}));
    mock.on("/rpc", |_| wire::task("working", "again"));
    oacp.act(&task, "refresh").await.assert(same.clone());
    mock.on("/rpc", |_| Answer::Error(-32002, "Task cannot be canceled"));
    let refused = oacp.act(&task, "cancel").await;
    refused.assert(same);
    assert_has(refused["error"].str(), "too late");
}

#[tokio::test]
async fn a_cancel_works_fails_or_comes_too_late() {
    let mock = Mock::slow(&Gate::default());
    let (oacp, id) = Oacp::knowing(&mock).await;
    let task = oacp.act(&oacp.send(&id, "go").await, "cancel").await;
    task.assert(json!({"state": "canceled", "error": null}));
    assert!(task["events"].each("kind").contains(&"cancel"));

    mock.on("/rpc", |seen| match (seen.method.as_str(), seen.earlier) {
        ("CancelTask", 1) => Answer::status(500),
        ("CancelTask", _) => wire::done("all the same").into(),
        _ => wire::task("working", "").into(),
    });
    let failed = oacp.act(&oacp.send(&id, "go").await, "cancel").await;
    assert_eq!(failed["state"], "working");
    assert_has(failed["error"].str(), "could not cancel");
    let late = oacp.act(&failed, "cancel").await;
    late.assert(json!({"state": "completed", "text": "all the same"}));
    assert_has(late["error"].str(), "too late");
}

#[tokio::test]
async fn a_cancel_can_wait_for_the_agent_to_name_the_task() {
    let gate = Gate::default();
    let held = gate.clone();
    let mock = Mock::agent(move |seen| match seen.method.as_str() {
        "CancelTask" => wire::task("canceled", "").into(),
        _ => Answer::from(wire::task("working", "")).after(&held),
    });
    let (oacp, id) = Oacp::knowing(&mock).await;
    let task = oacp.submit(&id, json!({"text": "go", "wait": false})).await;
    oacp.act(&task, "cancel?wait=false").await;
    gate.open();
    oacp.task_when(&task, json!({"state": "canceled"})).await;
}

#[tokio::test]
async fn a_forgotten_ledger_entry_is_polled_no_more() {
    let mock = Mock::slow(&Gate::default());
    let (oacp, id) = Oacp::knowing(&mock).await;
    let task = oacp.send(&id, "go").await;
    mock.wait_for("GetTask", 1).await;
    oacp.panel().delete(&task_path(&task, "")).await.is(204);
    let polls = mock.seen("GetTask").len();
    pause(700).await;
    assert!(mock.seen("GetTask").len() <= polls + 1);
    assert_eq!(oacp.panel().all("/tasks", &[]).await, json!([]));
}

#[tokio::test]
async fn a_task_that_has_long_been_silent_shows_as_stalled() {
    let (oacp, mock) = (Setup::new().sqlite().start().await, Mock::slow(&Gate::default()));
    mock.on("/rpc", |seen| if seen.method == "GetTask" { Answer::never() } else { wire::task("working", "").into() });
    oacp.send(&oacp.add(&mock.card_url()).await, "go").await;
    assert_eq!(oacp.panel().all("/tasks", &[("stalled", "true")]).await, json!([]));
    let age = "UPDATE tasks SET updated_at = 1000, body = json_set(body, '$.updatedAt', 1000)";
    run_sql(&format!("sqlite:{}", oacp.path("oacp.db").display()), age).await;
    oacp.panel().all("/tasks", &[("stalled", "true")]).await.assert(json!([{"state": "working", "stalled": true}]));
    assert_has(oacp.cli(&["task", "list"]).await.ok(), "stalled");
}

#[tokio::test]
async fn a_queued_cancel_reaches_an_agent_with_no_get() {
    let mock = Mock::agent(|seen| match seen.method.as_str() {
        "SendMessage" => wire::task("input-required", "Yes?").into(),
        "CancelTask" => wire::task("canceled", "").into(),
        _ => Answer::Error(-32601, "Method not found"),
    });
    let (oacp, id) = Oacp::knowing(&mock).await;
    let task = oacp.send(&id, "go").await;
    oacp.finding(&id, "no_get_task").await;
    pause(300).await;
    oacp.act(&task, "cancel?wait=false").await;
    oacp.task_when(&task, json!({"state": "canceled"})).await;
}

#[tokio::test]
async fn refreshing_a_finished_task_keeps_why_it_failed() {
    let oacp = Oacp::with_flags(&["--max-task-bytes", "10000"]).await;
    let big = Mock::agent(|_| Answer::events((0..30).map(|_| wire::chunk(&"x".repeat(500), true)))).streaming();
    let task = oacp.send(&oacp.add(&big.card_url()).await, "go").await;
    assert_has(task["error"].str(), "10000 bytes");
    for works in [true, false, true] {
        big.on("/rpc", move |_| if works { wire::task("working", "").into() } else { Answer::status(502) });
        assert_eq!(oacp.act(&task, "refresh").await["error"], task["error"]);
    }
}

#[tokio::test]
async fn a_failed_refresh_of_a_finished_task_shows_until_one_works() {
    let mock = Mock::echo();
    let (oacp, id) = Oacp::knowing(&mock).await;
    let task = oacp.send(&id, "hi").await;
    mock.on("/rpc", |_| Answer::status(502));
    assert_has(oacp.act(&task, "refresh").await["error"].str(), "502");
    mock.on("/rpc", |_| wire::done("back"));
    assert!(oacp.act(&task, "refresh").await["error"].is_null());
}
