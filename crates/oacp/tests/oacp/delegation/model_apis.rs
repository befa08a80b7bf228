//! Each provider's own API: its address, its key, its options, and what it needs back in a round of tool calls.

use super::provider::*;
use super::tool_servers::{ran, scripted, tool_server};
use super::*;

pub fn gemini(parts: Value, reason: Value) -> Value {
    json!({"candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": reason}]})
}

/// Anthropic's events for these blocks, each given as its start and its deltas.
pub fn anthropic(blocks: &[&[Value]], reason: &str) -> String {
    let mut all = vec![json!({"type": "message_start", "message": {"content": []}}), json!({"type": "ping"})];
    for (index, block) in blocks.iter().enumerate() {
        all.push(json!({"type": "content_block_start", "index": index, "content_block": block[0]}));
        all.extend(
            block[1..].iter().map(|delta| json!({"type": "content_block_delta", "index": index, "delta": delta})),
        );
        all.push(json!({"type": "content_block_stop", "index": index}));
    }
    all.extend([json!({"type": "message_delta", "delta": {"stop_reason": reason}}), json!({"type": "message_stop"})]);
    events(&all)
}

/// A whole answer from a provider of this type.
pub fn hello(kind: &str) -> String {
    let block = [json!({"type": "text", "text": ""}), json!({"type": "text_delta", "text": "hello"})];
    match kind {
        "anthropic" => anthropic(&[&block], "end_turn"),
        "gemini" => events(&[gemini(json!([{"text": "hm", "thought": true}, {"text": "hello"}]), json!("STOP"))]),
        "ollama" => format!("{}\n{}", json!({"message": {"content": "hello"}, "done": false}), json!({"done": true})),
        _ => chunks(&[json!({"content": "hello"})], "stop"),
    }
}

/// The request that follows a round in which the tool `act` was called for Paris and for Tokyo.
async fn after_round(kind: &str, round: String) -> Value {
    let model = replying(vec![round, hello(kind)]);
    let server = tool_server(&["act"]);
    let oacp = scripted(kind, &model, &server).await;
    assert_eq!(answer(&Client::new(&oacp, "bot").send("hi").await), "hello");
    assert_eq!(ran(&server), [r#"{"city":"Paris"}"#, r#"{"city":"Tokyo"}"#]);
    model.seen("")[1].body.clone()
}

#[tokio::test]
async fn a_request_has_the_address_key_model_and_options_that_were_given() {
    let options = "options = { temperature = 0.25, think = false, safetySettings = [], max_tokens = 9 }";
    for (kind, path, header, key, body) in [
        ("openai", "chat/completions?v=1", "authorization", "Bearer hush-key", json!({"temperature": 0.25})),
        ("anthropic", "messages?v=1", "x-api-key", "hush-key", json!({"model": "qwen3-max", "max_tokens": 9})),
        (
            "gemini",
            "models/qwen3-max:streamGenerateContent?v=1&alt=sse",
            "x-goog-api-key",
            "hush-key",
            json!({"generationConfig": {"temperature": 0.25}, "safetySettings": [], "temperature": null}),
        ),
        (
            "ollama",
            "api/chat?v=1",
            "authorization",
            "Bearer hush-key",
            json!({"model": "qwen3-max", "options": {"temperature": 0.25, "think": null}, "think": false}),
        ),
    ] {
        let model = replying(vec![hello(kind); 2]);
        let tables = bot(&model, "").replace("openai", kind).replace("/v1", "/v1/?v=1");
        let tables = tables.replace("'tiny'", &format!("'qwen3-max'\n{options}"));
        let oacp = serving(&tables).await;
        assert_eq!(answer(&Client::new(&oacp, "bot").send("hi").await), "hello", "{kind}");
        reload(&oacp, &file(&tables.replace("api_key = 'hush-key'", ""))).await;
        Client::new(&oacp, "bot").send("hi").await;

        let seen = model.seen(&format!("/v1/{path}"));
        seen[0].body.assert(body);
        assert_eq!(seen[0].header(header), key);
        assert!(!seen[1].headers.contains_key(header), "{kind}");
    }
}

#[test]
fn an_option_cannot_replace_the_conversation() {
    let file = "[providers.models.openai.m]\nmodel = 'm'\noptions = { stream = false }";
    assert_has(toml::from_str::<oacp::ConfigFile>(file).unwrap_err().to_string(), "stream cannot be an option");
}

#[tokio::test]
async fn openai_gets_its_reasoning_and_signatures_back() {
    let signature = json!({"google": {"thought_signature": "sig"}});
    let call = |city: &str| json!({"name": "act", "arguments": json!({"city": city}).to_string()});
    let deltas = [
        json!({"reasoning_content": "Let ", "reasoning_details": [{"type": "reasoning.text", "text": "Let "}]}),
        json!({"reasoning_content": "me.", "reasoning_details": [{"type": "reasoning.text", "text": "me."}]}),
        json!({"reasoning_details": [{"type": "reasoning.text", "signature": "s"}]}),
        json!({"tool_calls": [{"id": "a", "function": call("Paris"), "extra_content": signature}]}),
        json!({"tool_calls": [{"id": "a", "function": call("Tokyo")}]}),
    ];
    let messages = &after_round("openai", chunks(&deltas, "stop")).await["messages"];
    messages[2].assert(json!({
        "reasoning_content": "Let me.",
        "reasoning_details": [{"type": "reasoning.text", "text": "Let me.", "signature": "s"}],
        "tool_calls": [{"id": "a", "extra_content": signature}, {"function": call("Tokyo")}],
    }));
    assert_eq!(messages[3]["tool_call_id"], "a");
    assert_ne!(messages[4]["tool_call_id"], "a");
    assert_eq!(messages[4]["tool_call_id"], messages[2]["tool_calls"][1]["id"]);
}

#[tokio::test]
async fn anthropic_gets_its_thinking_back() {
    let input = |json: &str| json!({"type": "input_json_delta", "partial_json": json});
    let call = |id: &str, input: Value| json!({"type": "tool_use", "id": id, "name": "act", "input": input});
    let redacted = json!({"type": "redacted_thinking", "data": "x"});
    let thinking = [
        json!({"type": "thinking", "thinking": ""}),
        json!({"type": "thinking_delta", "thinking": "Hm."}),
        json!({"type": "signature_delta", "signature": "sig"}),
    ];
    let paris = [call("a", json!({})), input(""), input("{\"city\":"), input(" \"Paris\"}")];
    let rest = [redacted.clone(), json!({"type": "text", "text": ""}), call("b", json!({"city": "Tokyo"}))];
    let round = anthropic(&[&thinking, &rest[..1], &rest[1..2], &paris, &rest[2..]], "tool_use");
    let request = after_round("anthropic", round).await;
    let thought = json!({"type": "thinking", "thinking": "Hm.", "signature": "sig"});
    assert_eq!(
        request["messages"][1]["content"],
        json!([thought, redacted, call("a", json!({"city": "Paris"})), rest[2]])
    );
    assert_eq!(request["messages"][2]["content"].each("tool_use_id"), ["a", "b"]);
    request.assert(json!({"max_tokens": 64000, "tools": [{"name": "act", "input_schema": {"type": "object"}}]}));
}

#[tokio::test]
async fn gemini_gets_its_thought_signatures_back() {
    let paris = json!({"functionCall": {"name": "act", "args": {"city": "Paris"}}, "thoughtSignature": "sig"});
    let tokyo = json!({"functionCall": {"id": "b", "name": "act", "args": {"city": "Tokyo"}}});
    let round = events(&[gemini(json!([paris]), Value::Null), gemini(json!([tokyo, {"text": ""}]), json!("STOP"))]);
    let contents = &after_round("gemini", round).await["contents"];
    assert_eq!(contents[1], json!({"role": "model", "parts": [paris, tokyo]}));
    let response = |id: Value| json!({"functionResponse": {"id": id, "name": "act", "response": {"output": "act"}}});
    contents[2].assert(json!({"role": "user", "parts": [response(Value::Null), response(json!("b"))]}));
}

#[tokio::test]
async fn ollama_gets_a_message_for_each_result() {
    let calls = ["Paris", "Tokyo"].map(|city| json!({"function": {"name": "act", "arguments": {"city": city}}}));
    let round = json!({"message": {"thinking": "Hm.", "tool_calls": calls}, "done": true, "done_reason": "stop"});
    let messages = &after_round("ollama", round.to_string()).await["messages"];
    let result = json!({"role": "tool", "tool_name": "act", "content": "act"});
    messages.assert(json!([{}, {}, {"thinking": "Hm.", "tool_calls": calls}, result, result]));
}
