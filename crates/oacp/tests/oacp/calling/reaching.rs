//! Hosts with sessions, and cards with several interfaces.

use super::catalogs::connect;
use crate::delegation::{FULL, delegator, to, tool};
use crate::support::*;

const SESSION: &str = "x-amzn-bedrock-agentcore-runtime-session-id";

/// Completes each task, and names the session in its answer.
fn hosted() -> Mock {
    Mock::agent(|seen| {
        let body = json!({"jsonrpc": "2.0", "id": seen.body["id"], "result": {"task": wire::done("ok")}});
        Answer::json(body).header(SESSION, seen.header(SESSION))
    })
}

fn sessions(mock: &Mock) -> Vec<String> {
    mock.seen("/rpc").iter().map(|seen| seen.header(SESSION).to_owned()).collect()
}

#[tokio::test]
async fn every_call_of_a_conversation_has_its_session_across_a_restart() {
    let mock = Mock::slow(&Gate::default()).streaming();
    let (mut oacp, id) = Oacp::knowing(&mock).await;
    let task = oacp.send(&id, "go").await;
    mock.wait_for("SubscribeToTask", 1).await;
    oacp.restart().await;
    mock.wait_for("GetTask", mock.seen("GetTask").len() + 1).await;
    assert_eq!(oacp.act(&task, "cancel").await["state"], "canceled");
    let next = oacp.follow_up(&task, "and then?").await;
    assert_ne!(next["id"], task["id"]);
    let mut seen = sessions(&mock);
    seen.dedup();
    let [session] = &seen[..] else { panic!("{seen:?}") };
    assert!((33..=256).contains(&session.len()));
    assert_lacks(session, task["id"].str());

    oacp.send(&id, "another").await;
    assert_ne!(mock.seen("SendStreamingMessage").last().unwrap().header(SESSION), session);
}

#[tokio::test]
async fn a_context_that_is_named_by_hand_keeps_its_session() {
    let mock = hosted();
    let (oacp, id) = Oacp::knowing(&mock).await;
    let first = oacp.send(&id, "one").await;
    oacp.finding(&id, "host_sessions").await;
    let second = oacp.submit(&id, json!({"text": "two", "contextId": first["contextId"]})).await;
    oacp.follow_up(&second, "three").await;
    oacp.submit(&id, json!({"text": "apart", "contextId": "another"})).await;
    let seen = sessions(&mock);
    assert_eq!(Vec::from_iter(seen.iter().map(|session| *session == seen[0])), [true, true, true, false]);
}

#[tokio::test]
async fn a_delegated_conversation_has_one_session() {
    let mock = hosted();
    let oacp = delegator(&mock.at(""), FULL).await;
    tool(&oacp, "a2a_send", to("mock", "one")).await;
    tool(&oacp, "a2a_send", wire::with(to("mock", "two"), json!({"context_id": wire::CONTEXT}))).await;
    tool(&oacp, "a2a_send", to("mock", "apart")).await;
    let seen = sessions(&mock);
    assert_eq!(Vec::from_iter(seen.iter().map(|session| *session == seen[0])), [true, true, false]);
}

#[tokio::test]
async fn a_session_that_the_operator_set_wins() {
    let mock = Mock::echo();
    let (oacp, id) = Oacp::knowing(&mock).await;
    let pinned = "a-session-that-the-operator-chose-by-hand";
    connect(&oacp, &id, json!({"auth": {"type": "header", "name": SESSION, "value": pinned}})).await.is(200);
    oacp.send(&id, "hi").await;
    assert_eq!(Vec::from_iter(mock.seen("/rpc")[0].headers.get_all(SESSION)), [pinned]);
}

#[tokio::test]
async fn a_task_stays_with_the_interface_that_took_it_and_the_next_task_starts_there() {
    let gate = Gate::default();
    let mock = Mock::slow(&gate);
    let interfaces = ["/backend", "/rpc"].map(|path| json!({"url": mock.at(path), "protocolBinding": "JSONRPC"}));
    mock.set_card(json!({"supportedInterfaces": interfaces}));
    let (mut oacp, id) = Oacp::knowing(&mock).await;
    let task = oacp.send(&id, "go").await;
    oacp.finding(&id, "dead_interface").await;
    oacp.restart().await;
    gate.open();
    oacp.task_when(&task, json!({"state": "completed", "endpoint": mock.at("/rpc")})).await;
    mock.on("/rpc", |_| wire::done("second"));
    assert_eq!(oacp.send(&id, "again").await["text"], "second");
    assert_eq!(mock.seen("/backend").len(), 1);

    mock.on("/rpc", |_| Answer::status(404));
    mock.on("/backend", |_| wire::done("first"));
    assert_eq!(oacp.send(&id, "once more").await["text"], "first");
}

#[tokio::test]
async fn a_peers_other_interface_is_never_outside_its_origin() {
    let peer = Mock::empty();
    let elsewhere = Mock::echo();
    let urls = [peer.at("/dead"), elsewhere.at("/rpc"), peer.at("/rpc")];
    peer.set_card(json!({"supportedInterfaces": urls.map(|url| json!({"url": url, "protocolBinding": "JSONRPC"}))}));
    peer.on("/rpc", |_| wire::done("at home"));
    let oacp = delegator(&peer.at(""), FULL).await;
    assert_has(tool(&oacp, "a2a_send", to("mock", "hi")).await.to_string(), "at home");
    assert!(elsewhere.seen("").is_empty());
}
