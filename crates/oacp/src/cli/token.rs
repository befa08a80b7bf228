//! The panel token, and signing a browser in.

use std::path::Path;

use oacp_store::secrets::{ExposeSecret, Key};
use oacp_store::{Identity, Location, Store};

use super::panel::{Panel, PanelFlags};
use super::stored_token::Listener;
use super::{Exit, Result, terminal};
use crate::settings::DatabaseFolder;

const USUAL_DATABASE: &str = "oacp.db";

#[derive(clap::Args)]
pub struct Token {
    #[command(subcommand)]
    action: Action,
    /// The SQLite file whose token is meant [default: that of the panel at --url, or oacp.db]
    #[arg(long, env = "OACP_DB_PATH", global = true, hide_env_values = true)]
    db: Option<Location>,
    #[command(flatten)]
    panel: PanelFlags,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Print the stored token
    Show,
    /// Replace the stored token, and have a running panel take the new one
    Reset,
}

impl Token {
    pub async fn run(self) -> Result {
        let panel = self.panel.connect()?;
        let folder = self.folder(&panel).await?;
        if matches!(self.action, Action::Show) {
            let token = folder.token()?;
            let token = token.ok_or("this database has no stored token; `oacp token reset` makes one".to_owned())?;
            return terminal::lines(token.expose_secret());
        }
        terminal::lines(folder.reset_token()?.expose_secret())?;
        terminal::note(&match panel.challenge().await {
            Ok(Listener::Proven { folder: its, .. }) if its.id == folder.id => {
                format!("The panel at {} takes the new token.", panel.url)
            }
            _ => "A server on this database takes the new token within seconds, unless it was given its own.".into(),
        });
        Ok(())
    }

    /// The database that is meant. What the operator has named comes before what is merely there.
    async fn folder(&self, panel: &Panel) -> Result<DatabaseFolder> {
        match &self.db {
            Some(Location::File(path)) => return folder_of(path).await,
            Some(Location::Postgres(_)) => {
                return Err(Exit::Usage.because("a server on PostgreSQL stores no token; it takes OACP_PANEL_TOKEN"));
            }
            Some(Location::Memory) | None => {}
        }
        let here = Some(Path::new(USUAL_DATABASE)).filter(|path| path.exists());
        if self.panel.names_a_panel() || here.is_none() {
            match panel.challenge().await {
                Ok(Listener::Proven { folder, .. } | Listener::Tokenless(folder)) => return Ok(folder),
                Ok(Listener::Other) => {
                    let url = &panel.url;
                    return Err(
                        format!("what answers at {url} uses no token stored here; name a database with --db").into()
                    );
                }
                Err(_) => {}
            }
        }
        if let Some(path) = here {
            return folder_of(path).await;
        }
        let Ok([only]) = <[_; 1]>::try_from(DatabaseFolder::with_tokens()?) else {
            let why = format!("no panel answers at {}, and there is no {USUAL_DATABASE} here", panel.url);
            return Err(format!("{why}; name the server with --url, or its database with --db").into());
        };
        Ok(only)
    }
}

async fn folder_of(path: &Path) -> Result<DatabaseFolder> {
    if !path.exists() {
        return Err(format!("there is no database {}", path.display()).into());
    }
    let database = Location::File(path.into());
    let identity = Identity::peek(&database).await?;
    if let Some(Identity { id, last_old_task: None }) = identity {
        return Ok(DatabaseFolder { id });
    }
    // Opening it lets a database from 0.1.0 inherit the token of that time. No secret in it is read.
    match Store::connect(&database, Key::ephemeral()).await {
        Ok(store) => {
            let folder = DatabaseFolder::of(&store).await;
            store.close().await;
            Ok(folder?)
        }
        // A server has the file, and has seen to that.
        Err(refusal) => Ok(DatabaseFolder { id: identity.ok_or(refusal)?.id }),
    }
}

#[derive(clap::Args)]
pub struct Open {
    /// Print the address instead of starting a browser
    #[arg(long)]
    print: bool,
    #[command(flatten)]
    panel: PanelFlags,
}

impl Open {
    pub async fn run(self) -> Result {
        let panel = self.panel.connect()?;
        // A browser gets the address on its command line, which every account can read.
        let ticket = panel.ticket(&[("sameAccount", !self.print)]).await?;
        let mut url = panel.destination(panel.url.clone()).await?.url;
        url.set_fragment(Some(&format!("ticket={ticket}")));
        let opened = !self.print && open::that_detached(url.as_str()).is_ok();
        terminal::note(if opened {
            "If no browser opens, visit this within a minute:"
        } else {
            "Visit this within a minute:"
        });
        terminal::lines(url.as_str())
    }
}
