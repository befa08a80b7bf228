//! Who may call our published agents.

use oacp_protocol::json::{Object, object};

use super::Result;
use super::panel::{Panel, PanelFlags, text};
use super::terminal::{self, ago};

#[derive(clap::Args)]
pub struct Pair {
    /// What to call whoever uses the code
    #[arg(long)]
    name: Option<String>,
    /// Limit the caller to this alias (repeatable) [default: all]
    #[arg(long, alias = "agents", value_delimiter = ',', value_name = "ALIAS")]
    agent: Vec<String>,
    #[command(flatten)]
    panel: PanelFlags,
}

impl Pair {
    pub async fn run(self) -> Result {
        let panel = self.panel.connect()?;
        let reply =
            panel.post(&["pairing-codes"], object().some("name", self.name).list("agents", &self.agent)).await?;
        let (code, url) = (text(&reply.fields(), "code"), text(&reply.fields(), "pairUrl"));
        panel.show(&reply, || terminal::lines(&code))?;
        terminal::note(&format!(
            "The code works once, for ten minutes. Its holder can run the agents as our own user. On the other side:\n  \
             oacp peer add NAME {} --code CODE\n  curl -X POST {url} -H 'X-Pairing-Code: CODE'",
            url.strip_suffix("/pair").unwrap_or(&url)
        ));
        Ok(())
    }
}

#[derive(clap::Subcommand)]
pub enum Action {
    /// List paired callers
    List,
    /// End a caller's access at once and cancel its tasks, by id or name
    Revoke { caller: String },
}

fn row(caller: &Object) -> [String; 4] {
    let agents = if caller.has("agents") { caller.texts("agents").join(", ") } else { "all".into() };
    let id = text(caller, "id");
    // A caller that was given no name goes by its id.
    let name = caller.text("name").filter(|name| *name != id).unwrap_or_else(|| "-".into());
    [id, name, agents, caller.text("lastUsedAt").map_or("never".into(), |at| ago(&at))]
}

impl Action {
    pub async fn run(self, panel: &Panel) -> Result {
        let reply = panel.get(&["callers"], &[]).await?;
        let Self::Revoke { caller } = self else {
            return panel.show_items(
                &reply,
                ["ID", "NAME", "AGENTS", "LAST USED"],
                row,
                "No one has paired. Make a code with `oacp pair`.",
            );
        };
        let callers = reply.fields().items("items").into_iter().filter_map(|item| item.object());
        let ids: Vec<String> = callers
            .filter(|known| text(known, "id") == caller || text(known, "name") == caller)
            .map(|known| text(&known, "id"))
            .collect();
        match &ids[..] {
            [id] => panel.delete(&["callers", id]).await.map(|()| terminal::note(&format!("Revoked {id}."))),
            [] => Err(format!("no caller has the id or name {caller:?}; see `oacp caller list`").into()),
            _ => Err(format!("several callers have this name; use an id: {}", ids.join(", ")).into()),
        }
    }
}
