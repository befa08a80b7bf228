use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::*;

const HISTORY: &str = r#"cat > input; echo '{"artifactUpdate":{"artifact":{"parts":[{"text":"ok"}]}}}'"#;

#[tokio::test]
async fn a_code_works_once_and_its_token_only_where_allowed() {
    let mut oacp = Setup::new().sqlite().config(&file(&script("other", "cat", ""))).start().await;
    oacp.anonymous().post("/api/panel/pairing-codes", json!({})).await.is(401);
    assert_has(oacp.cli(&["pair", "--agent", "ecko"]).await.exits(1).stderr, "no local agent");
    let code = oacp.cli(&["pair", "--name", "team", "--agent", "echo"]).await.ok();
    let paired = redeem(&oacp, code.trim()).await.is(200);
    assert_eq!(paired["paired"], true);
    assert!(redeem(&oacp, code.trim()).await.is(403)["error"].is_string());

    let token = paired["token"].str();
    oacp.crash().await;
    assert_eq!(answer(&Client::with_token(&oacp, "echo", token).send("hi").await), "hi");
    oacp.rpc("other", "SendMessage", wire::send("hi")).bearer(token).await.is(403);
    oacp.anonymous().get("/api/panel/tasks").bearer(token).await.is(401);
    ledger(&oacp).await.assert(json!([{"direction": "inbound", "caller": "team"}]));
    assert_lacks(oacp.read("oacp.db") + &oacp.read("oacp.db-wal") + &oacp.process.output(), token);
    oacp.cli(&["caller", "list", "-o", "json"]).await.json()["items"]
        .assert(json!([{"name": "team", "agents": ["echo"]}]));
}

#[tokio::test]
async fn a_code_lives_ten_minutes() {
    let oacp = Setup::new().sqlite().config(&file("")).start().await;
    let code = oacp.panel().post("/pairing-codes", json!({})).await.is(201);
    let age = "UPDATE documents SET expires_at = expires_at - 600000 WHERE kind = 'pairing-code'";
    run_sql(&format!("sqlite:{}", oacp.path("oacp.db").display()), age).await;
    redeem(&oacp, code["code"].str()).await.is(403);
}

#[tokio::test]
async fn five_failures_lock_the_address() {
    let oacp = serving("").await;
    let code = oacp.panel().post("/pairing-codes", json!({})).await.is(201);
    for _ in 0..5 {
        redeem(&oacp, "wrong").await.is(403);
    }
    let locked = redeem(&oacp, code["code"].str()).await;
    assert!((200..=300).contains(&locked.is(429)["retry_after"].as_u64().unwrap()));
    assert_ne!(locked.header("retry-after"), "");
}

#[tokio::test]
async fn a_fixed_token_comes_from_the_environment_and_goes_with_a_reload() {
    let oacp = Setup::new().config(&file("").replace(ONE, "${CI_TOKEN}")).env("CI_TOKEN", ONE).start().await;
    assert_eq!(answer(&Client::new(&oacp, "echo").send("hi").await), "hi");
    reload(&oacp, &file("").replace(ONE, "another")).await;
    oacp.rpc("echo", "SendMessage", wire::send("hi")).bearer(ONE).await.is(401);
}

#[tokio::test]
async fn revoking_ends_streams_and_turns() {
    let oacp = serving(&script("held", HELD, "max_concurrent = 1")).await;
    let client = Client::with_token(&oacp, "held", &pair(&oacp, json!({"name": "team"})).await);
    let mut stream = client.call("SendStreamingMessage", wire::send("first")).events().await;
    stream.find(|event| event.data["result"]["statusUpdate"].is_object()).await;
    until("the program to start", async || oacp.read("started") == "first\n").await;
    let queued = client.begin("second", json!({})).await;
    oacp.cli(&["caller", "revoke", "team"]).await.ok();
    stream.rest().await;
    client.call("GetTask", json!({"id": queued["id"]})).await.is(401);
    let revoked = json!({"state": "canceled", "error": "the caller's access was revoked"});
    ledger(&oacp).await.assert(json!([revoked, revoked]));
    // The agent has one slot, so this runs only once the first program has been stopped.
    oacp.write("third", "");
    assert_eq!(answer(&Client::new(&oacp, "held").send("third").await), "third");
    assert_eq!(oacp.read("started"), "first\nthird\n");
    assert_has(oacp.cli(&["caller", "revoke", "team"]).await.exits(1).stderr, "no caller");
}

#[tokio::test]
async fn a_request_whose_body_comes_after_the_revocation_is_refused() {
    let oacp = serving("").await;
    let body = json!({"jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": wire::send("late")}).to_string();
    let mut socket = tokio::net::TcpStream::connect(("127.0.0.1", oacp.port.number)).await.unwrap();
    let head = format!(
        "POST /a2a/echo HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {ONE}\r\na2a-version: 1.0\r\n\
         content-type: application/json\r\nexpect: 100-continue\r\nconnection: close\r\ncontent-length: {}\r\n\r\n",
        body.len()
    );
    socket.write_all(head.as_bytes()).await.unwrap();
    // "100 Continue" shows that the token was accepted.
    assert_eq!(socket.read_u8().await.unwrap(), b'H');
    reload(&oacp, &file("").replace(ONE, "another")).await;
    socket.write_all(body.as_bytes()).await.unwrap();
    let mut rest = String::new();
    socket.read_to_string(&mut rest).await.unwrap();
    assert_has(&rest, "100 Continue");
    assert_has(&rest, "401 Unauthorized");
}

#[tokio::test]
async fn a_task_is_found_only_by_its_caller_under_its_alias() {
    let oacp = serving(&script("asks", ASKS, JSONL)).await;
    let task = Client::new(&oacp, "asks").send("mine").await;
    for stranger in [Client::with_token(&oacp, "asks", TWO), Client::new(&oacp, "echo")] {
        let ids = json!({"id": task["id"], "taskId": task["id"]});
        for method in ["GetTask", "CancelTask", "SubscribeToTask", "ListTaskPushNotificationConfigs"] {
            assert_eq!(stranger.error(method, ids.clone()).await, -32001, "{method}");
        }
        assert_eq!(stranger.error("SendMessage", saying("x", json!({"taskId": task["id"]}))).await, -32001);
        let listed = stranger.result("ListTasks", json!({"contextId": task["contextId"]})).await;
        listed.assert(json!({"tasks": [], "totalSize": 0}));
    }
}

#[tokio::test]
async fn another_callers_context_id_reveals_nothing() {
    let oacp = serving(&script("a", HISTORY, JSONL)).await;
    let context = json!({"contextId": Client::new(&oacp, "a").send("private").await["contextId"]});
    Client::with_token(&oacp, "a", TWO).send_with("nosy", context.clone()).await;
    assert_lacks(oacp.read("input"), "private");
    Client::new(&oacp, "a").send_with("again", context).await;
    assert_has(oacp.read("input"), "private");
    assert_lacks(oacp.read("input"), "nosy");
}

#[tokio::test]
async fn with_pairing_off_only_our_own_context_ids_carry_history() {
    let toml = format!("gateway.require_pairing = false\n{}", file(&script("a", HISTORY, JSONL)));
    let oacp = Setup::new().config(&toml).start().await;
    let mut first = oacp.rpc("a", "SendMessage", wire::send("earlier")).await.is(200);
    let client = Client::with_token(&oacp, "a", "ignored");
    client.send_with("later", json!({"contextId": first["result"]["task"]["contextId"].take()})).await;
    assert_has(oacp.read("input"), "earlier");
    for text in ["earlier", "later"] {
        client.send_with(text, json!({"contextId": "chat"})).await;
    }
    assert_lacks(oacp.read("input"), "earlier");
    client.result("ListTasks", json!({})).await.assert(json!({"tasks": []}));
}

#[tokio::test]
async fn a_caller_with_no_name_is_listed_by_its_id_once() {
    let oacp = serving("").await;
    pair(&oacp, json!({})).await;
    let callers = oacp.cli(&["-o", "json", "caller", "list"]).await.json();
    assert_eq!(oacp.cli(&["caller", "list"]).await.ok().matches(callers["items"][0]["id"].str()).count(), 1);
}
