//! One message to many agents.

use crate::support::*;

/// Forty agents with the tag `talk`, whose sends wait for the gate, and a broadcast to them.
async fn crowd(gate: &Gate) -> (Oacp, Mock, String) {
    let held = gate.clone();
    let mock = Mock::agent(move |seen| match seen.method.as_str() {
        "SendMessage" => Answer::from(wire::task("input-required", "Yes?")).after(&held),
        "CancelTask" => wire::task("canceled", "").into(),
        _ => Answer::never(),
    });
    let oacp = Oacp::start().await;
    for number in 0..40 {
        oacp.register(&mock.shelve(&format!("n{number}"), json!({}))).await.is(201);
    }
    let sent = oacp.panel().post("/broadcasts", json!({"text": "hi", "tag": "talk"})).await.is(201);
    assert_eq!(sent["tasks"].list().len(), 40);
    mock.wait_for("SendMessage", 32).await;
    (oacp, mock, format!("/broadcasts/{}", sent["broadcast"]["id"].str()))
}

async fn reaches(oacp: &Oacp, path: &str, state: &str, count: usize) {
    let has = |tasks: &Value| tasks.each("state").iter().filter(|each| **each == state).count() == count;
    until(state, async || has(&oacp.panel().get(path).await.is(200)["tasks"])).await;
}

#[tokio::test]
async fn thirty_two_go_at_a_time_and_after_a_crash_only_the_queued_are_sent() {
    let gate = Gate::default();
    let (mut oacp, mock, path) = crowd(&gate).await;
    pause(200).await;
    assert_eq!(mock.seen("SendMessage").len(), 32);
    oacp.kill().await;
    gate.open();
    oacp.restart().await;
    reaches(&oacp, &path, "unknown", 32).await;
    reaches(&oacp, &path, "input-required", 8).await;
    assert_eq!(mock.seen("SendMessage").len(), 40);
}

#[tokio::test]
async fn cancelling_stops_the_queued_at_once_and_the_rest_when_they_are_named() {
    let gate = Gate::default();
    let (oacp, mock, path) = crowd(&gate).await;
    oacp.panel().post(&format!("{path}/cancel"), json!({})).await.is(200);
    reaches(&oacp, &path, "canceled", 8).await;
    gate.open();
    reaches(&oacp, &path, "canceled", 40).await;
    assert_eq!((mock.seen("SendMessage").len(), mock.seen("CancelTask").len()), (32, 32));
}

#[tokio::test]
async fn a_broadcast_has_exactly_one_audience_and_asks_no_one_twice() {
    let mock = Mock::echo();
    let (oacp, id) = Oacp::knowing(&mock).await;
    let send = |audience| oacp.panel().post("/broadcasts", wire::with(json!({"text": "hi"}), audience));
    for audience in
        json!([{}, {"tag": "talk", "skill": "chat"}, {"tag": "none"}, {"agentIds": []}, {"tag": "talk", "text": ""}])
            .list()
    {
        send(audience.clone()).await.is(422);
    }
    send(json!({"agentIds": [id, "a_0000000000000000"]})).await.is(404);
    assert_eq!(oacp.panel().all("/tasks", &[]).await, json!([]));
    for audience in [json!({"agentIds": [id, id]}), json!({"skill": "chat"})] {
        let sent = send(audience).await.is(201);
        let tasks = oacp.panel().all("/tasks", &[("broadcastId", sent["broadcast"]["id"].str())]).await;
        tasks.assert(json!([{"agentId": id}]));
    }
    oacp.panel().post("/broadcasts/b_none/cancel", json!({})).await.is(404);
}

#[tokio::test]
async fn the_command_line_shows_every_answer_and_fails_if_one_did() {
    let (good, bad) = (Mock::echo(), Mock::agent(|_| wire::task("failed", "no disk")));
    let (oacp, _) = Oacp::knowing(&good).await;
    assert_has(oacp.cli(&["send", "--tag", "talk", "hi"]).await.ok(), "echo: hi");
    oacp.add(&bad.card_url()).await;
    let said = oacp.cli(&["send", "--skill", "chat", "hi"]).await.exits(6);
    ["echo: hi", "no disk"].into_iter().for_each(|answer| assert_has(&said.stdout, answer));
    assert_has(said.stderr, "1 of 2");
    assert_eq!(oacp.cli(&["send", "--tag", "talk", "hi", "--async"]).await.ok().lines().count(), 2);
}

#[tokio::test]
async fn metadata_counts_towards_the_size_of_a_broadcast() {
    let (oacp, ..) = crowd(&Gate::default()).await;
    let heavy = json!({"text": "hi", "tag": "talk", "metadata": {"m": "x".repeat(7 << 20)}});
    assert_has(oacp.panel().post("/broadcasts", heavy).await.is(413).to_string(), "256 MiB");
}
