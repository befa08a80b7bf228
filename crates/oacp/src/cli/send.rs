use std::io::{IsTerminal, Read};
use std::path::{Path, PathBuf};

use clap::ArgGroup;
use oacp_protocol::json::{Builder, Value, object};
use oacp_protocol::text::fold;
use oacp_protocol::{Content, Json, Part};

use super::follow::{self, Patience};
use super::panel::{Panel, PanelFlags, Reply};
use super::{Exit, Result, terminal};
use crate::http::shapes::{OneTask, Task};

const MAX_INPUT_BYTES: u64 = 10 << 20;
const HELP: &str = "\
Examples:
  oacp send echo \"hello\"
  git diff | oacp send reviewer -
  oacp send --task-id ID \"yes, go on\"
  oacp send --tag triage \"is anything on fire?\"

Exit codes:
  0 done or waiting for input, 1 error, 2 usage, 3 unreachable,
  5 timeout, 6 failed, 7 rejected, 8 canceled";

#[derive(clap::Args)]
#[command(group(ArgGroup::new("audience").args(["tag", "skill", "task_id"])), after_help = HELP)]
pub struct Send {
    /// The agent's id or name; left out with --tag, --skill or --task-id
    agent: Option<String>,
    /// The message, or - to read it from standard input
    #[arg(allow_negative_numbers = true)]
    text: Option<String>,
    /// Caught only to say what is wrong
    #[arg(hide = true)]
    more_words: Vec<String>,
    /// Attach a file (repeatable)
    #[arg(long, value_name = "PATH")]
    file: Vec<PathBuf>,
    /// Attach JSON as a data part (repeatable)
    #[arg(long, value_name = "JSON", value_parser = json)]
    data: Vec<Json>,
    /// Attach an A2A 1.0 part, written as JSON (repeatable)
    #[arg(long, value_name = "JSON", value_parser = part)]
    part: Vec<Part>,
    /// Answer this task, or go on with its conversation
    #[arg(long, value_name = "ID")]
    task_id: Option<String>,
    /// Send to every managed agent with this tag
    #[arg(long)]
    tag: Option<String>,
    /// Send to every managed agent with this skill
    #[arg(long)]
    skill: Option<String>,
    /// Print the task's id at once, and do not wait
    #[arg(long = "async")]
    detach: bool,
    #[command(flatten)]
    patience: Patience,
    #[command(flatten)]
    panel: PanelFlags,
}

fn json(text: &str) -> Result<Json, String> {
    Value::parse(text.as_bytes()).map(Value::to_json).map_err(|error| format!("not JSON: {error}"))
}

fn part(text: &str) -> Result<Part, String> {
    serde_json::from_str(json(text)?.get()).map_err(|error| error.to_string())
}

fn read_all(name: &str, reader: std::io::Result<impl Read>) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader
        .and_then(|reader| reader.take(MAX_INPUT_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| format!("cannot read {name}: {error}"))?;
    if bytes.len() as u64 > MAX_INPUT_BYTES {
        Err(format!("{name} is larger than 10 MiB, the most that a message holds").into())
    } else {
        Ok(bytes)
    }
}

fn file(path: &Path) -> Result<Part> {
    let bytes = read_all(&path.display().to_string(), std::fs::File::open(path))?;
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    Ok(Part::file(name, mime_guess::from_path(path).first_or_octet_stream().essence_str(), &bytes))
}

impl Send {
    pub async fn run(mut self) -> Result {
        if !self.more_words.is_empty() {
            return Err(Exit::Usage.because("put the message in quotes: oacp send AGENT \"several words\""));
        }
        let is_broadcast = self.tag.is_some() || self.skill.is_some();
        if is_broadcast && self.text.is_some() {
            return Err(Exit::Usage.because("a broadcast names no agent: give only the text, in quotes"));
        }
        let panel = self.panel.connect()?;
        if let Some(task_id) = self.task_id.clone() {
            self.sort_out_follow_up(&panel, &task_id).await?;
        } else if is_broadcast {
            self.text = self.agent.take();
        } else if self.agent.is_none() {
            return Err(Exit::Usage.because("name an agent and a message: oacp send AGENT TEXT"));
        }
        let message = self.message()?;
        if is_broadcast {
            let sent = panel.post(&["broadcasts"], message.some("tag", self.tag).some("skill", self.skill)).await?;
            return follow::broadcast(&panel, sent, self.detach, self.patience).await;
        }
        // A blocking send is the quickest, where nothing is shown before the end.
        let is_watched = std::io::stdout().is_terminal() || std::io::stderr().is_terminal();
        let blocks = !self.detach && !is_watched && self.patience.timeout.is_none();
        let reply = self.send(&panel, message.field("wait", &blocks)).await?;
        if self.detach {
            return panel.show(&reply, || terminal::lines(&reply.parse::<OneTask<Task>>()?.task.id));
        }
        follow::to_the_end(&panel, reply, self.patience).await
    }

    fn message(&self) -> Result<Builder> {
        let text = match self.text.as_deref() {
            Some("-") => {
                let text = String::from_utf8(read_all("standard input", Ok(std::io::stdin()))?);
                let text = text.map_err(|_| "standard input is not UTF-8 text; attach it with --file".to_owned())?;
                Some(text.trim_start_matches('\u{feff}').to_owned())
            }
            text => text.map(str::to_owned),
        };
        let mut parts: Vec<Part> = self.file.iter().map(|path| file(path)).collect::<Result<_>>()?;
        parts.extend(self.data.iter().map(|data| Content::Data(data.clone()).into()).chain(self.part.iter().cloned()));
        if text.is_none() && parts.is_empty() {
            return Err(
                Exit::Usage.because("there is nothing to send: give a message, - for standard input, or --file")
            );
        }
        Ok(object().some("text", text).list("parts", &parts))
    }

    /// A follow-up need not name its agent, so a lone word is the message, unless it is the agent's name beside parts.
    async fn sort_out_follow_up(&mut self, panel: &Panel, task_id: &str) -> Result {
        let has_parts = self.file.len() + self.data.len() + self.part.len() > 0;
        if let Some(word) = self.agent.as_ref().filter(|_| self.text.is_some() || has_parts) {
            let OneTask::<Task> { task } = panel.get(&["tasks", task_id], &[]).await?.parse()?;
            if *word == task.agent_id || fold(word) == fold(&task.agent_name) {
                return Ok(());
            }
            if self.text.is_some() {
                return Err(Exit::Usage.because(format!("the task {task_id} is with {}, not {word}", task.agent_name)));
            }
        }
        self.text = self.agent.take();
        Ok(())
    }

    async fn send(&self, panel: &Panel, message: Builder) -> Result<Reply> {
        if let Some(task_id) = &self.task_id {
            return panel.post(&["tasks", task_id, "messages"], message).await;
        }
        let agent_id = panel.agent_id(self.agent.as_deref().unwrap_or_default()).await?;
        panel.post(&["agents", &agent_id, "tasks"], message).await
    }
}
