//! Reading any dialect into the model, by shape, and noting what had to be forgiven.

mod request;

use indexmap::IndexMap;
use serde::{Deserialize, Deserializer};

use crate::json::{Object, Value};
use crate::question::with_adk_questions;
use crate::text::excerpt;
use crate::{
    Artifact, ArtifactUpdate, Content, Event, Findings, Json, Message, Part, Quirk, Role, State, Status, StatusUpdate,
    Style, Task, Timestamp,
};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct DecodeError(pub String);

type Result<T> = std::result::Result<T, DecodeError>;

/// Reads objects in any spelling. The expected style only decides what counts as a finding.
#[derive(Debug)]
pub struct Decoder {
    expected: Style,
    pub findings: Findings,
}

impl Decoder {
    pub fn new(expected: Style) -> Self {
        Self { expected, findings: Findings::default() }
    }

    /// Reads the result of a send, or one event of a stream.
    pub fn event(&mut self, value: Value) -> Result<Event> {
        self.result(value, self.expected.is_protobuf())
    }

    /// Reads the result of a get or a cancel, which no dialect wraps.
    pub fn snapshot(&mut self, value: Value) -> Result<Event> {
        self.result(value, false)
    }

    fn result(&mut self, value: Value, expect_wrapper: bool) -> Result<Event> {
        let outer = self.object(value, "the result")?;
        let names_a_state = outer.text("state").is_some_and(|name| State::from_wire(&name).is_some());
        if names_a_state && bare_kind(&outer).is_none() {
            return self.bare_status(value, &outer);
        }
        let wrappers = ["task", "statusUpdate", "artifactUpdate", "message", "msg"];
        let wrapper =
            wrappers.into_iter().filter(|_| !outer.has("status")).find_map(|key| Some((key, outer.object(key)?)));
        if wrapper.is_some() != expect_wrapper {
            self.findings.note(Quirk::WrongWrapping, "");
        }
        let (kind, fields) = match wrapper {
            Some(wrapped) => wrapped,
            None => (bare_kind(&outer).ok_or_else(|| unrecognized(value))?, outer),
        };
        Ok(match kind {
            "task" => Event::Task(self.task_from(&fields)?),
            "statusUpdate" => Event::StatusUpdate(StatusUpdate {
                task_id: fields.text("taskId").or_else(|| fields.text("id")),
                context_id: self.context_id(&fields),
                status: self.status(fields.get("status").ok_or_else(|| missing("a status update", "status"))?)?,
                metadata: fields.json("metadata"),
            }),
            "artifactUpdate" => Event::ArtifactUpdate(self.artifact_update(&fields)?),
            _ => Event::Message(self.message_from(&fields)),
        })
    }

    fn bare_status(&mut self, value: Value, fields: &Object) -> Result<Event> {
        self.findings.note(Quirk::BareStatus, "");
        Ok(Event::StatusUpdate(StatusUpdate {
            task_id: fields.text("taskId"),
            context_id: self.context_id(fields),
            status: self.status(value)?,
            metadata: None,
        }))
    }

    fn task_from(&mut self, fields: &Object) -> Result<Task> {
        let mut artifacts = IndexMap::new();
        for (position, value) in fields.items("artifacts").into_iter().filter(|value| !value.is_null()).enumerate() {
            let mut artifact = self.artifact(value).unwrap_or_else(|_| Artifact::new("", self.parts(Some(value))));
            while artifact.artifact_id.is_empty() || artifacts.contains_key(&artifact.artifact_id) {
                artifact.artifact_id = format!("{}#{position}", artifact.artifact_id);
            }
            artifacts.insert(artifact.artifact_id.clone(), artifact);
        }
        Ok(Task {
            id: self.required_id(fields, "id"),
            context_id: self.context_id(fields),
            status: self.status(fields.get("status").ok_or_else(|| missing("a task", "status"))?)?,
            artifacts,
            history: fields.items("history").into_iter().filter_map(|value| self.message(value).ok()).collect(),
            metadata: fields.json("metadata"),
        })
    }

    fn artifact_update(&mut self, fields: &Object) -> Result<ArtifactUpdate> {
        let artifact = fields.get("artifact").ok_or_else(|| missing("an artifact update", "artifact"))?;
        Ok(ArtifactUpdate {
            task_id: fields.text("taskId").or_else(|| fields.text("id")),
            context_id: self.context_id(fields),
            artifact: self.artifact(artifact)?,
            append: fields.flag("append").unwrap_or(false),
            last_chunk: fields.flag("lastChunk").unwrap_or(false),
            metadata: fields.json("metadata"),
        })
    }

    fn status(&mut self, value: Value) -> Result<Status> {
        if value.scalar().is_some() {
            self.findings.note(Quirk::WrongType, "status is not an object");
            return Ok(Status { state: self.state(Some(value)), ..Status::default() });
        }
        let fields = self.object(value, "status")?;
        let message = fields.get("message").or_else(|| fields.get("update")).and_then(|value| self.message(value).ok());
        let timestamp = fields.text("timestamp").and_then(|text| self.time(&text));
        Ok(Status { state: self.state(fields.get("state")), message, timestamp })
    }

    fn state(&mut self, value: Option<Value>) -> State {
        let name = value.and_then(Value::scalar).unwrap_or_default();
        let state = State::from_wire(name.strip_suffix(".0").unwrap_or(&name));
        let spelling = |protobuf| state.map(|state| if protobuf { state.wire_name() } else { state.as_str() });
        let protobuf = self.expected.is_protobuf();
        // 0.3's protobuf spells this one state with two Ls.
        let official = protobuf && self.expected != Style::V1 && name == "TASK_STATE_CANCELLED";
        if spelling(!protobuf) == Some(&name) {
            self.findings.note(Quirk::WrongDialect, "");
        } else if spelling(protobuf) != Some(&name) && !official {
            self.findings.note(Quirk::StateName, &name);
        }
        state.unwrap_or(State::Working)
    }

    fn time(&mut self, text: &str) -> Option<Timestamp> {
        text.parse().ok().or_else(|| {
            self.findings.note(Quirk::BadTime, "status.timestamp");
            format!("{text}Z").parse().ok()
        })
    }

    fn message(&mut self, value: Value) -> Result<Message> {
        if let Some(text) = value.string() {
            self.findings.note(Quirk::WrongType, "a message is a string");
            return Ok(Message { parts: vec![Part::text(text)], ..Message::default() });
        }
        let fields = self.object(value, "a message")?;
        Ok(self.message_from(&fields))
    }

    fn message_from(&mut self, fields: &Object) -> Message {
        Message {
            message_id: self.required_id(fields, "messageId"),
            context_id: self.context_id(fields),
            task_id: fields.text("taskId"),
            role: fields.text("role").and_then(|name| role(&name)).unwrap_or(Role::Agent),
            parts: with_adk_questions(self.parts(fields.get("parts").or_else(|| fields.get("content")))),
            metadata: fields.json("metadata"),
            extensions: fields.texts("extensions"),
            reference_task_ids: fields.texts("referenceTaskIds"),
        }
    }

    fn artifact(&mut self, value: Value) -> Result<Artifact> {
        let fields = self.object(value, "an artifact")?;
        Ok(Artifact {
            artifact_id: self.required_id(&fields, "artifactId"),
            name: fields.text("name"),
            description: fields.text("description"),
            parts: self.parts(fields.get("parts")),
            metadata: fields.json("metadata"),
            extensions: fields.texts("extensions"),
        })
    }

    fn parts(&mut self, value: Option<Value>) -> Vec<Part> {
        let Some(value) = value else { return Vec::new() };
        let items = value.array().unwrap_or_else(|| {
            self.findings.note(Quirk::WrongType, "parts is not a list");
            vec![value]
        });
        let forgiving = |item: Value| {
            // An answer is worth more than its form: what we cannot read is kept as text or data.
            self.part(item).unwrap_or_else(|_| {
                self.findings.note(Quirk::UnknownPart, "");
                item.string().map_or_else(|| Content::Data(item.to_json()).into(), Part::text)
            })
        };
        items.into_iter().map(forgiving).collect()
    }

    fn part(&mut self, value: Value) -> Result<Part> {
        let fields = self.object(value, "a part")?;
        if fields.has("type") && !fields.has("kind") {
            self.findings.note(Quirk::OldSpelling, "type");
        }
        let file = fields.object("file").unwrap_or_default();
        let first = |names: &[&str]| names.iter().find_map(|name| fields.text(name).or_else(|| file.text(name)));
        let text = fields.get("text").and_then(Value::string);
        let content = if let Some(text) = text.as_ref().filter(|text| !text.is_empty()) {
            Content::Text(text.to_string())
        } else if let Some(bytes) = first(&["raw", "bytes", "fileWithBytes"]) {
            Content::Raw(bytes)
        } else if let Some(url) = first(&["url", "uri", "fileWithUri"]) {
            Content::Url(url)
        } else if let Some(data) = fields.exact("data").filter(|data| text.is_none() || !data.is_null()) {
            let nested = self.expected.is_protobuf() && self.expected.dialect == crate::Dialect::V03;
            Content::Data(
                data.object().filter(|_| nested).and_then(|outer| outer.get("data")).unwrap_or(data).to_json(),
            )
        } else if text.is_some() {
            Content::Text(String::new())
        } else if fields.has("raw") || file.has("bytes") || file.has("fileWithBytes") {
            Content::Raw(String::new())
        } else {
            return Err(DecodeError("a part needs one of text, raw, url and data".into()));
        };
        let is_file = matches!(content, Content::Raw(_) | Content::Url(_));
        let filename = fields.text("filename").or_else(|| file.text("name").filter(|_| is_file));
        Ok(Part { content, filename, media_type: first(&["mediaType", "mimeType"]), metadata: fields.json("metadata") })
    }

    fn object<'a>(&mut self, value: Value<'a>, what: &str) -> Result<Object<'a>> {
        let fields = value.object().ok_or_else(|| DecodeError(format!("{what} must be an object")));
        let fields = fields.inspect_err(|error| self.findings.note(Quirk::WrongType, &error.0))?;
        if fields.has_snake_case() {
            self.findings.note(Quirk::SnakeCase, "in answers");
        }
        Ok(fields)
    }

    fn required_id(&mut self, fields: &Object, name: &str) -> String {
        fields.text(name).unwrap_or_else(|| {
            self.findings.note(Quirk::EmptyId, name);
            String::new()
        })
    }

    fn context_id(&mut self, fields: &Object) -> Option<String> {
        fields.text("contextId").or_else(|| {
            let session = fields.text("sessionId")?;
            self.findings.note(Quirk::OldSpelling, "sessionId");
            Some(session)
        })
    }
}

/// What an unwrapped result is: by its `kind`, else by the fields present.
fn bare_kind(fields: &Object) -> Option<&'static str> {
    Some(match fields.text("kind").or_else(|| fields.text("type")).as_deref() {
        Some("task") => "task",
        Some("message") => "message",
        Some("status-update") => "statusUpdate",
        Some("artifact-update") => "artifactUpdate",
        _ if fields.has("artifact") => "artifactUpdate",
        _ if fields.has("status") && (fields.has("final") || !fields.has("id")) && !fields.has("artifacts") => {
            fields.object("status").map(|_| "statusUpdate")?
        }
        _ if fields.has("status") => "task",
        _ if fields.has("parts") || (fields.has("content") && fields.has("role")) => "message",
        _ => return None,
    })
}

fn role(name: &str) -> Option<Role> {
    match name.to_ascii_lowercase().trim_start_matches("role_") {
        "user" | "1" => Some(Role::User),
        "agent" | "2" => Some(Role::Agent),
        _ => None,
    }
}

fn missing(what: &str, field: &str) -> DecodeError {
    DecodeError(format!("{what} has no {field}"))
}

fn unrecognized(value: Value) -> DecodeError {
    DecodeError(format!("the result is no task, message or update: {}", excerpt(value.source(), 200)))
}

/// Stored and typed-in objects are read by the same code as those off the wire.
macro_rules! deserialize_with {
    ($($type:ty: $read:ident),*) => {$(
        impl<'de> Deserialize<'de> for $type {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
                let json = Json::deserialize(deserializer)?;
                Decoder::new(Style::V1).$read(json.value()).map_err(serde::de::Error::custom)
            }
        }
    )*};
}

deserialize_with!(Part: part, Message: message, Artifact: artifact);
