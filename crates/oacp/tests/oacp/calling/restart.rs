//! What a crash or a stop does to outbound tasks.

use crate::support::*;

#[tokio::test]
async fn following_goes_on_after_a_crash_even_if_the_agent_was_removed() {
    let gate = Gate::default();
    let mock = Mock::slow(&gate);
    let (mut oacp, id) = Oacp::knowing(&mock).await;
    let task = oacp.send(&id, "go").await;
    oacp.panel().delete(&agent_path(&id, "")).await.is(204);
    oacp.kill().await;
    gate.open();
    oacp.restart().await;
    oacp.task_when(&task, json!({"state": "completed", "text": "done"})).await;
    assert_eq!(mock.seen("SendMessage").len(), 1);
}

#[tokio::test]
async fn a_message_that_was_on_its_way_is_never_sent_again() {
    let mock = Mock::agent(|seen| match seen.said() {
        "hang" => Answer::never(),
        _ => wire::task("input-required", "Well?").into(),
    });
    let (mut oacp, id) = Oacp::knowing(&mock).await;
    let (asked, hang) = (oacp.send(&id, "start").await, json!({"text": "hang", "wait": false}));
    oacp.panel().post(&task_path(&asked, "/messages"), hang.clone()).await.is(201);
    let first = oacp.submit(&id, hang).await;
    mock.wait_for("SendMessage", 3).await;
    oacp.crash().await;
    assert_has(oacp.task_when(&first, json!({"state": "unknown"})).await["error"].str(), "not sent again");
    let asked = oacp.task_when(&asked, json!({"state": "input-required", "sending": false})).await;
    assert_has(asked["error"].str(), "not sent again");
    assert_eq!(mock.seen("SendMessage").len(), 3);
}

#[tokio::test]
async fn a_stream_that_a_crash_cut_keeps_its_chunks_and_ends_whole() {
    let feed = Feed::new();
    let mock = Mock::agent(move |_| feed.answer([wire::task("working", ""), wire::chunk("one ", false)])).streaming();
    let (mut oacp, id) = Oacp::knowing(&mock).await;
    let task = oacp.submit(&id, json!({"text": "go", "wait": false})).await;
    oacp.task_when(&task, json!({"text": "one "})).await;
    oacp.kill().await;
    let gate = Gate::default();
    let held = gate.clone();
    mock.on("/rpc", move |_| Answer::from(wire::done("one two")).after(&held));
    oacp.restart().await;
    assert_eq!(oacp.task(&task).await["text"], "one ");
    gate.open();
    oacp.task_when(&task, json!({"state": "completed", "text": "one two"})).await;
    assert_eq!(mock.seen("SendStreamingMessage").len(), 1);
}

#[tokio::test]
async fn a_stop_waits_for_an_answer_that_is_about_to_come() {
    let gate = Gate::default();
    let held = gate.clone();
    let mock = Mock::agent(move |_| Answer::from(wire::done("just in time")).after(&held));
    let (mut oacp, id) = Oacp::knowing(&mock).await;
    let task = oacp.submit(&id, json!({"text": "go", "wait": false})).await;
    mock.wait_for("SendMessage", 1).await;
    oacp.process.signal(Signal::TERM);
    let is_ready = async || oacp.anonymous().get("/readyz").attempt().await.is_some_and(|reply| reply.status == 200);
    until("the stop to begin", async || !is_ready().await).await;
    gate.open();
    oacp.process.finish().await.exits(0);
    oacp.restart().await;
    assert_eq!(oacp.task(&task).await["text"], "just in time");
}

#[tokio::test]
async fn a_waiting_command_outlasts_a_restart() {
    let gate = Gate::default();
    let mock = Mock::slow(&gate);
    let (mut oacp, id) = Oacp::knowing(&mock).await;
    let mut send = oacp.spawn(&["send", &id, "go"]);
    mock.wait_for("GetTask", 2).await;
    oacp.restart().await;
    gate.open();
    assert_eq!(send.finish().await.ok(), "done\n");
}
