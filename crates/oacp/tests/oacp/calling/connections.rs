//! Endpoint overrides, extensions and credentials.

use super::catalogs::connect;
use crate::support::*;

const SECRET: &str = "a-secret-of-the-agent";

fn bearer() -> Value {
    json!({"auth": {"type": "bearer", "token": SECRET}})
}

fn last_header(mock: &Mock, name: &str) -> String {
    mock.seen("/rpc").last().unwrap().header(name).to_owned()
}

#[tokio::test]
async fn a_credential_is_sent_on_calls_and_is_nowhere_to_be_read() {
    let mock = Mock::echo();
    let (mut oacp, id) = Oacp::knowing(&mock).await;
    let mut shown = String::new();
    for (auth, header, value) in [
        (json!({"type": "bearer", "token": SECRET}), "authorization", format!("Bearer {SECRET}")),
        (json!({"type": "header", "name": "X-Key", "value": SECRET}), "x-key", SECRET.into()),
        (json!({"type": "basic", "username": "me", "password": "pw"}), "authorization", "Basic bWU6cHc=".into()),
    ] {
        shown += &connect(&oacp, &id, json!({"auth": auth})).await.is(200).to_string();
        shown += &(oacp.send(&id, "hi").await.to_string() + &oacp.agent(&id).await.to_string());
        assert_eq!(last_header(&mock, header), value);
        oacp.probe(&id).await;
        assert_eq!(mock.seen(CARD_PATH).last().unwrap().header(header), "");
    }
    shown += &oacp.panel().get("/audit").await.text();
    shown += &(oacp.read("oacp.db") + &oacp.read("oacp.db-wal"));
    shown += &oacp.stop().await.stderr;
    [SECRET, "bWU6cHc="].into_iter().for_each(|secret| assert_lacks(&shown, secret));
}

#[tokio::test]
async fn leaving_a_member_out_keeps_it_and_null_removes_it() {
    let mock = Mock::echo();
    let (oacp, id) = Oacp::knowing(&mock).await;
    connect(&oacp, &id, bearer()).await.is(200);
    connect(&oacp, &id, json!({"extensions": ["urn:a", "urn:b"]})).await.is(200);
    oacp.send(&id, "hi").await;
    assert_has(last_header(&mock, "authorization"), SECRET);
    assert_eq!(last_header(&mock, "a2a-extensions"), "urn:a,urn:b");
    connect(&oacp, &id, json!({"auth": null})).await.is(200);
    oacp.send(&id, "hi").await;
    assert_eq!([last_header(&mock, "authorization"), last_header(&mock, "a2a-extensions")], ["", "urn:a,urn:b"]);
    connect(&oacp, &id, json!({"extensions": null})).await.is(200);
    oacp.send(&id, "hi").await;
    assert_eq!(last_header(&mock, "a2a-extensions"), "");
}

#[tokio::test]
async fn a_bad_connection_is_refused_and_the_old_one_stays() {
    let mock = Mock::echo();
    let (oacp, id) = Oacp::knowing(&mock).await;
    let before = connect(&oacp, &id, bearer()).await.is(200)["connection"].take();
    let bad = json!([{"endpoint": "/rpc"}, {"endpoint": "ftp://localhost/"}, {"extensions": ["a, b"]}, {"endpiont": ""},
        {"auth": {"type": "magic"}}, {"auth": {"type": "bearer", "token": ""}}, {"auth": {"type": "bearer", "token": "a\nb"}},
        {"auth": {"type": "header", "name": "no spaces", "value": "v"}}]);
    for connection in bad.list() {
        connect(&oacp, &id, connection.clone()).await.is(422);
    }
    assert_eq!(oacp.agent(&id).await["connection"], before);
    connect(&oacp, "a_0000000000000000", bearer()).await.is(404);
}

#[tokio::test]
async fn a_credential_belongs_to_one_entry_and_one_origin() {
    let (mock, elsewhere) = (Mock::echo(), Mock::echo());
    let (oacp, id) = Oacp::knowing(&mock).await;
    connect(&oacp, &id, bearer()).await.is(200);
    oacp.send(&oacp.add(&mock.shelve("same-endpoint", json!({}))).await, "hi").await;
    assert_eq!(last_header(&mock, "authorization"), "");

    mock.put(CARD_PATH, wire::card("mock", &elsewhere.at("/rpc")));
    oacp.probe(&id).await;
    oacp.send(&id, "hi").await;
    assert!(elsewhere.seen("").iter().all(|seen| seen.header("authorization").is_empty()));

    mock.set_card(json!({}));
    oacp.panel().delete(&agent_path(&id, "")).await.is(204);
    oacp.register(&mock.card_url()).await.is(201);
    oacp.send(&id, "hi").await;
    assert_eq!(last_header(&mock, "authorization"), "");
}

#[tokio::test]
async fn an_oauth_token_is_cached_and_renewed_once_after_a_401() {
    let mock = Mock::agent(|seen| match (seen.said(), seen.header("authorization")) {
        ("revoked", "Bearer grant-0") | ("never", _) => Answer::status(401),
        _ => wire::done("in").into(),
    });
    let issuer = Mock::empty();
    issuer.on("", |seen| Answer::json(json!({"access_token": format!("grant-{}", seen.earlier), "expires_in": 3600})));
    let (oacp, id) = Oacp::knowing(&mock).await;
    let auth = json!({"type": "oauth2", "tokenUrl": issuer.at("/token"), "clientId": "me", "clientSecret": SECRET});
    connect(&oacp, &id, json!({"auth": auth})).await.is(200);
    for (text, state, grants) in
        [("a", "completed", 1), ("b", "completed", 1), ("revoked", "completed", 2), ("never", "error", 3)]
    {
        let task = oacp.send(&id, text).await;
        assert_eq!((task["state"].str(), issuer.seen("").len()), (state, grants));
        assert_lacks(task.to_string(), "grant-");
    }
}

#[tokio::test]
async fn the_wrong_key_gives_a_clear_error_and_destroys_nothing() {
    let (right, wrong, mock) = ("ab".repeat(32), "cd".repeat(32), Mock::echo());
    let mut oacp = Setup::new().sqlite().env("OACP_SECRET_KEY", &right).start().await;
    let id = oacp.add(&mock.card_url()).await;
    connect(&oacp, &id, bearer()).await.is(200);
    oacp.variables.insert("OACP_SECRET_KEY".into(), wrong);
    oacp.stop().await;
    assert_has(oacp.refusal().await, "OACP_SECRET_KEY");
    oacp.variables.insert("OACP_SECRET_KEY".into(), right);
    oacp.restart().await;
    oacp.send(&id, "hi").await;
    assert_has(last_header(&mock, "authorization"), SECRET);
}

#[tokio::test]
async fn the_command_line_changes_one_setting_and_keeps_the_others() {
    let (mock, real) = (Mock::agent(|_| Answer::status(500)), Mock::echo());
    let (mut oacp, id) = Oacp::knowing(&mock).await;
    oacp.variables.insert("OACP_AGENT_TOKEN".into(), "meant-for-another-agent".into());
    let set = async |flags: &[&str]| oacp.cli(&[&["agent", "set", "mock"], flags].concat()).await;
    set(&["--endpoint", &real.at("/rpc")]).await.ok();
    assert!(oacp.agent(&id).await["connection"]["auth"].is_null());
    set(&["--header", &format!("X-Key: {SECRET}")]).await.ok();
    let shown = set(&["--extension", "urn:a", "--listed=false"]).await.ok();
    assert_has(&shown, &format!("X-Key, for {}", real.at("")));
    assert_lacks(shown, SECRET);
    assert_eq!(oacp.send(&id, "hi").await["text"], "echo: hi");
    assert_eq!([last_header(&real, "x-key"), last_header(&real, "a2a-extensions")], [SECRET, "urn:a"]);

    set(&["--no-auth", "--endpoint", "", "--extension", ""]).await.ok();
    let connection = json!({"endpoint": null, "auth": null, "headers": null, "extensions": []});
    oacp.agent(&id).await.assert(json!({"connection": connection, "agent": {"listed": false}}));
    set(&[]).await.exits(2);
}
