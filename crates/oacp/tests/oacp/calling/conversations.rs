//! Follow-ups.

use crate::support::*;

/// Asks a question, and echoes the answer to it.
fn asker() -> Mock {
    Mock::agent(|seen| match seen.said() {
        "" | "start" => wire::task("input-required", "Which city?"),
        "refuse" => json!({"nonsense": true}),
        text => wire::done(text),
    })
}

#[tokio::test]
async fn an_answer_goes_into_the_task_and_a_later_message_starts_the_next() {
    let mock = asker();
    let (oacp, id) = Oacp::knowing(&mock).await;
    let first = oacp.send(&id, "start").await;
    first.assert(json!({"state": "input-required", "text": "Which city?"}));
    let answered = oacp.follow_up(&first, "Oslo").await;
    answered.assert(json!({"id": first["id"], "text": "Oslo", "inputText": "start", "messageCount": 2}));
    let second = oacp.follow_up(&first, "and Bergen").await;
    let third = oacp.follow_up(&second, "and Bodø").await;
    let conversation = oacp.panel().all("/tasks", &[("conversationId", first["id"].str())]).await;
    assert_eq!(conversation.each("id"), [&third, &second, &first].map(|task| task["id"].str()));

    let sent = mock.seen("SendMessage");
    sent[0].message().assert(json!({"taskId": null, "contextId": null}));
    sent[1].message().assert(json!({"taskId": wire::TASK, "contextId": wire::CONTEXT}));
    sent[2].message().assert(json!({"taskId": null, "contextId": wire::CONTEXT, "referenceTaskIds": [wire::TASK]}));
}

#[tokio::test]
async fn a_reply_keeps_its_context_for_the_next_message() {
    let mock = Mock::agent(|_| wire::reply("hello"));
    let (oacp, id) = Oacp::knowing(&mock).await;
    let task = oacp.send(&id, "hi").await;
    task.assert(json!({"state": "replied", "text": "hello", "remoteTaskId": null, "contextId": wire::CONTEXT}));
    assert_eq!(oacp.follow_up(&task, "more").await["conversationId"], task["id"]);
    mock.seen("SendMessage")[1].message().assert(json!({"contextId": wire::CONTEXT, "referenceTaskIds": null}));
}

#[tokio::test]
async fn a_failed_follow_up_leaves_the_question_standing() {
    let mock = asker();
    let (oacp, id) = Oacp::knowing(&mock).await;
    let task = oacp.follow_up(&oacp.send(&id, "start").await, "refuse").await;
    assert!(task["state"] == "input-required" && task["error"].is_string(), "{task}");
    oacp.follow_up(&task, "Oslo").await.assert(json!({"state": "completed", "error": null}));
}

#[tokio::test]
async fn a_follow_up_that_is_answered_under_a_new_id_is_followed_there() {
    let renamed = |task| wire::with(task, json!({"id": "remote-2", "contextId": ""}));
    let mock = Mock::agent(move |seen| match (seen.said(), seen.body["params"]["id"].as_str()) {
        ("Oslo", _) => renamed(wire::task("working", "")),
        (_, Some("remote-2")) => renamed(wire::done("sunny")),
        _ => wire::task("input-required", "Which city?"),
    });
    let (oacp, id) = Oacp::knowing(&mock).await;
    let task = oacp.follow_up(&oacp.send(&id, "start").await, "Oslo").await;
    oacp.task_when(&task, json!({"remoteTaskId": "remote-2", "contextId": wire::CONTEXT, "text": "sunny"})).await;
    oacp.finding(&id, "new_task_id").await;
}

#[tokio::test]
async fn a_read_that_began_before_the_latest_answer_is_ignored() {
    let gate = Gate::default();
    let held = gate.clone();
    let mock = Mock::agent(move |seen| match (seen.method.as_str(), seen.said()) {
        ("GetTask", _) if seen.earlier >= 2 => Answer::never(),
        ("GetTask", _) => Answer::from(wire::task("input-required", "First?")).after(&held),
        (_, "start") => wire::task("input-required", "First?").into(),
        _ => wire::task("input-required", "Second?").into(),
    });
    let (oacp, id) = Oacp::knowing(&mock).await;
    let task = oacp.send(&id, "start").await;
    mock.wait_for("GetTask", 1).await;
    let overtake = async {
        mock.wait_for("GetTask", 2).await;
        oacp.follow_up(&task, "one").await;
        gate.open();
    };
    assert_eq!(tokio::join!(oacp.act(&task, "refresh"), overtake).0["text"], "Second?");
}

#[tokio::test]
async fn a_streamed_follow_up_that_opens_with_the_old_question_is_read_on() {
    let mock = Mock::agent(|seen| match seen.said() {
        "Oslo" => Answer::events([
            wire::task("input-required", "Which city?"),
            wire::chunk("sunny", false),
            wire::update("completed", ""),
        ]),
        _ => wire::task("input-required", "Which city?").into(),
    });
    let mock = mock.streaming();
    let (oacp, id) = Oacp::knowing(&mock).await;
    oacp.follow_up(&oacp.send(&id, "start").await, "Oslo").await.assert(json!({"state": "completed", "text": "sunny"}));
}

#[tokio::test]
async fn a_follow_up_that_is_answered_with_a_message_keeps_that_message() {
    let mock = Mock::agent(|seen| match seen.said() {
        "Oslo" => wire::reply("Which Oslo?"),
        _ => wire::task("input-required", "Which city?"),
    });
    let (oacp, id) = Oacp::knowing(&mock).await;
    let task = oacp.follow_up(&oacp.send(&id, "start").await, "Oslo").await;
    assert_has(task["messages"].to_string(), "Which Oslo?");
    task.assert(json!({"state": "input-required", "sending": false, "error": null}));
}

#[tokio::test]
async fn a_parts_metadata_must_be_an_object() {
    let mock = Mock::echo();
    let (oacp, id) = Oacp::knowing(&mock).await;
    let body = json!({"parts": [{"text": "hi", "metadata": "note"}]});
    assert_has(oacp.panel().post(&agent_path(&id, "/tasks"), body).await.is(422).to_string(), "must be an object");
}
