//! One answer, however it comes, in the API, the transcript and the command line.

use crate::support::*;

fn piece(text: &str) -> Value {
    json!({"message": {"messageId": "m", "role": "ROLE_AGENT", "parts": [{"text": text}]}})
}

fn holding(id: &str, part: Value, append: bool) -> Value {
    let artifact = json!({"artifactId": id, "name": "reply", "parts": [part]});
    json!({"artifactUpdate": {"taskId": wire::TASK, "artifact": artifact, "append": append}})
}

/// An agent that streams these events, and keeps nothing of its task but that it is completed.
fn streaming(answer: impl Fn() -> Answer + Send + Sync + 'static) -> Mock {
    let script = move |seen: &Seen| match seen.method.as_str() {
        "SendStreamingMessage" => answer(),
        _ => wire::task("completed", "").into(),
    };
    Mock::agent(script).streaming()
}

fn within_a_task(events: Vec<Value>) -> Mock {
    let whole = [vec![wire::task("working", "")], events, vec![wire::update("completed", "")]].concat();
    streaming(move || Answer::events(whole.clone()))
}

async fn last_block(oacp: &Oacp, task: &Value) -> Value {
    let mut transcript = oacp.panel().get(&task_path(task, "/transcript")).await.is(200);
    transcript["blocks"].as_array_mut().unwrap().pop().unwrap()
}

#[tokio::test]
async fn tokens_are_one_text_everywhere_whatever_carries_them() {
    let tokens = ["High ", "water ", "is at **", "six", "**."];
    let cases = [
        (within_a_task(tokens.map(piece).into()), "message_per_piece"),
        (streaming(move || Answer::events(tokens.map(piece))), "message_per_piece"),
        (within_a_task(tokens.map(|text| wire::update("working", text)).into()), "answer_in_progress"),
        (within_a_task(tokens.map(|text| holding(text, json!({"text": text}), false)).into()), "artifact_per_piece"),
    ];
    for (mock, finding) in cases {
        let (oacp, id) = Oacp::knowing(&mock).await;
        let task = oacp.send(&id, "tides?").await;
        task.assert(json!({"text": tokens.concat(), "error": null}));
        assert_has(last_block(&oacp, &task).await["parts"][0]["html"].str(), "is at <strong>six</strong>.");
        assert_eq!(oacp.cli(&["send", "mock", "tides?"]).await.ok().trim_end(), tokens.concat());
        oacp.finding(&id, finding).await;
    }
}

#[tokio::test]
async fn no_token_is_dropped_as_progress_however_many_there_are() {
    let tokens: Vec<String> = (0..40_000).map(|number| format!(" {number}")).collect();
    let mock = within_a_task(tokens.iter().map(|token| wire::update("working", token)).collect());
    let (oacp, id) = Oacp::knowing(&mock).await;
    let task = oacp.submit(&id, json!({"text": "count", "wait": false})).await;
    let listed = async || oacp.panel().get("/tasks").await.is(200)["items"][0]["state"] == "completed";
    until("the task to end", listed).await;
    assert!(oacp.task(&task).await["text"] == tokens.concat());
}

#[tokio::test]
async fn a_reply_ends_when_its_stream_falls_silent() {
    let feed = Feed::new();
    let mock = streaming(move || feed.answer([piece("The "), piece("tide")]));
    let oacp = Oacp::with_flags(&["--task-timeout", "2"]).await;
    let id = oacp.add(&mock.card_url()).await;
    oacp.send(&id, "tides?").await.assert(json!({"state": "replied", "text": "The tide"}));
    oacp.finding(&id, "reply_left_open").await;
}

#[tokio::test]
async fn half_a_reply_is_no_success_after_an_error_or_a_crash() {
    let error = json!({"jsonrpc": "2.0", "id": 1, "error": {"code": -32603, "message": "the model fell over"}});
    let body = format!("data: {}\n\ndata: {error}\n\n", json!({"result": piece("The ")}));
    let mock = streaming(move || Answer::http(200, "text/event-stream", body.clone()));
    let (mut oacp, id) = Oacp::knowing(&mock).await;
    let task = oacp.send(&id, "tides?").await;
    task.assert(json!({"state": "unknown", "text": "The "}));
    assert_has(task["error"].str(), "the model fell over");

    let feed = Feed::new();
    mock.on("/rpc", move |_| feed.answer([piece("The "), piece("tide")]));
    let task = oacp.submit(&id, json!({"text": "tides?", "wait": false})).await;
    until("both pieces", async || last_block(&oacp, &task).await["parts"][0]["text"] == "The tide").await;
    oacp.crash().await;
    let task = oacp.task_when(&task, json!({"state": "unknown", "text": "The tide"})).await;
    assert_has(task["error"].str(), "cut off");
}

#[tokio::test]
async fn tokens_that_the_agent_cannot_give_again_are_called_partial() {
    let start = [wire::task("working", ""), wire::update("working", "The"), wire::update("working", " tide")];
    let mock = streaming(move || Answer::events(start.clone()));
    let (oacp, id) = Oacp::knowing(&mock).await;
    let task = oacp.submit(&id, json!({"text": "tides?", "wait": true})).await;
    task.assert(json!({"state": "completed", "text": "The tide"}));
    assert_has(task["error"].str(), "may be partial");
}

#[tokio::test]
async fn a_file_in_chunks_or_in_a_data_url_is_one_file_everywhere() {
    let chunks = [json!({"raw": "YQ==", "filename": "a.txt"}), json!({"raw": "YmM="})];
    let chunks = chunks.map(|part| holding("f", part, true));
    let url = holding("f", json!({"url": "data:;base64,YWJj", "filename": "a.txt"}), false);
    for mock in [within_a_task(chunks.into()), within_a_task(vec![url])] {
        let (oacp, id) = Oacp::knowing(&mock).await;
        let task = oacp.send(&id, "go").await;
        let file = json!([{"name": "a.txt", "size": 3}]);
        task["files"].assert(file.clone());
        last_block(&oacp, &task).await["parts"].assert(file);
        assert_eq!(oacp.cli(&["task", "save", task["id"].str(), "out"]).await.ok(), "out/a.txt\n");
        assert_eq!(oacp.read("out/a.txt"), "abc");
    }
}

#[tokio::test]
async fn records_and_bare_statuses_are_read() {
    let progress = json!({"state": "working", "message": wire::message("ROLE_AGENT", "Looking it up.")});
    let body = format!("{}\x1e{}\x1e", json!({"result": progress}), json!({"result": wire::done("At six.")}));
    for media_type in ["text/plain; charset=UTF-8", "application/json-seq"] {
        let body = body.clone();
        let mock = streaming(move || Answer::http(200, media_type, body.clone()));
        let (oacp, id) = Oacp::knowing(&mock).await;
        oacp.send(&id, "tides?").await.assert(json!({"state": "completed", "text": "At six."}));
        oacp.finding(&id, "bare_status").await;
    }
}

#[tokio::test]
async fn a_secret_is_masked_whatever_carries_its_pieces() {
    let tokens = ["got sk-li", "ve-0123", "456789", "."];
    let stored = wire::done_with(tokens.map(|text| json!({"text": text})).into());
    let mocks = [
        within_a_task(tokens.iter().flat_map(|text| [piece(text), wire::update("working", "")]).collect()),
        within_a_task(tokens.map(|text| wire::update("working", text)).into()),
        within_a_task(tokens.map(|text| holding(&oacp_store::random_id("a"), json!({"text": text}), false)).into()),
        Mock::agent(move |_| stored.clone()),
    ];
    for mock in mocks {
        let (oacp, id) = Oacp::knowing(&mock).await;
        let login = json!({"auth": {"type": "bearer", "token": "sk-live-0123456789"}});
        oacp.panel().request("PUT", &agent_path(&id, "/connection")).json(login).await.is(200);
        let task = oacp.send(&id, "go").await;
        assert_eq!(task["text"], "got ********.");
        assert!(!task.to_string().contains("ve-0123"), "{task}");
    }
}
