//! What probes do to a record.

use crate::support::*;

#[tokio::test]
async fn the_third_failure_marks_an_agent_down_and_one_success_undoes_it() {
    let mock = Mock::echo();
    let (oacp, id) = Oacp::knowing(&mock).await;
    let before = oacp.agent(&id).await["agent"].take();
    mock.on(CARD_PATH, |_| Answer::status(503));
    for (failures, status) in [(1, "ok"), (2, "ok"), (3, "down")] {
        let agent = oacp.probe(&id).await;
        agent.assert(
            json!({"failures": failures, "status": status, "card": before["card"], "lastOkAt": before["lastOkAt"]}),
        );
        assert_has(agent["lastError"].str(), "503");
    }
    oacp.panel().get("/summary").await.is(200).assert(json!({"agents": {"total": 1, "ok": 0, "down": 1}}));
    assert_lacks(oacp.anonymous().get(&format!("/v1/agents/{id}")).await.text(), "lastError");
    mock.set_card(json!({}));
    oacp.probe(&id).await.assert(json!({"failures": 0, "status": "ok", "lastError": null, "changedAt": null}));
    oacp.agent(&id).await.assert(json!({"probes": [{"ok": false}, {"ok": false}, {"ok": false}, {"ok": true}]}));
}

#[tokio::test]
async fn a_changed_card_replaces_the_old_and_its_history_marks_what_breaks() {
    let mock = Mock::echo();
    let (oacp, id) = Oacp::knowing(&mock).await;
    let old_hash = oacp.agent(&id).await["agent"]["cardHash"].take();
    mock.set_card(json!({"name": "renamed", "skills": []}));
    let agent = oacp.probe(&id).await;
    agent.assert(json!({"name": "renamed", "prevHash": old_hash, "changedAt": agent["lastOkAt"], "skills": []}));
    let versions = oacp.panel().all(&agent_path(&id, "/versions"), &[]).await;
    versions.assert(json!([{"hash": agent["cardHash"]}, {"hash": old_hash}]));
    assert_eq!(versions[0]["differences"][0]["breaking"], true);
    assert_eq!(oacp.anonymous().all("/v1/agents", &[("tag", "talk")]).await, json!([]));

    for version in 0..32 {
        mock.set_card(json!({"version": version.to_string()}));
        oacp.probe(&id).await;
    }
    assert_eq!(oacp.panel().all(&agent_path(&id, "/versions"), &[]).await.list().len(), 20);
    assert_eq!(oacp.agent(&id).await["probes"].list().len(), 30);
}

#[tokio::test]
async fn a_card_that_turns_into_something_else_is_a_failure_and_the_old_one_stays() {
    let mock = Mock::echo();
    let (oacp, id) = Oacp::knowing(&mock).await;
    mock.put(CARD_PATH, "<html>This domain is for sale");
    oacp.probe(&id).await.assert(json!({"failures": 1, "card": {"name": "mock"}, "changedAt": null}));
}

#[tokio::test]
async fn not_modified_is_a_success() {
    let mock = Mock::empty();
    mock.on(CARD_PATH, |seen| match seen.header("if-none-match") {
        "\"v1\"" => Answer::status(304),
        _ => Answer::json(wire::card("tagged", "/rpc")).header("etag", "\"v1\""),
    });
    let (oacp, id) = Oacp::knowing(&mock).await;
    oacp.probe(&id).await.assert(json!({"failures": 0, "name": "tagged"}));
    assert_eq!(mock.seen(CARD_PATH).last().unwrap().header("if-none-match"), "\"v1\"");
}

#[tokio::test]
async fn the_background_notices_changes_outages_and_recoveries_and_asks_only_for_the_card() {
    let setup = Setup::new().flags(&["--probe-interval", "0.1"]).env("OACP_DOWN_PROBE_INTERVAL", "0.1");
    let (oacp, mock) = (setup.start().await, Mock::echo());
    let id = oacp.register(&mock.card_url()).await.is(201)["id"].take();
    let becomes = async |expected: Value| {
        until("a probe", async || includes(&oacp.agent(id.str()).await["agent"], &expected)).await;
    };
    mock.set_card(json!({"name": "renamed"}));
    becomes(json!({"name": "renamed"})).await;
    mock.on(CARD_PATH, |_| Answer::status(500));
    becomes(json!({"status": "down"})).await;
    mock.set_card(json!({}));
    becomes(json!({"status": "ok", "name": "mock"})).await;
    assert!(mock.seen("").iter().all(|seen| seen.path == CARD_PATH));
}

#[tokio::test]
async fn registering_or_adding_a_failing_agent_again_gets_it_probed() {
    let mock = Mock::echo();
    let (oacp, id) = Oacp::knowing(&mock).await;
    let fail_once = async || {
        mock.on(CARD_PATH, |_| Answer::status(500));
        oacp.probe(&id).await;
        mock.set_card(json!({}));
    };
    fail_once().await;
    oacp.register(&mock.card_url()).await.is(200);
    until("a probe", async || oacp.agent(&id).await["agent"]["failures"] == 0).await;
    fail_once().await;
    oacp.add(&mock.card_url()).await;
    assert_eq!(oacp.agent(&id).await["agent"]["failures"], 0);
}

#[tokio::test]
async fn probing_can_be_turned_off_by_flag_or_variable() {
    for setup in [Setup::new().flags(&["--no-probe"]), Setup::new().env("OACP_PROBE_ENABLED", "false")] {
        let (oacp, mock) = (setup.env("OACP_PROBE_INTERVAL", "0.05").start().await, Mock::echo());
        oacp.register(&mock.card_url()).await.is(201);
        pause(400).await;
        assert_eq!(mock.seen("").len(), 1);
        oacp.panel().get("/summary").await.is(200).assert(json!({"probe": {"enabled": false}}));
    }
}

#[tokio::test]
async fn a_host_that_hangs_gets_eight_probes_at_once_or_the_limit_that_was_set() {
    for (limit, at_once) in [("", 8), ("3", 3)] {
        let setup = Setup::new().flags(&["--no-probe"]).env("OACP_PROBE_CONCURRENCY", limit);
        let (mut oacp, mock) = (setup.start().await, Mock::empty());
        for number in 0..12 {
            oacp.register(&mock.shelve(&number.to_string(), json!({}))).await.is(201);
            mock.on(&format!("/{number}.json"), |_| Answer::never());
        }
        oacp.flags = vec!["--probe-interval".into(), "0.1".into()];
        oacp.restart().await;
        mock.wait_for("", 12 + at_once).await;
        pause(600).await;
        assert_eq!(mock.seen("").len(), 12 + at_once);
    }
}
