use super::*;

const CREATE: &str = "CreateTaskPushNotificationConfig";

fn with_hook(text: &str, config: Value) -> Value {
    wire::with(wire::send(text), json!({"configuration": {"taskPushNotificationConfig": config}}))
}

fn is_end(seen: &Seen) -> bool {
    seen.text.contains("TASK_STATE_COMPLETED")
}

#[tokio::test]
async fn a_webhook_proves_itself_and_is_retried_after_a_crash() {
    let (mut oacp, hook) = (serving(&script("cat", "cat", "")).await, Mock::empty());
    hook.on("/", |_| Answer::status(500));
    let login = json!({"scheme": "Bearer", "credentials": "hush-login"});
    let config = json!({"url": hook.at("/"), "token": "hush-token", "authentication": login});
    let task = Client::new(&oacp, "cat").result("SendMessage", with_hook("hi", config)).await["task"].take();
    hook.wait_for("/", 2).await;
    oacp.kill().await;
    hook.on("/", |_| Answer::status(200));
    oacp.restart().await;
    let end = eventually("the end", async || hook.seen("/").into_iter().find(is_end)).await;
    assert_eq!(
        (end.header("authorization"), end.header("x-a2a-notification-token")),
        ("Bearer hush-login", "hush-token")
    );
    assert_eq!(end.body["statusUpdate"]["taskId"], task["id"]);
    assert!(hook.seen("/").iter().any(|seen| seen.body["artifactUpdate"].is_object()));
    assert_lacks(oacp.task(&task).await.to_string() + &oacp.read("oacp.db") + &oacp.read("oacp.db-wal"), "hush-");
}

#[tokio::test]
async fn configs_keep_their_ids_and_a_deleted_one_hears_nothing() {
    let (oacp, hook) = (serving(&script("asks", ASKS, JSONL)).await, Mock::empty());
    hook.on("", |_| Answer::status(200));
    let client = Client::new(&oacp, "asks");
    let task = client.send("hi").await["id"].take();
    let config = |id: &str| json!({"taskId": task, "id": id, "url": hook.at(&format!("/{id}"))});
    for id in ["kept", "gone"] {
        assert_eq!(client.result(CREATE, config(id)).await, config(id));
    }
    for _ in 0..2 {
        client.result("DeleteTaskPushNotificationConfig", config("gone")).await;
    }
    assert_eq!(client.result("GetTaskPushNotificationConfig", config("kept")).await, config("kept"));
    assert_eq!(client.result("ListTaskPushNotificationConfigs", config("")).await["configs"], json!([config("kept")]));
    client.send_with("this", json!({"taskId": task})).await;
    until("the end", async || hook.seen("/kept").iter().any(is_end)).await;
    assert!(hook.seen("/gone").is_empty());
}

#[tokio::test]
async fn outside_local_mode_a_private_host_must_be_listed() {
    let (oacp, hook) = (Setup::new().config(&file("")).flags(&["--strict"]).start().await, Mock::empty());
    hook.on("", |_| Answer::status(200));
    let client = Client::new(&oacp, "echo");
    for url in [hook.at("/"), hook.at("/").replace("127.0.0.1", "localhost"), "not a url".into()] {
        assert_eq!(client.error("SendMessage", with_hook("hi", json!({"url": url}))).await, -32602);
    }
    assert_eq!((ledger(&oacp).await, hook.seen("").len()), (json!([]), 0));
    reload(&oacp, &file("webhook_hosts = ['127.0.0.1']")).await;
    client.result("SendMessage", with_hook("hi", json!({"url": hook.at("/")}))).await;
    until("the end", async || hook.seen("/").iter().any(is_end)).await;
}

#[tokio::test]
async fn a_revoked_callers_webhook_falls_silent() {
    let (oacp, hook) = (serving(&script("asks", ASKS, JSONL)).await, Mock::empty());
    hook.on("", |_| Answer::status(200));
    let mut tasks = Vec::new();
    for (token, path) in [(ONE, "/revoked"), (TWO, "/welcome")] {
        let client = Client::with_token(&oacp, "asks", token);
        tasks.push(client.send("hi").await);
        client.result(CREATE, json!({"taskId": tasks.last().unwrap()["id"], "url": hook.at(path)})).await;
    }
    reload(&oacp, &oacp.read("oacp.toml").replace(ONE, "another")).await;
    for task in &tasks {
        oacp.panel().post(&task_path(task, "/cancel"), json!({})).await.is(200);
    }
    hook.wait_for("/welcome", 1).await;
    pause(200).await;
    assert!(hook.seen("/revoked").is_empty());
}

#[tokio::test]
async fn a_replaced_webhook_hands_its_undelivered_events_to_the_new_one() {
    let (oacp, hook) = (serving(&script("asks", ASKS, JSONL)).await, Mock::empty());
    hook.on("/new", |_| Answer::status(200));
    let client = Client::new(&oacp, "asks");
    let sent = client.result("SendMessage", with_hook("hi", json!({"id": "h", "url": hook.at("/old")}))).await;
    hook.wait_for("/old", 1).await;
    client.result(CREATE, json!({"taskId": sent["task"]["id"], "id": "h", "url": hook.at("/new")})).await;
    client.send_with("this", json!({"taskId": sent["task"]["id"]})).await;
    until("the end", async || hook.seen("/new").iter().any(is_end)).await;
    assert!(hook.seen("/new").iter().any(|seen| seen.text.contains("which?")));
}

#[tokio::test]
async fn a_deleted_tasks_webhook_falls_silent() {
    let (oacp, hook, gate) = (serving("").await, Mock::empty(), Gate::default());
    let held = gate.clone();
    hook.on("", move |_| Answer::status(200).after(&held));
    let mut tasks = Vec::new();
    for path in ["/deleted", "/kept"] {
        let params = with_hook("hi", json!({"url": hook.at(path)}));
        tasks.push(Client::new(&oacp, "echo").result("SendMessage", params).await["task"].take());
        hook.wait_for(path, 1).await;
    }
    oacp.panel().delete(&task_path(&tasks[0], "")).await.is(204);
    gate.open();
    until("the end", async || hook.seen("/kept").iter().any(is_end)).await;
    pause(200).await;
    assert!(!hook.seen("/deleted").iter().any(is_end));
}

#[tokio::test]
async fn a_large_task_goes_whole_to_an_old_webhook_only_when_its_state_changes() {
    let notes = r#"printf '{"artifactUpdate":{"artifact":{"parts":[{"text":"%020000d"}]}}}\n' 0
for n in 1 2 3; do sleep 0.1; echo '{"statusUpdate":{"status":{"state":"TASK_STATE_WORKING"}}}'; done; sleep 0.1"#;
    let (oacp, hook) = (serving(&script("notes", notes, JSONL)).await, Mock::empty());
    hook.on("", |_| Answer::status(200));
    let message = json!({"messageId": "m", "role": "user", "parts": [{"kind": "text", "text": "hi"}]});
    let params = json!({"message": message, "configuration": {"pushNotificationConfig": {"url": hook.at("/")}}});
    oacp.anonymous().bearer(ONE).rpc("/a2a/notes", "message/send", params).await.is(200);
    let states = || Value::from_iter(hook.seen("/").iter().map(|seen| seen.body["status"]["state"].clone()));
    until("the end", async || states().list().contains(&json!("completed"))).await;
    assert_eq!(states(), json!(["submitted", "working", "completed"]));
}
