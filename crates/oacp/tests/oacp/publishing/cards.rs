use super::*;

const CATALOG: &str = "/.well-known/agents-card.json";

fn interface(url: &str, binding: &str) -> Value {
    json!({"url": url, "protocolBinding": binding, "protocolVersion": "1.0"})
}

#[tokio::test]
async fn one_card_suits_both_versions() {
    let oacp = serving(&script("text", "cat", "")).await;
    let (url, card) = (oacp.url() + "/a2a/text", card(&oacp, "text").await);
    card.assert(json!({
        "name": "text", "description": "Agent 'text'.", "skills": [],
        "supportedInterfaces": [interface(&url, "JSONRPC"), interface(&url, "HTTP+JSON"), {"protocolVersion": "0.3"}],
        "capabilities": {"streaming": true, "pushNotifications": true, "extendedAgentCard": false},
        "defaultInputModes": ["text/plain"], "defaultOutputModes": ["text/plain"],
        "url": url, "protocolVersion": "0.3.0", "preferredTransport": "JSONRPC",
        "securitySchemes": {"bearer": {"type": "http", "scheme": "bearer", "httpAuthSecurityScheme": {"scheme": "bearer"}}},
        "security": [{"bearer": []}], "securityRequirements": [{"schemes": {"bearer": {"list": []}}}],
    }));
    assert_eq!(oacp.anonymous().get("/a2a/text/.well-known/agent.json").await.is(200), card);
}

#[tokio::test]
async fn a_card_leaves_out_what_is_turned_off() {
    let oacp =
        Setup::new().config(&format!("gateway.require_pairing = false\n{}", file("versions = ['1.0']"))).start().await;
    let card = card(&oacp, "echo").await;
    card.assert(
        json!({"url": null, "protocolVersion": null, "securitySchemes": null, "supportedInterfaces": [{}, {}]}),
    );
    assert_has(card["defaultInputModes"].to_string(), "*/*");
}

#[tokio::test]
async fn cards_can_be_cached() {
    let oacp = serving("default_agent = 'echo'").await;
    for path in [CATALOG, CARD_PATH, "/a2a/echo/.well-known/agent-card.json"] {
        let first = oacp.anonymous().get(path).await;
        assert_has(first.header("cache-control"), "max-age");
        assert_has(first.header("last-modified"), "GMT");
        oacp.anonymous().get(path).header("if-none-match", first.header("etag")).await.is(304);
    }
    assert_eq!(oacp.anonymous().get(CARD_PATH).await.is(200), card(&oacp, "echo").await);
}

#[tokio::test]
async fn closed_gates_look_like_unknown_names() {
    let oacp = serving(&format!("[agents.private]\necho = true\n{}", script("off", "cat", "enabled = false"))).await;
    let answers = async |alias: &str| {
        let card = oacp.anonymous().get(&format!("/a2a/{alias}{CARD_PATH}")).await.is(404);
        (card, Client::new(&oacp, alias).call("SendMessage", wire::send("hi")).await.is(404))
    };
    let unknown = answers("unknown").await;
    assert_eq!(answers("private").await, unknown);
    assert_eq!(answers("off").await, unknown);
    let listed = [interface(&(oacp.url() + CATALOG), "catalog"), interface(&(oacp.url() + "/a2a/echo"), "JSONRPC")];
    assert_eq!(oacp.anonymous().get(CATALOG).await.is(200)["supportedInterfaces"], json!(listed));

    reload(&oacp, &file("").replace("enabled = true", "")).await;
    assert_eq!(answers("echo").await, unknown);
    oacp.anonymous().get(CATALOG).await.is(404);
    redeem(&oacp, "code").await.is(404);
}

#[tokio::test]
async fn the_ui_never_answers_for_an_agent() {
    let oacp = serving("").await;
    for path in ["/a2a", "/a2a/", "/a2a/echo", "/a2a/nobody/x", "/.well-known", "/.well-known/x", CARD_PATH] {
        let reply = oacp.anonymous().get(path).header("accept", "text/html").await;
        assert!(reply.is(404).is_object(), "{path}");
    }
}

#[tokio::test]
async fn the_advertised_address_follows_its_order() {
    let oacp = Setup::new().config(&file("")).flags(&["--public-url", "https://flag.example"]).start().await;
    for (keys, base) in [
        ("", "https://flag.example"),
        ("bind = 'proxy.example'\nport = 443", "https://proxy.example"),
        ("bind = 'proxy.example'\nport = 81", "http://proxy.example:81"),
        ("bind = '0.0.0.0'\nport = 81", "http://127.0.0.1:81"),
        ("bind = 'proxy.example'\npublic_base_url = 'https://base.example/under/'", "https://base.example/under"),
    ] {
        reload(&oacp, &file(keys)).await;
        assert_eq!(card(&oacp, "echo").await["url"], format!("{base}/a2a/echo"));
    }
}

#[tokio::test]
async fn the_second_listener_serves_agents_and_nothing_else() {
    let port = Port::reserve();
    let oacp = serving(&format!("listen = '127.0.0.1:{}'", port.number)).await;
    let second = Http::new(&port.url()).bearer(&oacp.token());
    assert_eq!(second.get(&format!("/a2a/echo{CARD_PATH}")).await.is(200)["url"], port.url() + "/a2a/echo");
    for path in ["/", "/api/panel/summary", "/v1/agents", "/mcp", "/metrics"] {
        second.get(path).await.is(404);
    }
    let code = oacp.panel().post("/pairing-codes", json!({})).await.is(201);
    assert_eq!(code["pairUrl"], port.url() + "/pair");
    let paired = second.request("POST", "/pair").header("x-pairing-code", code["code"].str()).await.is(200);
    let sent = second.rpc("/a2a/echo", "SendMessage", wire::send("hi")).header("a2a-version", "1.0");
    assert_eq!(answer(&sent.bearer(paired["token"].str()).await.is(200)["result"]["task"]), "hi");
}

#[tokio::test]
async fn cards_are_announced_and_withdrawn() {
    let registry = Setup::new().env("OACP_REGISTRY_TOKEN", "right").start().await;
    let announcing = |token: &str| file(&format!("announce_to = ['{}']\nannounce_token = '{token}'", registry.url()));
    let listed = async || registry.anonymous().bearer("right").get("/v1/agents").await.is(200)["items"].take();
    let oacp = Setup::new().config(&announcing("wrong")).start().await;
    until("a refusal", async || oacp.process.output().contains("not registered: HTTP 401")).await;
    reload(&oacp, &announcing("right")).await;
    until("the entry", async || listed().await.each("name") == ["echo"]).await;
    reload(&oacp, &announcing("right").replace("published = true", "published = false")).await;
    assert_eq!(listed().await, json!([]));
}

#[tokio::test]
async fn the_operator_needs_no_token_for_our_own_cards_alone() {
    let oacp = serving("").await;
    let own = oacp.add(&format!("{}/a2a/echo{CARD_PATH}", oacp.url())).await;
    oacp.send(&own, "mine").await.assert(json!({"state": "completed", "text": "mine"}));

    let shelf = Mock::empty();
    let copy = oacp.add(&shelf.put(CARD_PATH, card(&oacp, "echo").await)).await;
    oacp.send(&copy, "not mine").await.assert(json!({"state": "error"}));
    oacp.panel().all("/tasks", &[("direction", "inbound")]).await.assert(json!([{"inputText": "mine"}]));
    assert!(shelf.seen("").iter().all(|seen| seen.header("authorization").is_empty()));
}
