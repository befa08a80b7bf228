//! What the operator entered for an agent goes only when the operator says so.

use super::catalogs::*;
use crate::support::*;

#[tokio::test]
async fn a_token_outlives_adding_again_and_a_catalog_that_comes_and_goes() {
    let (oacp, mock) = (Oacp::start().await, Mock::echo());
    let own = add(&oacp, json!({"url": mock.card_url(), "auth": bearer("its-own")})).await;
    let id = own["agents"][0]["id"].str();
    mock.set_card(json!({"version": "2"}));
    add(&oacp, json!({"url": mock.card_url()})).await;
    assert_eq!(sent_with(&oacp, &mock, id).await, "Bearer its-own");

    let catalog = add(&oacp, json!({"url": list(&mock, &[CARD_PATH]), "auth": bearer("the-catalogs")})).await;
    assert_eq!(oacp.agent(id).await["agent"]["sourceIds"], json!([own["source"]["id"], catalog["source"]["id"]]));
    assert_eq!(sent_with(&oacp, &mock, id).await, "Bearer its-own");
    oacp.panel().delete(&source_path(&catalog, "")).await.is(204);
    assert_eq!(sent_with(&oacp, &mock, id).await, "Bearer its-own");
    assert_eq!(oacp.panel().all(&agent_path(id, "/versions"), &[]).await.list().len(), 2);

    oacp.panel().delete(&source_path(&own, "")).await.is(204);
    assert_eq!(names(&oacp).await, "");
}

#[tokio::test]
async fn an_agent_with_settings_or_earlier_cards_stays_when_it_is_delisted_and_down() {
    let (oacp, mock) = (Oacp::with_flags(&["--no-probe"]).await, Mock::empty());
    let kinds = ["changed", "flagged", "keyed", "plain"];
    let urls = kinds.map(|name| mock.shelve(name, json!({})));
    let added = add(&oacp, json!({"url": list(&mock, &urls.each_ref().map(String::as_str))})).await;
    let ids = added["agents"].each("id");
    mock.shelve("changed", json!({"version": "2"}));
    oacp.probe(ids[0]).await;
    set_flags(&oacp, ids[1], json!({"managed": false})).await.is(200);
    connect(&oacp, ids[2], json!({"auth": bearer("a-token")})).await.is(200);

    list(&mock, &[]);
    for (name, id) in kinds.iter().zip(&ids) {
        mock.on(&format!("/{name}.json"), |_| Answer::status(503));
        for _ in 0..3 {
            oacp.probe(id).await;
        }
    }
    oacp.panel().post(&source_path(&added, "/refresh"), json!({})).await.is(200);
    assert_eq!(names(&oacp).await, "changed flagged keyed");
    oacp.agent(ids[2]).await.assert(json!({"agent": {"status": "down"}, "connection": {"auth": {"type": "bearer"}}}));
}

#[tokio::test]
async fn flags_that_were_set_hold_against_registering_and_adding_again() {
    let (oacp, mock) = (Oacp::start().await, Mock::echo());
    let id = oacp.add(&mock.card_url()).await;
    set_flags(&oacp, &id, json!({"managed": false})).await.is(200);
    add(&oacp, json!({"url": mock.card_url(), "listed": false})).await;
    oacp.register(&mock.card_url()).await.is(200);
    add(&oacp, json!({"url": mock.card_url()})).await;
    add(&oacp, json!({"url": list(&mock, &[CARD_PATH]), "managed": true, "listed": true})).await;
    oacp.agent(&id).await.assert(json!({"agent": {"managed": false, "listed": false},
        "managedSetBy": {"by": "hand"}, "listedSetBy": {"by": "source", "sourceUrl": mock.card_url()}}));

    add(&oacp, json!({"url": mock.card_url(), "managed": true})).await;
    assert_eq!(oacp.agent(&id).await["agent"]["managed"], true);
}

#[tokio::test]
async fn a_manage_token_does_not_delete_the_operators_credential() {
    let (oacp, mock) = (Oacp::start().await, Mock::echo());
    let record = oacp.register(&mock.card_url()).await.is(201);
    let id = record["id"].str();
    connect(&oacp, id, json!({"auth": bearer("a-token")})).await.is(200);
    let path = format!("/v1/agents/{id}");
    oacp.anonymous().delete(&path).header("x-adp-token", record["manageToken"].str()).await.is(204);
    oacp.anonymous().get(&path).await.is(404);
    oacp.register(&mock.card_url()).await.is(200);
    oacp.anonymous().get(&path).await.is(200);
    assert_eq!(sent_with(&oacp, &mock, id).await, "Bearer a-token");
}

#[tokio::test]
async fn a_token_given_when_adding_is_shown_replaced_and_taken_away() {
    let (oacp, mock) = (Oacp::start().await, Mock::echo());
    let added = add(&oacp, json!({"url": mock.at(""), "auth": bearer("first")})).await;
    let id = added["agents"][0]["id"].str();
    let shown = json!({"auth": {"type": "bearer"}, "authSetBy": {"by": "source", "sourceId": added["source"]["id"]}});
    oacp.agent(id).await["connection"].assert(shown);
    connect(&oacp, id, json!({"auth": bearer("second")})).await.is(200);
    assert_eq!(sent_with(&oacp, &mock, id).await, "Bearer second");
    add(&oacp, json!({"url": mock.at(""), "auth": bearer("third")})).await;
    assert_eq!(sent_with(&oacp, &mock, id).await, "Bearer third");

    oacp.cli(&["agent", "set", id, "--no-auth"]).await.ok();
    let before = mock.seen("").len();
    oacp.panel().post(&source_path(&added, "/refresh"), json!({})).await.is(200);
    oacp.probe(id).await;
    oacp.send(id, "hi").await;
    assert!(mock.seen("")[before..].iter().all(|seen| seen.header("authorization").is_empty()));
}

#[tokio::test]
async fn one_agent_of_a_catalog_can_go_without_its_credential_and_endpoint() {
    let (oacp, mock, gateway) = (Oacp::start().await, Mock::echo(), Mock::echo());
    let url = list(&mock, &[&mock.shelve("one", json!({})), &mock.shelve("two", json!({}))]);
    let added = add(&oacp, json!({"url": url, "auth": bearer("shared"), "endpoint": gateway.at("")})).await;
    let ids = added["agents"].each("id");
    assert_eq!(oacp.agent(ids[0]).await["connection"]["endpoint"], gateway.at("/rpc"));
    let changed = connect(&oacp, ids[0], json!({"auth": null, "endpoint": null})).await.is(200);
    changed["connection"].assert(json!({"auth": null, "endpoint": null}));
    oacp.panel().post(&source_path(&added, "/refresh"), json!({})).await.is(200);
    assert_eq!(mock.seen("/one.json").last().unwrap().header("authorization"), "");
    assert_eq!(sent_with(&oacp, &mock, ids[0]).await, "");
    assert_eq!(sent_with(&oacp, &gateway, ids[1]).await, "Bearer shared");
}

#[tokio::test]
async fn removing_an_agent_removes_the_source_that_is_its_own_address() {
    let (oacp, mock) = (Oacp::start().await, Mock::echo());
    let added = add(&oacp, json!({"url": mock.at(""), "auth": bearer("a-token")})).await;
    oacp.panel().delete(&agent_path(added["agents"][0]["id"].str(), "")).await.is(204);
    assert_eq!(oacp.panel().all("/sources", &[]).await, json!([]));
    let id = oacp.add(&mock.at("")).await;
    assert_eq!(sent_with(&oacp, &mock, &id).await, "");
}

#[tokio::test]
async fn a_refused_card_is_read_with_the_agents_credential_on_its_own_origin_only() {
    let (oacp, mock, elsewhere) = (Oacp::start().await, Mock::echo(), Mock::echo());
    let added = add(&oacp, json!({"url": mock.at("")})).await;
    let id = added["agents"][0]["id"].str();
    let card = wire::card("private", &mock.at("/rpc"));
    mock.on(CARD_PATH, move |seen| match seen.header("authorization") {
        "Bearer a-token" => Answer::json(&card),
        _ => Answer::status(401),
    });
    connect(&oacp, id, json!({"auth": bearer("a-token"), "endpoint": elsewhere.at("/rpc")})).await.is(200);
    assert_eq!(oacp.probe(id).await["failures"], 1);
    assert!(mock.seen("").iter().all(|seen| seen.header("authorization").is_empty()));

    connect(&oacp, id, json!({"auth": bearer("a-token"), "endpoint": null})).await.is(200);
    oacp.probe(id).await.assert(json!({"failures": 0, "name": "private", "listed": false}));
    let reading = oacp.panel().post(&source_path(&added, "/refresh"), json!({})).await.is(200);
    reading.assert(json!({"source": {"failing": false}, "failures": []}));
    mock.set_card(json!({}));
    oacp.probe(id).await.assert(json!({"name": "mock", "listed": true}));
}

#[tokio::test]
async fn a_server_that_goes_public_lists_only_what_was_listed_on_purpose() {
    let (mut oacp, mock) = (Oacp::with_flags(&["--no-probe"]).await, Mock::empty());
    oacp.add(&(mock.shelve("internal", json!({})) + "?code=a-key")).await;
    add(&oacp, json!({"url": mock.shelve("by-source", json!({})), "listed": true})).await;
    let by_hand = oacp.add(&mock.shelve("by-hand", json!({}))).await;
    set_flags(&oacp, &by_hand, json!({"listed": true})).await.is(200);
    oacp.register(&mock.shelve("by-itself", json!({}))).await.is(201);
    assert_eq!(oacp.anonymous().all("/v1/agents", &[]).await.list().len(), 4);

    oacp.flags.push("--strict".into());
    oacp.restart().await;
    assert_eq!(oacp.anonymous().all("/v1/agents", &[]).await.list().len(), 3);
    for path in ["/v1/agents?full=true", CATALOG] {
        assert_lacks(oacp.anonymous().get(path).await.text(), "a-key");
    }
}
