//! An alert is on disk as soon as what raised it is.

use super::*;

#[tokio::test]
async fn a_crash_straight_after_each_event_loses_no_alert() {
    let chat = chat();
    let peer = Mock::echo();
    let mock = Mock::agent(|_| wire::task("input-required", "which?"));
    let mut oacp = alerting(&chat, &delegating_to(&peer)).start().await;
    let id = oacp.add(&mock.card_url()).await;

    oacp.send(&id, "hi").await;
    let (_, held) = ask_to_delegate(&oacp).await;
    mock.set_card(json!({"skills": []}));
    oacp.probe(&id).await;
    take_down(&oacp, &mock, &id).await;
    until("the source to fail", async || oacp.panel().get("/sources").await.text().contains("500")).await;
    held.abort();
    oacp.crash().await;
    for event in ["input_required", "approval_waiting", "breaking_change", "agent_down", "source_failing"] {
        alert(&chat, event).await.assert(json!({"count": 1}));
    }

    mock.set_card(json!({"skills": []}));
    oacp.probe(&id).await;
    oacp.crash().await;
    alert(&chat, "agent_recovered").await;
    drain(&mut [oacp]).await;
    // A delivery that the crash cut short is made again.
    assert_eq!(BTreeSet::from_iter(chat.seen("/all").into_iter().map(|seen| seen.text)).len(), 6);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn another_replica_sends_what_a_dead_one_raised() {
    let chat = chat();
    let mock = Mock::agent(|_| wire::task("input-required", "which?"));
    let (mut dying, _surviving) = two_replicas(alerting(&chat, "")).await;
    let task = dying.send(&dying.add(&mock.card_url()).await, "hi").await;
    dying.kill().await;
    alert(&chat, "input_required").await.assert(json!({"count": 1, "items": [{"id": task["id"]}]}));
}

#[tokio::test]
async fn an_event_that_goes_nowhere_is_not_stored() {
    let chat = chat();
    for config in [String::new(), entry(&chat, "/all", "events = ['breaking_change']")] {
        let mock = Mock::agent(|_| wire::task("input-required", "which?"));
        let oacp = Setup::new().config(&config).start().await;
        let id = oacp.add(&mock.card_url()).await;
        oacp.send(&id, "hi").await;
        take_down(&oacp, &mock, &id).await;
        assert_eq!(unsent(&oacp).await, "0");
    }
}
