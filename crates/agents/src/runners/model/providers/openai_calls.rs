//! Tool calls from their fragments. Servers number them from 0, from 1, all alike or not at all, and may give no ids.

use std::collections::HashSet;

use oacp_protocol::json::{Builder, Object, object};
use oacp_protocol::{Json, new_id};
use serde_json::json;

use super::{arguments_of, index_of, text_of};
use crate::runners::model::chat::{Call, Reply};

#[derive(Default)]
pub(super) struct Calls(Vec<Fragment>);

/// A piece of a call, or all its pieces so far.
struct Fragment {
    index: Option<i64>,
    call: Call,
    /// Where Gemini puts a thought signature.
    extra_content: Option<Json>,
}

impl Calls {
    pub fn add(&mut self, fragment: &Object) {
        let function = fragment.object("function").unwrap_or_default();
        let call = Call {
            id: fragment.text("id"),
            name: text_of(&function, "name"),
            arguments: arguments_of(&function, "arguments"),
        };
        let next = Fragment { index: index_of(fragment), call, extra_content: fragment.json("extra_content") };
        match self.nearest(&next).filter(|earlier| !earlier.is_followed_by_another(&next.call)) {
            Some(earlier) => earlier.extend(next),
            None => self.0.push(next),
        }
    }

    /// The call that a fragment may belong to.
    fn nearest(&mut self, next: &Fragment) -> Option<&mut Fragment> {
        let is_in_place = |earlier: &Fragment| next.index.is_none() || earlier.index == next.index;
        let has_its_id = |earlier: &Fragment| next.call.id.is_some() && earlier.call.id == next.call.id;
        let by_id = self.0.iter().rposition(|earlier| is_in_place(earlier) && has_its_id(earlier));
        let position = by_id.or_else(|| self.0.iter().rposition(is_in_place))?;
        self.0.get_mut(position)
    }

    /// Adds the calls to the model's message, each with an id of its own for its result to name.
    pub fn finish(self, message: Builder) -> Reply {
        let mut ids = HashSet::new();
        let mut echoed = Vec::new();
        let mut calls = Vec::new();
        for Fragment { mut call, extra_content, .. } in self.0 {
            call.id = call.id.filter(|id| ids.insert(id.clone())).or_else(|| Some(new_id()));
            let function = json!({"name": call.name, "arguments": call.echoed().get()});
            let echo = object().field("id", &call.id).field("type", "function").field("function", &function);
            echoed.push(echo.some("extra_content", extra_content).build());
            calls.push(call);
        }
        Reply { message: message.list("tool_calls", &echoed).build(), calls }
    }
}

impl Fragment {
    /// Whether `next` begins a call. A name alone does not say so, since some servers repeat it in each fragment.
    fn is_followed_by_another(&self, next: &Call) -> bool {
        let call = &self.call;
        if next.name.is_empty() || call.name.is_empty() {
            return false;
        }
        let ids = call.id.as_ref().zip(next.id.as_ref());
        if next.name != call.name || ids.is_some_and(|(one, other)| one != other) {
            return true;
        }
        let opens_arguments = next.arguments.trim_start().starts_with('{');
        opens_arguments && self.is_whole() && !self.is_restated_by(next)
    }

    fn is_whole(&self) -> bool {
        Json::parse(&self.call.arguments).is_ok()
    }

    /// Some servers send `{}` before the arguments, and some send the whole call once more at its end.
    fn is_restated_by(&self, next: &Call) -> bool {
        let is_same_call = next.name.is_empty() || (next.id.is_some() && next.id == self.call.id);
        let is_repeated = || self.is_whole() && next.object() == self.call.object();
        is_same_call && next.arguments.starts_with('{') && (self.call.arguments == "{}" || is_repeated())
    }

    fn extend(&mut self, next: Self) {
        if self.is_restated_by(&next.call) {
            self.call.arguments.clear();
        }
        self.call.arguments.push_str(&next.call.arguments);
        if self.call.name.is_empty() {
            self.call.name = next.call.name;
        }
        self.call.id = self.call.id.take().or(next.call.id);
        self.extra_content = self.extra_content.take().or(next.extra_content);
    }
}
