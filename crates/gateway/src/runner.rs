//! What stands behind a published agent.

use std::any::Any;

use futures_util::future::BoxFuture;
use oacp_ledger::Lineage;
use oacp_protocol::{Artifact, Content, Event, Message, Part, State, Status};
use tokio::sync::mpsc;

/// What a runner takes and gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Modes {
    Text,
    /// Text and data parts in, text out.
    TextAndData,
    Any,
}

impl Modes {
    pub(crate) fn input(self) -> &'static [&'static str] {
        match self {
            Self::Text => &["text/plain"],
            Self::TextAndData => &["text/plain", "application/json"],
            Self::Any => &["text/plain", "application/json", "*/*"],
        }
    }

    pub(crate) fn output(self) -> &'static [&'static str] {
        if self == Self::Any { self.input() } else { Self::Text.input() }
    }

    pub(crate) fn accepts(self, part: &Part) -> bool {
        match part.content {
            Content::Text(_) => true,
            Content::Data(_) => self != Self::Text,
            Content::Raw(_) | Content::Url(_) => self == Self::Any,
        }
    }
}

pub trait Runner: Any + Send + Sync {
    /// A word for the operator, such as `command`.
    fn kind(&self) -> &'static str;

    fn modes(&self) -> Modes;

    /// Whether turns need the context's earlier messages.
    fn remembers(&self) -> bool {
        false
    }

    /// The whole answer, from a runner that has no side effects and takes no time. It needs one commit and no queue.
    fn answer_at_once(&self, _message: &Message) -> Option<Artifact> {
        None
    }

    /// Runs one turn. Dropping the future must stop all that the turn started.
    fn run(&self, turn: Turn, output: Output) -> BoxFuture<'_, Result<(), Failure>>;
}

#[derive(Clone, Debug)]
pub struct Turn {
    pub task_id: String,
    pub context_id: String,
    /// Who is calling, for people to read.
    pub caller: String,
    /// Turns with the same owner come from one caller of one alias, and may see each other's delegations.
    pub owner: String,
    pub message: Message,
    /// The context's messages and answers before this one.
    pub history: Vec<Message>,
    pub lineage: Option<Lineage>,
}

/// Why a turn failed, in words that the caller may see.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Failure(pub String);

#[expect(clippy::large_enum_variant, reason = "the large variant is the common one")]
pub(crate) enum Emitted {
    Event(Event),
    Log(String),
}

/// Where a turn's events go. It holds the runner back when the ledger is behind.
#[derive(Clone)]
pub struct Output {
    pub(crate) events: mpsc::Sender<Emitted>,
    pub(crate) last_words: std::sync::Arc<parking_lot::Mutex<Vec<u8>>>,
}

impl Output {
    const LAST_WORDS_BYTES: usize = 8 << 10;

    pub async fn emit(&self, event: Event) {
        // An error means that the turn is being dropped.
        drop(self.events.send(Emitted::Event(event)).await);
    }

    /// Adds text to an artifact, or with `first`, starts it afresh.
    pub async fn text(&self, artifact_id: &str, text: impl Into<String>, first: bool) {
        self.emit(Event::artifact(Artifact::new(artifact_id, vec![Part::text(text)]), !first, false)).await;
    }

    pub async fn status(&self, state: State, note: &str) {
        self.emit(Event::status(Status::now(state, Some(note)))).await;
    }

    /// Adds a line to the task's log, which the caller never sees.
    pub async fn log(&self, text: String) {
        drop(self.events.send(Emitted::Log(text)).await);
    }

    /// Keeps the end of a stream of diagnostics. It is logged however the turn ends, a timeout included.
    pub fn diagnostics(&self, bytes: &[u8]) {
        let mut kept = self.last_words.lock();
        kept.extend_from_slice(bytes);
        let excess = kept.len().saturating_sub(Self::LAST_WORDS_BYTES);
        kept.drain(..excess);
    }
}
