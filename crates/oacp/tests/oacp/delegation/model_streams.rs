//! What providers really stream: calls in any numbering, and endings good and bad.

use super::model_apis::{anthropic, gemini, hello};
use super::provider::*;
use super::tool_servers::{ran, scripted, tool_server};
use super::*;

/// A fragment of a call to `act`, with these members. One with an `id` also has the tool's name.
fn fragment(members: Value, arguments: &str) -> Value {
    let name = members.get("id").map(|_| "act");
    json!({"tool_calls": [wire::with(members, json!({"function": {"name": name, "arguments": arguments}}))]})
}

#[tokio::test]
async fn each_call_runs_once_however_its_fragments_are_marked() {
    const A: &str = r#"{"a":{"n":1}}"#;
    const B: &str = r#"{"b":2}"#;
    let (head, tail) = A.split_at(5);
    let opening = |index: u32, id: &str, arguments| fragment(json!({"index": index, "id": id}), arguments);
    let more = |index: u32, arguments| fragment(json!({"index": index}), arguments);
    let unnumbered = |id: &str, arguments| fragment(json!({"id": id}), arguments);
    let cases = [
        (vec![opening(1, "a", head), more(1, tail)], vec![A]),
        (vec![unnumbered("a", head), fragment(json!({}), tail), unnumbered("b", B)], vec![A, B]),
        (vec![unnumbered("", A), unnumbered("", A), unnumbered("", B)], vec![A, A, B]),
        (vec![opening(0, "a", A), opening(0, "b", B)], vec![A, B]),
        (vec![opening(0, "a", head), opening(1, "b", ""), more(0, tail), more(1, B)], vec![A, B]),
        (vec![opening(0, "a", head), opening(0, "a", tail)], vec![A]),
        (vec![opening(0, "a", head), more(0, tail), opening(0, "a", A)], vec![A]),
        (vec![opening(0, "a", "{}"), more(0, head), more(0, tail)], vec![A]),
    ];
    let model =
        replying(cases.iter().flat_map(|(deltas, _)| [chunks(deltas, "tool_calls"), hello("openai")]).collect());
    let server = tool_server(&["act"]);
    let oacp = scripted("openai", &model, &server).await;
    let mut expected = Vec::new();
    for (deltas, calls) in cases {
        assert_eq!(answer(&Client::new(&oacp, "bot").send("hi").await), "hello");
        expected.extend(calls);
        expected.sort();
        assert_eq!(ran(&server), expected, "{deltas:?}");
    }
}

/// Each reply fails a task for this reason, with no tool run and no second request.
async fn assert_failures(kind: &str, cases: &[(String, &str)]) {
    let model = replying(cases.iter().map(|(reply, _)| reply.clone()).collect());
    let server = tool_server(&["act"]);
    let oacp = scripted(kind, &model, &server).await;
    for (reply, why) in cases {
        let task = Client::new(&oacp, "bot").send("hi").await;
        assert_eq!(task["status"]["state"], "TASK_STATE_FAILED", "{reply}");
        assert_has(oacp.task(&task).await.to_string(), why);
    }
    assert_eq!(model.seen("").len(), cases.len());
    assert!(ran(&server).is_empty());
}

#[tokio::test]
async fn an_ending_that_is_cut_empty_or_unknown_fails() {
    let call = [fragment(json!({"id": "a"}), "")];
    let half = [json!({"content": "half"})];
    let openai = [
        (chunks(&call, "length"), "token limit"),
        (chunks(&call, ""), "ended early"),
        (chunks(&half, "hush-key_spent"), "stopped early: ********"),
        (chunks(&half, "tool_calls"), "named none"),
        (chunks(&[json!({"content": "\n", "reasoning_content": "Hm."})], "stop"), "empty answer"),
        (chunks(&[json!({"refusal": "No."})], "stop"), "content filter"),
    ];
    assert_failures("openai", &openai).await;

    let half = json!([{"text": "half"}]);
    let gemini = [
        (events(&[gemini(json!([]), json!("MALFORMED_FUNCTION_CALL"))]), "MALFORMED_FUNCTION_CALL"),
        (events(&[gemini(half, Value::Null)]), "ended early"),
        (events(&[json!({"promptFeedback": {"blockReason": "OTHER"}})]), "content filter"),
    ];
    assert_failures("gemini", &gemini).await;

    let half = json!({"message": {"content": "half"}, "done": false});
    let ollama = [
        (format!("{half}\n{}\n", json!({"error": "out of memory"})), "out of memory"),
        (format!("{half}\n{}\n", json!({"done": true, "done_reason": "length"})), "token limit"),
        (format!("{half}\n"), "ended early"),
    ];
    assert_failures("ollama", &ollama).await;

    let call = [json!({"type": "tool_use", "id": "a", "name": "act", "input": {}})];
    assert_failures("anthropic", &[(anthropic(&[&call], "max_tokens"), "token limit")]).await;
}

#[tokio::test]
async fn a_finished_answer_needs_no_more_than_its_reason() {
    let last = |reason| json!({"choices": [{"delta": {"content": "hello"}, "finish_reason": reason}], "error": null});
    let thinking = json!({"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]});
    let replies = vec![
        events(&[last("stop")]),
        events(&[json!({"choices": []}), last("eos"), json!({"usage": {}})]),
        format!(": waiting\r\n\r\ndata: {}", last("end_turn")),
        chunks(&[json!({"content": [thinking, {"type": "text", "text": "hello"}]})], "stop"),
    ];
    let model = replying(replies.clone());
    let oacp = serving(&bot(&model, "")).await;
    for reply in replies {
        assert_eq!(answer(&Client::new(&oacp, "bot").send("hi").await), "hello", "{reply}");
    }
}

#[tokio::test]
async fn an_overload_is_tried_again_unless_the_caller_has_some_of_the_text() {
    let overload = json!({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}});
    let begun = |block: Value| events(&[json!({"index": 0, "content_block": block}), overload.clone()]);
    let call = json!({"type": "tool_use", "id": "a", "name": "act", "input": {}});
    let model = replying(vec![anthropic(&[&[call.clone()][..]], "tool_use"), begun(call), hello("anthropic")]);
    let server = tool_server(&["act"]);
    let oacp = scripted("anthropic", &model, &server).await;
    assert_eq!(answer(&Client::new(&oacp, "bot").send("hi").await), "hello");
    assert_eq!(ran(&server), ["{}"]);

    assert_failures("anthropic", &[(begun(json!({"type": "text", "text": "half"})), "Overloaded")]).await;
}
