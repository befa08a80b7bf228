//! The panel token, and signing a browser in.

use oacp_store::secrets::ExposeSecret;

use super::panel::{PanelFlags, text};
use super::{Exit, Result, terminal};
use crate::settings::state;

#[derive(clap::Subcommand)]
pub enum Action {
    /// Print the stored token
    Show,
    /// Replace the stored token, and have a running panel take the new one
    Reset,
}

impl Action {
    pub async fn run(self, panel: &PanelFlags) -> Result {
        if matches!(self, Self::Show) {
            let token = state::panel_token()?
                .ok_or("there is no stored token; `oacp serve` makes one when the panel needs it".to_owned())?;
            return terminal::lines(token.expose_secret());
        }
        // Connecting first keeps the old token, which a running panel still wants.
        let mut panel = panel.connect()?;
        let token = state::reset_panel_token()?;
        terminal::lines(token.expose_secret())?;
        // The token is reread even if the file turns out to be faulty, so the next request tells what happened.
        drop(panel.act(&["reload"]).await);
        panel.token = Some(token);
        match panel.get(&["replicas"], &[]).await {
            Ok(_) => terminal::note(&format!(
                "The panel at {} takes the new token. Restart any other that used the old one.",
                panel.url
            )),
            Err(failure) if failure.exit == Exit::Unreachable => {
                terminal::note("A panel that is running keeps the old token until it is restarted.")
            }
            Err(_) => {
                terminal::note(&format!("The panel at {} does not use the stored token, and keeps its own.", panel.url))
            }
        }
        Ok(())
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
        let ticket = text(&panel.act(&["tickets"]).await?.fields(), "ticket");
        let mut url = panel.url.clone();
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
