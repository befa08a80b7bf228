//! Waiting for a task or a broadcast, and saying how it ended.

use std::io::IsTerminal;
use std::time::{Duration, Instant};

use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use oacp_protocol::json::{Object, Value};
use oacp_protocol::text::excerpt;
use oacp_protocol::{Json, State};
use serde::Deserialize;
use tokio::time::{sleep, timeout};

use super::panel::{Panel, Reply, objects, text};
use super::terminal::{self, Spinner};
use super::{Exit, Result, files};
use crate::http::shapes::{OneTask, Task};

/// How long a panel may be away, as in a restart, before we give up on it.
const OUTAGE: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, clap::Args)]
pub struct Patience {
    /// Stop waiting after this long; the task goes on [default: never]
    #[arg(long, value_name = "SECONDS", value_parser = crate::settings::seconds)]
    pub timeout: Option<Duration>,
}

impl Patience {
    /// Runs `work` until the timeout or Ctrl-C. `resume` says how to pick the wait up again.
    async fn bound<T>(self, resume: &str, work: impl Future<Output = Result<T>>) -> Result<T> {
        tokio::select! {
            outcome = timeout(self.timeout.unwrap_or(Duration::MAX), work) => {
                outcome.unwrap_or_else(|_| Err(Exit::Timeout.because(format!("timed out; the work goes on. {resume}"))))
            }
            Ok(()) = tokio::signal::ctrl_c() => Err(format!("stopped waiting; the work goes on. {resume}").into()),
        }
    }
}

/// Rereads one resource whenever an event says that it may have changed.
struct Watcher<'a> {
    panel: &'a Panel,
    path: [&'a str; 2],
    events: Option<BoxStream<'static, Json>>,
    /// Rereading something large is paced by its own cost.
    pause: Duration,
}

impl<'a> Watcher<'a> {
    fn new(panel: &'a Panel, path: [&'a str; 2]) -> Self {
        Self { panel, path, events: None, pause: Duration::ZERO }
    }

    async fn next(&mut self, matters: impl Fn(&Object) -> bool) -> Result<Reply> {
        if let Some(events) = &mut self.events {
            sleep(self.pause).await;
            // An event with no id says that others were missed.
            let is_news =
                |event: &Json| event.value().object().is_some_and(|event| !event.has("id") || matters(&event));
            let mut is_open = events.any(|event| std::future::ready(is_news(&event))).await;
            while is_open && let Ok(event) = timeout(Duration::ZERO, events.next()).await {
                is_open = event.is_some();
            }
            self.events.take_if(|_| !is_open);
        }
        let lost_at = Instant::now();
        loop {
            match self.read().await {
                Err(failure) if failure.exit == Exit::Unreachable && lost_at.elapsed() < OUTAGE => {
                    sleep(Duration::from_millis(500)).await
                }
                outcome => return outcome,
            }
        }
    }

    async fn read(&mut self) -> Result<Reply> {
        // Subscribing comes first, so that nothing falls between the two.
        let events = match self.events.take() {
            Some(events) => events,
            None => self.panel.events().await?,
        };
        let started = Instant::now();
        let reply = self.panel.get(&self.path, &[]).await?;
        (self.events, self.pause) = (Some(events), started.elapsed() * 4);
        Ok(reply)
    }
}

fn is_at_rest(task: &Task) -> bool {
    !task.sending && !task.state.is_running()
}

/// The part of an answer that is on the screen.
#[derive(Default)]
struct Screen(String);

impl Screen {
    fn show(&mut self, text: &str) -> Result {
        let more = text.strip_prefix(&self.0);
        if more.is_none() {
            terminal::note("\n[the agent replaced its answer]");
        }
        terminal::piece(more.unwrap_or(text))?;
        text.clone_into(&mut self.0);
        Ok(())
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        if !self.0.is_empty() && !self.0.ends_with('\n') {
            drop(terminal::piece("\n"));
        }
    }
}

/// Follows a task until it is at rest. A terminal sees the answer as it comes, and a pipe gets only the final one.
pub async fn to_the_end(panel: &Panel, mut reply: Reply, patience: Patience) -> Result {
    let (mut task, streams) =
        (reply.parse::<OneTask<Task>>()?.task, std::io::stdout().is_terminal() && !panel.wants_json());
    let id = task.id.clone();
    let follow = async {
        let (mut watcher, mut screen) = (Watcher::new(panel, ["tasks", &id]), Screen::default());
        let mut spinner = (!is_at_rest(&task)).then(|| Spinner::new(&format!("{} is on it", task.agent_name)));
        while !is_at_rest(&task) {
            // Before any artifact, the text is progress or the last question, and no part of the answer.
            if streams && task.artifact_count > 0 && !task.sending {
                spinner = None;
                screen.show(&task.text)?;
            } else if let Some(spinner) = spinner.as_ref().filter(|_| !task.text.is_empty() && !task.sending) {
                spinner.say(&task.text);
            }
            let is_worth_reading =
                |event: &Object| streams || !matches!(text(event, "state").as_str(), "submitted" | "working");
            reply = watcher.next(|event| text(event, "id") == id && is_worth_reading(event)).await?;
            task = reply.parse::<OneTask<Task>>()?.task;
        }
        drop(spinner);
        if streams { screen.show(&task.text) } else { panel.show(&reply, || terminal::answer(&task.text)) }
    };
    patience.bound(&format!("Follow it with `oacp task watch {id}`"), follow).await?;
    let detail = reply.fields().object("task").unwrap_or_default();
    files::mention(&detail);
    ending(&task, &detail)
}

/// The call that an ADK agent wants approved.
fn tool_call(confirmation: &Object) -> String {
    let call = confirmation.object("args").and_then(|args| args.object("originalFunctionCall")).unwrap_or_default();
    let arguments = call.get("args").or(confirmation.get("args")).map_or("{}", Value::source);
    format!("{} with {arguments}", call.text("name").map_or("a tool".into(), |name| excerpt(&name, 100)))
}

/// How a task ended, with the agent's reason unless that is on the screen already.
fn explanation(task: &Task, detail: &Object) -> String {
    // With no artifact, the text is the status message.
    let reason = if task.artifact_count > 0 {
        let message = detail.object("response").and_then(|response| response.object("status")?.object("message"));
        objects(&message.unwrap_or_default(), "parts")
            .filter_map(|part| part.text("text"))
            .collect::<Vec<_>>()
            .join(" ")
    } else if std::io::stdout().is_terminal() {
        String::new()
    } else {
        task.text.clone()
    };
    let colon = if reason.is_empty() { "" } else { ": " };
    format!("the task ended as {}{colon}{}", task.state, excerpt(&reason, 1000))
}

fn ending(task: &Task, detail: &Object) -> Result {
    let id = &task.id;
    let last_exchange = detail.items("exchanges").pop().and_then(Value::object);
    let was_never_reached = last_exchange.is_some_and(|exchange| !exchange.has("status"));
    let exit =
        match task.state {
            // A follow-up that failed leaves the old question standing.
            State::InputRequired | State::AuthRequired if task.error.is_some() => {
                if was_never_reached {
                    Exit::Unreachable
                } else {
                    Exit::Error
                }
            }
            State::InputRequired | State::AuthRequired => {
                let confirmation = detail.object("confirmation").unwrap_or_default();
                let choice = |name| {
                    Some(format!(
                        "To {name}: oacp send --task-id {id} --part '{}'",
                        confirmation.get(name)?.source().replace('\'', "\\u0027")
                    ))
                };
                let choices = choice("approve").zip(choice("reject")).map(|(approve, reject)| {
                    format!("The agent asks to run {}\n{approve}\n{reject}", tool_call(&confirmation))
                });
                terminal::note(&choices.unwrap_or_else(|| {
                    format!("The task is {}. Answer with: oacp send --task-id {id} TEXT", task.state)
                }));
                return Ok(());
            }
            State::Completed | State::Replied | State::Submitted | State::Working => return Ok(()),
            State::Failed => Exit::Failed,
            State::Rejected => Exit::Rejected,
            State::Canceled => Exit::Canceled,
            State::Error if was_never_reached => Exit::Unreachable,
            State::Error | State::Unknown => Exit::Error,
        };
    let why = task.error.clone().unwrap_or_else(|| explanation(task, detail));
    let is_partial = task.artifact_count > 0 && !why.contains("partial");
    Err(exit.because(format!("{why}{} (task {id})", if is_partial { "; the answer is partial" } else { "" })))
}

#[derive(Deserialize)]
struct Broadcast {
    tasks: Vec<Task>,
}

/// Waits for every task of a broadcast, and prints each agent's answer.
pub async fn broadcast(panel: &Panel, mut reply: Reply, detach: bool, patience: Patience) -> Result {
    let id = text(&reply.fields().object("broadcast").unwrap_or_default(), "id");
    let mut tasks = reply.parse::<Broadcast>()?.tasks;
    if detach {
        return panel.show(&reply, || {
            terminal::lines(&tasks.iter().map(|task| task.id.as_str()).collect::<Vec<_>>().join("\n"))
        });
    }
    let follow = async {
        let (mut watcher, spinner) = (Watcher::new(panel, ["broadcasts", &id]), Spinner::new(""));
        while let running @ 1.. = tasks.iter().filter(|task| !is_at_rest(task)).count() {
            spinner.say(&format!("{} of {} have answered", tasks.len() - running, tasks.len()));
            reply = watcher.next(|event| !matches!(text(event, "state").as_str(), "submitted" | "working")).await?;
            tasks = reply.parse::<Broadcast>()?.tasks;
        }
        Ok(())
    };
    let waited = patience.bound(&format!("See `oacp task list --broadcast {id}`"), follow).await;
    let row = |task: &Task| {
        let answer = task.error.clone().unwrap_or_else(|| task.text.clone());
        [task.id.clone(), excerpt(&task.agent_name, 30), task.state.to_string(), answer]
    };
    panel.show(&reply, || terminal::table(["TASK", "AGENT", "STATE", "ANSWER"], tasks.iter().map(row), ""))?;
    waited?;
    match tasks.iter().filter(|task| task.state.is_failure() || task.state == State::Canceled).count() {
        0 => Ok(()),
        failed => Err(Exit::Failed.because(format!("{failed} of {} tasks did not succeed", tasks.len()))),
    }
}
