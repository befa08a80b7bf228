use std::num::NonZeroUsize;

use oacp_protocol::json::{Object, Value, object};
use oacp_protocol::text::excerpt;

use super::panel::{Panel, Reply, text};
use super::terminal::{self, Spinner, ago};
use super::{Exit, Result};

#[derive(clap::Subcommand)]
pub enum Action {
    /// Add a card, a base URL or a catalog, and keep its agents in step
    Add {
        #[arg(value_name = "URL")]
        address: String,
        /// Show its agents in the public registry [default: in local mode]
        #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
        listed: Option<bool>,
        /// Trust its agents for broadcasts, names and tools [default: those on its own origin]
        #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
        managed: Option<bool>,
        /// Bearer token for its cards and calls
        #[arg(long, env = "OACP_AGENT_TOKEN", hide_env_values = true)]
        token: Option<String>,
    },
    /// List and search agents
    List {
        /// Text to look for in names, descriptions and skills
        query: Option<String>,
        /// Only those with this tag
        #[arg(long)]
        tag: Option<String>,
        /// Only those with this skill
        #[arg(long)]
        skill: Option<String>,
        /// Only those that are up, or down
        #[arg(long, value_parser = ["ok", "down"])]
        status: Option<String>,
        /// The most to list
        #[arg(long, default_value = "1000")]
        limit: NonZeroUsize,
    },
    /// Show an agent, by id or name
    Get { agent: String },
    /// Fetch an agent's card now
    Refresh { agent: String },
    /// Remove an agent; its tasks stay
    Remove { agent: String },
}

const HEADER: [&str; 5] = ["ID", "NAME", "STATUS", "LAST OK", "SKILLS"];

fn row(agent: &Object) -> [String; 5] {
    let (name, skills) = (excerpt(&text(agent, "name"), 40), excerpt(&agent.texts("skills").join(", "), 50));
    [text(agent, "id"), name, text(agent, "status"), ago(&text(agent, "lastOkAt")), skills]
}

fn objects<'a>(fields: &Object<'a>, name: &str) -> impl Iterator<Item = Object<'a>> + use<'a> {
    fields.items(name).into_iter().filter_map(Value::object)
}

impl Action {
    pub async fn run(self, panel: &Panel) -> Result {
        match self {
            Self::Add { address, listed, managed, token } => {
                let auth = token.map(|token| object().field("type", "bearer").field("token", &token).build());
                let spinner = Spinner::new("Reading cards");
                let reply = panel
                    .post(
                        &["sources"],
                        object()
                            .field("url", &address)
                            .some("listed", listed)
                            .some("managed", managed)
                            .some("auth", auth),
                    )
                    .await?;
                drop(spinner);
                show_added(panel, &reply)
            }
            Self::List { query, tag, skill, status, limit } => {
                let filters = [
                    ("q", query.as_deref()),
                    ("tag", tag.as_deref()),
                    ("skill", skill.as_deref()),
                    ("status", status.as_deref()),
                ];
                panel.show_items(
                    &panel.list(&["agents"], &filters, limit.get()).await?,
                    HEADER,
                    row,
                    "No agents match. Add one with `oacp agent add URL`.",
                )
            }
            Self::Get { agent } => {
                let reply = panel.get(&["agents", &panel.agent_id(&agent).await?], &[]).await?;
                panel.show(&reply, || show_detail(&reply.fields()))
            }
            Self::Refresh { agent } => {
                let reply = panel.act(&["agents", &panel.agent_id(&agent).await?, "refresh"]).await?;
                let agent = reply.fields().object("agent").unwrap_or_default();
                panel.show(&reply, || terminal::table(HEADER, [row(&agent)], ""))?;
                agent
                    .text("lastError")
                    .map_or(Ok(()), |why| Err(Exit::Unreachable.because(format!("the probe failed: {why}"))))
            }
            Self::Remove { agent } => {
                let id = panel.agent_id(&agent).await?;
                panel.delete(&["agents", &id]).await.map(|()| terminal::note(&format!("Removed {id}.")))
            }
        }
    }
}

fn show_added(panel: &Panel, reply: &Reply) -> Result {
    let fields = reply.fields();
    panel.show(reply, || {
        terminal::table(HEADER, objects(&fields, "agents").map(|agent| row(&agent)), "It lists no agents yet.")
    })?;
    objects(&fields, "failures").for_each(|failure| {
        terminal::note(&format!("Not added: {}: {}", text(&failure, "url"), text(&failure, "reason")))
    });
    let all_failed = fields.items("agents").is_empty() && !fields.items("failures").is_empty();
    if all_failed { Err(Exit::BadCard.because("")) } else { Ok(()) }
}

fn show_detail(detail: &Object) -> Result {
    let agent = detail.object("agent").unwrap_or_default();
    let endpoint = detail.object("endpoint").map(|endpoint| {
        format!(
            "{} ({} {})",
            text(&endpoint, "url"),
            text(&endpoint, "protocolBinding"),
            text(&endpoint, "protocolVersion")
        )
    });
    let flags: Vec<&str> = ["managed", "listed"].into_iter().filter(|flag| agent.flag(flag) == Some(true)).collect();
    let facts = [
        ("Name", agent.text("name")),
        ("Id", agent.text("id")),
        ("Description", agent.text("description")),
        ("Card", agent.text("url")),
        ("Endpoint", endpoint.or_else(|| detail.text("endpointError"))),
        ("Status", Some(format!("{}, last ok {}", text(&agent, "status"), ago(&text(&agent, "lastOkAt"))))),
        ("Probe error", agent.text("lastError")),
        ("Call error", detail.object("lastCall").and_then(|call| call.text("error"))),
        ("Flags", Some(flags.join(", "))),
        ("Tasks", Some(format!("{}, {} active", text(&agent, "taskCount"), text(&agent, "activeTaskCount")))),
    ];
    let skills = objects(detail, "skills")
        .map(|skill| ("Skill", Some(format!("{}: {}", text(&skill, "id"), text(&skill, "description")))));
    let findings = objects(detail, "findings")
        .map(|finding| ("Finding", Some(format!("{}. {}", text(&finding, "message"), text(&finding, "fix")))));
    terminal::facts(facts.into_iter().chain(skills).chain(findings))
}
