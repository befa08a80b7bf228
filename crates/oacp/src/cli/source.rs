use oacp_protocol::json::Object;

use super::Result;
use super::panel::{Panel, objects, text};
use super::terminal::{self, ago};

#[derive(clap::Subcommand)]
pub enum Action {
    /// List sources, with what went wrong when each was last read
    #[command(alias = "ls")]
    List,
    /// Remove a source and its agents; their tasks stay
    #[command(alias = "rm")]
    Remove {
        /// The source's id
        id: String,
    },
}

fn row(source: &Object) -> [String; 5] {
    let failures: Vec<Object> = objects(source, "failures").collect();
    let problem = match &failures[..] {
        [] => String::new(),
        [only] => text(only, "reason"),
        [first, others @ ..] => format!("{} (and {} more)", text(first, "reason"), others.len()),
    };
    [text(source, "id"), text(source, "url"), text(source, "agentCount"), ago(&text(source, "readAt")), problem]
}

impl Action {
    pub async fn run(self, panel: &Panel) -> Result {
        match self {
            Self::List => panel.show_items(
                &panel.get(&["sources"], &[]).await?,
                ["ID", "URL", "AGENTS", "READ", "PROBLEM"],
                row,
                "There are no sources. Add one with `oacp agent add URL`.",
            ),
            Self::Remove { id } => {
                panel.delete(&["sources", &id]).await.map(|()| terminal::note(&format!("Removed {id} and its agents.")))
            }
        }
    }
}
