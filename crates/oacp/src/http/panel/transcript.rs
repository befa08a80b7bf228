//! A task in the form that the UI shows.

use axum::extract::State;
use oacp_protocol::{Item, Json, Part, Role, Shape, parts_text};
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

fn shown(item: Item, href: impl FnOnce() -> String) -> ShownPart {
    let content = match item.shape {
        Shape::Text(pieces) => Shown::Text { text: pieces.concat(), html: None },
        Shape::Data(data) => Shown::Data { json: data.get().to_owned() },
        Shape::File(file) => {
            let name = file.name.map(str::to_owned);
            let media_type = file.media_type.as_deref().map(str::to_owned);
            match file.url() {
                Some(url) => Shown::Link { name, media_type, url: url.to_owned() },
                None => {
                    let image = files::raster_type(&file).is_some();
                    Shown::File { name, media_type, size: file.size(), href: href(), image }
                }
            }
        }
    };
    ShownPart { step: item.is_step, content }
}

impl Transcript {
    fn of(task: &oacp_ledger::Task) -> Self {
        let blocks = task.tracked.transcript().into_iter().enumerate().map(|(block, passage)| {
            let show = |(index, item)| shown(item, || format!("/api/panel/tasks/{}/files/{block}/{index}", task.id()));
            Block {
                role: if passage.role == Role::User { "user" } else { "agent" },
                name: passage.name.map(str::to_owned),
                parts: passage.items().into_iter().enumerate().map(show).collect(),
            }
        });
        // Tokens are shown as the text that they make, and not again one to a line.
        let lines = if task.tracked.speech_so_far().is_some() { 0 } else { PROGRESS_LINES };
        let progress = task.tracked.progress.iter().skip(task.tracked.progress.len().saturating_sub(lines));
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
