use oacp_protocol::{Event, Json, Message, Part, Role, State};
use serde_json::{Value, json};

use crate::fixtures::{after, answer, assert_json, chunk, event, status};

fn artifact(parts: Value) -> Event {
    event(json!({"artifactUpdate": {"artifact": {"artifactId": "x", "parts": parts}}}))
}

#[test]
fn text_runs_on_data_stands_alone_and_files_are_left_out() {
    let parts = json!([{"text": "a"}, {"text": "b"}, {"data": {"n": 1}}, {"raw": "AA=="}, {"text": "c"}]);
    assert_eq!(answer(&after([artifact(parts)])), "ab\n{\"n\":1}\nc");
}

#[test]
fn the_status_message_is_the_answer_when_there_is_no_other() {
    assert_eq!(answer(&after([status(State::Completed, Some("42"))])), "42");
    assert_eq!(answer(&after([chunk("x", "42", false), status(State::Completed, Some("Done"))])), "42");
}

#[test]
fn a_question_or_the_reason_for_a_failure_follows_half_an_answer() {
    for state in [State::InputRequired, State::AuthRequired, State::Failed, State::Rejected] {
        assert_eq!(answer(&after([chunk("x", "Half", false), status(state, Some("Why"))])), "Half\n\nWhy");
        assert_eq!(answer(&after([chunk("x", "Half", false), status(state, None)])), "Half");
    }
}

#[test]
fn the_history_answers_once_settled_and_only_for_this_turn() {
    let history = json!([{"role": "user", "parts": [{"text": "Hi"}]}, {"role": "agent", "parts": [{"text": "Hello"}]}]);
    let task = |state| after([event(json!({"id": "t", "status": {"state": state}, "history": history}))]);
    assert_eq!(answer(&task("working")), "");
    let mut settled = task("input-required");
    assert_eq!(answer(&settled), "Hello");
    settled.record(&Message::new(Role::User, vec![Part::text("And now?")]));
    assert_eq!(answer(&settled), "");
    assert_eq!(settled.task.with_history(Some(1)).history[0].role, Role::User);
}

#[test]
fn adk_thoughts_and_tool_steps_are_kept_but_are_not_the_answer() {
    let tracked = after([
        artifact(json!([
            {"data": {"name": "add"}, "metadata": {"adk_type": "function_call"}},
            {"data": {"sum": 4}, "metadata": {"adk_type": "function_response"}},
            {"text": "So it is four.", "metadata": {"adk_thought": true}},
        ])),
        chunk("x", "4", true),
    ]);
    assert_eq!(answer(&tracked), "4");
    assert_eq!(
        tracked.task.artifacts["x"].parts.iter().map(Part::is_step).collect::<Vec<_>>(),
        [true, true, true, false]
    );
}

#[test]
fn an_adk_confirmation_offers_the_parts_that_approve_and_reject() {
    let asking = |state, name| {
        let message = json!({"parts": [{"data": {"id": "call-1", "name": name, "args": {"path": "x"}}}]});
        after([event(json!({"statusUpdate": {"status": {"state": state, "message": message}}}))]).task.confirmation()
    };
    let name = "adk_request_confirmation";
    assert!(asking("working", name).is_none() && asking("input-required", "other").is_none());
    let confirmation = asking("input-required", name).unwrap();
    assert_json(&confirmation.args.unwrap(), json!({"path": "x"}));
    for (part, confirmed) in [(confirmation.approve, true), (confirmation.reject, false)] {
        let data = json!({"id": "call-1", "name": name, "response": {"confirmed": confirmed}});
        assert_json(&Json::of(&part), json!({"data": data, "metadata": {"adk_type": "function_response"}}));
    }
}

#[test]
fn a_short_answer_looks_past_many_files_only_once_the_task_has_settled() {
    let parts = || artifact(Value::from_iter((0..5000).map(|_| json!({"url": "u"})).chain([json!({"text": "late"})])));
    let running = after([parts()]);
    assert_eq!([running.answer_text(2000), running.answer_text(usize::MAX)], ["", "late"]);
    assert_eq!(after([parts(), status(State::Completed, None)]).answer_text(2000), "late");
}

#[test]
fn a_question_of_adk_is_shown_in_its_own_words_and_once() {
    let data = json!({"name": "adk_request_input", "args": {"message": "Which colour?"}});
    let call = json!({"data": data, "metadata": {"adk_type": "function_call"}});
    let asking = |parts: Value| {
        let status = json!({"state": "input-required", "message": {"parts": parts}});
        answer(&after([event(json!({"statusUpdate": {"status": status}}))]))
    };
    assert_eq!(asking(json!([call])), "Which colour?");
    assert_eq!(asking(json!([{"text": "One thing."}, call])), "One thing.\n\nWhich colour?");
    assert_eq!(asking(json!([{"text": "Which colour?"}, call])), "Which colour?");
}

#[test]
fn an_interrupt_of_langgraph_is_shown_as_text_if_it_is_one() {
    let asking = |value: Value| {
        let parts = json!([{"data": {"id": "i", "value": value}}]);
        let artifact = json!({"artifactId": "q", "name": "Interrupt", "parts": parts});
        answer(&after([event(json!({"artifactUpdate": {"artifact": artifact}})), status(State::InputRequired, None)]))
    };
    assert_eq!(asking(json!("Which colour?")), "Which colour?");
    assert_eq!(asking(json!(["red", "teal"])), r#"{"id":"i","value":["red","teal"]}"#);
}

#[test]
fn tokens_that_a_cut_stream_missed_do_not_follow_the_answer_in_the_transcript() {
    let said = |text: &str| json!({"messageId": text, "role": "ROLE_AGENT", "parts": [{"text": text}]});
    for (missed, expected) in [
        (vec!["and", " afte", "r", " it", "."], vec!["Before, and after it."]),
        (vec![" it"], vec!["Before, and after it."]),
        (vec!["That", " is", " all", "."], vec!["Before, and after it.", "That is all."]),
    ] {
        let history = Value::from_iter(missed.into_iter().map(said));
        let artifacts = json!([{"artifactId": "a", "parts": [{"text": "Before, and after it."}]}]);
        let read = json!({"id": "t", "status": {"state": "completed"}, "history": history, "artifacts": artifacts});
        let tracked = after([event(json!({"task": read}))]);
        let shown: Vec<String> = tracked.transcript().iter().map(|passage| passage.text(usize::MAX)).collect();
        assert_eq!(shown, expected);
    }
}
