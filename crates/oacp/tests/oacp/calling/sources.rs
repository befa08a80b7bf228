//! Addresses that stand for many agents, and our own AI Catalog.

use super::catalogs::*;
use crate::support::*;

#[tokio::test]
async fn a_base_gives_all_its_agents_and_reports_each_bad_entry() {
    let (oacp, mock) = (Oacp::start().await, Mock::echo());
    let (broken, spaced) = (mock.put("/broken", "{}"), mock.card_url().replace("//", "//me@"));
    list(&mock, &[&mock.shelve("one", json!({})), "/one.json", CARD_PATH, "/missing", &broken, &spaced]);
    let added = oacp.panel().post("/sources", json!({"url": mock.at("")})).await.is(201);
    assert_eq!(added["failures"].each("url"), [&mock.at("/missing"), &broken, &spaced]);
    assert_eq!(names(&oacp).await, "mock one");

    let again = oacp.panel().post("/sources", json!({"url": mock.at("/")})).await.is(201);
    assert_eq!(again["source"]["id"], added["source"]["id"]);
    let table = oacp.cli(&["source", "list"]).await.ok();
    [added["source"]["id"].str(), "404 (and 2 more)"].into_iter().for_each(|part| assert_has(&table, part));
    oacp.cli(&["source", "remove", added["source"]["id"].str()]).await.ok();
    assert_eq!(names(&oacp).await, "");
}

#[tokio::test]
async fn an_address_with_nothing_there_is_refused_and_not_kept() {
    let (oacp, mock, empty) = (Oacp::start().await, Mock::empty(), Port::reserve());
    for (url, code) in [(mock.at(""), "NOT_AN_AGENT_CARD"), (empty.url(), "CARD_UNREACHABLE"), ("x".into(), "BAD_URL")]
    {
        assert_eq!(oacp.panel().post("/sources", json!({"url": url})).await.is(422)["code"], code);
    }
    assert_eq!(oacp.panel().all("/sources", &[]).await, json!([]));
}

#[tokio::test]
async fn rereading_brings_new_agents_but_not_one_that_the_operator_removed() {
    let (oacp, mock) = (Oacp::with_flags(&["--probe-interval", "0.2"]).await, Mock::empty());
    let (one, two) = (mock.shelve("one", json!({})), mock.shelve("two", json!({})));
    list(&mock, &[&one]);
    oacp.panel().delete(&agent_path(&oacp.add(&mock.at("")).await, "")).await.is(204);
    list(&mock, &[&one, &two]);
    until("a rereading", async || names(&oacp).await.contains("two")).await;
    mock.wait_for(CATALOG, mock.seen(CATALOG).len() + 2).await;
    assert_eq!(names(&oacp).await, "two");
    oacp.add(&mock.at("")).await;
    assert_eq!(names(&oacp).await, "one two");
}

#[tokio::test]
async fn an_agent_that_is_removed_during_a_rereading_stays_removed() {
    let (oacp, mock, gate) = (Oacp::with_flags(&["--probe-interval", "0.2"]).await, Mock::empty(), Gate::default());
    let entries =
        json!({"entries": [{"type": "application/a2a-agent-card+json", "url": mock.shelve("one", json!({}))}]});
    mock.put(CATALOG, &entries);
    let (id, held) = (oacp.add(&mock.at("")).await, gate.clone());
    mock.on(CATALOG, move |_| Answer::json(&entries).after(&held));
    let readings = mock.seen(CATALOG).len();
    mock.wait_for(CATALOG, readings + 1).await;
    oacp.panel().delete(&agent_path(&id, "")).await.is(204);
    gate.open();
    mock.wait_for(CATALOG, readings + 2).await;
    assert_eq!(names(&oacp).await, "");
}

#[tokio::test]
async fn an_agent_goes_once_it_is_both_delisted_and_down() {
    let setup = Setup::new().flags(&["--probe-interval", "0.1", "--down-probe-interval", "0.1"]);
    let (oacp, mock) = (setup.start().await, Mock::empty());
    list(&mock, &[&mock.shelve("one", json!({}))]);
    oacp.add(&mock.at("")).await;
    list(&mock, &[]);
    mock.wait_for(CATALOG, mock.seen(CATALOG).len() + 2).await;
    assert_eq!(names(&oacp).await, "one");
    mock.on("/one.json", |_| Answer::status(404));
    until("the agent to go", async || names(&oacp).await.is_empty()).await;
}

#[tokio::test]
async fn credentials_and_trust_stay_on_the_sources_own_origin() {
    let (oacp, home, abroad) = (Oacp::start().await, Mock::echo(), Mock::echo());
    list(&home, &[&abroad.card_url()]);
    let source = json!({"url": home.at(""), "listed": true, "auth": {"type": "bearer", "token": "the-secret"}});
    let added = oacp.panel().post("/sources", source.clone()).await.is(201);
    let [home_id, abroad_id] = added["agents"].each("id")[..] else { panic!("{added}") };
    oacp.probe(home_id).await.assert(json!({"managed": true, "listed": false}));
    oacp.probe(abroad_id).await.assert(json!({"managed": false, "listed": true}));
    oacp.panel().request("PATCH", &agent_path(home_id, "")).json(json!({"listed": true})).await.is(409);

    oacp.panel().post("/sources", wire::with(source, json!({"managed": true}))).await.is(201);
    assert_eq!(oacp.agent(abroad_id).await["agent"]["managed"], true);
    for id in [home_id, abroad_id] {
        assert_eq!(oacp.send(id, "hi").await["state"], "completed");
    }
    assert!(home.seen("").iter().all(|seen| seen.header("authorization") == "Bearer the-secret"));
    assert!(abroad.seen("").iter().all(|seen| seen.header("authorization").is_empty()));
    assert_lacks(oacp.panel().get("/sources").await.text(), "the-secret");
}

#[tokio::test]
async fn for_a_source_in_the_file_the_file_is_the_truth() {
    let (mock, real) = (Mock::agent(|_| Answer::status(500)), Mock::echo());
    let (url, endpoint) = (mock.at(""), real.at("/rpc"));
    let file = format!(
        "[[sources]]\nurl = '{url}'\nendpoint = '{endpoint}'\nauth = {{ type = 'bearer', token = '${{KEY}}' }}"
    );
    let oacp = Setup::new().config(&file).env("KEY", "from-the-variable").start().await;
    let agent =
        eventually("the source to be read", async || oacp.panel().all("/agents", &[]).await.get(0).cloned()).await;
    assert_eq!(oacp.send(agent["id"].str(), "hi").await["text"], "echo: hi");
    assert_eq!(real.seen("/rpc")[0].header("authorization"), "Bearer from-the-variable");
    oacp.panel().delete(&agent_path(agent["id"].str(), "")).await.is(409);
    oacp.panel().delete(&format!("/sources/{}", agent["sourceId"].str())).await.is(409);
    oacp.write("oacp.toml", "");
    oacp.cli(&["reload"]).await.ok();
    assert_eq!(names(&oacp).await, "");
}

#[tokio::test]
async fn an_agent_that_registered_itself_outlives_a_source_that_also_lists_it() {
    let (oacp, mock) = (Oacp::start().await, Mock::echo());
    oacp.register(&mock.card_url()).await.is(201);
    let added = oacp.panel().post("/sources", json!({"url": mock.at("")})).await.is(201);
    oacp.panel().delete(&format!("/sources/{}", added["source"]["id"].str())).await.is(204);
    assert_eq!(names(&oacp).await, "mock");
}

#[tokio::test]
async fn our_catalog_lists_agents_that_are_up_and_nests_past_a_thousand() {
    let mock = Mock::echo();
    let (oacp, id) = Oacp::knowing(&mock).await;
    let reply = oacp.anonymous().get(CATALOG).await;
    assert_eq!(reply.header("content-type"), "application/ai-catalog+json");
    let entry = json!({"identifier": mock.card_url(), "url": mock.card_url(), "displayName": "mock", "tags": ["talk"]});
    reply.is(200).assert(json!({"host": {"displayName": "Open Agent Control Panel"}, "entries": [entry]}));
    mock.on(CARD_PATH, |_| Answer::status(500));
    for _ in 0..3 {
        oacp.probe(&id).await;
    }
    assert_eq!(oacp.anonymous().get(CATALOG).await.is(200)["entries"], json!([]));

    let url = mock.put("/many", json!({"name": "n", "url": "/rpc"}));
    let urls: Vec<String> = (0..1001).map(|number| format!("{url}?{number}")).collect();
    list(&mock, &urls.iter().map(String::as_str).collect::<Vec<_>>());
    oacp.add(&mock.at(CATALOG)).await;
    let mut seen = std::collections::HashSet::new();
    for nested in oacp.anonymous().get(CATALOG).await.is(200)["entries"].list() {
        assert_eq!(nested["type"], "application/ai-catalog+json");
        seen.extend(
            Http::new(nested["url"].str()).get("").await.is(200)["entries"].each("url").into_iter().map(String::from),
        );
    }
    assert_eq!(seen, urls.into_iter().collect());
}

#[tokio::test]
async fn a_catalogs_endpoint_moves_each_agent_to_its_origin_and_a_single_agents_is_exact() {
    let (oacp, mock, real) = (Oacp::start().await, Mock::empty(), Mock::empty());
    real.on("", |seen| wire::done(&seen.path));
    let card = |name: &str| mock.put(&format!("/{name}.json"), wire::card(name, &mock.at(&format!("/{name}?v=1"))));
    list(&mock, &[&card("one"), &card("two")]);
    for (url, paths) in [(mock.at(""), &["/one?v=1", "/two?v=1"][..]), (card("alone"), &["/exact"])] {
        let added = oacp.panel().post("/sources", json!({"url": url, "endpoint": real.at("/exact")})).await.is(201);
        let mut reached = Vec::new();
        for id in added["agents"].each("id") {
            reached.push(oacp.send(id, "hi").await["text"].str().to_owned());
        }
        assert_eq!(reached, paths);
    }
}
