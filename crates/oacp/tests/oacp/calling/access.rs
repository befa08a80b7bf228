//! Local mode, the panel token, and what the outbound guard lets through.

use crate::support::*;

#[tokio::test]
async fn loopback_with_no_public_address_is_local_mode_and_says_so() {
    let oacp = Setup::new().sqlite().start().await;
    ["local mode", "ADP Core"].into_iter().for_each(|words| assert_has(oacp.process.stdout(), words));
    let expected =
        json!({"localMode": true, "panelTokenRequired": false, "allowPrivateAgents": true, "publicUrl": oacp.url()});
    oacp.anonymous().get("/api/panel/summary").await.is(200).assert(expected);
}

#[tokio::test]
async fn each_sign_of_exposure_ends_local_mode() {
    for flags in [&["--strict"][..], &["--trusted-proxy", "127.0.0.1"], &["--public-url", "https://panel.example"]] {
        let (oacp, mock) = (Setup::new().sqlite().flags(flags).start().await, Mock::echo());
        assert_lacks(oacp.process.stdout(), "local mode");
        oacp.panel().get("/summary").await.is(200).assert(json!({"localMode": false, "panelTokenRequired": true}));
        assert_eq!(oacp.register(&mock.card_url()).await.is(400)["code"], "BAD_URL");
        let error = oacp.register(&format!("https://localhost:{}/card", mock.port.number)).await.is(422);
        assert_eq!(error["code"], "CARD_UNREACHABLE");
        assert_lacks(error.to_string(), "127.0.0.1");
        assert!(mock.seen("").is_empty());
    }
}

#[tokio::test]
async fn in_local_mode_another_host_name_or_a_proxy_is_refused_on_every_route() {
    let oacp = Oacp::start().await;
    for path in ["/", "/healthz", "/v1/agents", "/api/panel/summary", "/mcp", "/a2a/any"] {
        for (name, value) in
            [("host", "site.example"), ("forwarded", "for=192.0.2.1"), ("x-forwarded-for", "192.0.2.1")]
        {
            let reply = oacp.anonymous().get(path).header(name, value).await;
            reply.is(403);
            assert_has(reply.text(), "--public-url");
        }
    }
    for host in ["localhost", "LOCALHOST:1", "[::1]:8000", "127.0.0.2"] {
        assert_eq!(oacp.anonymous().get("/healthz").header("host", host).await.is(200)["status"], "ok");
    }
}

#[tokio::test]
async fn a_page_from_elsewhere_changes_nothing_in_any_mode() {
    for flags in [&[][..], &["--strict"]] {
        let oacp = Oacp::with_flags(flags).await;
        let foreign = [("origin", "https://site.example"), ("origin", "null"), ("origin", "http://127.0.0.1:1")];
        for (name, value) in foreign.into_iter().chain([("sec-fetch-site", "cross-site")]) {
            oacp.register("nonsense").header(name, value).await.is(403);
            oacp.panel().delete("/tasks/t_none").header(name, value).await.is(403);
        }
        oacp.panel().delete("/tasks/t_none").header("origin", &oacp.url()).await.is(404);
    }
}

#[tokio::test]
async fn a_token_is_made_once_kept_private_and_found_by_the_command_line() {
    use std::os::unix::fs::PermissionsExt;
    let mut oacp = Setup::new().sqlite().flags(&["--strict"]).start().await;
    let token = oacp.token();
    assert_has(oacp.process.stdout(), &format!("\npanel token: {token}\n"));
    assert_eq!(oacp.database_folders()[0].join("panel-token").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    oacp.restart().await;
    assert_lacks(oacp.process.output(), &token);
    assert_eq!(oacp.cli(&["token", "show"]).await.ok().trim(), token);

    let new = oacp.cli(&["token", "reset"]).await.ok();
    oacp.anonymous().get("/api/panel/summary").bearer(&token).await.is(401);
    oacp.anonymous().get("/api/panel/summary").bearer(new.trim()).await.is(200);
    oacp.cli(&["agent", "list"]).await.ok();
    assert_has(oacp.cli(&["agent", "list", "--panel-token", &token]).await.exits(1).stderr, "OACP_PANEL_TOKEN");
}

#[tokio::test]
async fn each_token_opens_its_own_routes_and_only_from_a_header() {
    let setup = Setup::new().env("OACP_PANEL_TOKEN", "panel").env("OACP_METRICS_TOKEN", "metrics");
    let oacp = setup.env("OACP_MCP_TOKEN", "mcp").start().await;
    let http = oacp.anonymous();
    for (path, own) in
        [("/api/panel/tasks", "panel"), ("/api/panel/no", "panel"), ("/metrics", "metrics"), ("/mcp", "mcp")]
    {
        let reply = http.get(&format!("{path}?token=panel")).await;
        assert!(reply.status == 401 && reply.header("www-authenticate").starts_with("Bearer"), "{path}");
        for token in ["panel", "metrics", "mcp", "pane"] {
            assert_eq!(
                http.get(path).bearer(token).await.status != 401,
                [own, "panel"].contains(&token),
                "{path} {token}"
            );
        }
    }
    for path in ["/", "/v1/agents", "/.well-known/a2a-registry.json", "/api/openapi.json", "/healthz", "/readyz"] {
        http.get(path).await.is(200);
    }
}

#[tokio::test]
async fn cards_and_calls_have_a_guard_each() {
    let (oacp, mock) = (Oacp::with_flags(&["--strict", "--allow-insecure-cards"]).await, Mock::echo());
    let task = oacp.send(&oacp.add(&mock.card_url()).await, "hi").await;
    assert_eq!(task["state"], "error");
    assert_has(task["error"].str(), "endpoint override");
    assert!(mock.seen("/rpc").is_empty());
    Oacp::with_flags(&["--strict", "--allow-private-agents"]).await.register(&mock.card_url()).await.is(400);
}

#[tokio::test]
async fn an_allowed_host_serves_the_operator_and_no_stranger() {
    let (oacp, mock) = (Oacp::with_flags(&["--strict", "--allow-host", "127.0.0.0/8"]).await, Mock::echo());
    oacp.register(&mock.card_url()).await.is(400);
    assert!(mock.seen("").is_empty());
    assert_eq!(oacp.send(&oacp.add(&mock.card_url()).await, "hi").await["text"], "echo: hi");
    oacp.register(&mock.card_url()).await.is(400);
}
