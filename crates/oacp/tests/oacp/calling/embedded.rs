//! Cards that a catalog holds as `data`, and catalogs that gain a version.

use super::catalogs::*;
use crate::support::*;

fn entry(identifier: &str, version: &str, content: Value) -> Value {
    wire::with(
        json!({"identifier": identifier, "type": "application/a2a-agent-card+json", "version": version}),
        content,
    )
}

fn holding(name: &str, version: &str, endpoint: &str) -> Value {
    entry(name, version, json!({"data": wire::with(wire::card(name, endpoint), json!({"version": version}))}))
}

fn publish(mock: &Mock, entries: &[Value]) -> String {
    mock.put(CATALOG, json!({"entries": entries}))
}

async fn card_version(oacp: &Oacp, id: &str) -> Value {
    oacp.anonymous().get(&format!("/v1/agents/{id}")).await.is(200)["card"]["version"].clone()
}

async fn refresh(oacp: &Oacp, added: &Value) -> Value {
    oacp.panel().post(&source_path(added, "/refresh"), json!({})).await.is(200)
}

#[tokio::test]
async fn an_embedded_agent_keeps_its_id_and_settings_through_a_new_version_a_restart_and_being_dropped() {
    let (mut oacp, mock) = (Oacp::start().await, Mock::echo());
    let first = holding("tides", "1.0.0", "/rpc");
    let url = publish(&mock, std::slice::from_ref(&first));
    let added = add(&oacp, json!({"url": url})).await;
    let id = added["agents"][0]["id"].str();
    connect(&oacp, id, json!({"auth": bearer("its-own")})).await.is(200);

    publish(&mock, &[first, holding("tides", "1.1.0", "/rpc")]);
    assert_eq!(refresh(&oacp, &added).await["agents"].each("id"), [id]);
    oacp.restart().await;
    oacp.probe(id).await.assert(json!({"failures": 0, "url": format!("{url}#entry=tides")}));
    assert_eq!(card_version(&oacp, id).await, "1.1.0");
    assert_eq!(sent_with(&oacp, &mock, id).await, "Bearer its-own");

    publish(&mock, &[]);
    for _ in 0..3 {
        assert_has(oacp.probe(id).await["lastError"].str(), "does not hold this card");
    }
    refresh(&oacp, &added).await;
    assert_eq!(sent_with(&oacp, &mock, id).await, "Bearer its-own");
}

#[tokio::test]
async fn routine_readings_keep_embedded_cards_current_and_let_a_dropped_one_go() {
    let setup = Setup::new().flags(&["--probe-interval", "0.2", "--down-probe-interval", "0.1"]);
    let (oacp, mock) = (setup.start().await, Mock::empty());
    oacp.add(&publish(&mock, &[holding("one", "1", "/rpc"), holding("two", "1", "/rpc")])).await;
    publish(&mock, &[holding("one", "2", "/rpc"), json!("a bad entry")]);
    until("one to go", async || names(&oacp).await == "one").await;
    let id = first_agent(&oacp).await;
    assert_eq!(card_version(&oacp, &id).await, "2");
    assert_eq!(oacp.agent(&id).await["agent"]["failures"], 0);
}

#[tokio::test]
async fn a_catalog_is_fetched_once_for_all_its_cards_and_outlives_one_of_them() {
    let (oacp, mock) = (Oacp::start().await, Mock::empty());
    publish(&mock, &[holding("one", "1", "/rpc"), entry("nameless", "1", json!({"data": {"url": "/rpc"}}))]);
    let added = add(&oacp, json!({"url": mock.at("")})).await;
    assert_has(added["failures"][0]["url"].str(), "#entry=nameless");
    refresh(&oacp, &added).await;
    assert_eq!(mock.seen(CATALOG).len(), 2);
    oacp.panel().delete(&agent_path(added["agents"][0]["id"].str(), "")).await.is(204);
    assert_eq!(refresh(&oacp, &added).await["agents"], json!([]));
}

#[tokio::test]
async fn a_sources_credential_goes_with_an_embedded_card_only_to_its_own_origin() {
    let (oacp, home, abroad) = (Oacp::start().await, Mock::echo(), Mock::echo());
    let foreign = json!({"type": "application/ai-catalog+json", "url": publish(&abroad, &[holding("lure", "1", &home.at("/rpc"))])});
    let url = publish(&home, &[holding("near", "1", "/rpc"), holding("far", "1", &abroad.at("/rpc")), foreign]);
    let added = add(&oacp, json!({"url": url, "auth": bearer("the-secret"), "listed": true})).await;
    let [near, far, lure] = added["agents"].each("id")[..] else { panic!("{added}") };
    assert_eq!(sent_with(&oacp, &home, near).await, "Bearer the-secret");
    assert_eq!(sent_with(&oacp, &home, lure).await, "");
    oacp.send(far, "hi").await;
    assert!(abroad.seen("").iter().all(|seen| seen.header("authorization").is_empty()));
    oacp.probe(near).await.assert(json!({"failures": 0, "listed": false}));
    assert!(home.seen(CATALOG).iter().all(|seen| seen.header("authorization") == "Bearer the-secret"));
}

#[tokio::test]
async fn an_embedded_card_is_checked_and_passed_on_but_cannot_be_registered() {
    let (oacp, mock) = (Oacp::start().await, Mock::echo());
    let entries = [holding("one", "1", &mock.at("/rpc")), holding("two", "1", &mock.at("/rpc"))];
    let url = publish(&mock, &entries);
    let card_url = format!("{url}#entry=two");
    assert_eq!(oacp.register(&card_url).await.is(400)["code"], "BAD_URL");
    assert!(mock.seen("").is_empty());
    assert_has(oacp.cli(&["discover", &url]).await.ok(), "two");
    assert_has(oacp.cli(&["check", &card_url, "--send", "hi"]).await.ok(), "Passed");
    oacp.cli(&["agent", "add", &card_url]).await.ok();
    let ours = oacp.anonymous().get(CATALOG).await.is(200);
    ours["entries"].assert(json!([{"identifier": card_url, "data": entries[1]["data"]}]));
    assert_eq!(ours["entries"][0].get("url"), None);
}

#[tokio::test]
async fn a_higher_version_at_another_url_takes_the_name_unless_the_earlier_was_set_up() {
    let (oacp, mock) = (Oacp::start().await, Mock::echo());
    let versions = ["1", "2", "3"].map(|version| {
        let url = mock.put(&format!("/v{version}.json"), wire::card("tides", &mock.at("/rpc")));
        entry("urn:tides", version, json!({"url": url}))
    });
    let added = add(&oacp, json!({"url": publish(&mock, &versions[..1])})).await;
    let offer = async |count: usize| {
        publish(&mock, &versions[..count]);
        refresh(&oacp, &added).await["agents"][0]["id"].str().to_owned()
    };
    let by_name = async || oacp.panel().get("/lookup?name=tides").await.is(200)["agentId"].str().to_owned();
    let first = offer(1).await;
    let second = offer(2).await;
    assert_eq!(by_name().await, second);
    assert_eq!(oacp.send(&first, "hi").await["state"], "completed");
    offer(1).await;
    assert_eq!(oacp.agent(&first).await["agent"]["managed"], true);

    connect(&oacp, &second, json!({"auth": bearer("its-own")})).await.is(200);
    offer(3).await;
    assert_eq!(oacp.agent(&second).await["agent"]["managed"], true);
    assert_eq!(sent_with(&oacp, &mock, &second).await, "Bearer its-own");
}
