//! Programs that speak in events.

use super::*;

/// An agent that keeps its input in `input`, prints `output`, and exits with the status in `status`.
async fn replaying() -> (Oacp, Client) {
    let oacp = serving(&script("a", "cat > input; cat output; exit $(cat status)", JSONL)).await;
    oacp.write("status", "0");
    let client = Client::new(&oacp, "a");
    (oacp, client)
}

fn print(oacp: &Oacp, events: &[Value]) {
    oacp.write("output", events.iter().map(|event| format!("{event}\r\n")).collect::<String>());
}

#[tokio::test]
async fn history_holds_the_contexts_messages_and_answers() {
    let (oacp, client) = replaying().await;
    print(&oacp, &[wire::chunk("an", false), wire::chunk("swer", true)]);
    let first = client.send("first").await;
    assert_eq!(answer(&first), "answer");
    assert_ne!(first["id"], wire::TASK);
    print(&oacp, &[wire::update("input-required", "which?")]);
    let second = client.send_with("second", json!({"contextId": first["contextId"]})).await;
    print(&oacp, &[]);
    client.send_with("third", json!({"taskId": second["id"]})).await;

    let input: Value = serde_json::from_str(&oacp.read("input")).unwrap();
    let said = |role: &str, text: &str| json!({"role": format!("ROLE_{role}"), "parts": [{"text": text}]});
    let history = [said("USER", "first"), said("AGENT", "answer"), said("USER", "second"), said("AGENT", "which?")];
    input.assert(json!({"message": said("USER", "third"), "history": history}));
}

#[tokio::test]
async fn a_lone_message_is_a_direct_reply() {
    let (oacp, client) = replaying().await;
    print(&oacp, &[json!({"message": {"parts": [{"text": "hello"}]}})]);
    let reply = client.result("SendMessage", wire::send("hi")).await;
    reply.assert(json!({"task": null, "message": {"role": "ROLE_AGENT", "parts": [{"text": "hello"}]}}));
    let events = client.call("SendStreamingMessage", wire::send("hi")).events().await.rest().await;
    assert_has(events.last().unwrap().to_string(), "hello");
    assert_eq!(oacp.cli(&["send", "a", "hi"]).await.ok(), "hello\n");
}

#[tokio::test]
async fn a_bad_exit_overrules_a_success_but_not_a_refusal() {
    let (oacp, client) = replaying().await;
    oacp.write("status", "1");
    print(&oacp, &[wire::update("completed", "")]);
    assert_has(reason(&client.send("hi").await), "exit status: 1");
    print(&oacp, &[wire::update("rejected", "not today")]);
    client.send("hi").await["status"]
        .assert(json!({"state": wire::state("rejected"), "message": {"parts": [{"text": "not today"}]}}));
}
