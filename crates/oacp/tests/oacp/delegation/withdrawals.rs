//! Requests whose call can no longer run.

use super::chains::chain;
use super::provider::*;
use super::*;

async fn assert_withdrawn(oacp: &Oacp, request: &Value, reason: &str) {
    assert_has(decide(oacp, request, true).await.is(404)["detail"].str(), &format!("was withdrawn: {reason}"));
    assert_eq!(oacp.panel().get("/approvals").await.is(200)["items"], json!([]));
    assert_eq!(oacp.panel().get("/summary").await.is(200)["attention"]["approvals"], 0);
    oacp.panel().get("/decisions").await.is(200)["items"][0].assert(json!({"verdict": "withdrawn", "by": null}));
}

#[tokio::test]
async fn approving_right_after_a_crash_records_a_withdrawal() {
    let peer = Mock::echo();
    let mut oacp = delegator(&peer.at(""), "").await;
    let _lost = call(&oacp, "a2a_send", to("mock", "hi")).await;
    let request = pending(&oacp).await;
    oacp.crash().await;
    assert_withdrawn(&oacp, &request, "the server that held the call stopped").await;
    assert!(peer.seen("").is_empty());
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_dead_replicas_requests_leave_the_inbox_and_no_others() {
    let setup = Setup::new().config(&delegating(&Mock::echo().at(""), ""));
    let (mut a, b) = tokio::join!(setup.replica().start(), setup.start());
    let _lost = call(&a, "a2a_send", to("mock", "lost")).await;
    let _kept = call(&b, "a2a_send", to("mock", "kept")).await;
    waiting(&b, 2).await;
    a.kill().await;
    assert_eq!(waiting(&b, 1).await[0]["arguments"]["message"], "kept");
    assert_eq!(verdicts(&b).await, json!(["withdrawn"]));
}

#[tokio::test]
async fn a_stop_withdraws_what_waits_and_says_so() {
    let peer = Mock::echo();
    let mut oacp = delegator(&peer.at(""), "").await;
    let held = call(&oacp, "a2a_send", to("mock", "hi")).await;
    let request = pending(&oacp).await;
    oacp.restart().await;
    assert_has(failure(held).await, "was withdrawn: the server is stopping. Nothing was sent");
    assert_withdrawn(&oacp, &request, "the server is stopping").await;
}

#[tokio::test]
async fn only_a_reload_that_tightens_the_mcp_profile_withdraws() {
    let peer = Mock::echo();
    let usual = "auto_approve = ['a2a_cancel']";
    let oacp = delegator(&peer.at(""), usual).await;
    let shorter = format!("{usual}\napproval_timeout_secs = 100");
    for (tighter, reason) in
        [("level = 'readonly'", "is now read-only"), ("", "was tightened"), (&shorter, "was tightened")]
    {
        let held = call(&oacp, "a2a_send", to("mock", "hi")).await;
        let request = pending(&oacp).await;
        reload(&oacp, &delegating(&peer.at(""), tighter)).await;
        assert_withdrawn(&oacp, &request, &format!("this caller's risk profile {reason}")).await;
        assert_has(failure(held).await, reason);
        reload(&oacp, &delegating(&peer.at(""), usual)).await;
    }
    assert!(peer.seen("").is_empty());

    let held = call(&oacp, "a2a_send", to("mock", "hi")).await;
    let request = pending(&oacp).await;
    reload(&oacp, &delegating(&peer.at(""), "auto_approve = ['*']")).await;
    decide(&oacp, &request, true).await.is(200);
    assert_has(outcome(held).await.to_string(), "echo: hi");
}

#[tokio::test]
async fn a_reload_that_moves_the_peer_withdraws_the_calls_to_it() {
    let peer = Mock::echo();
    let oacp = delegator(&peer.at(""), "").await;
    let held = call(&oacp, "a2a_send", to("mock", "hi")).await;
    let request = pending(&oacp).await;
    reload(&oacp, &delegating(&peer.at("/other"), "")).await;
    assert_withdrawn(&oacp, &request, "the peer was removed, or has another address").await;
    assert_has(failure(held).await, "Nothing was sent");
    assert!(peer.seen("").is_empty());
}

#[tokio::test]
async fn disabling_removing_or_tightening_an_agent_withdraws_its_requests() {
    let (model, peer) = (obedient(), Mock::echo());
    let usual = chain(&model, &peer.at(""), "");
    let oacp = Setup::new().config(&usual).start().await;
    let gone = "this agent was disabled, unpublished or removed";
    let changes = [
        (usual.replace("[agents.bot]", "[agents.bot]\nenabled = false"), gone),
        (usual.replace("[agents.bot]", "[agents.other]"), gone),
        (chain(&model, &peer.at(""), "level = 'readonly'"), "this caller's risk profile is now read-only"),
    ];
    for (changed, reason) in changes {
        let calls = json!([["a2a_send", to("mock", "hi")]]).to_string();
        let task = Client::new(&oacp, "bot").begin(&calls, json!({})).await;
        let request = pending(&oacp).await;
        reload(&oacp, &changed).await;
        assert_withdrawn(&oacp, &request, reason).await;
        assert_has(oacp.task_when(&task, json!({"state": "completed"})).await["text"].str(), reason);
        reload(&oacp, &usual).await;
    }
    assert!(peer.seen("").is_empty());
}

#[tokio::test]
async fn a_running_turns_next_call_obeys_the_new_profile() {
    let model = model(|seen| match results(seen)[..] {
        [] => calls(vec![("a2a_send".into(), to("held", "first"))]),
        [_] => calls(vec![("a2a_send".into(), to("held", "second"))]),
        [.., last] => says(last),
    });
    let team = serving(&script("held", HELD, "")).await;
    let oacp = Setup::new().config(&chain(&model, &team.url(), FULL)).start().await;
    let client = Client::new(&oacp, "bot");
    let task = client.begin("go", json!({})).await;
    until("the first call", async || team.read("started") == "first\n").await;
    reload(&oacp, &chain(&model, &team.url(), "level = 'readonly'")).await;
    team.write("first", "");
    assert_has(answer(&client.when(&task, "completed").await), "read-only");
    assert_eq!(team.read("started"), "first\n");
}
