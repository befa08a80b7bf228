use oacp_protocol::json::{Object, object};

use super::panel::{Panel, text};
use super::{Result, terminal};
use crate::http::shapes::Items;

#[derive(clap::Subcommand)]
pub enum Action {
    /// List the calls that wait
    List,
    /// Let a call go ahead
    Approve { id: String },
    /// Refuse a call; nothing is sent
    Deny { id: String },
}

/// The arguments are shown whole: what is cut off could be what matters.
fn describe(request: &Object) -> String {
    let [id, tool, by, until, arguments] =
        ["id", "tool", "requestedBy", "expiresAt", "argumentsText"].map(|name| text(request, name));
    format!("{id}  {tool}, asked by {by}, until {until}\n  {arguments}")
}

impl Action {
    pub async fn run(self, panel: &Panel) -> Result {
        let (id, approve) = match self {
            Self::List => return list(panel).await,
            Self::Approve { id } => (id, true),
            Self::Deny { id } => (id, false),
        };
        let reply = panel.post(&["approvals", &id], object().field("approve", &approve)).await?;
        let request = reply.fields().object("request").unwrap_or_default();
        let verb = if approve { "Approved" } else { "Denied" };
        terminal::note(&format!("{verb} {}, asked by {}.", text(&request, "title"), text(&request, "requestedBy")));
        panel.show(&reply, || Ok(()))
    }
}

async fn list(panel: &Panel) -> Result {
    let reply = panel.get(&["approvals"], &[]).await?;
    panel.show(&reply, || {
        let requests = reply.parse::<Items<oacp_protocol::Json>>()?.items;
        if requests.is_empty() {
            terminal::note("Nothing waits for approval.");
        }
        requests
            .iter()
            .filter_map(|request| request.value().object())
            .try_for_each(|request| terminal::lines(&describe(&request)))
    })
}
