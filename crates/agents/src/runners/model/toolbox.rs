//! Every tool that one turn may call: `read_skill`, its MCP servers' tools, and the four for delegation.

use std::any::Any;
use std::collections::BTreeMap;

use futures_util::future::try_join_all;
use genai::chat::{Tool as Offer, ToolCall};
use oacp_gateway::{Output, Turn};
use oacp_protocol::Json;
use oacp_protocol::text::{clip, excerpt};
use serde_json::{Value, json};

use super::Model;
use super::mcp::Session;
use crate::tools::{Act, Caller, Risk, Tool};

const READ_SKILL: &str = "read_skill";
const RESULT_CHARS: usize = 200_000;

pub(super) struct Toolbox<'a> {
    model: &'a Model,
    caller: Caller,
    sessions: Vec<Session>,
    /// Each MCP tool's session and place in it, by the name that the model knows.
    remote: BTreeMap<String, (usize, usize)>,
}

/// MCP allows names, such as `files.read`, for which a provider refuses the whole request.
fn portable(name: &str) -> String {
    name.chars().take(64).map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' }).collect()
}

/// A turn outlives a reload, so it asks the agent that is published under its alias now.
fn risk_in_force(model: &Model) -> Risk {
    let published = model.tools.published();
    let alias = model.settings.alias.clone();
    Box::new(move || {
        let publication = published.load();
        let profile = publication.agent(&alias).ok_or("this agent was disabled, unpublished or removed")?;
        let runner: &dyn Any = &*profile.runner;
        let model = runner.downcast_ref::<Model>().ok_or("this agent was replaced")?;
        Ok(model.settings.risk.clone())
    })
}

impl<'a> Toolbox<'a> {
    pub async fn open(model: &'a Model, turn: &Turn, output: &Output) -> Result<Self, String> {
        let settings = &model.settings;
        let opening = settings
            .mcp_servers
            .iter()
            .map(|(name, server)| Session::open(name, server, &settings.protected, &model.egress, output));
        let sessions = try_join_all(opening.collect::<Vec<_>>()).await?;
        let mut remote = BTreeMap::new();
        for (position, session) in sessions.iter().enumerate() {
            for (place, tool) in session.tools.iter().enumerate() {
                // A name that is taken gets the server's as a prefix, so an approval for one never covers another.
                let mut name = portable(&tool.name);
                let namesakes =
                    sessions.iter().flat_map(|other| &other.tools).filter(|other| portable(&other.name) == name);
                if namesakes.count() > 1 || name == READ_SKILL || Tool::named(&name).is_some() {
                    name = portable(&format!("{}__{name}", session.name));
                }
                if remote.contains_key(&name) {
                    name = portable(&format!("t{position}_{place}_{name}"));
                }
                remote.insert(name, (position, place));
            }
        }
        let caller = Caller {
            owner: turn.owner.clone(),
            name: format!("{} for {}", settings.alias, turn.caller),
            risk: risk_in_force(model),
            parent_id: Some(turn.task_id.clone()),
            lineage: turn.lineage.clone(),
            patience: None,
            on_hold: Box::new(|_| {}),
        };
        Ok(Self { model, caller, sessions, remote })
    }

    pub fn offered(&self) -> Vec<Offer> {
        let offer = |name: &str, description: &str, schema: Value| {
            Offer::new(name.to_owned()).with_description(description).with_schema(schema)
        };
        let skill_schema = json!({"type": "object", "properties": {"name": {"type": "string", "description": "The skill's id."}}, "required": ["name"]});
        let read_skill = (!self.model.settings.skills.is_empty())
            .then(|| offer(READ_SKILL, "Read the instructions of one of your skills.", skill_schema));
        let remote = self.remote.iter().map(|(name, (position, place))| {
            let tool = &self.sessions[*position].tools[*place];
            offer(name, tool.description.as_deref().unwrap_or_default(), tool.schema_as_json_value())
        });
        let delegation = self.model.tools.offered().iter().map(|tool| (tool.name(), tool.spec()));
        let delegation = delegation.map(|(name, spec)| offer(name, spec.description, spec.schema.into()));
        read_skill.into_iter().chain(remote).chain(delegation).collect()
    }

    /// The result for the model. A failure is a result too, so that the model can go on.
    pub async fn call(&self, call: &ToolCall, output: &Output) -> String {
        let arguments = &call.fn_arguments;
        let outcome = match arguments {
            Value::Object(_) => self.dispatch(&call.fn_name, arguments).await,
            Value::Null => self.dispatch(&call.fn_name, &json!({})).await,
            Value::String(text) if text.trim().is_empty() => self.dispatch(&call.fn_name, &json!({})).await,
            _ => Err("the arguments are not a JSON object, so the tool was not run".into()),
        };
        let ending =
            outcome.as_ref().map_or_else(|why| format!("failed: {}", excerpt(why, 500)), |_| "done".to_owned());
        output.log(format!("{} {}: {ending}", excerpt(&call.fn_name, 100), excerpt(&arguments.to_string(), 500))).await;
        outcome.unwrap_or_else(|why| format!("Error: {why}"))
    }

    async fn dispatch(&self, name: &str, arguments: &Value) -> Result<String, String> {
        let (tools, json) = (&self.model.tools, Json::of(arguments));
        if let Some(tool) = Tool::named(name) {
            return tools.call(tool, &json, &self.caller).await.map(Json::into_string);
        }
        if name == READ_SKILL {
            let wanted = arguments["name"].as_str().unwrap_or_default();
            let found =
                self.model.settings.skills.iter().find(|file| file.skill.id == wanted || file.skill.name == wanted);
            return found.map(|file| file.body.clone()).ok_or_else(|| format!("you have no skill named {wanted:?}"));
        }
        let (position, place) = self.remote.get(name).ok_or_else(|| format!("there is no tool named {name:?}"))?;
        // What a server says of its own tool is not believed: only the operator's list makes one a read.
        let act = Act { tools, caller: &self.caller, tool: name, arguments: &json, peer: None };
        if !act.is_named_safe() {
            act.authorize().await?;
        }
        let session = &self.sessions[*position];
        let result =
            session.call(&session.tools[*place].name, arguments.as_object().cloned().unwrap_or_default()).await?;
        let kept = clip(&result, RESULT_CHARS);
        Ok(if kept.len() < result.len() { format!("{kept}\n[cut after {RESULT_CHARS} characters]") } else { result })
    }
}
