use oacp_egress::Method;
use oacp_protocol::json::Object;
use url::Url;

use super::address::typed_url;
use super::agent::show_reading;
use super::agent_settings::Settings;
use super::panel::{Panel, objects, text};
use super::terminal::{self, Spinner, ago};
use super::{Exit, Result};

#[derive(clap::Subcommand)]
pub enum Action {
    /// List sources, with what went wrong when each was last read
    #[command(alias = "ls")]
    List,
    /// Change a source, and read it
    #[command(mut_arg("token", |token| token.env(None)))]
    Set {
        /// The source's id
        id: String,
        /// Read this address from now on
        #[arg(long, value_name = "URL", value_parser = typed_url)]
        address: Option<Url>,
        #[command(flatten)]
        settings: Box<Settings>,
    },
    /// Read a source now
    Refresh {
        /// The source's id
        id: String,
    },
    /// Remove a source, and the agents that have no other; their tasks stay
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
            Self::Set { id, address, settings } => {
                if address.is_none() && !settings.names_flags() && !settings.names_connection() {
                    return Err(Exit::Usage.because("there is nothing to set; see `oacp source set --help`"));
                }
                let change = settings.with_connection(settings.flags())?.some("url", address);
                let spinner = Spinner::new("Reading cards");
                let reply = panel.write(Method::PATCH, &["sources", &id], change).await?;
                drop(spinner);
                terminal::note(&format!("Changed {id}."));
                show_reading(panel, &reply)
            }
            Self::Refresh { id } => {
                let spinner = Spinner::new("Reading cards");
                let reply = panel.act(&["sources", &id, "refresh"]).await?;
                drop(spinner);
                show_reading(panel, &reply)
            }
            Self::Remove { id } => {
                panel.delete(&["sources", &id]).await?;
                terminal::note(&format!("Removed {id}, and the agents that had no other source."));
                Ok(())
            }
        }
    }
}
