//! Agents that bend the specification, from card to ledger. The client's and the codecs' own tests have the variants.

use crate::support::*;

#[tokio::test]
async fn an_endpoint_that_the_card_has_wrong_is_found_at_the_cards_origin() {
    let (oacp, mock, empty) = (Oacp::start().await, Mock::echo(), Port::reserve());
    for (number, (endpoint, finding)) in [
        (format!("http://0.0.0.0:{}/rpc", empty.number), "wildcard_endpoint"),
        (format!("http://[::]:{}/rpc", empty.number), "wildcard_endpoint"),
        (format!("http://localhost:{}/rpc", oacp.port.number), "local_endpoint"),
        (format!("{}/rpc", empty.url()), "local_endpoint"),
        ("../rpc".into(), "relative_endpoint"),
    ]
    .into_iter()
    .enumerate()
    {
        let id = oacp.add(&mock.put(&format!("/cards/{number}"), wire::card("lost", &endpoint))).await;
        oacp.send(&id, "hi").await.assert(json!({"text": "echo: hi", "endpoint": mock.at("/rpc")}));
        oacp.finding(&id, finding).await;
    }
}

#[tokio::test]
async fn a_card_with_no_interface_that_we_speak_registers_and_says_so_when_called() {
    let mock = Mock::echo().card(json!({"supportedInterfaces": [{"url": "agent:50051", "protocolBinding": "GRPC"}]}));
    let (oacp, id) = Oacp::knowing(&mock).await;
    assert_has(oacp.agent(&id).await["endpointError"].str(), "GRPC");
    let task = oacp.send(&id, "hi").await;
    assert!(task["state"] == "error" && task["error"].str().contains("GRPC"), "{task}");
}

#[tokio::test]
async fn the_dialect_that_worked_is_used_for_the_task_and_remembered_until_the_card_changes() {
    let old = |state| json!({"kind": "task", "id": "r", "status": {"state": state}});
    let mock = Mock::agent(move |seen| match (seen.method.as_str(), seen.said()) {
        ("message/send", "invalid") => Answer::Error(-32602, "Invalid params"),
        ("message/send", _) => old("working").into(),
        ("tasks/get", _) => old("cancelled").into(),
        _ => Answer::Error(-32601, "Method not found"),
    });
    let (mut oacp, id) = Oacp::knowing(&mock).await;
    assert_eq!(oacp.submit(&id, json!({"text": "hi", "wait": true})).await["state"], "canceled");
    assert_eq!(mock.seen("SendMessage")[0].message()["messageId"], mock.seen("message/send")[0].message()["messageId"]);
    until("both findings", async || oacp.agent(&id).await["findings"].list().len() == 2).await;
    oacp.restart().await;
    oacp.agent(&id)
        .await
        .assert(json!({"endpoint": {"style": "v03"}, "findings": [{"code": "wrong_dialect"}, {"code": "state_name"}]}));
    assert_eq!(oacp.send(&id, "invalid").await["state"], "error");
    assert_eq!(mock.seen("SendMessage").len(), 1);

    mock.set_card(json!({"version": "2"}));
    oacp.probe(&id).await;
    oacp.agent(&id).await.assert(json!({"endpoint": {"style": "v1"}, "findings": []}));
}

#[tokio::test]
async fn refusals_of_streaming_and_of_returning_at_once_are_remembered() {
    let mock =
        Mock::agent(|seen| match seen.method == "SendMessage" && !seen.text.contains("returnImmediately\":true") {
            true => wire::done("plain").into(),
            false => Answer::Error(-32004, "Unsupported"),
        });
    let mock = mock.streaming();
    let (oacp, id) = Oacp::knowing(&mock).await;
    for calls in [3, 4] {
        oacp.task_when(&oacp.submit(&id, json!({"text": "hi", "wait": false})).await, json!({"text": "plain"})).await;
        assert_eq!(mock.seen("/rpc").len(), calls);
    }
}

#[tokio::test]
async fn a_task_is_sent_polled_and_cancelled_over_http_json_in_both_versions() {
    let oacp = Oacp::start().await;
    for (version, prefix) in [("1.0", "/api"), ("0.3", "/api/v1")] {
        let mock = Mock::empty();
        let interface = json!({"url": mock.at("/api/"), "protocolBinding": "REST", "protocolVersion": version});
        mock.set_card(json!({"supportedInterfaces": [interface]}));
        mock.put(&format!("{prefix}/message:send"), json!({"task": wire::task("working", "")}));
        mock.put(&format!("{prefix}/tasks/{}", wire::TASK), wire::task("input-required", "Sure?"));
        mock.put(&format!("{prefix}/tasks/{}:cancel", wire::TASK), wire::task("canceled", ""));
        let task = oacp.submit(&oacp.add(&mock.card_url()).await, json!({"text": "hi", "wait": true})).await;
        assert_eq!(task["text"], "Sure?");
        assert_eq!(oacp.act(&task, "cancel").await["state"], "canceled");
    }
}

#[tokio::test]
async fn a_sloppy_answer_is_read_and_each_slip_becomes_a_finding() {
    let status = json!({"state": "COMPLETED", "timestamp": "yesterday"});
    let task = json!({"id": "r", "sessionId": "s", "status": status, "artifacts": [{"parts": [{"type": "text", "text": "ok"}]}]});
    let mock = Mock::agent(move |_| Answer::json(json!({"jsonrpc": "2.0", "result": task, "error": null})));
    let (oacp, id) = Oacp::knowing(&mock).await;
    oacp.send(&id, "hi").await.assert(json!({"state": "completed", "contextId": "s", "text": "ok"}));
    for code in ["null_error", "bad_time", "old_spelling", "wrong_wrapping"] {
        oacp.finding(&id, code).await;
    }
}

#[tokio::test]
async fn of_two_agents_with_one_name_the_live_one_is_taken() {
    let (old, new) = (Mock::echo(), Mock::echo());
    let (oacp, old_id) = Oacp::knowing(&old).await;
    let new_id = oacp.add(&new.card_url()).await;
    let said = oacp.cli(&["send", "mock", "hi"]).await.exits(1).stderr;
    [&old_id, &new_id].into_iter().for_each(|id| assert_has(&said, id));
    old.on(CARD_PATH, |_| Answer::status(502));
    assert_eq!(oacp.cli(&["send", "mock", "hi"]).await.ok(), "echo: hi\n");
    assert!(old.seen("/rpc").is_empty());
}

#[tokio::test]
async fn one_agent_under_two_spellings_of_this_machine_is_no_clash() {
    let mock = Mock::echo();
    let (oacp, _) = Oacp::knowing(&mock).await;
    oacp.add(&format!("http://localhost:{}", mock.port.number)).await;
    assert_eq!(oacp.cli(&["send", "mock", "hi"]).await.ok(), "echo: hi\n");
}

#[tokio::test]
async fn a_send_answered_with_303_may_have_been_taken() {
    let mock = Mock::agent(|_| Answer::status(303).header("location", "/result"));
    let (oacp, id) = Oacp::knowing(&mock).await;
    let task = oacp.send(&id, "go").await;
    assert_eq!(task["state"], "unknown");
    assert_has(task["error"].str(), "303");
    assert_eq!((mock.seen("/rpc").len(), mock.seen("/result").len()), (1, 0));
}
