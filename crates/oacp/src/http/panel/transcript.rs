//! A task in the form that the UI shows.

use axum::extract::State;
use oacp_protocol::{Content, Json, Part, Role, Task, parts_text};
use serde::Serialize;
use utoipa::ToSchema;

use super::{files, markdown};
use crate::http::error::{ApiError, Result};
use crate::http::input::Path;
use crate::http::{Shared, shapes};

/// How much of one task's text is rendered as Markdown. The rest is shown as it is.
const MARKDOWN_BYTES: usize = 256 << 10;
const PROGRESS_LINES: usize = 50;

#[derive(Serialize, ToSchema)]
pub struct Transcript {
    #[schema(value_type = shapes::Task)]
    task: Json,
    blocks: Vec<Block>,
    progress: Vec<String>,
    confirmation: Option<Confirmation>,
}

#[derive(Serialize, ToSchema)]
struct Block {
    /// `user` or `agent`.
    role: &'static str,
    name: Option<String>,
    parts: Vec<ShownPart>,
}

#[derive(Serialize, ToSchema)]
struct ShownPart {
    /// Whether it is a thought or a tool step, and so no part of the answer.
    step: bool,
    #[serde(flatten)]
    content: Shown,
}

#[derive(Serialize, ToSchema)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Shown {
    Text {
        text: String,
        html: Option<String>,
    },
    Data {
        json: String,
    },
    #[serde(rename_all = "camelCase")]
    File {
        name: Option<String>,
        media_type: Option<String>,
        size: usize,
        href: String,
        image: bool,
    },
    #[serde(rename_all = "camelCase")]
    Link {
        name: Option<String>,
        media_type: Option<String>,
        url: String,
    },
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Confirmation {
    args_text: Option<String>,
    #[schema(value_type = Object)]
    approve: Part,
    #[schema(value_type = Object)]
    reject: Part,
}

/// Messages and artifacts in reading order.
pub(super) fn passages(task: &Task) -> impl Iterator<Item = (Role, Option<&String>, &[Part])> {
    let end = task.artifacts_position();
    let said = task.history.iter().map(|message| (message.role, None, &message.parts[..]));
    let made = task.artifacts.values().map(|artifact| (Role::Agent, artifact.name.as_ref(), &artifact.parts[..]));
    said.clone().take(end).chain(made).chain(said.skip(end))
}

fn shown(part: &Part, href: impl FnOnce() -> String) -> ShownPart {
    let (name, media_type) = (part.filename.clone(), part.media_type.clone());
    let content = match &part.content {
        Content::Text(text) => Shown::Text { text: text.clone(), html: None },
        Content::Data(data) => Shown::Data { json: data.get().to_owned() },
        Content::Raw(encoded) => Shown::File {
            name,
            media_type,
            size: part.size(),
            href: href(),
            image: files::raster_type(encoded).is_some(),
        },
        Content::Url(url) => Shown::Link { name, media_type, url: url.clone() },
    };
    ShownPart { step: part.is_step(), content }
}

impl Transcript {
    fn of(task: &oacp_ledger::Task) -> Self {
        let blocks = passages(&task.tracked.task).enumerate().map(|(block, (role, name, parts))| {
            let show = |(index, part)| shown(part, || format!("/api/panel/tasks/{}/files/{block}/{index}", task.id()));
            Block {
                role: if role == Role::User { "user" } else { "agent" },
                name: name.cloned(),
                parts: parts.iter().enumerate().map(show).collect(),
            }
        });
        let progress = task.tracked.progress.iter().skip(task.tracked.progress.len().saturating_sub(PROGRESS_LINES));
        let confirmation = task.tracked.task.confirmation();
        Self {
            task: task.summary(2000).fields().build(),
            blocks: blocks.collect(),
            progress: progress.map(|message| parts_text(&message.parts, 500)).filter(|line| !line.is_empty()).collect(),
            confirmation: confirmation.map(|asked| Confirmation {
                args_text: asked.args.map(Json::into_string),
                approve: asked.approve,
                reject: asked.reject,
            }),
        }
    }

    /// Renders the newest text first, since that is what is being read.
    fn rendered(mut self) -> Self {
        let mut budget = MARKDOWN_BYTES;
        for part in
            self.blocks.iter_mut().rev().filter(|block| block.role == "agent").flat_map(|block| &mut block.parts)
        {
            if let Shown::Text { text, html } = &mut part.content
                && let Some(left) = budget.checked_sub(text.len() + 64)
            {
                (*html, budget) = (markdown::render(text), left);
            }
        }
        self
    }
}

/// Get a task for display, with its Markdown rendered and sanitized
#[utoipa::path(get, path = "/tasks/{id}/transcript", responses((status = OK, body = Transcript)))]
pub async fn transcript(State(app): Shared, Path(id): Path<String>) -> Result<axum::Json<Transcript>> {
    let transcript = Transcript::of(&*app.ledger.open(&id).await?.read().await?);
    let rendered = tokio::task::spawn_blocking(|| transcript.rendered()).await;
    rendered.map(axum::Json).map_err(|_| ApiError::unavailable("the task could not be rendered"))
}
