//! An open registry: the two flags, the limits, and the registry token.

use crate::support::*;

/// Not in local mode, but able to reach mocks.
fn open_registry() -> Setup {
    Setup::new().flags(&["--strict", "--allow-insecure-cards", "--allow-private-agents"])
}

async fn set(oacp: &Oacp, id: &str, flags: Value) -> Value {
    oacp.panel().request("PATCH", &agent_path(id, "")).json(flags).await.is(200)["agent"].take()
}

#[tokio::test]
async fn a_stranger_is_listed_but_is_not_found_by_name_or_tag_until_adopted() {
    let (oacp, mock) = (open_registry().start().await, Mock::echo());
    let id = oacp.register(&mock.card_url()).await.is(201)["id"].str().to_owned();
    mock.set_card(json!({"version": "2"}));
    oacp.probe(&id).await.assert(json!({"managed": false, "listed": true}));
    assert_eq!(oacp.panel().all(&agent_path(&id, "/versions"), &[]).await, json!([]));
    let broadcast = || oacp.panel().post("/broadcasts", json!({"text": "hi", "tag": "talk"}));
    broadcast().await.is(422);
    assert_has(oacp.cli(&["send", "mock", "hi"]).await.exits(1).stderr, &format!("oacp agent set {id} --managed"));
    assert_eq!(oacp.send(&id, "hi").await["state"], "completed");

    oacp.cli(&["agent", "set", &id, "--managed"]).await.ok();
    assert_eq!(oacp.panel().get("/lookup?name=MOCK").await.is(200)["agentId"], id);
    broadcast().await.is(201);
}

#[tokio::test]
async fn what_the_operator_adds_is_listed_only_on_request() {
    let (oacp, mock) = (open_registry().start().await, Mock::echo());
    let (id, http) = (oacp.add(&mock.card_url()).await, oacp.anonymous());
    oacp.agent(&id).await["agent"].assert(json!({"managed": true, "listed": false}));
    http.get(&format!("/v1/agents/{id}")).await.is(404);
    http.delete(&format!("/v1/agents/{id}")).await.is(404);
    for (path, listed) in [false, true].into_iter().flat_map(|listed| {
        ["/v1/agents", "/v1/agents?full=true", "/.well-known/ai-catalog.json"].map(|path| (path, listed))
    }) {
        set(&oacp, &id, json!({"listed": listed})).await;
        let shown = http.get(path).await.text();
        assert_eq!(shown.contains(&mock.card_url()), listed, "{path}");
        assert_lacks(shown, "managed");
    }
}

#[tokio::test]
async fn registering_again_does_not_list_what_the_operator_unlisted() {
    let (oacp, mock) = (open_registry().start().await, Mock::echo());
    let id = oacp.register(&mock.card_url()).await.is(201)["id"].take();
    set(&oacp, id.str(), json!({"listed": false})).await;
    oacp.register(&mock.card_url()).await.is(200);
    assert_eq!(oacp.anonymous().all("/v1/agents", &[]).await, json!([]));
}

#[tokio::test]
async fn a_manage_token_only_unlists_an_adopted_agent() {
    let (oacp, mock) = (open_registry().start().await, Mock::echo());
    let record = oacp.register(&mock.card_url()).await.is(201);
    let id = record["id"].str();
    set(&oacp, id, json!({"managed": true})).await;
    oacp.anonymous()
        .delete(&format!("/v1/agents/{id}"))
        .header("x-adp-token", record["manageToken"].str())
        .await
        .is(204);
    oacp.agent(id).await["agent"].assert(json!({"managed": true, "listed": false}));
}

#[tokio::test]
async fn registering_with_the_panel_token_makes_a_known_agent_managed_without_a_fetch() {
    let (oacp, mock) = (open_registry().start().await, Mock::echo());
    oacp.register(&mock.card_url()).await.is(201);
    let record = oacp.register(&mock.card_url()).bearer(&oacp.token()).await.is(200);
    assert_eq!(oacp.agent(record["id"].str()).await["agent"]["managed"], true);
    assert_eq!(mock.seen("").len(), 1);
}

#[tokio::test]
async fn attempts_are_limited_by_address_and_failed_ones_count() {
    let (oacp, mock) = (open_registry().env("OACP_REGISTER_PER_HOUR", "2").start().await, Mock::echo());
    oacp.register("nonsense").await.is(400);
    oacp.register(&mock.at("/missing")).await.is(422);
    let reply = oacp.register(&mock.card_url()).header("x-forwarded-for", "192.0.2.1").await;
    assert_eq!(reply.is(429)["code"], "RATE_LIMITED");
    assert!((1..=3600).contains(&reply.header("retry-after").parse::<u32>().unwrap()));
    oacp.register(&mock.card_url()).bearer(&oacp.token()).await.is(201);
}

#[tokio::test]
async fn a_trusted_proxy_names_the_address_and_ipv6_counts_by_network() {
    let oacp = Setup::new().flags(&["--trusted-proxy", "127.0.0.1"]).env("OACP_REGISTER_PER_HOUR", "1").start().await;
    for (forwarded, status) in [
        ("192.0.2.1", 400),
        ("192.0.2.2", 400),
        ("192.0.2.9, 192.0.2.1", 429),
        ("192.0.2.2:50123", 429),
        ("2001:db8:0:1::1", 400),
        ("[2001:db8:0:1::2]:443", 429),
        ("2001:db8:0:2::1", 400),
    ] {
        assert_eq!(oacp.register("nonsense").header("x-forwarded-for", forwarded).await.status, status, "{forwarded}");
    }
}

#[tokio::test]
async fn the_limit_for_a_host_binds_strangers_and_in_local_mode_only_when_set() {
    let (oacp, mock) = (Setup::new().env("OACP_MAX_AGENTS_PER_DOMAIN", "1").start().await, Mock::echo());
    oacp.register(&mock.card_url()).await.is(201);
    oacp.register(&mock.card_url()).await.is(200);
    assert_eq!(oacp.register(&mock.shelve("second", json!({}))).await.is(429)["code"], "RATE_LIMITED");
    oacp.add(&mock.at("/second.json")).await;

    let laptop = Oacp::start().await;
    let urls: Vec<String> = (0..110).map(|number| mock.shelve(&format!("n{number}"), json!({}))).collect();
    let replies = futures_util::future::join_all(urls.iter().map(|url| laptop.register(url).into_future())).await;
    assert!(replies.iter().all(|reply| reply.status == 201));
}

#[tokio::test]
async fn a_registry_token_closes_the_registry_and_lifts_the_limits() {
    let setup = open_registry().flags(&["--registry-token", "members"]).env("OACP_REGISTER_PER_HOUR", "1");
    let (oacp, mock) = (setup.start().await, Mock::echo());
    for path in ["/v1/agents", "/.well-known/ai-catalog.json"] {
        assert_eq!(oacp.anonymous().get(path).await.is(401)["code"], "UNAUTHORIZED");
        oacp.anonymous().get(path).bearer("members").await.is(200);
        oacp.anonymous().get(path).bearer(&oacp.token()).await.is(200);
    }
    oacp.anonymous().get("/.well-known/a2a-registry.json").await.is(200);
    oacp.anonymous().get("/api/panel/summary").bearer("members").await.is(401);
    oacp.register(&mock.card_url()).await.is(401);
    for name in ["one", "two"] {
        let record = oacp.register(&mock.shelve(name, json!({}))).bearer("members").await.is(201);
        assert_eq!(oacp.agent(record["id"].str()).await["agent"]["managed"], true);
    }
}
