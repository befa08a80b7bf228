//! Sources in the configuration file.

use super::catalogs::*;
use crate::support::*;

fn file_with(url: &str, more: &str) -> String {
    format!("[[sources]]\nurl = '{url}'\n{more}")
}

async fn reload(oacp: &Oacp, file: &str) {
    oacp.write("oacp.toml", file);
    oacp.cli(&["reload"]).await.ok();
}

#[tokio::test]
async fn a_start_without_the_file_or_with_another_keeps_its_agents() {
    let mock = Mock::echo();
    let file = file_with(&mock.card_url(), "");
    let mut oacp = Setup::new().config(&file).file("other.toml", "").start().await;
    let id = first_agent(&oacp).await;
    connect(&oacp, &id, json!({"auth": bearer("a-token")})).await.is(200);
    std::fs::remove_file(oacp.path("oacp.toml")).unwrap();
    oacp.restart().await;
    oacp.cli(&["reload"]).await.ok();
    assert_eq!(sent_with(&oacp, &mock, &id).await, "Bearer a-token");
    assert_has(oacp.stop().await.stderr, "it is kept until `oacp source remove s_");
    oacp.flags = vec!["--config".into(), "other.toml".into()];
    oacp.restart().await;
    assert_eq!(sent_with(&oacp, &mock, &id).await, "Bearer a-token");

    oacp.write("oacp.toml", &file);
    oacp.flags.clear();
    oacp.restart().await;
    oacp.panel().all("/sources", &[]).await.assert(json!([{"fromFile": true}]));
    oacp.write("oacp.toml", "");
    oacp.restart().await;
    assert_eq!(names(&oacp).await, "");
}

#[tokio::test]
async fn what_the_file_sets_is_refused_by_hand_and_the_rest_is_shown_as_such() {
    let mock = Mock::echo();
    let endpoint = mock.at("/rpc");
    let more = format!("endpoint = '{endpoint}'\nlisted = false\nauth = {{ type = 'bearer', token = 'the-files' }}");
    let oacp = Setup::new().config(&file_with(&mock.card_url(), &more)).start().await;
    let id = first_agent(&oacp).await;
    for change in
        json!([{"endpoint": mock.at("/other")}, {"endpoint": null}, {"auth": null}, {"auth": bearer("x")}]).list()
    {
        assert_has(connect(&oacp, &id, change.clone()).await.is(409)["detail"].str(), "oacp.toml");
    }
    set_flags(&oacp, &id, json!({"listed": true})).await.is(409);
    let source = format!("/sources/{}", oacp.agent(&id).await["agent"]["sourceId"].str());
    oacp.panel().request("PATCH", &source).json(json!({"auth": null})).await.is(409);
    connect(&oacp, &id, json!({"endpoint": endpoint, "extensions": ["urn:a"]})).await.is(200);
    set_flags(&oacp, &id, json!({"managed": false})).await.is(200);

    oacp.cli(&["reload"]).await.ok();
    oacp.panel().post(&format!("{source}/refresh"), json!({})).await.is(200);
    assert_eq!(sent_with(&oacp, &mock, &id).await, "Bearer the-files");
    let shown = oacp.cli(&["agent", "get", &id]).await.ok();
    assert_has(&shown, "unmanaged, set by hand");
    assert_has(&shown, &format!("bearer, for {}, set in /", mock.at("")));
}

#[tokio::test]
async fn the_file_naming_an_added_address_for_a_while_takes_nothing_from_it() {
    let (oacp, mock) = (Setup::new().config("").start().await, Mock::echo());
    let added = add(&oacp, json!({"url": mock.card_url(), "auth": bearer("a-token")})).await;
    let id = added["agents"][0]["id"].str();
    reload(&oacp, &file_with(&mock.card_url(), "")).await;
    until("both sources", async || oacp.agent(id).await["agent"]["sourceIds"].list().len() == 2).await;
    assert_eq!(sent_with(&oacp, &mock, id).await, "Bearer a-token");
    reload(&oacp, "").await;
    assert_eq!(sent_with(&oacp, &mock, id).await, "Bearer a-token");
}

#[tokio::test]
async fn respelling_an_address_in_the_file_keeps_the_agents_settings() {
    let mock = Mock::echo();
    let oacp = Setup::new().config(&file_with(&mock.card_url(), "")).start().await;
    let id = first_agent(&oacp).await;
    connect(&oacp, &id, json!({"auth": bearer("a-token")})).await.is(200);
    reload(&oacp, &file_with(&mock.at(""), "")).await;
    assert_eq!(oacp.panel().all("/sources", &[]).await.each("url"), [mock.at("/")]);
    assert_eq!(sent_with(&oacp, &mock, &id).await, "Bearer a-token");
}

#[tokio::test]
async fn what_was_entered_follows_an_agent_whose_address_gets_a_new_key() {
    let mock = Mock::echo();
    let [old, new] = ["old", "new"].map(|key| format!("{}?code={key}", mock.card_url()));
    for is_in_file in [true, false] {
        let oacp = Setup::new().config(&if is_in_file { file_with(&old, "") } else { String::new() }).start().await;
        let id = if is_in_file { first_agent(&oacp).await } else { oacp.add(&old).await };
        connect(&oacp, &id, json!({"auth": bearer("a-token")})).await.is(200);
        oacp.cli(&["agent", "set", &id, "--listed=false"]).await.ok();
        if is_in_file {
            reload(&oacp, &file_with(&new, "")).await;
        } else {
            let sources = oacp.panel().all("/sources", &[]).await;
            oacp.cli(&["source", "set", sources[0]["id"].str(), "--address", &new]).await.ok();
        }
        let agents = oacp.panel().all("/agents", &[]).await;
        agents.assert(json!([{"listed": false}]));
        assert_ne!(agents[0]["id"], id);
        assert_eq!(sent_with(&oacp, &mock, agents[0]["id"].str()).await, "Bearer a-token");
    }
}

#[tokio::test]
async fn a_mistyped_address_in_the_file_loses_nothing_that_was_entered() {
    let mock = Mock::echo();
    let file = file_with(&mock.card_url(), "");
    let oacp = Setup::new().config(&file).start().await;
    let id = first_agent(&oacp).await;
    connect(&oacp, &id, json!({"auth": bearer("a-token")})).await.is(200);
    reload(&oacp, &file_with(&mock.at("/typo.json"), "")).await;
    reload(&oacp, &file).await;
    assert_eq!(sent_with(&oacp, &mock, &id).await, "Bearer a-token");
}

#[tokio::test]
async fn what_the_file_sets_is_refused_under_another_address_of_the_agent() {
    let mock = Mock::echo();
    let file = file_with(&mock.at(""), "auth = { type = 'bearer', token = 'the-files' }");
    let oacp = Setup::new().config(&file).start().await;
    first_agent(&oacp).await;
    for auth in [bearer("another"), Value::Null] {
        let refusal = oacp.panel().post("/sources", json!({"url": mock.card_url(), "auth": auth})).await.is(409);
        assert_has(refusal["detail"].str(), "credential is set under [[sources]]");
    }
}
