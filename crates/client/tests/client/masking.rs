//! Secrets go from what an agent says, and nothing else changes.

use oacp_client::{Mask, Pieces};
use oacp_protocol::{Event, State, Style};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::mock::{Caller, Mock, Reply, plain, result, sse, task};

const KEY: &str = "sk-live-0123456789";

async fn caller(auth: Value, reply: Reply) -> Caller {
    let agent = Mock::script([reply]).await;
    agent.caller(Style::V1).with_login(agent.login(auth))
}

fn bearer(token: &str) -> Value {
    json!({"type": "bearer", "token": token})
}

fn header(name: &str, value: &str) -> Value {
    json!({"type": "header", "name": name, "value": value})
}

#[tokio::test]
async fn only_secrets_are_masked() {
    let basic = |password| json!({"type": "basic", "username": "ada", "password": password});
    for (auth, said, shown) in [
        (header("X-Project", "payments-api"), "payments-api is up", "payments-api is up"),
        (header("X-Author", "ada-lovelace"), "by ada-lovelace", "by ada-lovelace"),
        (header("X-ApiKey", "payments-api"), "payments-api is up", "******** is up"),
        (header("Authorization", "Token abcd-1234"), "got abcd-1234", "got ********"),
        (header("Cookie", "lang=en-US; sid=abcd-1234"), "en-US abcd-1234", "en-US ********"),
        (basic("hunter2"), "hunter2, YWRhOmh1bnRlcjI=, ada, hunter22", "********, ********, ada, hunter22"),
        (basic(r#"a"b\c/é-123"#), r#"a"b\c/é-123 {"k":"a\"b\\c\/\u00e9-123"}"#, r#"******** {"k":"********"}"#),
        (bearer("nabcdefg-1"), "line\nabcdefg-1", "line\nabcdefg-1"),
    ] {
        let mut caller = caller(auth, plain(result(json!({"message": {"parts": [{"text": said}]}})))).await;
        let Event::Message(message) = caller.open().await.unwrap().0 else { panic!("not a message") };
        assert_eq!(message.parts[0].as_text(), Some(shown));
        assert!(caller.trace.exchanges[0].request_headers.values().any(|value| value == "********"));
    }
}

#[tokio::test]
async fn ids_keys_and_numbers_stay_as_they_are() {
    let with = |secret: &str, quoted: &str| {
        let id = format!("{secret}-42");
        let data = json!({secret: [{"id": quoted}, quoted], "n": 1234567890123456789_u64});
        json!({"task": {
            "id": id, "contextId": id, "status": {"state": "TASK_STATE_WORKING"},
            "artifacts": [{"artifactId": id, "name": quoted, "parts": [{"data": data}, {"text": quoted}]}],
            "history": [{"messageId": id, "taskId": id, "role": "ROLE_AGENT", "referenceTaskIds": [id, id],
                         "parts": [{"text": quoted}], "metadata": {"taskId": quoted}}],
        }})
    };
    for secret in [KEY, "1234567890123456789", "TASK_STATE_WORKING", r#"","contextId":""#] {
        let mut caller = caller(bearer(secret), plain(result(with(secret, secret)))).await;
        let event = caller.open().await.unwrap().0;
        let expected = with(secret, "********");
        assert_eq!(serde_json::to_value(event).unwrap(), expected);
        assert_eq!(caller.trace.exchanges[0].response_body, result(expected).to_string());
    }
}

#[tokio::test]
async fn an_error_is_masked_before_it_is_cut_and_even_of_a_plain_word() {
    let message = format!("{} sesamesesame", "x".repeat(490));
    let error = json!({"error": {"code": -32000, "message": message, "data": {"id": "sesamesesame"}}});
    for reply in [plain(&error), plain(&error).status(401), plain(&message[200..]).status(401)] {
        let mut caller = caller(bearer("sesamesesame"), reply).await;
        let shown = format!("{} {:?}", caller.send().await.unwrap_err(), caller.trace);
        assert!(!shown.contains("sesame"), "{shown}");
    }
}

/// The text and the record of a stream of these chunks, with a status between each two.
async fn streamed(chunks: &[&str], ending: Option<Value>) -> (String, String) {
    let events = chunks.iter().enumerate().flat_map(|(place, text)| {
        let artifact = json!({"artifactId": "a", "parts": [{"text": text}]});
        let status = json!({"statusUpdate": {"taskId": "t", "status": {"state": "TASK_STATE_WORKING"}}});
        [json!({"artifactUpdate": {"taskId": "t", "artifact": artifact, "append": place > 0}}), status].map(result)
    });
    let events: Vec<Value> = [task(State::Working)].into_iter().chain(events).chain(ending).collect();
    let mut caller = caller(bearer(KEY), sse(&events)).await;
    let mut rest = caller.open().await.unwrap().1;
    let mut text = String::new();
    while let Some(event) = rest.next(&mut caller.trace).await {
        match event.unwrap() {
            Event::ArtifactUpdate(update) => {
                text.extend(update.artifact.parts.iter().filter_map(|part| part.as_text()))
            }
            event if event.state() == Some(State::Completed) => break,
            _ => {}
        }
    }
    (text, caller.trace.exchanges[0].response_body.clone())
}

#[tokio::test]
async fn a_secret_is_masked_across_the_chunks_of_a_stream() {
    let (text, record) = streamed(&["got sk-li", "ve-0123", "456789", "."], None).await;
    assert_eq!(text, "got ********.");
    assert!(!record.contains("0123") && !record.contains("456789"), "{record}");
}

#[tokio::test]
async fn what_only_begins_like_a_secret_is_not_lost() {
    for ending in [None, Some(task(State::Completed))] {
        assert_eq!(streamed(&["sk-live", "ly, sk-", "live-01"], ending).await.0, "sk-lively, sk-live-01");
    }
}

proptest! {
    #[test]
    fn however_a_text_is_cut_only_its_secret_goes(around in "[sk é-]{0,9}", size in 1..9_usize) {
        let mask = Mask::default().with(KEY);
        let letters: Vec<char> = format!("{around}{KEY}{around}sk-live").chars().collect();
        let mut pieces = Pieces::default();
        let passed: String = letters.chunks(size).map(|piece| pieces.pass(&mask, &String::from_iter(piece))).collect();
        let text = passed + &pieces.finish();
        let expected = |shown| format!("{around}{}********{around}sk-live", &KEY[..shown]);
        prop_assert!((0..=3).any(|shown| text == expected(shown)), "{text}");
    }
}
