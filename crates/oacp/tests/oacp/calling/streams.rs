//! Streams, as the ledger reads them.

use crate::support::*;

/// An agent that streams its answer from the feed, and otherwise says that it is working.
fn fed(feed: &Feed) -> Mock {
    let feed = feed.clone();
    Mock::agent(move |seen| match seen.method.as_str() {
        "SendStreamingMessage" => feed.answer([wire::task("working", "")]),
        "CancelTask" => wire::task("canceled", "").into(),
        _ => wire::task("working", "").into(),
    })
    .streaming()
}

async fn started(mock: &Mock) -> (Oacp, Value) {
    let (oacp, id) = Oacp::knowing(mock).await;
    let task = oacp.submit(&id, json!({"text": "go", "wait": false})).await;
    let task = oacp.task_when(&task, json!({"remoteTaskId": wire::TASK})).await;
    (oacp, task)
}

#[tokio::test]
async fn chunks_show_as_they_come_and_a_state_settles_an_open_stream() {
    for (state, text) in [("completed", "Hello"), ("input-required", "Hello\n\nMore?")] {
        let feed = Feed::new();
        let mock = fed(&feed);
        let (oacp, task) = started(&mock).await;
        mock.on("/rpc", |_| Answer::never());
        feed.send(wire::chunk("Hel", false));
        oacp.task_when(&task, json!({"state": "working", "text": "Hel"})).await;
        for event in [wire::reply("an aside"), wire::update("working", "thinking"), wire::chunk("lo", true)] {
            feed.send(event);
        }
        feed.send(wire::update(state, "More?"));
        let task = oacp.task_when(&task, json!({"state": state, "text": text, "artifactCount": 1})).await;
        assert_has(task["messages"].to_string(), "an aside");
    }
}

#[tokio::test]
async fn a_refresh_or_a_cancel_in_the_middle_of_a_stream_doubles_and_loses_nothing() {
    let feed = Feed::new();
    let mock = fed(&feed);
    let (oacp, task) = started(&mock).await;
    feed.send(wire::chunk("a", false));
    oacp.task_when(&task, json!({"text": "a"})).await;
    mock.on("/rpc", |seen| match seen.method.as_str() {
        "GetTask" => wire::with(wire::done("ab"), json!({"status": {"state": wire::state("working")}})),
        _ => wire::task("canceled", ""),
    });
    oacp.act(&task, "refresh").await;
    feed.send(wire::chunk("b", true));
    feed.send(wire::chunk("c", true));
    oacp.task_when(&task, json!({"text": "abc"})).await;
    oacp.act(&task, "cancel").await.assert(json!({"state": "canceled", "text": "abc"}));
}

#[tokio::test]
async fn a_cut_stream_is_subscribed_to_and_never_sent_again() {
    let (feed, gate) = (Feed::new(), Gate::default());
    let (later, done) = (feed.clone(), gate.clone());
    let mock = Mock::agent(move |seen| match seen.method.as_str() {
        "SendStreamingMessage" => Answer::events([wire::task("working", ""), wire::chunk("one ", false)]),
        "SubscribeToTask" => later.answer([]),
        _ if done.is_open() => wire::done("one two three").into(),
        _ => wire::task("working", "").into(),
    });
    let mock = mock.streaming();
    let (oacp, task) = started(&mock).await;
    mock.wait_for("GetTask", 1).await;
    gate.open();
    feed.send(wire::chunk("three", true));
    feed.send(wire::update("completed", ""));
    oacp.task_when(&task, json!({"state": "completed", "text": "one two three"})).await;
    let methods: Vec<String> = mock.seen("/rpc").into_iter().map(|seen| seen.method).collect();
    assert_eq!(methods, ["SendStreamingMessage", "SubscribeToTask", "GetTask", "GetTask"]);
    oacp.finding(task["agentId"].str(), "stream_cut").await;
}

#[tokio::test]
async fn however_a_subscription_is_refused_the_task_is_got() {
    for code in [-32001, -32602, -32004, -32601, -32603, 404] {
        let mock = Mock::agent(move |seen| match seen.method.as_str() {
            "SendStreamingMessage" => Answer::events([wire::task("working", "")]),
            "SubscribeToTask" if code == 404 => Answer::status(404),
            "SubscribeToTask" => {
                let refusal = json!({"jsonrpc": "2.0", "id": 1, "error": {"code": code, "message": "no"}});
                Answer::http(200, "text/event-stream", format!("data: {refusal}\n\n"))
            }
            _ if seen.earlier < 4 => wire::task("working", "").into(),
            _ => wire::done("done").into(),
        });
        let mock = mock.streaming();
        let (oacp, task) = started(&mock).await;
        oacp.task_when(&task, json!({"state": "completed", "text": "done", "error": null})).await;
        assert!(mock.seen("/rpc").iter().all(|seen| seen.header("a2a-version") == "1.0"));
    }
}

#[tokio::test]
async fn a_failure_after_half_an_answer_says_partial_and_no_reason_given() {
    let mock = Mock::agent(|_| Answer::events([wire::chunk("half", false), wire::update("failed", "")])).streaming();
    let (oacp, id) = Oacp::knowing(&mock).await;
    let said = oacp.cli(&["send", &id, "go"]).await.exits(6);
    assert_eq!(said.stdout, "half\n");
    ["partial", "no reason given"].into_iter().for_each(|words| assert_has(&said.stderr, words));
    oacp.finding(&id, "no_reason").await;
}

#[tokio::test]
async fn an_answer_past_the_cap_fails_visibly_in_one_event_or_in_many() {
    let mock = Mock::agent(|seen| {
        let size: usize = seen.said().parse().unwrap();
        let chunks = (0..20_000 / size).map(|_| wire::chunk(&"x".repeat(size), true));
        Answer::events(chunks.chain([wire::update("completed", "")]))
    });
    let (oacp, mock) = (Oacp::with_flags(&["--max-task-bytes", "10000"]).await, mock.streaming());
    let id = oacp.add(&mock.card_url()).await;
    for size in ["20000", "500"] {
        let task = oacp.send(&id, size).await;
        assert_eq!(task["state"], "failed");
        assert_has(task["error"].str(), "10000 bytes");
    }
}

#[tokio::test]
async fn thousands_of_chunks_are_all_kept_while_the_detail_stays_bounded() {
    let chunks = || (0..3000).map(|number| wire::chunk(&format!("{number},"), number > 0));
    let mock = Mock::agent(move |_| Answer::events(chunks().chain([wire::update("completed", "")]))).streaming();
    let (oacp, id) = Oacp::knowing(&mock).await;
    let task = oacp.send(&id, "count").await;
    assert_eq!(task["text"], (0..3000).map(|number| format!("{number},")).collect::<String>());
    assert_eq!(task["events"].list().len(), 500);
    assert_eq!(oacp.panel().all(&task_path(&task, "/events"), &[]).await.list().len(), 3002);
}

#[tokio::test]
async fn a_stream_that_names_no_task_or_has_no_events_is_no_success() {
    let mock = Mock::agent(|seen| match seen.said() {
        "empty" => Answer::events([]),
        _ => Answer::events([json!({"artifactUpdate": {"artifact": {"parts": [{"text": "stray"}]}}})]),
    });
    let mock = mock.streaming();
    let (oacp, id) = Oacp::knowing(&mock).await;
    for text in ["empty", "nameless"] {
        assert_eq!(oacp.send(&id, text).await["state"], "unknown");
    }
    assert_eq!(mock.seen("/rpc").len(), 2);
}

#[tokio::test]
async fn names_metadata_and_empty_parts_count_towards_the_cap_while_they_are_held() {
    let mock = Mock::agent(|seen| {
        let members: Value = serde_json::from_str(seen.said()).unwrap();
        let chunk = |number: usize| {
            let artifact = json!({"artifactId": number.to_string(), "parts": [{"text": "x"}]});
            let artifact = wire::with(artifact, members.clone());
            json!({"artifactUpdate": {"taskId": wire::TASK, "artifact": artifact, "append": true}})
        };
        Answer::events((0..30).map(chunk).chain([wire::update("completed", "")]))
    });
    let (oacp, mock) = (Oacp::with_flags(&["--max-task-bytes", "10000"]).await, mock.streaming());
    let (id, long) = (oacp.add(&mock.card_url()).await, "y".repeat(1000));
    for (members, state) in [
        (json!({"metadata": {"m": long}}), "failed"),
        (json!({"description": long}), "failed"),
        (json!({"parts": [{"url": "u", "filename": long}]}), "failed"),
        (json!({"parts": vec![json!({"data": {}}); 50]}), "failed"),
        (json!({"artifactId": "same", "name": long, "metadata": {"m": long}}), "completed"),
    ] {
        assert_eq!(oacp.send(&id, &members.to_string()).await["state"], state, "{members}");
    }
}

/// An agent that asks `First?`, and answers a follow-up with this question on a stream that it leaves open.
fn asking_again(question: &'static str) -> Mock {
    let feed = Feed::new();
    Mock::agent(move |seen| match (seen.method.as_str(), seen.earlier) {
        ("SendStreamingMessage", 0) => Answer::events([wire::task("input-required", "First?")]),
        ("SendStreamingMessage", _) => feed.answer([wire::task("input-required", question)]),
        _ => Answer::never(),
    })
    .streaming()
}

#[tokio::test]
async fn an_open_stream_answers_a_follow_up_with_a_new_question_at_once_and_with_the_old_one_in_the_end() {
    for (question, seconds) in [("Second?", "3600"), ("First?", "3")] {
        let (oacp, mock) = (Oacp::with_flags(&["--task-timeout", seconds]).await, asking_again(question));
        let task = oacp.send(&oacp.add(&mock.card_url()).await, "go").await;
        oacp.follow_up(&task, "this").await;
        oacp.task_when(&task, json!({"state": "input-required", "sending": false, "text": question})).await;
    }
}

#[tokio::test]
async fn a_stream_is_asked_for_uncompressed() {
    let mock = Mock::agent(|_| Answer::events([wire::done("whole")])).streaming();
    let (oacp, id) = Oacp::knowing(&mock).await;
    oacp.send(&id, "go").await;
    assert_eq!(mock.seen("SendStreamingMessage")[0].header("accept-encoding"), "identity");
}
