//! Which server the command line sends a stored token to, and whose token it shows and resets.

use std::io::Write;

use tokio::net::TcpStream;

use super::*;

async fn strict() -> Oacp {
    Setup::new().sqlite().flags(&["--strict"]).start().await
}

#[tokio::test]
async fn a_listener_without_proof_gets_no_token() {
    let oacp = strict().await;
    let other = Mock::empty();
    other.on("", |_| Answer::status(401));
    let mut proof = oacp.anonymous().get("/api/proof?nonce=earlier").await.is(200);
    for database in [proof["database"].clone(), json!(".."), Value::Null] {
        proof["database"] = database;
        other.put("/api/proof", &proof);
        for command in [&["task", "list"][..], &["open", "--print"], &["token", "show"]] {
            oacp.cli(&[command, &["--url", &other.at("")]].concat()).await.exits(1);
        }
    }
    let mut bridge = oacp.spawn(&["mcp", "--url", &other.at("")]);
    let client =
        json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}});
    let mut input = bridge.stdin();
    writeln!(input, "{}", json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": client})).unwrap();
    writeln!(input, "{}", json!({"jsonrpc": "2.0", "method": "notifications/initialized"})).unwrap();
    writeln!(input, "{}", json!({"jsonrpc": "2.0", "id": 2, "method": "tools/list"})).unwrap();
    other.wait_for("/mcp", 1).await;
    assert_lacks(format!("{:?}", other.seen("")), &oacp.token());
}

#[tokio::test]
async fn a_proof_passed_on_from_another_port_does_not_count() {
    let oacp = strict().await;
    let forwarded = Port::reserve();
    let listener = forwarded.listen();
    let real = oacp.port.number;
    tokio::spawn(async move {
        while let Ok((mut client, _)) = listener.accept().await {
            let mut server = TcpStream::connect(("127.0.0.1", real)).await.unwrap();
            tokio::spawn(async move { tokio::io::copy_bidirectional(&mut client, &mut server).await });
        }
    });
    assert_has(oacp.cli(&["task", "list", "--url", &forwarded.url()]).await.exits(1).stderr, "OACP_PANEL_TOKEN");
    oacp.cli(&["task", "list", "--url", &forwarded.url(), "--panel-token", &oacp.token()]).await.ok();
    let link = oacp.cli(&["open", "--print", "--url", &format!("http://localhost:{real}")]).await.ok();
    assert!(link.starts_with(&oacp.url()), "{link}");
}

#[tokio::test]
async fn a_given_token_signs_nothing() {
    let oacp = Setup::new().env("OACP_PANEL_TOKEN", "weak").start().await;
    assert_eq!(oacp.anonymous().get("/api/proof?nonce=n").await.is(200), json!({"database": null, "signature": null}));
}

#[tokio::test]
async fn the_token_is_shown_and_reset_from_anywhere_whether_or_not_its_server_runs() {
    let mut oacp = strict().await;
    let state = oacp.path("state");
    let elsewhere = Setup::new().sqlite().env("XDG_STATE_HOME", state.to_str().unwrap());
    let file = oacp.path("oacp.db");
    let file = file.to_str().unwrap();
    for naming in [&["--url", &oacp.url()][..], &["--db", file], &[]] {
        assert_eq!(elsewhere.cli(&[&["token", "show"], naming].concat()).await.ok().trim(), oacp.token());
    }
    let old = oacp.token();
    elsewhere.cli(&["token", "reset", "--db", file]).await.ok();
    let is_refused = async || oacp.anonymous().get("/metrics").bearer(&old).await.status == 401;
    until("the old token to be refused", is_refused).await;

    oacp.stop().await;
    oacp.replica().flags(&["--db", "second.db"]).start().await.stop().await;
    assert_has(elsewhere.cli(&["token", "reset"]).await.exits(1).stderr, "--db");
    assert_has(elsewhere.cli(&["token", "show", "--db", "typo.db"]).await.exits(1).stderr, "no database typo.db");
    let new = oacp.cli(&["token", "reset"]).await.ok();
    oacp.restart().await;
    oacp.anonymous().get("/metrics").bearer(new.trim()).await.is(200);
}
