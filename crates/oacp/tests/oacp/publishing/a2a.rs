//! The operations, over JSON-RPC 1.0.

use super::*;

#[tokio::test]
async fn refusals_come_in_order_and_leave_no_row() {
    let oacp = serving(&script("text", "cat", "")).await;
    let limited = pair(&oacp, json!({"agents": ["text"]})).await;
    let post =
        |alias: &str, body: &str| oacp.anonymous().request("POST", &format!("/a2a/{alias}")).body(body.to_owned());
    let unknown = post("nobody", "junk").await;
    assert_eq!((unknown.status, &unknown.header("www-authenticate")[..6]), (401, "Bearer"));
    post("nobody", "junk").bearer(&limited).await.is(404);
    post("echo", "junk").bearer(&limited).await.is(403);
    post("echo", &"x".repeat((16 << 20) + 1)).bearer(ONE).await.is(413);
    for (body, code) in [("junk", -32700), ("{}", -32600), ("[]", -32600)] {
        assert_eq!(post("echo", body).bearer(ONE).await.is(400)["error"]["code"], code);
    }
    let client = Client::new(&oacp, "text");
    let info = json!({"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": "VERSION_NOT_SUPPORTED"});
    let refused = client.call("Nonsense", json!({})).header("a2a-version", "9.0").await.is(200);
    refused.assert(json!({"id": 1, "error": {"code": -32009, "data": [info]}}));
    let file = json!({"parts": [{"raw": "AA==", "mediaType": "image/png"}]});
    for (method, params, code) in [
        ("Nonsense", json!({}), -32601),
        ("SendMessage", json!({}), -32602),
        ("SendMessage", saying("", json!({"parts": []})), -32602),
        ("SendMessage", wire::send(""), -32602),
        ("SendMessage", saying("", file), -32005),
        ("SendMessage", saying("x", json!({"taskId": "unknown"})), -32001),
        ("GetExtendedAgentCard", json!({}), -32004),
    ] {
        assert_eq!(client.error(method, params.clone()).await, code, "{method} {params}");
    }
    assert_eq!(ledger(&oacp).await, json!([]));
}

#[tokio::test]
async fn a_completed_turn_is_written_exactly_and_read_generously() {
    let oacp = serving("").await;
    let client = Client::new(&oacp, "echo");
    let parts = json!([{"text": "hi", "novel": 1}, {"raw": "AAEC", "media_type": "a/b"}, {"data": {"snake_key": 9007199254740993_u64}}]);
    let params =
        json!({"novel": 1, "message": {"message_id": "same", "role": "ROLE_USER", "parts": parts, "novel": 1}});
    let reply = client.http.rpc("/", "SendMessage", params.clone()).header("a2a-version", "1.0.7").await;
    assert_lacks(reply.text(), "novel");
    let task = &reply.is(200)["result"]["task"];
    let parts = json!([{"text": "hi"}, {"raw": "AAEC", "mediaType": "a/b"}, parts[2]]);
    task.assert(json!({"artifacts": [{"parts": parts}], "history": [{"messageId": "same"}]}));
    assert_eq!(task["contextId"].str().strip_prefix("a2a_echo_").unwrap().len(), 36);
    assert!(task["status"]["timestamp"].str().ends_with('Z'));
    assert_eq!(client.get(task).await, *task);
    assert!(client.result("GetTask", json!({"id": task["id"], "historyLength": 0})).await.get("history").is_none());
    assert_ne!(client.result("SendMessage", params).await["task"]["id"], task["id"]);
}

#[tokio::test]
async fn a_finished_task_takes_nothing_more() {
    let oacp = serving("").await;
    let client = Client::new(&oacp, "echo");
    let id = client.send("hi").await["id"].take();
    assert_eq!(client.error("SendMessage", saying("more", json!({"taskId": id}))).await, -32004);
    assert_eq!(client.error("SubscribeToTask", json!({"id": id})).await, -32004);
    assert_eq!(client.error("CancelTask", json!({"id": id})).await, -32002);
}

#[tokio::test]
async fn subscribers_see_the_same_events_through_a_question() {
    let oacp = serving(&script("asks", ASKS, JSONL)).await;
    let client = Client::new(&oacp, "asks");
    let opening = client.call("SendStreamingMessage", wire::send("hi")).events().await.rest().await;
    assert_eq!(opening.last().unwrap()["result"]["statusUpdate"]["status"]["state"], wire::state("input-required"));
    let id = &opening[0]["result"]["task"]["id"];
    let subscribe = || client.call("SubscribeToTask", json!({"id": id})).events();
    let (first, second) = (subscribe().await, subscribe().await);
    assert_eq!(client.error("SendMessage", saying("x", json!({"taskId": id, "contextId": "other"}))).await, -32602);
    assert_eq!(answer(&client.send_with("this", json!({"taskId": id})).await), "that one");
    let events = first.rest().await;
    assert_eq!(events[0]["result"]["task"]["status"]["state"], wire::state("input-required"));
    assert_eq!(events.last().unwrap()["result"]["statusUpdate"]["status"]["state"], wire::state("completed"));
    assert_eq!(second.rest().await, events);
}

#[tokio::test]
async fn tasks_are_listed_newest_first_in_pages() {
    let oacp = serving("").await;
    let client = Client::new(&oacp, "echo");
    let (a, b, c) = (client.send("a").await, client.send("b").await, client.send("c").await);
    let page = client.result("ListTasks", json!({"pageSize": 2})).await;
    page.assert(json!({"tasks": [{"id": c["id"], "artifacts": null}, {"id": b["id"]}], "totalSize": 3}));
    let rest = client.result("ListTasks", json!({"pageToken": page["nextPageToken"], "includeArtifacts": true})).await;
    rest.assert(json!({"tasks": [a], "nextPageToken": ""}));
    client.result("ListTasks", json!({"contextId": b["contextId"]})).await.assert(json!({"tasks": [{"id": b["id"]}]}));
    client.result("ListTasks", json!({"status": "TASK_STATE_FAILED"})).await.assert(json!({"tasks": []}));
    assert_eq!(client.error("ListTasks", json!({"pageToken": "junk"})).await, -32602);
}
