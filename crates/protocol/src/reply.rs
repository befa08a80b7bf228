//! Replies to agents that ask in words, but take the reply only as data of their framework's own shape.

use crate::json::{Json, Object, Value, object};
use crate::{Content, Part, State, Task};

impl Task {
    /// The part that the agent needs in place of a reply in plain words. There is none unless exactly one thing is
    /// asked, since the words could not be dealt out among several.
    pub fn reply_as_data(&self, reply: &[Part]) -> Option<Part> {
        let [reply] = reply else { return None };
        let words = reply.as_text()?;
        let question = self.status.message.as_ref().filter(|_| self.status.state == State::InputRequired)?;
        let data = question.parts.iter().find_map(|part| {
            let asked = part.data_fields()?;
            for_strands(&asked, words).or_else(|| for_agno(&asked, words))
        })?;
        Some(Content::Data(data).into())
    }
}

fn for_strands(asked: &Object, words: &str) -> Option<Json> {
    let id = only(asked.items("interrupts"))?.text("interruptId")?;
    let response = object().field("interruptId", &id).field("response", words).build();
    Some(object().field("interruptResponse", &response).build())
}

/// agno wants its requirement back, with the empty field filled in.
fn for_agno(asked: &Object, words: &str) -> Option<Json> {
    const FIELDS: &str = "user_input_schema";
    let requirement = only(asked.items("requirements"))?;
    let (empty, filled): (Vec<Value>, Vec<Value>) = requirement
        .items(FIELDS)
        .into_iter()
        .partition(|field| field.object().is_some_and(|field| !field.has("value")));
    let field = only(empty).filter(|field| field.text("field_type").as_deref() == Some("str"))?;
    let mut fields: Vec<Json> = filled.into_iter().map(Value::to_json).collect();
    fields.push(with_member(&field, "value", &Json::of(words)));
    Some(object().list("requirements", &[with_member(&requirement, FIELDS, &Json::of(&fields))]).build())
}

fn only(items: Vec<Value<'_>>) -> Option<Object<'_>> {
    let [item] = items[..] else { return None };
    item.object()
}

fn with_member(original: &Object, name: &str, value: &Json) -> Json {
    let others = original.members().filter(|(other, _)| *other != name);
    others.fold(object(), |copy, (other, value)| copy.field(other, &value.to_json())).field(name, value).build()
}
