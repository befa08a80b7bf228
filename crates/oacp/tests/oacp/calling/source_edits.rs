//! Editing a source, and reading it on request.

use super::catalogs::*;
use crate::support::*;

fn edit(oacp: &Oacp, reading: &Value, change: Value) -> Call {
    oacp.panel().request("PATCH", &source_path(reading, "")).json(change)
}

#[tokio::test]
async fn the_command_line_reads_a_source_now_and_changes_only_what_it_names() {
    let (oacp, mock) = (Oacp::with_flags(&["--no-probe"]).await, Mock::echo());
    let added = add(&oacp, json!({"url": list(&mock, &[]), "managed": false})).await;
    let source = added["source"]["id"].str();
    list(&mock, &[&mock.shelve("one", json!({}))]);
    assert_has(oacp.cli(&["source", "refresh", source]).await.ok(), "one");
    let id = first_agent(&oacp).await;
    oacp.cli(&["source", "set", source, "--token", "a-token"]).await.ok();
    assert_eq!(sent_with(&oacp, &mock, &id).await, "Bearer a-token");
    assert_eq!(oacp.agent(&id).await["agent"]["managed"], false);
    edit(&oacp, &added, json!({"managed": null})).await.is(200);
    assert_eq!(oacp.agent(&id).await["agent"]["managed"], true);
    assert_eq!(sent_with(&oacp, &mock, &id).await, "Bearer a-token");
    oacp.cli(&["source", "set", source, "--no-auth"]).await.ok();
    assert_eq!(sent_with(&oacp, &mock, &id).await, "");

    mock.on(CATALOG, |_| Answer::status(500));
    assert_has(oacp.cli(&["source", "refresh", source]).await.exits(4).stderr, "500");
    oacp.cli(&["source", "set", source]).await.exits(2);
    edit(&oacp, &added, json!({"manged": true})).await.is(422);
    oacp.panel().post("/sources/s_0/refresh", json!({})).await.is(404);
}

#[tokio::test]
async fn no_edit_leads_a_stored_credential_to_another_origin() {
    let (oacp, mock, elsewhere) = (Oacp::start().await, Mock::echo(), Mock::echo());
    let added = add(&oacp, json!({"url": mock.card_url(), "auth": bearer("a-token")})).await;
    let endpoint = elsewhere.at("/rpc");
    edit(&oacp, &added, json!({"url": elsewhere.card_url()})).await.is(422);
    edit(&oacp, &added, json!({"endpoint": endpoint})).await.is(422);
    oacp.panel().post("/sources", json!({"url": mock.card_url(), "endpoint": endpoint})).await.is(422);
    assert!(elsewhere.seen("").is_empty());
    edit(&oacp, &added, json!({"endpoint": endpoint, "auth": bearer("again")})).await.is(200);
    assert_eq!(sent_with(&oacp, &elsewhere, added["agents"][0]["id"].str()).await, "Bearer again");
}

#[tokio::test]
async fn a_source_that_moves_keeps_its_id_and_the_agents_with_settings() {
    let (oacp, old, new) = (Oacp::start().await, Mock::empty(), Mock::empty());
    let url = list(&old, &[&old.shelve("keyed", json!({})), &old.shelve("plain", json!({}))]);
    let added = add(&oacp, json!({"url": url})).await;
    connect(&oacp, added["agents"][0]["id"].str(), json!({"auth": bearer("a-token")})).await.is(200);
    edit(&oacp, &added, json!({"url": new.at(CATALOG)})).await.is(422);
    assert_eq!(names(&oacp).await, "keyed plain");

    let moved = edit(&oacp, &added, json!({"url": list(&new, &[&new.shelve("fresh", json!({}))])})).await.is(200);
    assert_eq!(moved["source"]["id"], added["source"]["id"]);
    assert_eq!(names(&oacp).await, "fresh keyed");
    assert_eq!(add(&oacp, json!({"url": new.at(CATALOG)})).await["source"]["id"], added["source"]["id"]);
    assert_ne!(add(&oacp, json!({"url": url})).await["source"]["id"], added["source"]["id"]);
    edit(&oacp, &added, json!({"url": url})).await.is(409);
}
