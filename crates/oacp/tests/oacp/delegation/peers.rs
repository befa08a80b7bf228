//! Where calls may go, with which token, and the commands that keep the list.

use super::*;

#[tokio::test]
async fn a_private_peer_is_refused_even_in_local_mode() {
    let peer = Mock::echo();
    let closed = delegating(&peer.at(""), FULL).replace("'127.0.0.1'", "");
    let oacp = Setup::new().config(&closed).start().await;
    assert_has(refusal(&oacp, "a2a_send", to("mock", "hi")).await, "allowed_private_hosts");
    assert!(peer.seen("").is_empty());
    reload(&oacp, &client_key(&closed, "allow_private_hosts = true")).await;
    tool(&oacp, "a2a_send", to("mock", "hi")).await;
}

#[tokio::test]
async fn a_token_goes_to_the_endpoint_alone_and_is_shown_nowhere() {
    let peer = Mock::echo();
    let with_token = |token: &str| delegating(&peer.at(""), FULL).replace(ONE, token);
    let oacp = Setup::new().config(&with_token("${TEAM}")).env("TEAM", "hush-hush").start().await;
    tool(&oacp, "a2a_send", to("mock", "hi")).await;
    let fetches = peer.seen("GET").len();
    tool(&oacp, "a2a_send", to("mock", "again")).await;
    let sent = &peer.seen("SendMessage")[0];
    assert_eq!((sent.header("authorization"), sent.header("traceparent").len()), ("Bearer hush-hush", 55));
    assert_eq!(peer.seen("GET").len(), fetches, "the card is cached");
    assert!(peer.seen("GET").iter().all(|seen| seen.header("authorization").is_empty()));
    let detail = oacp.task(&ledger(&oacp).await[0]).await.to_string();
    assert_lacks(detail + &oacp.process.output() + &oacp.read("oacp.db-wal"), "hush-hush");

    reload(&oacp, &with_token("${UNSET}")).await;
    assert_has(refusal(&oacp, "a2a_send", to("mock", "hi")).await, "UNSET is not set");
    reload(&oacp, &with_token("")).await;
    tool(&oacp, "a2a_send", to("mock", "hi")).await;
    assert!(!peer.seen("SendMessage")[2].headers.contains_key("authorization"));
}

#[tokio::test]
async fn a_call_never_leaves_the_peers_origin_or_takes_too_much() {
    let (peer, elsewhere) = (Mock::echo(), Mock::echo());
    let keys = "card_cache_ttl_secs = 0\nmax_response_bytes = 2000";
    let oacp = Setup::new().config(&client_key(&delegating(&peer.at(""), FULL), keys)).start().await;
    peer.on("/rpc", |_| wire::done(&"x".repeat(3000)));
    let cut = tool(&oacp, "a2a_send", to("mock", "hi")).await;
    cut.assert(json!({"state": wire::state("failed"), "artifacts": []}));
    assert_has(cut["status_message"].str(), "larger than 2000 bytes");
    for path in ["/rpc", CARD_PATH] {
        let there = elsewhere.at(path);
        peer.on(path, move |_| Answer::status(307).header("location", &there));
        refusal(&oacp, "a2a_send", to("mock", "hi")).await;
    }
    peer.put(CARD_PATH, wire::card("mock", &elsewhere.at("/rpc")));
    assert_has(refusal(&oacp, "a2a_send", to("mock", "hi")).await, "outside the peer's origin");
    assert!(elsewhere.seen("").is_empty());
}

#[tokio::test]
async fn a_tenant_names_an_agent_behind_a_shared_endpoint() {
    let peer = Mock::echo();
    let offer = |tenant| json!({"url": peer.at("/rpc"), "protocolBinding": "JSONRPC", "protocolVersion": "1.0", "tenant": tenant});
    let own = json!({"url": peer.at("/.well-known/agents-card.json"), "protocolBinding": "catalog", "protocolVersion": "1.0"});
    let catalog = wire::with(wire::card("all", ""), json!({"supportedInterfaces": [own, offer("a"), offer("b")]}));
    peer.put("/.well-known/agents-card.json", catalog);
    peer.put(&format!("/rpc{CARD_PATH}"), wire::card("shared", &peer.at("/rpc")));
    tool(&delegator(&peer.at(""), FULL).await, "a2a_send", to("b", "hi")).await;
    assert_eq!(peer.seen("SendMessage")[0].body["params"]["tenant"], "b");
}

#[tokio::test]
async fn turning_the_client_off_stops_sends_and_following() {
    let peer = Mock::agent(|_| wire::task("working", ""));
    let oacp = delegator(&peer.at(""), FULL).await;
    let waiting = call(&oacp, "a2a_send", to("mock", "hi")).await;
    peer.wait_for("GetTask", 1).await;
    reload(&oacp, &turned_off(&oacp)).await;
    assert_has(failure(waiting).await, "turned off");
    assert_eq!(outcome(mcp(&oacp, "tools/list", json!({})).events().await).await["tools"], json!([]));
    assert_has(refusal(&oacp, "a2a_discover", json!({})).await, "turned off");
    pause(500).await;
    let before = peer.seen("").len();
    oacp.panel().post(&task_path(&ledger(&oacp).await[0], "/refresh"), json!({})).await;
    pause(2000).await;
    assert_eq!(peer.seen("").len(), before);
}

#[tokio::test]
async fn peer_add_pairs_and_keeps_the_token_encrypted() {
    let (team, unused) = (serving("").await, Port::reserve());
    let before =
        format!("# Mine.\r\n{}", delegating(&unused.url(), FULL).replace("'team'", "'old'").replace('\n', "\r\n"));
    let oacp = Setup::new().sqlite().config(&before).start().await;
    let add = async |code: &str| oacp.cli(&["peer", "add", "team", &team.url(), "--code", code, "--tag", "new"]).await;
    assert_has(add("wrong").await.exits(1).stderr, "wrong, used or expired");
    assert_eq!(oacp.read("oacp.toml"), before);
    add(&team.cli(&["pair"]).await.ok()).await.ok();
    assert_has(oacp.read("oacp.toml"), "token = \"enc:");
    assert_eq!(tool(&oacp, "a2a_send", to("echo", "hi")).await["state"], wire::state("completed"));
    assert_has(add("another").await.exits(1).stderr, "already");
    let listed = oacp.cli(&["peer", "list", "-o", "json"]).await.json();
    assert_eq!(listed["items"][1], json!({"name": "team", "base_url": team.url(), "tags": ["new"]}));

    oacp.cli(&["peer", "remove", "team"]).await.ok();
    assert_eq!(oacp.read("oacp.toml"), before);
    assert_has(refusal(&oacp, "a2a_send", to("echo", "hi")).await, "no peer is named");
}

#[tokio::test]
async fn peer_add_keeps_the_code_unless_its_key_is_the_servers() {
    let team = serving("").await;
    let code = team.cli(&["pair"]).await.ok();
    let before = delegating(&Port::reserve().url(), FULL).replace("'team'", "'old'");
    let key = "ab".repeat(32);
    let mut oacp = Setup::new().config(&before).env("OACP_SECRET_KEY", &key).start().await;
    let database = oacp.postgres().map_or("oacp.db".into(), |postgres| postgres.url.to_string());
    let add = ["peer", "add", "team", &team.url(), "--code", &code, "--db", &database];
    let with_another_key = oacp.replica().env("OACP_SECRET_KEY", &"cd".repeat(32)).env("OACP_URL", &oacp.url());

    assert_has(with_another_key.cli(&add).await.exits(1).stderr, "not that of the panel");
    let unchecked = oacp.cli(&[&add[..], &["--panel-token", "wrong"]].concat()).await;
    assert_has(unchecked.exits(1).stderr, "cannot compare secret keys");
    oacp.stop().await;
    assert_has(with_another_key.cli(&add).await.exits(1).stderr, "not that of the server that last had");
    assert_eq!(oacp.read("oacp.toml"), before);

    oacp.cli(&add).await.ok();
    oacp.restart().await;
    assert_eq!(tool(&oacp, "a2a_send", to("echo", "hi")).await["state"], wire::state("completed"));
}

#[tokio::test]
async fn peer_add_never_writes_a_file_that_will_not_load() {
    let (setup, peer) = (Setup::new().config("[a2a.client]\nuse_registry = true\n"), Port::reserve());
    for name in ["registry", "two words"] {
        assert_ne!(setup.cli(&["peer", "add", name, &peer.url()]).await.code, Some(0));
    }
    assert_has(setup.cli(&["peer", "add", "open", &peer.url()]).await.exits(0).stderr, "allowed_private_hosts");
    setup.cli(&["config", "check"]).await.ok();
}

#[tokio::test]
async fn discover_maps_several_deployments_with_no_server() {
    let (team, single, down, setup) = (serving("").await, Mock::echo(), Port::reserve(), Setup::new());
    let map = setup.cli(&["discover", &team.url(), &single.at(""), "-o", "json"]).await.json();
    map["agents"].assert(
        json!([{"name": "echo", "endpoint": team.url() + "/a2a/echo"}, {"name": "mock", "source": single.at("")}]),
    );
    let partial = setup.cli(&["discover", &team.url(), &down.url()]).await.exits(3);
    assert_has(partial.stdout, "/a2a/echo");
    assert_has(partial.stderr, &down.url());
    setup.cli(&["discover", &Mock::empty().at("")]).await.exits(4);
}

#[tokio::test]
async fn peers_come_and_go_below_the_starter_files_comments() {
    let (setup, peer) = (Setup::new(), Port::reserve());
    setup.cli(&["init"]).await.ok();
    let starter = setup.read("oacp.toml");
    for step in ["add one", "add two", "remove one", "remove two"] {
        let (verb, name) = step.split_once(' ').unwrap();
        let url = peer.url();
        let args: Vec<&str> = ["peer", verb, name].into_iter().chain((verb == "add").then_some(&*url)).collect();
        setup.cli(&args).await.ok();
        assert!(setup.read("oacp.toml").starts_with(&starter), "{step}: {}", setup.read("oacp.toml"));
    }
    assert_eq!(setup.read("oacp.toml"), starter);
}
