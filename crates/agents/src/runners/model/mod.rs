//! A language model as an agent: a streamed loop of tool calls.

mod mcp;
mod provider;
mod secrets;
mod toolbox;

use futures_util::future::{BoxFuture, join_all};
use genai::chat::{ChatMessage, ChatRequest, StopReason, ToolResponse};
use oacp_egress::Egress;
use oacp_gateway::{Failure, Modes, Output, Runner, SkillFile, Turn};
use oacp_protocol::{Json, Message, Role, State, new_id, parts_text};
use oacp_sandbox::Protected;
use std::fmt::Write;

pub use self::mcp::ToolServer;
use crate::settings::{Provider, ProviderKind, RiskProfile};
use crate::tools::Tools;

/// The most text of earlier turns that a prompt carries; the oldest goes first.
const MEMORY_BYTES: usize = 200_000;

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
}

pub struct Model {
    settings: ModelSettings,
    tools: Tools,
    egress: Egress,
    client: tokio::sync::OnceCell<genai::Client>,
}

impl Runner for Model {
    fn kind(&self) -> &'static str {
        "model"
    }

    fn modes(&self) -> Modes {
        Modes::TextAndData
    }

    fn remembers(&self) -> bool {
        true
    }

    fn run(&self, turn: Turn, output: Output) -> BoxFuture<'_, Result<(), Failure>> {
        Box::pin(async move {
            let Err(Setback { public, detail }) = self.converse(&turn, &output).await else { return Ok(()) };
            output.log(detail).await;
            Err(Failure(public))
        })
    }
}

/// A failure, told one way to the caller and another to the operator.
struct Setback {
    public: String,
    detail: String,
}

impl Setback {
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

    async fn converse(&self, turn: &Turn, output: &Output) -> Result<(), Setback> {
        let toolbox = toolbox::Toolbox::open(self, turn, output).await.map_err(Setback::of("tool server"))?;
        let (mut messages, artifact_id) = (self.opening(turn), new_id());
        for round in 0.. {
            // Listed anew each round, so that a reload takes the four tools from a running turn.
            let offered = toolbox.offered();
            let request = ChatRequest::new(messages.clone());
            let request = if offered.is_empty() { request } else { request.with_tools(offered) };
            let end = self.complete(request, &artifact_id, output).await.map_err(Setback::of("model"))?;
            let calls: Vec<_> = end.captured_tool_calls().unwrap_or_default().into_iter().cloned().collect();
            if calls.is_empty() {
                return match end.captured_stop_reason {
                    Some(StopReason::MaxTokens(_)) => {
                        Err(Setback::plain("the answer was cut off at the model's token limit"))
                    }
                    Some(StopReason::ContentFilter(_)) => {
                        Err(Setback::plain("the model's content filter stopped the answer"))
                    }
                    _ => Ok(()),
                };
            }
            if round == self.settings.max_tool_rounds {
                let why = format!("the agent was still calling tools after {round} rounds (max_tool_rounds)");
                return Err(Setback::plain(&why));
            }
            let names: Vec<&str> = calls.iter().map(|call| call.fn_name.as_str()).collect();
            output.status(State::Working, &format!("Using {}", names.join(", "))).await;
            let results = join_all(calls.iter().map(|call| toolbox.call(call, output))).await;
            messages.extend(end.into_assistant_message_for_tool_use());
            let responses: Vec<ToolResponse> =
                calls.iter().zip(results).map(|(call, result)| ToolResponse::from_tool_call(call, result)).collect();
            messages.push(responses.into());
        }
        Ok(())
    }

    fn opening(&self, turn: &Turn) -> Vec<ChatMessage> {
        let text = |message: &Message| (message.role, parts_text(&message.parts, usize::MAX));
        let mut budget = MEMORY_BYTES;
        let mut said = Vec::new();
        for (role, text) in turn.history.iter().rev().map(text).filter(|(_, text)| !text.is_empty()) {
            if text.len() > budget {
                break;
            }
            budget -= text.len();
            said.push((role, text));
        }
        said.reverse();
        // Some providers want the first message to be the user's.
        let said = said.into_iter().skip_while(|(role, _)| *role == Role::Agent).chain([text(&turn.message)]);
        let said = said.map(
            |(role, text)| if role == Role::User { ChatMessage::user(text) } else { ChatMessage::assistant(text) },
        );
        [ChatMessage::system(self.system_prompt())].into_iter().chain(said).collect()
    }

    fn system_prompt(&self) -> String {
        let ModelSettings { alias, instructions, identity, skills, .. } = &self.settings;
        let mut prompt = instructions.clone().unwrap_or_else(|| format!("You are {alias}, a helpful agent."));
        if let Some(identity) = identity {
            prompt = format!("{prompt}\n\nYour identity:\n{}", identity.get());
        }
        if !skills.is_empty() {
            prompt.push_str("\n\nYour skills. Read one with read_skill before you use it:");
            for SkillFile { skill, .. } in skills {
                write!(prompt, "\n- {}: {}", skill.id, skill.description).expect("a string takes any text");
            }
        }
        prompt
    }
}
