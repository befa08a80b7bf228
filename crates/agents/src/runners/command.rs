//! Any program as an agent: its input is the message, and its output is the answer.

use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use futures_util::future::BoxFuture;
use oacp_gateway::{Failure, Modes, Output, Runner, Turn};
use oacp_protocol::json::{Value, object};
use oacp_protocol::text::excerpt;
use oacp_protocol::{Decoder, Event, Part, Quirk, Style, new_id};
use oacp_sandbox::Protected;
use oacp_store::secrets::TokenHash;
use serde::Deserialize;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::ChildStdout;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::process::{Context, Program, Running, keep_diagnostics};

const MAX_OUTPUT_BYTES: usize = 16 << 20;
/// How long to wait on a pipe that something outside the process group still holds, once the program has exited.
const LINGER: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Protocol {
    #[default]
    Text,
    Jsonl,
}

pub struct Command {
    pub program: Program,
    pub protocol: Protocol,
    /// Holds one private folder for each context.
    pub state_root: PathBuf,
    pub protected: Protected,
}

impl Runner for Command {
    fn kind(&self) -> &'static str {
        "command"
    }

    fn modes(&self) -> Modes {
        if self.protocol == Protocol::Text { Modes::Text } else { Modes::Any }
    }

    fn remembers(&self) -> bool {
        self.protocol == Protocol::Jsonl
    }

    fn run(&self, turn: Turn, output: Output) -> BoxFuture<'_, Result<(), Failure>> {
        Box::pin(async move {
            // A caller chooses its context id, so only a hash of it may be part of a path.
            let state =
                self.state_root.join(&TokenHash::of(format!("{}\n{}", turn.owner, turn.context_id)).as_str()[..32]);
            let outcome = match self.start(&turn, &state).await {
                Ok(running) => self.converse(running, self.input(turn), &output).await,
                Err(why) => {
                    output.log(why).await;
                    Err(Failure("the agent's program could not be started".into()))
                }
            };
            // Most programs keep nothing, and would leave an empty folder for every task. One in use stays.
            drop(std::fs::remove_dir(state));
            outcome
        })
    }
}

impl Command {
    async fn start(&self, turn: &Turn, state: &Path) -> Result<Running, String> {
        let created = std::fs::DirBuilder::new().recursive(true).mode(0o700).create(state);
        created.map_err(|error| format!("cannot create {}: {error}", state.display()))?;
        // Retention goes by the folder's time, which reading or rewriting a file in it does not move.
        drop(std::fs::File::open(state).and_then(|folder| folder.set_modified(std::time::SystemTime::now())));
        let context = Context { task_id: &turn.task_id, id: &turn.context_id, folder: state };
        self.program.start(&self.protected, Some(context)).await
    }

    fn input(&self, turn: Turn) -> String {
        match self.protocol {
            Protocol::Text => turn.message.parts.iter().filter_map(Part::as_text).collect::<Vec<_>>().join("\n"),
            Protocol::Jsonl => {
                object().field("message", &turn.message).field("history", &turn.history).into_string() + "\n"
            }
        }
    }

    async fn converse(&self, running: Running, input: String, output: &Output) -> Result<(), Failure> {
        let Running { mut child, mut stdin, stdout, mut stderr, group } = running;
        let exited = CancellationToken::new();
        let wait = async {
            // A program need not read its input, so a broken pipe is no failure.
            let feed = exited.run_until_cancelled(async move { stdin.write_all(input.as_bytes()).await });
            let exit = async {
                let status = child.wait().await;
                exited.cancel();
                status
            };
            let (status, _) = tokio::join!(exit, feed);
            drop(group);
            status.map_err(|error| Failure(format!("the agent's program was lost: {error}")))
        };
        let diagnostics = async {
            let mut keep = std::pin::pin!(keep_diagnostics(&mut stderr, output));
            if exited.run_until_cancelled(&mut keep).await.is_none() {
                drop(timeout(LINGER, keep).await);
            }
            Ok(())
        };
        let (status, (), ()) = tokio::try_join!(wait, self.relay(stdout, &exited, output), diagnostics)?;
        if status.success() { Ok(()) } else { Err(Failure(format!("the agent's program failed ({status})"))) }
    }

    async fn relay(&self, mut stdout: ChildStdout, exited: &CancellationToken, output: &Output) -> Result<(), Failure> {
        let mut reader = Reader { output, artifact_id: new_id(), pieces: 0 };
        let (mut pending, mut total) = (Vec::new(), 0);
        loop {
            pending.reserve(64 << 10);
            let scanned = pending.len();
            let length = tokio::select! {
                biased;
                length = stdout.read_buf(&mut pending) => length.unwrap_or(0),
                () = async { exited.cancelled().await; sleep(LINGER).await } => 0,
            };
            total += length;
            if total > MAX_OUTPUT_BYTES {
                return Err(Failure("the agent's program wrote more than 16 MiB of output".into()));
            }
            let taken = match self.protocol {
                Protocol::Text => reader.text(&pending, length == 0).await?,
                Protocol::Jsonl => reader.lines(&pending, scanned, length == 0).await?,
            };
            pending.drain(..taken);
            if length == 0 {
                return Ok(());
            }
        }
    }
}

/// Turns output into events. Each method gives how many bytes it took, and leaves what is still incomplete.
struct Reader<'a> {
    output: &'a Output,
    artifact_id: String,
    /// How many chunks or lines there have been.
    pieces: usize,
}

fn not_utf8() -> Failure {
    Failure("the agent's program wrote output that is not valid UTF-8".into())
}

impl Reader<'_> {
    async fn text(&mut self, bytes: &[u8], at_end: bool) -> Result<usize, Failure> {
        let whole = match std::str::from_utf8(bytes) {
            Ok(text) => text.len(),
            Err(error) if error.error_len().is_none() && !at_end => error.valid_up_to(),
            Err(_) => return Err(not_utf8()),
        };
        if whole > 0 {
            self.output.text(&self.artifact_id, String::from_utf8_lossy(&bytes[..whole]), self.pieces == 0).await;
            self.pieces += 1;
        }
        Ok(whole)
    }

    async fn lines(&mut self, bytes: &[u8], scanned: usize, at_end: bool) -> Result<usize, Failure> {
        let last_break = bytes[scanned..].iter().rposition(|byte| *byte == b'\n');
        let whole = if at_end { bytes.len() } else { last_break.map_or(0, |at| scanned + at + 1) };
        for line in std::str::from_utf8(&bytes[..whole]).map_err(|_| not_utf8())?.lines() {
            self.pieces += 1;
            match parse_line(line) {
                _ if line.trim().is_empty() => {}
                Ok(event) => self.output.emit(event).await,
                Err(why) => {
                    self.output.log(format!("line {}: {why}: {}", self.pieces, excerpt(line, 300))).await;
                    let expected = "a JSON statusUpdate, artifactUpdate or message";
                    return Err(Failure(format!("line {} of the agent's output is not {expected}", self.pieces)));
                }
            }
        }
        Ok(whole)
    }
}

fn parse_line(line: &str) -> Result<Event, String> {
    let mut decoder = Decoder::new(Style::V1);
    let event =
        decoder.event(Value::parse(line.as_bytes()).map_err(|error| error.to_string())?).map_err(|error| error.0)?;
    // Another agent's typo is forgiven; the operator's own program should hear of it.
    match decoder.findings.iter().find(|finding| matches!(finding.quirk, Quirk::StateName | Quirk::UnknownPart)) {
        Some(finding) => Err(finding.message()),
        None if matches!(event, Event::Task(_)) => Err("a whole task cannot be sent; send its updates".into()),
        None => Ok(event),
    }
}
