//! A language model as an agent: a streamed loop of tool calls.

mod chat;
mod completion;
mod mcp;
mod mcp_result;
mod prompt;
mod providers;
mod secrets;
mod skills;
mod stream;
mod toolbox;

use futures_util::future::{BoxFuture, join_all};
use oacp_egress::Egress;
use oacp_gateway::{Failure, Modes, Output, Runner, SkillFile, Turn};
use oacp_protocol::{Json, State, new_id};
use oacp_sandbox::Protected;

use self::chat::{Ending, Reply, Round};
pub use self::mcp::ToolServer;
use self::stream::Completion;
use crate::settings::{Provider, ProviderKind, RiskProfile};
use crate::tools::Tools;

#[derive(Clone)]
pub struct ModelSettings {
    pub alias: String,
    pub provider: (ProviderKind, Provider),
    pub instructions: Option<String>,
    pub identity: Option<Json>,
    pub skills: Vec<SkillFile>,
    pub mcp_servers: Vec<(String, ToolServer)>,
    /// What is kept from MCP servers' commands.
    pub protected: Protected,
    pub risk: RiskProfile,
    pub max_tool_rounds: usize,
    /// The most text of earlier turns that a prompt carries; the oldest goes first.
    pub memory_bytes: usize,
}

pub struct Model {
    settings: ModelSettings,
    tools: Tools,
    egress: Egress,
    client: tokio::sync::OnceCell<reqwest::Client>,
}

impl Runner for Model {
    fn kind(&self) -> &'static str {
        "model"
    }

    fn modes(&self) -> Modes {
        Modes::TextAndData
    }

    fn remembers(&self) -> bool {
        self.settings.memory_bytes > 0
    }

    fn run(&self, turn: Turn, output: Output) -> BoxFuture<'_, Result<(), Failure>> {
        Box::pin(async move {
            let Err(TurnError { public, detail }) = self.converse(&turn, &output).await else { return Ok(()) };
            output.log(detail).await;
            Err(Failure(public))
        })
    }
}

/// A failure, told one way to the caller and another to the operator.
struct TurnError {
    public: String,
    detail: String,
}

impl TurnError {
    fn plain(why: &str) -> Self {
        Self { public: why.to_owned(), detail: why.to_owned() }
    }

    fn of(what: &'static str) -> impl Fn(String) -> Self {
        move |detail| Self { public: format!("the agent's {what} failed; its operator can see why"), detail }
    }
}

impl Model {
    pub fn new(settings: ModelSettings, tools: Tools, egress: Egress) -> Self {
        Self { settings, tools, egress, client: Default::default() }
    }

    async fn converse(&self, turn: &Turn, output: &Output) -> Result<(), TurnError> {
        let toolbox = toolbox::Toolbox::open(self, turn, output).await.map_err(TurnError::of("tool server"))?;
        let mut prompt = prompt::opening(&self.settings, turn);
        let artifact_id = new_id();
        loop {
            // Listed anew each round, so that a reload takes the four tools from a running turn.
            prompt.tools = toolbox.offered();
            let completion = self.complete(&prompt, &artifact_id, output).await.map_err(TurnError::of("model"))?;
            let Reply { message, calls } = whole_reply(completion)?;
            if calls.is_empty() {
                return Ok(());
            }
            let rounds = prompt.rounds.len();
            if rounds == self.settings.max_tool_rounds {
                let why = format!("the agent was still calling tools after {rounds} rounds (max_tool_rounds)");
                return Err(TurnError::plain(&why));
            }
            let names: Vec<&str> = calls.iter().map(|call| call.name.as_str()).collect();
            output.status(State::Working, &format!("Using {}", names.join(", "))).await;
            let results = join_all(calls.into_iter().map(|call| toolbox.call(call, output))).await;
            prompt.rounds.push(Round { message, results });
        }
    }
}

/// The reply, if it is an answer or a round of calls. No call of a reply that ended badly is run.
fn whole_reply(completion: Completion) -> Result<Reply, TurnError> {
    let Completion { reply, ending, is_blank } = completion;
    let why = match ending {
        Ending::TokenLimit => "the answer was cut off at the model's token limit",
        Ending::Filtered => "the model's content filter stopped the answer",
        Ending::Calls if reply.calls.is_empty() => "the model stopped to call a tool, but named none",
        Ending::Finished if reply.calls.is_empty() && is_blank => "the model gave an empty answer",
        Ending::Calls | Ending::Finished => return Ok(reply),
    };
    Err(TurnError::plain(why))
}
