//! `kill -9` under load. `OACP_TEST_CRASHES` sets the number of rounds.

use rand::RngExt;

use super::load::{Load, setting};
use super::*;

#[tokio::test]
async fn kill_9_loses_nothing_and_repeats_nothing() {
    let (setup, rounds) = (publishing(), setting("OACP_TEST_CRASHES", 5));
    let mut servers = Vec::new();
    if setup.postgres().is_some() {
        servers.push(setup.replica().start().await);
    }
    servers.push(setup.start().await);
    let mut load = Load::on(&Vec::from_iter(&servers)).await;
    for _ in 0..rounds {
        load.run_a_while().await;
        // The first replica mostly lives long enough to take work over while the load goes on.
        let victim = if load.random.random_ratio(1, 20) { 0 } else { servers.len() - 1 };
        servers[victim].crash().await;
    }
    load.run_a_while().await;
    println!("{rounds} rounds: {}", load.verify(&servers[0]).await);
    if servers[0].postgres().is_none() {
        assert_intact(&servers[0], "oacp.db").await;
    }
}

#[tokio::test]
async fn a_crash_ends_what_was_under_way_with_its_reason_and_runs_what_was_queued() {
    let (mock, mut oacp) = (Mock::agent(|_| Answer::never()), holding().start().await);
    let sent = oacp.submit(&oacp.add(&mock.card_url()).await, json!({"text": "hi", "wait": false})).await;
    let (running, queued) = (begin_turn(&oacp, "running").await, queue_turn(&oacp, "queued").await);
    mock.wait_for("SendMessage", 1).await;
    oacp.crash().await;
    release_turns(&oacp);
    assert_has(oacp.task_when(&sent, json!({"state": "unknown"})).await["error"].str(), "not sent again");
    assert_has(oacp.task_when(&running, json!({"state": "failed"})).await["error"].str(), "not run again");
    oacp.task_when(&queued, json!({"state": "completed", "text": "queued"})).await;
    assert_eq!((mock.seen("SendMessage").len(), oacp.read("runs").as_str()), (1, "running\nqueued\n"));
}
