use std::num::NonZeroUsize;

use oacp_egress::Method;
use oacp_protocol::json::{Object, object};
use oacp_protocol::text::excerpt;
use url::Url;

use super::address::typed_url;
use super::agent_settings::Settings;
use super::panel::{Panel, Reply, objects, text};
use super::terminal::{self, Spinner, ago};
use super::{Exit, Result};

#[derive(clap::Subcommand)]
pub enum Action {
    /// Add a card, a base URL or a catalog, and keep its agents in step
    Add {
        /// Such as https://agents.example or localhost:9100
        #[arg(value_name = "URL", value_parser = typed_url)]
        address: Url,
        #[command(flatten)]
        settings: Settings,
    },
    /// List and search agents
    #[command(alias = "ls")]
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
    /// Show an agent, with its skills and findings
    #[command(alias = "show")]
    Get(Which),
    /// Adopt or list an agent, or change how it is called
    // A token in the environment may be another agent's, and must not come along with an unrelated change.
    #[command(mut_arg("token", |token| token.env(None)))]
    Set {
        #[command(flatten)]
        which: Which,
        #[command(flatten)]
        settings: Settings,
        /// Ask for this extension in each call (repeatable); "" for none
        #[arg(long, value_name = "URI")]
        extension: Vec<String>,
    },
    /// Fetch an agent's card now
    Refresh(Which),
    /// Remove an agent; its tasks stay
    #[command(alias = "rm")]
    Remove(Which),
}

#[derive(clap::Args)]
pub struct Which {
    /// The agent's id or name
    agent: String,
}

const HEADER: [&str; 5] = ["ID", "NAME", "STATUS", "LAST OK", "SKILLS"];

fn row(agent: &Object) -> [String; 5] {
    let (name, skills) = (excerpt(&text(agent, "name"), 40), excerpt(&agent.texts("skills").join(", "), 50));
    [text(agent, "id"), name, text(agent, "status"), ago(&text(agent, "lastOkAt")), skills]
}

impl Action {
    pub async fn run(self, panel: &Panel) -> Result {
        match self {
            Self::Add { address, settings } => {
                let source = settings.with_connection(settings.flags())?.field("url", &address);
                let spinner = Spinner::new("Reading cards");
                let reply = panel.post(&["sources"], source).await?;
                drop(spinner);
                show_reading(panel, &reply)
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
            Self::Get(Which { agent }) => get(panel, &panel.agent_id(&agent).await?).await,
            Self::Set { which, settings, extension } => {
                let id = panel.agent_id(&which.agent).await?;
                set(panel, &id, settings, extension).await?;
                get(panel, &id).await
            }
            Self::Refresh(Which { agent }) => {
                let reply = panel.act(&["agents", &panel.agent_id(&agent).await?, "refresh"]).await?;
                let agent = reply.fields().object("agent").unwrap_or_default();
                panel.show(&reply, || terminal::table(HEADER, [row(&agent)], ""))?;
                agent
                    .text("lastError")
                    .map_or(Ok(()), |why| Err(Exit::Unreachable.because(format!("the probe failed: {why}"))))
            }
            Self::Remove(Which { agent }) => {
                let id = panel.agent_id(&agent).await?;
                panel.delete(&["agents", &id]).await.map(|()| terminal::note(&format!("Removed {id}.")))
            }
        }
    }
}

async fn get(panel: &Panel, id: &str) -> Result {
    let reply = panel.get(&["agents", id], &[]).await?;
    panel.show(&reply, || show_detail(&reply.fields()))?;
    mention_if_idle(&reply.fields(), "authOrigin", "credential");
    mention_if_idle(&reply.fields(), "headersOrigin", "list of headers");
    Ok(())
}

/// A secret goes only to the origin that it was given for, which the endpoint may have left.
fn mention_if_idle(detail: &Object, origin_member: &str, what: &str) {
    let given_for = detail.object("connection").and_then(|connection| connection.text(origin_member));
    let endpoint = detail.object("endpoint").and_then(|endpoint| Url::parse(&text(&endpoint, "url")).ok());
    if let Some(given_for) = given_for
        && let Some(called) = endpoint.map(|url| url.origin().ascii_serialization())
        && called != given_for
    {
        terminal::note(&format!(
            "The stored {what} is for {given_for}, and no longer applies: calls to {called} go without it. \
             Give one with --token or --header."
        ));
    }
}

/// Changes what is given, and keeps the rest.
async fn set(panel: &Panel, id: &str, settings: Settings, extensions: Vec<String>) -> Result {
    if !settings.names_flags() && !settings.names_connection() && extensions.is_empty() {
        return Err(Exit::Usage.because("there is nothing to set; see `oacp agent set --help`"));
    }
    if settings.names_connection() || !extensions.is_empty() {
        let uris = (!extensions.is_empty()).then(|| Vec::from_iter(extensions.iter().filter(|uri| !uri.is_empty())));
        let connection = settings.with_connection(object())?.some("extensions", uris);
        panel.write(Method::PUT, &["agents", id, "connection"], connection).await?;
    }
    if settings.names_flags() {
        panel.write(Method::PATCH, &["agents", id], settings.flags()).await?;
    }
    Ok(())
}

pub fn show_reading(panel: &Panel, reply: &Reply) -> Result {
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

/// Who made a setting, if anyone did, to follow its value.
fn set_by(fields: &Object, name: &str) -> String {
    let Some(setter) = fields.object(name) else { return String::new() };
    match text(&setter, "by").as_str() {
        "hand" => ", set by hand".to_owned(),
        "file" => format!(", set in {}", text(&setter, "file")),
        _ => format!(", set on the source {}", text(&setter, "sourceId")),
    }
}

fn show_detail(detail: &Object) -> Result {
    let agent = detail.object("agent").unwrap_or_default();
    let connection = detail.object("connection").unwrap_or_default();
    let endpoint = detail.object("endpoint").map(|endpoint| {
        format!(
            "{} ({} {}){}",
            text(&endpoint, "url"),
            text(&endpoint, "protocolBinding"),
            text(&endpoint, "protocolVersion"),
            set_by(&connection, "endpointSetBy")
        )
    });
    let flags = ["managed", "listed"].map(|flag| {
        let prefix = if agent.flag(flag) == Some(true) { "" } else { "un" };
        format!("{prefix}{flag}{}", set_by(detail, &format!("{flag}SetBy")))
    });
    let credential = connection
        .object("auth")
        .map(|auth| format!("{}, for {}", text(&auth, "type"), text(&connection, "authOrigin")))
        .map(|credential| credential + &set_by(&connection, "authSetBy"));
    let headers = connection.text("headersOrigin").map(|origin| {
        format!("{}, for {origin}{}", connection.texts("headers").join(", "), set_by(&connection, "headersSetBy"))
    });
    let facts = [
        ("Name", agent.text("name")),
        ("Id", agent.text("id")),
        ("Description", agent.text("description")),
        ("Card", agent.text("url")),
        ("Endpoint", endpoint.or_else(|| detail.text("endpointError"))),
        ("Credential", credential),
        ("Headers", headers),
        ("Extensions", Some(connection.texts("extensions").join(", "))),
        ("Status", Some(format!("{}, last ok {}", text(&agent, "status"), ago(&text(&agent, "lastOkAt"))))),
        ("Probe error", agent.text("lastError")),
        ("Call error", detail.object("lastCall").and_then(|call| call.text("error"))),
        ("Tags", Some(agent.texts("tags").join(", "))),
        ("Flags", Some(flags.join("; "))),
        ("Tasks", Some(format!("{}, {} active", text(&agent, "taskCount"), text(&agent, "activeTaskCount")))),
    ];
    let skills = objects(detail, "skills")
        .map(|skill| ("Skill", Some(format!("{}: {}", text(&skill, "id"), text(&skill, "description")))));
    let findings = objects(detail, "findings")
        .map(|finding| ("Finding", Some(format!("{}. {}", text(&finding, "message"), text(&finding, "fix")))));
    terminal::facts(facts.into_iter().chain(skills).chain(findings))
}
