//! What a caller had under way when it lost its access.

use super::chains::chain;
use super::provider::*;
use super::*;

/// A peer whose tasks wait for input until they are cancelled.
fn patient_peer() -> Mock {
    Mock::agent(|seen| wire::task(if seen.method == "CancelTask" { "canceled" } else { "input-required" }, ""))
}

/// Runs a turn that ends and leaves its delegation open, and gives that.
async fn leave_a_delegation(oacp: &Oacp, token: &str) -> Value {
    let calls = json!([["a2a_send", to("mock", "hi")]]).to_string();
    let turn = Client::with_token(oacp, "bot", token).send(&calls).await;
    assert_has(&reported(&turn)[0], "INPUT_REQUIRED");
    oacp.panel().all("/tasks", &[("parentId", turn["id"].str())]).await[0].take()
}

async fn state(oacp: &Oacp, task: &Value) -> Value {
    oacp.task(task).await["state"].take()
}

#[tokio::test]
async fn revoking_cancels_a_callers_questions_and_old_delegations_and_no_others() {
    let (model, peer) = (obedient(), patient_peer());
    let toml = chain(&model, &peer.at(""), FULL) + &script("asks", ASKS, JSONL);
    let oacp = Setup::new().config(&toml).start().await;
    let guest = pair(&oacp, json!({"name": "guest"})).await;
    let mut work = Vec::new();
    for token in [guest.as_str(), ONE, TWO] {
        let question = Client::with_token(&oacp, "asks", token).send("hi").await;
        work.push([question, leave_a_delegation(&oacp, token).await]);
    }
    let assert_cancelled_up_to = async |revoked: usize| {
        for task in work[..revoked].iter().flatten() {
            oacp.task_when(task, json!({"state": "canceled"})).await;
        }
        for task in work[revoked..].iter().flatten() {
            assert_eq!(state(&oacp, task).await, "input-required");
        }
        assert_eq!(peer.seen("CancelTask").len(), revoked);
    };
    oacp.cli(&["caller", "revoke", "guest"]).await.ok();
    assert_cancelled_up_to(1).await;
    reload(&oacp, &toml.replacen(ONE, "another", 1)).await;
    assert_cancelled_up_to(2).await;
}

#[tokio::test]
async fn turning_pairing_on_cancels_the_work_of_anyone() {
    let (model, peer) = (obedient(), patient_peer());
    let closed = chain(&model, &peer.at(""), FULL) + &script("held", HELD, "");
    let oacp = Setup::new().config(&format!("gateway.require_pairing = false\n{closed}")).start().await;
    let delegation = leave_a_delegation(&oacp, "none").await;
    let running = Client::with_token(&oacp, "held", "none").begin("hi", json!({})).await;
    reload(&oacp, &closed).await;
    assert_eq!(state(&oacp, &running).await, "canceled");
    oacp.task_when(&delegation, json!({"state": "canceled"})).await;
}

#[tokio::test]
async fn a_revoked_callers_request_cannot_be_approved() {
    let (model, peer) = (obedient(), Mock::echo());
    let oacp = Setup::new().config(&chain(&model, &peer.at(""), "")).start().await;
    revoke_while_a_call_waits(&oacp, &oacp).await;
    assert!(peer.seen("").is_empty());
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn revoking_reaches_a_turn_on_another_replica() {
    let (model, peer) = (obedient(), Mock::echo());
    let setup = Setup::new().config(&chain(&model, &peer.at(""), ""));
    let (a, b) = tokio::join!(setup.replica().start(), setup.start());
    revoke_while_a_call_waits(&a, &b).await;
    assert!(peer.seen("").is_empty());
}

async fn revoke_while_a_call_waits(running: &Oacp, revoking: &Oacp) {
    let guest = Client::with_token(running, "bot", &pair(running, json!({"name": "guest"})).await);
    let task = guest.begin(&json!([["a2a_send", to("mock", "hi")]]).to_string(), json!({})).await;
    let request = pending(revoking).await;
    revoking.cli(&["caller", "revoke", "guest"]).await.ok();
    decide(revoking, &request, true).await.is(404);
    assert_eq!(verdicts(revoking).await, json!(["withdrawn"]));
    assert_eq!(state(running, &task).await, "canceled");
}

#[tokio::test]
async fn a_revocation_that_a_crash_cut_short_is_finished_at_the_next_start() {
    let (model, peer) = (obedient(), patient_peer());
    let toml = chain(&model, &peer.at(""), FULL);
    let mut oacp = Setup::new().sqlite().config(&toml).start().await;
    let of_paired = leave_a_delegation(&oacp, &pair(&oacp, json!({})).await).await;
    let of_fixed = leave_a_delegation(&oacp, ONE).await;
    oacp.kill().await;
    run_sql(&format!("sqlite:{}", oacp.path("oacp.db").display()), "DELETE FROM documents WHERE kind = 'caller'").await;
    oacp.write("oacp.toml", toml.replacen(ONE, "another", 1));
    oacp.restart().await;
    for delegation in [of_paired, of_fixed] {
        oacp.task_when(&delegation, json!({"state": "canceled"})).await;
    }
}

#[tokio::test]
async fn a_start_without_the_file_revokes_no_one() {
    let mut oacp = serving(&script("asks", ASKS, JSONL)).await;
    let question = Client::new(&oacp, "asks").send("hi").await;
    std::fs::remove_file(oacp.path("oacp.toml")).unwrap();
    oacp.restart().await;
    // A reload answers once it has looked for revoked callers.
    oacp.panel().post("/reload", json!({})).await.is(200);
    assert_eq!(state(&oacp, &question).await, "input-required");
}

#[tokio::test]
async fn a_peer_that_refuses_to_cancel_is_asked_once() {
    let (model, peer) = (obedient(), Mock::agent(|_| wire::task("input-required", "")));
    let toml = chain(&model, &peer.at(""), FULL);
    let oacp = Setup::new().config(&toml).start().await;
    let delegation = leave_a_delegation(&oacp, ONE).await;
    let without = toml.replacen(ONE, "another", 1);
    reload(&oacp, &without).await;
    peer.wait_for("CancelTask", 1).await;
    oacp.task_when(&delegation, json!({"error": null})).await;
    reload(&oacp, &without).await;
    oacp.act(&delegation, "refresh").await;
    assert_eq!(peer.seen("CancelTask").len(), 1);
}
