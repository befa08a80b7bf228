//! SIGTERM.

use super::*;

async fn begin_to_stop(oacp: &Oacp) {
    oacp.anonymous().get("/readyz").await.is(200);
    oacp.process.signal(Signal::TERM);
    until("it to be unready", async || oacp.anonymous().get("/readyz").await.status == 503).await;
}

#[tokio::test]
async fn sends_and_turns_finish_and_nothing_new_begins() {
    let (gate, mut oacp) = (Gate::default(), holding().start().await);
    let held = gate.clone();
    let mock = Mock::agent(move |_| Answer::from(wire::done("in time")).after(&held));
    let path = format!("/agents/{}/tasks", oacp.add(&mock.card_url()).await);
    let blocked = tokio::spawn(oacp.panel().post(&path, json!({"text": "hi"})).into_future());
    let (running, queued) = (begin_turn(&oacp, "running").await, queue_turn(&oacp, "queued").await);
    let events = oacp.panel().get("/events").events().await;
    mock.wait_for("SendMessage", 1).await;

    begin_to_stop(&oacp).await;
    events.rest().await;
    oacp.anonymous().get("/healthz").await.is(200);
    for refused in
        [oacp.panel().post(&path, json!({"text": "new"})), call_worker(&oacp, "SendMessage", hand_over("new"))]
    {
        let reply = refused.await;
        assert_eq!((reply.status, reply.header("retry-after")), (503, "1"));
    }
    gate.open();
    release_turns(&oacp);
    blocked.await.unwrap().is(201).assert(json!({"task": {"state": "completed", "text": "in time"}}));
    oacp.process.finish().await.exits(0);
    assert_eq!(oacp.read("runs"), "running\n");

    oacp.restart().await;
    oacp.task(&running).await.assert(json!({"state": "completed", "text": "running"}));
    oacp.task_when(&queued, json!({"state": "completed"})).await;
    // Its lease was handed back, and did not have to run out.
    assert_lacks(oacp.process.stderr(), "gone silent");
}

#[tokio::test]
async fn a_turn_that_never_ends_is_cut_off_after_the_grace_or_at_a_second_signal() {
    let stop = async |signals_again: bool| {
        let mut oacp = holding().start().await;
        let task = begin_turn(&oacp, "endless").await;
        begin_to_stop(&oacp).await;
        if signals_again {
            oacp.process.signal(Signal::INT);
        }
        assert_has(oacp.process.finish().await.exits(0).stderr, "stopping with work still running");
        oacp.restart().await;
        assert_has(oacp.task_when(&task, json!({"state": "failed"})).await["error"].str(), "not run again");
    };
    tokio::join!(stop(false), stop(true));
}
