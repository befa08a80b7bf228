//! Reading a caller's parameters. Spelling is forgiven; a request that makes no sense is refused.

use super::{DecodeError, Decoder, role};
use crate::json::{Object, Value};
use crate::{
    Dialect, Fault, Json, ListQuery, Message, Method, PushAuth, PushConfig, Request, Role, SendRequest, State,
};

/// Ids are stored and indexed, so callers cannot make them large.
const MAX_ID: usize = 512;

impl From<DecodeError> for Fault {
    fn from(error: DecodeError) -> Self {
        Self::invalid(error.0)
    }
}

impl Decoder {
    pub fn request(&mut self, method: Method, params: &Object) -> Result<Request, Fault> {
        // In 0.3, `id` names the task even where a webhook is meant.
        let (task_key, push_key) =
            if self.expected.dialect == Dialect::V03 { ("id", "pushNotificationConfigId") } else { ("taskId", "id") };
        Ok(match method {
            Method::Send => Request::Send(self.send(params)?),
            Method::Stream => Request::Stream(self.send(params)?),
            Method::Get => Request::Get { id: id(params, "id")?, history_length: count(params, "historyLength")? },
            Method::List => Request::List(list(params)?),
            Method::Cancel => Request::Cancel { id: id(params, "id")? },
            Method::Subscribe => Request::Subscribe { id: id(params, "id")? },
            Method::SetPush => {
                let config = push(params.object("pushNotificationConfig").as_ref().unwrap_or(params))?;
                Request::SetPush { task_id: id(params, "taskId")?, config }
            }
            Method::GetPush => Request::GetPush { task_id: id(params, task_key)?, id: optional_id(params, push_key)? },
            Method::ListPush => Request::ListPush { task_id: id(params, task_key)? },
            Method::DeletePush => Request::DeletePush { task_id: id(params, task_key)?, id: id(params, push_key)? },
            Method::ExtendedCard => Request::ExtendedCard,
        })
    }

    fn send(&mut self, params: &Object) -> Result<SendRequest, Fault> {
        let message = params.object("message").ok_or_else(|| Fault::invalid("message must be an object"))?;
        let options = params.object("configuration").unwrap_or_default();
        let webhook = options.object("taskPushNotificationConfig").or_else(|| options.object("pushNotificationConfig"));
        let blocking = options.flag("blocking");
        Ok(SendRequest {
            message: self.caller_message(&message)?,
            metadata: metadata(params.json("metadata"))?,
            return_immediately: options.flag("returnImmediately").unwrap_or(blocking == Some(false)),
            history_length: count(&options, "historyLength")?,
            push: webhook.as_ref().map(push).transpose()?,
        })
    }

    fn caller_message(&mut self, fields: &Object) -> Result<Message, Fault> {
        let parts = fields.get("parts").or_else(|| fields.get("content")).and_then(Value::array);
        let parts = parts.ok_or_else(|| Fault::invalid("message.parts must be a list"))?;
        let role = match fields.text("role") {
            Some(name) => role(&name).ok_or_else(|| Fault::invalid("message.role must be ROLE_USER"))?,
            None => Role::User,
        };
        let message = Message {
            message_id: id(fields, "messageId")?,
            context_id: optional_id(fields, "contextId")?,
            task_id: optional_id(fields, "taskId")?,
            role,
            parts: parts.into_iter().map(|part| self.part(part)).collect::<Result<_, _>>()?,
            metadata: fields.json("metadata"),
            extensions: fields.texts("extensions"),
            reference_task_ids: fields.texts("referenceTaskIds"),
        };
        message.check().map_err(Fault::invalid)?;
        Ok(message)
    }
}

fn list(params: &Object) -> Result<ListQuery, Fault> {
    let state = params.text("status").filter(|name| !matches!(name.as_str(), "TASK_STATE_UNSPECIFIED" | "0"));
    let state = state.map(|name| State::from_wire(&name).ok_or_else(|| Fault::invalid("status is not a task state")));
    let page_size = count(params, "pageSize")?.unwrap_or(50);
    if !(1..=100).contains(&page_size) {
        return Err(Fault::invalid("pageSize must be from 1 to 100"));
    }
    let after = params.text("statusTimestampAfter").map(|time| crate::Timestamp::not_before(&time)).transpose();
    Ok(ListQuery {
        context_id: optional_id(params, "contextId")?,
        state: state.transpose()?,
        page_size,
        page_token: params.text("pageToken"),
        history_length: count(params, "historyLength")?,
        updated_after: after.map_err(|why| Fault::invalid(format!("statusTimestampAfter is {why}")))?,
        include_artifacts: params.flag("includeArtifacts").unwrap_or(false),
    })
}

fn push(fields: &Object) -> Result<PushConfig, Fault> {
    let authentication = fields.object("authentication").and_then(|auth| {
        let scheme = auth.text("scheme").or_else(|| auth.texts("schemes").into_iter().next())?;
        Some(PushAuth { scheme, credentials: auth.text("credentials") })
    });
    Ok(PushConfig {
        id: optional_id(fields, "id")?,
        url: fields.text("url").ok_or_else(|| Fault::invalid("a push notification config needs a url"))?,
        token: fields.text("token"),
        authentication,
    })
}

/// A task's history repeats the message, and the official clients cannot read a task with any other metadata.
fn metadata(json: Option<Json>) -> Result<Option<Json>, Fault> {
    match json {
        Some(json) if !json.get().starts_with('{') => Err(Fault::invalid("metadata must be an object")),
        json => Ok(json),
    }
}

fn optional_id(fields: &Object, name: &str) -> Result<Option<String>, Fault> {
    match fields.text(name) {
        Some(id) if id.len() > MAX_ID || id.contains(char::is_control) => {
            Err(Fault::invalid(format!("{name} must be at most {MAX_ID} bytes, with no control characters")))
        }
        id => Ok(id),
    }
}

fn id(fields: &Object, name: &str) -> Result<String, Fault> {
    optional_id(fields, name)?.ok_or_else(|| Fault::invalid(format!("{name} is required")))
}

fn count(fields: &Object, name: &str) -> Result<Option<usize>, Fault> {
    let read = |value: Value| value.integer().and_then(|number| usize::try_from(number).ok());
    let invalid = || Fault::invalid(format!("{name} must be a whole number, not negative"));
    fields.get(name).map(|value| read(value).ok_or_else(invalid)).transpose()
}
