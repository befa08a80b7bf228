//! Writing the model exactly, in a given style.

use std::collections::BTreeMap;

use crate::json::{Builder, Json, object};
use crate::{
    Artifact, Content, Dialect, Event, Message, Part, PushConfig, Role, SendRequest, State, Status, Style, Task,
};

impl Style {
    /// The result of a send, or one event of a stream.
    pub fn event(self, event: &Event) -> Json {
        self.stream_event(event, event.state().is_some_and(State::is_settled))
    }

    /// As [`Self::event`], for a task that is only borrowed.
    pub fn task_event(self, task: &Task) -> Json {
        if self.is_protobuf() { Json::of(&BTreeMap::from([("task", task)])) } else { self.task(task) }
    }

    /// One event of a stream. In 0.3, a status update says whether it is the last.
    pub fn stream_event(self, event: &Event, is_last: bool) -> Json {
        if self.is_protobuf() {
            return Json::of(event);
        }
        let update = |kind, task: &Option<String>, context: &Option<String>, metadata: &Option<Json>| {
            let ids = object().field("kind", kind).some("taskId", task.as_ref()).some("contextId", context.as_ref());
            ids.some("metadata", metadata.as_ref())
        };
        match event {
            Event::Task(task) => self.task(task),
            Event::Message(message) => tagged_message(message),
            Event::StatusUpdate(event) => update("status-update", &event.task_id, &event.context_id, &event.metadata)
                .field("status", &tagged_status(&event.status))
                .field("final", &is_last)
                .build(),
            Event::ArtifactUpdate(event) => {
                update("artifact-update", &event.task_id, &event.context_id, &event.metadata)
                    .field("artifact", &tagged_artifact(&event.artifact))
                    .field("append", &event.append)
                    .field("lastChunk", &event.last_chunk)
                    .build()
            }
        }
    }

    /// The result of a get or a cancel.
    pub fn task(self, task: &Task) -> Json {
        if self.is_protobuf() {
            return Json::of(task);
        }
        object()
            .field("kind", "task")
            .field("id", &task.id)
            .some("contextId", task.context_id.as_ref())
            .field("status", &tagged_status(&task.status))
            .list("artifacts", &task.artifacts.values().map(tagged_artifact).collect::<Vec<_>>())
            .list("history", &task.history.iter().map(tagged_message).collect::<Vec<_>>())
            .some("metadata", task.metadata.as_ref())
            .build()
    }

    /// The parameters of a send.
    pub fn send(self, request: &SendRequest, tenant: Option<&str>) -> Json {
        let options = object().some("historyLength", request.history_length);
        let webhook_key = match (self.dialect, self.is_protobuf()) {
            (Dialect::V1, _) => "taskPushNotificationConfig",
            (Dialect::V03, true) => "pushNotification",
            (Dialect::V03, false) => "pushNotificationConfig",
        };
        let options = options.some(webhook_key, request.push.as_ref().map(|config| self.webhook(config).build()));
        let params = match self.dialect {
            Dialect::V1 => {
                let options = options.some("returnImmediately", request.return_immediately.then_some(true));
                let asked = request.return_immediately || request.history_length.is_some() || request.push.is_some();
                let params = object().some("tenant", tenant).field("message", &request.message);
                params.some("configuration", asked.then(|| options.build()))
            }
            Dialect::V03 => {
                let message = if self.is_protobuf() { protobuf_message } else { tagged_message };
                // Servers of the 0.2 line require the list, and an empty one accepts anything.
                let options =
                    options.field("acceptedOutputModes", &[""; 0]).field("blocking", &!request.return_immediately);
                object().field("message", &message(&request.message)).field("configuration", &options.build())
            }
        };
        params.some("metadata", request.metadata.as_ref()).build()
    }

    /// The parameters of a get, a cancel or a subscription.
    pub fn task_params(self, id: &str, tenant: Option<&str>) -> Json {
        object().some("tenant", tenant.filter(|_| self.dialect == Dialect::V1)).field("id", id).build()
    }

    fn webhook(self, config: &PushConfig) -> Builder {
        let authentication = config.authentication.as_ref().map(|auth| {
            let scheme = match self.dialect {
                Dialect::V1 => object().field("scheme", &auth.scheme),
                Dialect::V03 => object().field("schemes", &[&auth.scheme]),
            };
            scheme.some("credentials", auth.credentials.as_ref()).build()
        });
        let fields = object().some("id", config.id.as_ref()).field("url", &config.url);
        fields.some("token", config.token.as_ref()).some("authentication", authentication)
    }

    pub fn push_config(self, task_id: &str, config: &PushConfig) -> Json {
        let fields = self.webhook(config);
        match self.dialect {
            Dialect::V1 => fields.field("taskId", task_id).build(),
            Dialect::V03 => object().field("taskId", task_id).field("pushNotificationConfig", &fields.build()).build(),
        }
    }

    pub fn push_configs(self, task_id: &str, configs: &[PushConfig]) -> Json {
        let configs: Vec<Json> = configs.iter().map(|config| self.push_config(task_id, config)).collect();
        match self.dialect {
            Dialect::V1 => object().field("configs", &configs).field("nextPageToken", "").build(),
            Dialect::V03 => Json::of(&configs),
        }
    }

    /// The result of an operation that returns nothing.
    pub fn nothing(self) -> Json {
        if self.is_protobuf() { object().build() } else { Json::of(&()) }
    }
}

fn message_fields(message: &Message) -> Builder {
    object()
        .field("messageId", &message.message_id)
        .some("contextId", message.context_id.as_ref())
        .some("taskId", message.task_id.as_ref())
        .some("metadata", message.metadata.as_ref())
        .list("extensions", &message.extensions)
}

fn tagged_message(message: &Message) -> Json {
    message_fields(message)
        .field("kind", "message")
        .field("role", if message.role == Role::User { "user" } else { "agent" })
        .field("parts", &message.parts.iter().map(tagged_part).collect::<Vec<_>>())
        .list("referenceTaskIds", &message.reference_task_ids)
        .build()
}

fn tagged_status(status: &Status) -> Json {
    let state = State::from_wire(status.state.wire_name()).unwrap_or(State::Unknown);
    let fields = object().field("state", &state).some("message", status.message.as_ref().map(tagged_message));
    fields.some("timestamp", status.timestamp.map(|time| time.precise())).build()
}

fn tagged_artifact(artifact: &Artifact) -> Json {
    object()
        .field("artifactId", &artifact.artifact_id)
        .some("name", artifact.name.as_ref())
        .some("description", artifact.description.as_ref())
        .field("parts", &artifact.parts.iter().map(tagged_part).collect::<Vec<_>>())
        .some("metadata", artifact.metadata.as_ref())
        .list("extensions", &artifact.extensions)
        .build()
}

fn tagged_part(part: &Part) -> Json {
    let tagged = |kind| object().field("kind", kind);
    let file = |key, value| tagged("file").field("file", &file_fields(part, key, value));
    let content = match &part.content {
        Content::Text(text) => tagged("text").field("text", text),
        Content::Raw(bytes) => file("bytes", bytes),
        Content::Url(url) => file("uri", url),
        Content::Data(data) => tagged("data").field("data", &data_object(data)),
    };
    content.some("metadata", part.metadata.as_ref()).build()
}

/// A message in 0.3's protobuf mapping, which has no field for referenced tasks.
fn protobuf_message(message: &Message) -> Json {
    let part = |part: &Part| {
        let file = |key, value| object().field("file", &file_fields(part, key, value));
        let content = match &part.content {
            Content::Text(text) => object().field("text", text),
            Content::Raw(bytes) => file("fileWithBytes", bytes),
            Content::Url(url) => file("fileWithUri", url),
            Content::Data(data) => object().field("data", &object().field("data", &data_object(data)).build()),
        };
        content.some("metadata", part.metadata.as_ref()).build()
    };
    let content: Vec<Json> = message.parts.iter().map(part).collect();
    message_fields(message).field("role", &message.role).field("content", &content).build()
}

fn file_fields(part: &Part, key: &str, value: &String) -> Json {
    object().field(key, value).some("name", part.filename.as_ref()).some("mimeType", part.media_type.as_ref()).build()
}

/// In 0.3 a data part must hold an object, so any other value goes under `value`.
fn data_object(data: &Json) -> Json {
    if data.get().starts_with('{') { data.clone() } else { object().field("value", data).build() }
}
