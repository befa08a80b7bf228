//! How each kind of listener learns that an artifact is whole.

use super::*;

/// Writes its second line once the file `go` exists.
const TWO_LINES: &str = "echo one; until [ -e go ]; do sleep 0.05; done; echo two";

fn chunk(text: &str, append: bool, last_chunk: bool) -> Value {
    json!({"text": text, "append": append, "lastChunk": last_chunk})
}

/// The artifact events among these results, in either version, as `chunk` writes them.
fn chunks(results: impl IntoIterator<Item = Value>) -> Vec<Value> {
    let read = |result: Value| {
        let update = result.get("artifactUpdate").unwrap_or(&result);
        let parts = update.get("artifact")?["parts"].list();
        let text: String = parts.iter().map(|part| part["text"].str()).collect();
        Some(chunk(&text, update["append"] == true, update["lastChunk"] == true))
    };
    results.into_iter().filter_map(read).collect()
}

fn streamed(events: Vec<Value>) -> Vec<Value> {
    chunks(events.into_iter().map(|mut event| event["result"].take()))
}

async fn stream_of(program: &str, keys: &str) -> Vec<Value> {
    let oacp = serving(&script("agent", program, keys)).await;
    streamed(Client::new(&oacp, "agent").call("SendStreamingMessage", wire::send("hi")).events().await.rest().await)
}

/// A line of a `jsonl` program.
fn prints(id: &str, text: &str, flags: Value) -> String {
    let update = wire::with(json!({"artifact": {"artifactId": id, "parts": [{"text": text}]}}), flags);
    format!("echo '{}'\n", json!({"artifactUpdate": update}))
}

#[tokio::test]
async fn only_streams_of_version_1_end_with_the_whole_artifact() {
    let oacp = serving(&script("lines", TWO_LINES, "")).await;
    let hook = Mock::empty();
    hook.on("/", |_| Answer::status(200));
    let client = Client::new(&oacp, "lines");
    let configuration = json!({"configuration": {"taskPushNotificationConfig": {"url": hook.at("/")}}});
    let mut stream = client.call("SendStreamingMessage", wire::with(wire::send("hi"), configuration)).events().await;
    let first = stream.find(|event| event.data["result"]["artifactUpdate"].is_object()).await;
    let id = json!({"id": first.data["result"]["artifactUpdate"]["taskId"]});
    let late = client.call("SubscribeToTask", id.clone()).events().await;
    let old = Http::new(&format!("{}/a2a/lines", oacp.url())).bearer(ONE);
    let old = old.rpc("", "tasks/resubscribe", id.clone()).events().await;
    oacp.write("go", "");

    let second = chunk("two\n", true, false);
    let end_mark = chunk("", true, true);
    assert_eq!(streamed(stream.rest().await), [second.clone(), chunk("one\ntwo\n", false, true)]);
    assert_eq!(streamed(late.rest().await), [second.clone(), chunk("one\ntwo\n", false, true)]);
    assert_eq!(streamed(old.rest().await), [second.clone(), end_mark.clone()]);
    until("the end", async || hook.seen("/").iter().any(|seen| seen.text.contains("TASK_STATE_COMPLETED"))).await;
    let pushed = chunks(hook.seen("/").iter().map(|seen| seen.body.clone()));
    assert_eq!(pushed, [chunk("one\n", false, false), second, end_mark]);
    assert_eq!(answer(&client.get(&id).await), "one\ntwo\n");
}

#[tokio::test]
async fn each_artifact_is_closed_once_and_where_its_program_closes_it() {
    let program = [
        prints("open", "dropped", json!({})),
        prints("open", "a", json!({})),
        prints("closed", "b", json!({})),
        prints("open", "c", json!({"append": true})),
        prints("closed", "d", json!({"append": true, "lastChunk": true})),
        prints("single", "e", json!({"lastChunk": true})),
    ];
    let last_chunks = [chunk("bd", false, true), chunk("e", false, true), chunk("ac", false, true)];
    assert_eq!(stream_of(&program.concat(), JSONL).await[4..], last_chunks);
}

#[tokio::test]
async fn a_program_that_calls_every_chunk_the_last_is_not_repeated() {
    let program = prints("a", "x", json!({"append": true, "lastChunk": true})).repeat(3);
    let expected = [chunk("x", false, true), chunk("x", true, true), chunk("x", true, true)];
    assert_eq!(stream_of(&program, JSONL).await, expected);
}

#[tokio::test]
async fn half_an_answer_is_not_called_whole() {
    assert_eq!(stream_of("echo half; exit 1", "").await, [chunk("half\n", false, false)]);
}

#[tokio::test]
async fn an_answer_whose_json_is_too_large_for_one_event_is_not_repeated() {
    // Each of these bytes takes two in JSON.
    let chunks = stream_of("head -c 600000 /dev/zero | tr '\\0' '\\n'", "").await;
    assert_eq!(chunks.last(), Some(&chunk("", true, true)));
    assert_eq!(chunks.iter().map(|chunk| chunk["text"].str().len()).sum::<usize>(), 600_000);
}

#[tokio::test]
async fn each_turn_closes_only_what_it_wrote() {
    let asks = r#"echo '{"statusUpdate":{"status":{"state":"TASK_STATE_INPUT_REQUIRED"}}}'"#;
    let first_turn = prints("draft", "a", json!({})) + &prints("notes", "n", json!({})) + asks;
    let second_turn = prints("draft", "b", json!({"append": true}));
    let program = format!("if grep -q more; then {second_turn} else {first_turn}; fi");
    let oacp = serving(&script("asks", &program, JSONL)).await;
    let client = Client::new(&oacp, "asks");
    let first = client.call("SendStreamingMessage", wire::send("hi")).events().await.rest().await;
    let reply = saying("more", json!({"taskId": first[0]["result"]["task"]["id"]}));
    assert_eq!(streamed(first)[2..], [chunk("a", false, true), chunk("n", false, true)]);
    let second = client.call("SendStreamingMessage", reply).events().await.rest().await;
    assert_eq!(streamed(second), [chunk("b", true, false), chunk("ab", false, true)]);
}
