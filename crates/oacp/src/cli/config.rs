//! Starting, checking and reloading the configuration file.

use std::io::{ErrorKind, Write};

use super::panel::Panel;
use super::{Result, terminal};
use crate::settings::{Config, ConfigFlag, read_text};

const STARTER: &str = include_str!("starter.toml");

#[derive(clap::Subcommand)]
pub enum Action {
    /// Check the file, and say what it would publish
    Check(ConfigFlag),
}

impl Action {
    pub fn run(self) -> Result {
        let Self::Check(flag) = self;
        let config = Config::parse(flag.path(), &read_text(flag.path())?)?;
        warn(&config.warnings);
        let a2a = &config.file.a2a;
        let served = config
            .agents
            .iter()
            .map(|plan| &plan.profile)
            .filter(|agent| a2a.server.enabled && agent.enabled && agent.published);
        let listed = |names: Vec<&str>| if names.is_empty() { "none".to_owned() } else { names.join(", ") };
        let peers = listed(a2a.client.peers.iter().map(|peer| peer.name.as_str()).collect());
        terminal::facts([
            ("File", Some(format!("{} is valid", flag.path().display()))),
            ("Hash", config.hash.clone()),
            ("Published", Some(listed(served.map(|agent| agent.alias.as_str()).collect()))),
            (
                "Delegation",
                Some(if a2a.client.enabled { format!("on, with the peers: {peers}") } else { "off".into() }),
            ),
        ])
    }
}

fn warn(warnings: &[String]) {
    warnings.iter().for_each(|warning| terminal::note(&format!("warning: {warning}")));
}

pub fn init(flag: &ConfigFlag) -> Result {
    let name = flag.path().display();
    std::fs::File::create_new(flag.path()).and_then(|mut file| file.write_all(STARTER.as_bytes())).map_err(
        |error| match error.kind() {
            ErrorKind::AlreadyExists => format!("{name} already exists, and is left as it is"),
            _ => format!("cannot write {name}: {error}"),
        },
    )?;
    terminal::note(&format!(
        "Wrote {name}, which publishes one harmless agent. Whoever you pair with can run a published agent as your own user.\n\
         Next: `oacp serve`, and then `oacp send shout hello`."
    ));
    Ok(())
}

pub async fn reload(panel: &Panel) -> Result {
    let reply = panel.act(&["reload"]).await?;
    warn(&reply.fields().texts("warnings"));
    terminal::note("Reloaded.");
    panel.show(&reply, || Ok(()))
}
