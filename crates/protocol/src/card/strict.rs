//! The card checks of ADP Core, section 6.3.

use std::collections::HashSet;

use crate::json::{Object, Value};

#[derive(Clone, Copy)]
enum Rule {
    Text,
    FilledText,
    Object,
    List,
    FilledList,
    TextList,
    FilledTextList,
}

impl Rule {
    /// What the value should have been, if it is not that.
    fn broken_by(self, value: Option<Value>) -> Option<&'static str> {
        let text = value.and_then(Value::string);
        let list = value.and_then(Value::array);
        let all_text = |items: &Vec<Value>| items.iter().all(|item| item.string().is_some());
        let (holds, wanted) = match self {
            Self::Text => (text.is_some(), "a string"),
            Self::FilledText => (text.is_some_and(|text| !text.is_empty()), "a non-empty string"),
            Self::Object => (value.and_then(Value::object).is_some(), "an object"),
            Self::List => (list.is_some(), "an array"),
            Self::FilledList => (list.is_some_and(|items| !items.is_empty()), "a non-empty array"),
            Self::TextList => (list.is_some_and(|items| all_text(&items)), "an array of strings"),
            Self::FilledTextList => {
                (list.is_some_and(|items| !items.is_empty() && all_text(&items)), "a non-empty array of strings")
            }
        };
        (!holds).then_some(wanted)
    }
}

const CARD: [(&str, Rule); 8] = [
    ("name", Rule::FilledText),
    ("description", Rule::Text),
    ("version", Rule::FilledText),
    ("supportedInterfaces", Rule::FilledList),
    ("capabilities", Rule::Object),
    ("defaultInputModes", Rule::FilledTextList),
    ("defaultOutputModes", Rule::FilledTextList),
    ("skills", Rule::List),
];

pub(super) fn problems(card: &Object) -> Vec<String> {
    let mut problems = Vec::new();
    check(card, "", &CARD, &[("signatures", Rule::List)], &mut problems);
    for (path, interface) in objects(card, "supportedInterfaces", &mut problems) {
        check(&interface, &path, &[("url", Rule::Text), ("protocolBinding", Rule::Text)], &[], &mut problems);
    }
    let mut ids = HashSet::new();
    for (path, skill) in objects(card, "skills", &mut problems) {
        let required = [("id", Rule::FilledText), ("name", Rule::FilledText)];
        check(&skill, &path, &required, &[("tags", Rule::TextList)], &mut problems);
        if skill.text("id").is_some_and(|id| !ids.insert(id)) {
            problems.push(format!("{path}id: is used by an earlier skill"));
        }
    }
    problems
}

fn check(
    fields: &Object,
    path: &str,
    required: &[(&str, Rule)],
    optional: &[(&str, Rule)],
    problems: &mut Vec<String>,
) {
    for (name, rule) in required.iter().chain(optional.iter().filter(|(name, _)| fields.exact(name).is_some())) {
        problems.extend(rule.broken_by(fields.exact(name)).map(|wanted| format!("{path}{name}: must be {wanted}")));
    }
}

/// The objects of a list, each with the start of its members' paths.
fn objects<'a>(card: &Object<'a>, name: &str, problems: &mut Vec<String>) -> Vec<(String, Object<'a>)> {
    let mut objects = Vec::new();
    for (index, item) in card.exact(name).and_then(Value::array).unwrap_or_default().into_iter().enumerate() {
        match item.object() {
            Some(fields) => objects.push((format!("{name}[{index}]."), fields)),
            None => problems.push(format!("{name}[{index}]: must be an object")),
        }
    }
    objects
}
