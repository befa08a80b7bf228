//! The same operations over HTTP+JSON, and in A2A 0.3.

use super::*;

fn old_message(text: &str) -> Value {
    json!({"message": {"kind": "message", "messageId": "m", "role": "user", "parts": [{"kind": "text", "text": text}]}})
}

#[tokio::test]
async fn http_json_has_all_eleven_operations() {
    let (oacp, hook) = (serving(&script("asks", ASKS, JSONL)).await, Mock::empty());
    let http = Client::new(&oacp, "asks").http;
    let task = http.post("/message:send", wire::send("hi")).await.is(200)["task"].take();
    let path = task_path(&task, "");
    assert_eq!(http.get(&path).await.is(200), task);
    assert!(http.get(&format!("{path}?historyLength=0")).await.is(200).get("history").is_none());
    http.get("/tasks?pageSize=1").await.is(200).assert(json!({"tasks": [{"id": task["id"]}]}));

    let configs = task_path(&task, "/pushNotificationConfigs");
    let config = http.post(&configs, json!({"id": "h", "url": hook.at("/")})).await.is(200);
    assert_eq!(http.get(&format!("{configs}/h")).await.is(200), config);
    assert_eq!(http.get(&configs).await.is(200)["configs"], json!([config]));
    http.delete(&format!("{configs}/h")).await.is(200);
    http.get(&format!("{configs}/h")).await.is(404);

    let events = http.request("POST", &format!("{path}:subscribe")).events().await;
    assert_eq!(
        http.request("POST", &format!("{path}:cancel")).await.is(200)["status"]["state"],
        wire::state("canceled")
    );
    json!(events.rest().await).assert(json!([{"task": {"id": task["id"]}}, {"statusUpdate": {"taskId": task["id"]}}]));
    assert!(http.post("/message:stream", wire::send("hi")).events().await.rest().await[0]["task"].is_object());
    http.get("/extendedAgentCard")
        .await
        .is(400)
        .assert(json!({"error": {"details": [{"reason": "UNSUPPORTED_OPERATION"}]}}));
    http.get("/tasks/none").await.is(404).assert(json!({"error": {"details": [{"reason": "TASK_NOT_FOUND"}]}}));
    http.get(&path).bearer("wrong").await.is(401);
}

#[tokio::test]
async fn no_version_header_means_0_3() {
    let (oacp, hook) = (serving(&script("asks", ASKS, JSONL)).await, Mock::empty());
    let old = Client { http: Http::new(&(oacp.url() + "/a2a/asks")).bearer(ONE) };
    let task = old.result("message/send", old_message("hi")).await;
    task.assert(json!({"kind": "task", "status": {"state": "input-required", "message": {"role": "agent"}}}));
    let id = json!({"id": task["id"]});
    assert_eq!(old.result("tasks/get", id.clone()).await, task);

    let config = json!({"taskId": task["id"], "pushNotificationConfig": {"id": "h", "url": hook.at("/")}});
    let named = json!({"id": task["id"], "pushNotificationConfigId": "h"});
    assert_eq!(old.result("tasks/pushNotificationConfig/set", config.clone()).await, config);
    assert_eq!(old.result("tasks/pushNotificationConfig/get", named.clone()).await, config);
    assert_eq!(old.result("tasks/pushNotificationConfig/list", id.clone()).await, json!([config]));
    assert_eq!(old.result("tasks/pushNotificationConfig/delete", named).await, Value::Null);

    let events = old.call("tasks/resubscribe", id.clone()).events().await;
    assert_eq!(old.result("tasks/cancel", id).await["status"]["state"], "canceled");
    for stream in [events, old.call("message/stream", old_message("hi")).events().await] {
        stream.rest().await.last().unwrap()["result"].assert(json!({"kind": "status-update", "final": true}));
    }
    let refused = old.call("SendMessage", wire::send("hi")).await.is(200);
    assert_eq!(refused["error"]["code"], -32009);
    assert_has(refused["error"]["message"].str(), "A2A-Version: 1.0");

    reload(&oacp, &file(&format!("versions = ['1.0']\n{}", script("asks", ASKS, JSONL)))).await;
    assert_eq!(old.error("message/send", old_message("hi")).await, -32009);
}
