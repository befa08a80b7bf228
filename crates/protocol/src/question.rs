//! The words of questions that frameworks wrap in data.

use crate::{Part, parts_text};

/// ADK asks with a call of its own tool. That is a step, which no answer shows, so its words are put beside it.
pub(crate) fn with_adk_questions(mut parts: Vec<Part>) -> Vec<Part> {
    let questions: Vec<String> = parts.iter().filter_map(adk_question).collect();
    for question in questions {
        let said = parts_text(&parts, usize::MAX);
        if !said.contains(&question) {
            parts.push(Part::text(if said.is_empty() { question } else { format!("\n\n{question}") }));
        }
    }
    parts
}

fn adk_question(part: &Part) -> Option<String> {
    let call = part.metadata.as_ref().and_then(|_| part.data_fields())?;
    call.text("name").filter(|name| name == "adk_request_input")?;
    call.object("args")?.text("message")
}

/// What a LangGraph agent asks, if that is one text. Several interrupts are answered by their ids, so stay data.
pub(crate) fn langgraph_question(parts: &[&Part]) -> Option<Part> {
    let [part] = parts else { return None };
    Some(Part::text(part.data_fields()?.get("value")?.string()?))
}
