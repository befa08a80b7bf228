//! From an `[agents.ALIAS]` table to something that can run.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use oacp_agents::runners::{Command, Echo, Model, ModelSettings, Program, Protocol, ToolServer};
use oacp_agents::settings::{Provider, ProviderKind, RiskProfile};
use oacp_agents::tools::Tools;
use oacp_egress::Egress;
use oacp_gateway::{Identity, Limits, Profile, Runner, Skills};
use oacp_sandbox::Protected;

use super::file::{Agent, File};
use super::sandbox::SandboxKeys;
use super::source::{Problem, problem, unknown};

/// An agent with all its files read. Only its runner is still to be made, since that needs a running server.
#[derive(Clone)]
pub struct Plan {
    pub profile: Profile,
    runner: RunnerPlan,
}

#[derive(Clone)]
enum RunnerPlan {
    Echo,
    Command(Program, Protocol),
    Model(Box<ModelSettings>),
}

impl RunnerPlan {
    fn obstacles(&self) -> Vec<String> {
        match self {
            Self::Echo => Vec::new(),
            Self::Command(program, _) => program.obstacles(),
            Self::Model(settings) => {
                let mut obstacles = Vec::from_iter(settings.provider.1.api_key.resolve().err());
                for (name, server) in &settings.mcp_servers {
                    if let ToolServer::Program(program) = server {
                        obstacles.extend(program.obstacles().iter().map(|why| format!("mcp_servers.{name}: {why}")));
                    }
                }
                obstacles
            }
        }
    }
}

impl Plan {
    pub fn build(&self, tools: &Tools, egress: &Egress, state_root: &Path, protected: &Protected) -> Profile {
        let protected = protected.clone();
        let runner: Arc<dyn Runner> = match self.runner.clone() {
            RunnerPlan::Echo => Arc::new(Echo),
            RunnerPlan::Command(program, protocol) => {
                Arc::new(Command { program, protocol, state_root: state_root.into(), protected })
            }
            RunnerPlan::Model(settings) => {
                Arc::new(Model::new(ModelSettings { protected, ..*settings }, tools.clone(), egress.clone()))
            }
        };
        Profile { runner, ..self.profile.clone() }
    }
}

pub(super) fn plan_all(file: &File, base: &Path, warnings: &mut Vec<String>) -> Result<Vec<Plan>, Problem> {
    // One that no agent uses yet is checked too.
    for (name, server) in &file.mcp_servers {
        SandboxKeys::of_server(name, server).plan(server.command.as_deref(), base)?;
    }
    let plan = |(alias, agent): (&String, &Agent)| {
        let planner = Planner { file, base, alias, agent, key: format!("agents.{alias}") };
        planner.plan().inspect(|plan| warnings.extend(planner.warnings(plan)))
    };
    file.agents.iter().map(plan).collect()
}

/// The named risk profile; none means supervised.
pub(super) fn risk(file: &File, table: &str, name: Option<&str>) -> Result<RiskProfile, Problem> {
    let named = name.map(|name| find(&file.risk_profiles, format!("{table}.risk_profile"), "risk profile", name));
    Ok(named.transpose()?.cloned().unwrap_or_default())
}

fn find<'a, T>(tables: &'a BTreeMap<String, T>, key: String, what: &str, name: &str) -> Result<&'a T, Problem> {
    tables.get(name).ok_or_else(|| unknown(key, what, name, tables.keys().map(String::as_str)))
}

struct Planner<'a> {
    file: &'a File,
    base: &'a Path,
    alias: &'a str,
    agent: &'a Agent,
    key: String,
}

impl Planner<'_> {
    fn key(&self, name: &str) -> String {
        format!("{}.{name}", self.key)
    }

    fn plan(&self) -> Result<Plan, Problem> {
        let Self { alias, agent, base, .. } = *self;
        if !(1..=63).contains(&alias.len())
            || !alias.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_' | b'-'))
        {
            return Err(problem(&self.key, "an alias is 1 to 63 of a-z, 0-9, _ and -"));
        }
        let identity = agent.identity.as_ref().map(|source| source.load(base)).transpose();
        let identity = identity.map_err(|why| problem(self.key("identity"), why))?;
        let bundles = agent.skill_bundles.iter().map(|name| {
            Ok((name.as_str(), find(&self.file.skill_bundles, self.key("skill_bundles"), "skill bundle", name)?))
        });
        let skills = Skills::resolve(base, &bundles.collect::<Result<Vec<_>, _>>()?, &agent.a2a.exposed_skills);
        let description = agent.description.clone().filter(|text| !text.trim().is_empty());
        let description = description.or_else(|| identity.as_ref()?.description.clone());
        let usual = Limits::default();
        Ok(Plan {
            runner: self.runner(identity, &skills)?,
            profile: Profile {
                enabled: agent.enabled.unwrap_or(true),
                published: agent.a2a.published,
                skills,
                limits: Limits {
                    timeout: agent.timeout_secs.map_or(usual.timeout, Into::into),
                    max_concurrent: agent.max_concurrent.map_or(usual.max_concurrent, |limit| limit.get() as usize),
                    max_queued: agent.max_queued.map_or(usual.max_queued, |limit| limit as usize),
                },
                ..Profile::open(alias, &description.unwrap_or_else(|| format!("Agent '{alias}'.")), Arc::new(Echo))
            },
        })
    }

    fn runner(&self, identity: Option<Identity>, skills: &Skills) -> Result<RunnerPlan, Problem> {
        let (agent, cwd) = (self.agent, self.base.join(&self.agent.cwd));
        let sandbox = SandboxKeys::of_agent(self.alias, agent).plan(agent.command.as_deref(), self.base)?;
        match (agent.echo, &agent.command, &agent.model_provider) {
            (true, None, None) => Ok(RunnerPlan::Echo),
            (false, Some(argv), None) if argv.first().is_none_or(String::is_empty) => {
                Err(problem(self.key("command"), "name a program, then its arguments"))
            }
            (false, Some(argv), None) => {
                if let Some(name) = agent.env.keys().find(|name| name.is_empty() || name.contains(['=', '\0'])) {
                    return Err(problem(self.key("env"), format!("{name:?} cannot be a variable's name")));
                }
                let program = Program { argv: argv.clone(), cwd, env: agent.env.clone(), sandbox };
                Ok(RunnerPlan::Command(program, agent.protocol.unwrap_or_default()))
            }
            (false, None, Some(provider)) => {
                let servers = agent.mcp_servers.iter().map(|name| Ok((name.clone(), self.tool_server(name, &cwd)?)));
                Ok(RunnerPlan::Model(Box::new(ModelSettings {
                    alias: self.alias.to_owned(),
                    provider: self.provider(provider)?,
                    instructions: agent.instructions.clone(),
                    identity: identity.map(|identity| identity.document),
                    skills: skills.carried.clone(),
                    mcp_servers: servers.collect::<Result<_, _>>()?,
                    // Only a running server knows its files.
                    protected: Protected::default(),
                    risk: risk(self.file, &self.key, agent.risk_profile.as_deref())?,
                    max_tool_rounds: agent.max_tool_rounds.unwrap_or(16),
                    memory_bytes: agent.memory_bytes.unwrap_or(200_000),
                })))
            }
            _ => Err(problem(&self.key, "give exactly one runner: command, model_provider or echo = true")),
        }
    }

    fn tool_server(&self, name: &str, cwd: &Path) -> Result<ToolServer, Problem> {
        let server = find(&self.file.mcp_servers, self.key("mcp_servers"), "MCP server", name)?;
        Ok(match &server.url {
            Some(url) => ToolServer::Remote { url: url.clone(), token: server.token.clone() },
            None => ToolServer::Program(Program {
                argv: server.command.clone().unwrap_or_default(),
                cwd: cwd.to_owned(),
                env: server.env.clone(),
                sandbox: SandboxKeys::of_server(name, server).plan(server.command.as_deref(), self.base)?,
            }),
        })
    }

    fn provider(&self, name: &str) -> Result<(ProviderKind, Provider), Problem> {
        let all = self.file.providers.models.iter().flat_map(|(kind, providers)| {
            let prefix = format!("{kind:?}").to_lowercase();
            providers.iter().map(move |(name, provider)| (format!("{prefix}.{name}"), (*kind, provider.clone())))
        });
        find(&all.collect(), self.key("model_provider"), "provider", name).cloned()
    }

    fn warnings(&self, plan: &Plan) -> Vec<String> {
        let (key, agent) = (&self.key, self.agent);
        let mut warnings = Vec::new();
        if agent.skill_bundles.is_empty() && !agent.a2a.exposed_skills.is_empty() {
            warnings.push(format!(
                "{key}: a2a_exposed_skills_without_bundles: no skill is shown until skill_bundles names a bundle"
            ));
        } else {
            let left_off = plan.profile.skills.left_off.iter();
            warnings.extend(
                left_off.map(|skill| format!("{key}: the skill {} is left off the card: {}", skill.name, skill.reason)),
            );
        }
        if agent.a2a.published && !self.file.a2a.server.enabled {
            warnings.push(format!("{key}: it is not served until [a2a.server] has enabled = true"));
        }
        let (profile, idle) = (&plan.profile, self.idle_keys().join(", "));
        warnings.extend(profile.skills.faults.iter().map(|fault| format!("{key}: {fault}")));
        if !idle.is_empty() {
            warnings.push(format!("{key}: this runner ignores {idle}"));
        }
        let obstacles = plan.runner.obstacles().into_iter().filter(|_| profile.enabled);
        warnings.extend(obstacles.map(|why| format!("{key}: its tasks will fail: {why}")));
        warnings
    }

    /// The keys that belong to another runner. Someone who sets `risk_profile` on a command believes it contained.
    fn idle_keys(&self) -> Vec<&'static str> {
        let agent = self.agent;
        let (is_command, is_model) = (agent.command.is_some(), agent.model_provider.is_some());
        let keys = [
            ("protocol", agent.protocol.is_some() && !is_command),
            ("env", !agent.env.is_empty() && !is_command),
            ("instructions", agent.instructions.is_some() && !is_model),
            ("mcp_servers", !agent.mcp_servers.is_empty() && !is_model),
            ("risk_profile", agent.risk_profile.is_some() && !is_model),
            ("max_tool_rounds", agent.max_tool_rounds.is_some() && !is_model),
            ("memory_bytes", agent.memory_bytes.is_some() && !is_model),
        ];
        keys.into_iter().filter_map(|(name, is_idle)| is_idle.then_some(name)).collect()
    }
}
