use std::num::NonZeroUsize;
use std::path::PathBuf;

use oacp_protocol::json::Object;
use oacp_protocol::text::excerpt;

use super::follow::{self, Patience};
use super::panel::{Panel, text};
use super::terminal::{self, ago};
use super::{Result, files};
use crate::http::shapes::{OneTask, Task};

#[derive(clap::Subcommand)]
pub enum Action {
    /// List and search tasks, newest first
    #[command(alias = "ls")]
    List {
        /// Text to look for in requests and answers
        query: Option<String>,
        /// Only this agent's, by id or name
        #[arg(long)]
        agent: Option<String>,
        /// Only those in this state, or `active`
        #[arg(long)]
        state: Option<String>,
        /// Only those that we sent, or were sent
        #[arg(long, value_parser = ["outbound", "inbound"])]
        direction: Option<String>,
        /// Only this broadcast's
        #[arg(long, value_name = "ID")]
        broadcast: Option<String>,
        /// The most to list
        #[arg(long, default_value = "50")]
        limit: NonZeroUsize,
    },
    /// Show a task and its answer so far
    #[command(alias = "show")]
    Get(Which),
    /// Follow a task until it ends or waits for input
    Watch {
        #[command(flatten)]
        which: Which,
        #[command(flatten)]
        patience: Patience,
    },
    /// Write the files of a task's answer to a folder
    Save {
        #[command(flatten)]
        which: Which,
        /// Where to; no file there is replaced
        #[arg(default_value = ".")]
        folder: PathBuf,
    },
    /// Cancel a task, and all that it delegated
    Cancel(Which),
    /// Delete a task from the ledger
    #[command(alias = "rm")]
    Forget(Which),
}

#[derive(clap::Args)]
pub struct Which {
    /// The task's id
    id: String,
}

fn row(task: &Object) -> [String; 5] {
    let arrow = if text(task, "direction") == "inbound" { "←" } else { "→" };
    let agent = format!("{arrow} {}", excerpt(&text(task, "agentName"), 30));
    let state = text(task, "state") + if task.flag("stalled") == Some(true) { ", stalled" } else { "" };
    [text(task, "id"), state, agent, ago(&text(task, "createdAt")), text(task, "title")]
}

impl Action {
    pub async fn run(self, panel: &Panel) -> Result {
        match self {
            Self::List { query, agent, state, direction, broadcast, limit } => {
                let agent_id = match agent {
                    Some(agent) => Some(panel.agent_id(&agent).await?),
                    None => None,
                };
                let filters = [
                    ("q", query.as_deref()),
                    ("agentId", agent_id.as_deref()),
                    ("state", state.as_deref()),
                    ("direction", direction.as_deref()),
                    ("broadcastId", broadcast.as_deref()),
                ];
                let reply = panel.list(&["tasks"], &filters, limit.get()).await?;
                panel.show_items(
                    &reply,
                    ["ID", "STATE", "AGENT", "CREATED", "TITLE"],
                    row,
                    "No tasks match. Send one with `oacp send AGENT TEXT`.",
                )
            }
            Self::Get(Which { id }) => {
                let reply = panel.get(&["tasks", &id], &[]).await?;
                panel.show(&reply, || {
                    show(reply.parse::<OneTask<Task>>()?.task)?;
                    files::mention(&reply.fields().object("task").unwrap_or_default());
                    Ok(())
                })
            }
            Self::Watch { which: Which { id }, patience } => {
                follow::to_the_end(panel, panel.get(&["tasks", &id], &[]).await?, patience).await
            }
            Self::Save { which: Which { id }, folder } => {
                let reply = panel.get(&["tasks", &id], &[]).await?;
                files::save(panel, &reply.fields().object("task").unwrap_or_default(), &folder).await
            }
            Self::Cancel(Which { id }) => cancel(panel, &id).await,
            Self::Forget(Which { id }) => {
                panel.delete(&["tasks", &id]).await.map(|()| terminal::note(&format!("Forgot {id}.")))
            }
        }
    }
}

fn show(task: Task) -> Result {
    terminal::facts([
        ("Task", Some(task.id)),
        ("Agent", Some(format!("{} ({})", task.agent_name, task.agent_id))),
        ("State", Some(format!("{}{}", task.state, if task.stalled { ", stalled" } else { "" }))),
        ("Error", task.error),
        ("Created", Some(task.created_at)),
        ("Updated", Some(task.updated_at)),
        ("Caller", task.caller),
        ("Parent", task.parent_id),
        ("Request", Some(task.input_text)),
    ])?;
    if task.text.is_empty() { Ok(()) } else { terminal::lines(&format!("\n{}", task.text)) }
}

async fn cancel(panel: &Panel, id: &str) -> Result {
    let before = panel.get(&["tasks", id], &[]).await?;
    let reply = match before.parse::<OneTask<Task>>()?.task {
        // Asking would only leave the agent's refusal on a task that went well.
        task if task.state.is_finished() => before,
        task if task.remote_task_id.is_none() && task.state.is_active() => panel.cancel_soon(id).await?,
        _ => panel.act(&["tasks", id, "cancel"]).await?,
    };
    panel.show(&reply, || Ok(()))?;
    let Task { state, error, .. } = reply.parse::<OneTask<Task>>()?.task;
    match (state, error) {
        (oacp_protocol::State::Canceled, _) => terminal::note(&format!("Canceled {id}.")),
        (state, _) if state.is_finished() => {
            return Err(format!("the cancel came too late: the task is {state}").into());
        }
        (_, Some(why)) => return Err(why.into()),
        (state, None) => terminal::note(&format!("The cancel is on its way; the task is still {state}.")),
    }
    Ok(())
}
