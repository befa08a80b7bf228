//! Model agents that delegate.

use super::provider::*;
use super::*;

pub fn chain(model: &Mock, peer: &str, risk: &str) -> String {
    file(&(bot(model, "risk_profile = 'mine'") + &delegating(peer, risk)))
}

#[tokio::test]
async fn sends_run_side_by_side_and_are_cancelled_with_their_parent() {
    let (model, team) = (obedient(), serving(&script("held", HELD, "")).await);
    let oacp = Setup::new().config(&chain(&model, &team.url(), FULL)).start().await;
    let client = Client::new(&oacp, "bot");
    let wanted = json!([["a2a_send", to("held", "a")], ["a2a_send", to("held", "b")]]);
    let parent = client.begin(&wanted.to_string(), json!({})).await;
    until("both to run", async || team.read("started").lines().count() == 2).await;
    client.cancel(&parent).await;
    until("the peer to stop", async || ledger(&team).await.each("state") == ["canceled"; 2]).await;
    let children = async || oacp.panel().all("/tasks", &[("parentId", parent["id"].str())]).await;
    until("the tree to show it", async || children().await.each("state") == ["canceled"; 2]).await;
}

#[tokio::test]
async fn one_callers_delegations_are_hidden_from_another() {
    let (model, peer) = (obedient(), Mock::echo());
    let oacp = Setup::new().config(&chain(&model, &peer.at(""), FULL)).start().await;
    Client::new(&oacp, "bot").send(&json!([["a2a_send", to("mock", "mine")]]).to_string()).await;
    let task = json!({"peer": "team", "task_id": wire::TASK});
    for (token, expected) in [(ONE, "echo: mine"), (TWO, "not found")] {
        let asked = Client::with_token(&oacp, "bot", token).send(&json!([["a2a_get_task", task]]).to_string()).await;
        assert_has(&reported(&asked)[0], expected);
    }
    assert_has(refusal(&oacp, "a2a_get_task", task).await, "not found");
    assert!(model.seen("").iter().all(|seen| !seen.text.contains(ONE)));
}

#[tokio::test]
async fn a_running_turn_loses_the_tools_on_a_reload() {
    let (model, peer) = (obedient(), Mock::echo());
    let oacp = Setup::new().config(&chain(&model, &peer.at(""), "")).start().await;
    let client = Client::new(&oacp, "bot");
    let task = client.begin(&json!([["a2a_send", to("mock", "hi")]]).to_string(), json!({})).await;
    assert_eq!(pending(&oacp).await["requestedBy"], "bot for fixed token 1");
    reload(&oacp, &turned_off(&oacp)).await;
    assert_has(&reported(&client.when(&task, "completed").await)[0], "turned off");
    let rounds: Vec<_> = model.seen(COMPLETIONS).iter().map(|seen| offered(seen).len()).collect();
    assert_eq!((rounds, peer.seen("").len()), (vec![4, 0], 0));
}

#[tokio::test]
async fn two_deployments_that_delegate_to_each_other_stop() {
    let model = model(|seen| match results(seen).first() {
        None => calls(vec![("a2a_send".into(), to("bot", "your turn"))]),
        Some(result) => says(if result.contains("limit") { "limit" } else { "no end" }),
    });
    let (left, right) = (Setup::new(), Setup::new());
    left.write("oacp.toml", chain(&model, &right.url(), FULL));
    right.write("oacp.toml", chain(&model, &left.url(), FULL));
    let (left, right) = tokio::join!(left.start(), right.start());
    assert_eq!(answer(&Client::new(&left, "bot").send("begin").await), "limit");
    for oacp in [&left, &right] {
        assert_eq!(oacp.panel().all("/tasks", &[("direction", "outbound")]).await.each("state"), ["completed"; 4]);
    }
    let too_deep = Client::new(&left, "echo").call("SendMessage", wire::send("hi")).header("tracestate", "oacp=9");
    assert_has(too_deep.await.text(), "delegated too many times");
}
