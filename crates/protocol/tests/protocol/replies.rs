use oacp_protocol::{Content, Json, Message, Part, Role, State, Status, Task};
use serde_json::{Value, json};

fn asking(data: Value) -> Task {
    let parts = vec![Part::text("Which colour?"), Content::Data(Json::of(&data)).into()];
    let status =
        Status { state: State::InputRequired, message: Some(Message::new(Role::Agent, parts)), timestamp: None };
    Task { status, ..Task::default() }
}

fn reply_to(task: &Task) -> Option<Value> {
    task.reply_as_data(&[Part::text("teal")]).map(|part| json!(part)["data"].take())
}

fn interrupt() -> Value {
    json!({"interruptId": "v1:a", "name": "colour"})
}

fn field(name: &str, kind: &str, value: Value) -> Value {
    json!({"name": name, "field_type": kind, "value": value})
}

fn requiring(fields: &[Value]) -> Value {
    json!({"requirements": [{"id": "r", "tool_execution": {"tool_call_id": "c"}, "user_input_schema": fields}]})
}

#[test]
fn words_answer_the_one_interrupt_of_strands() {
    let response = json!({"interruptResponse": {"interruptId": "v1:a", "response": "teal"}});
    assert_eq!(reply_to(&asking(json!({"interrupts": [interrupt()]}))), Some(response));
}

#[test]
fn words_fill_the_one_empty_field_of_agno() {
    let with_colour = |colour| requiring(&[field("coats", "int", json!(2)), field("colour", "str", colour)]);
    assert_eq!(reply_to(&asking(with_colour(Value::Null))), Some(with_colour(json!("teal"))));
}

#[test]
fn words_stay_words_unless_one_text_is_asked_for() {
    let questions = [
        json!({"interrupts": [interrupt(), interrupt()]}),
        json!({"interrupts": [{"id": "another framework's"}]}),
        requiring(&[field("wall", "str", Value::Null), field("door", "str", Value::Null)]),
        requiring(&[field("coats", "int", Value::Null)]),
        requiring(&[]),
        json!({"requirements": ["a ladder"]}),
    ];
    for question in questions {
        assert_eq!(reply_to(&asking(question.clone())), None, "{question}");
    }
}

#[test]
fn a_reply_that_holds_data_is_left_alone() {
    let task = asking(json!({"interrupts": [interrupt()]}));
    let data = Part::from(Content::Data(Json::of(&json!({}))));
    assert_eq!(task.reply_as_data(&[Part::text("teal"), data.clone()]), None);
    assert_eq!(task.reply_as_data(&[data]), None);
}
