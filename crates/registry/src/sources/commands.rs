//! The token commands of this process's own settings file. The database only says that a source has one.

use oacp_client::{Auth, TokenCommand};
use parking_lot::RwLock;
use url::{Origin, Url};

use super::{Source, SourceInput};
use crate::Result;
use crate::connection::parse_endpoint;

struct OfSource {
    url: Url,
    endpoint: Option<Url>,
    command: TokenCommand,
}

#[derive(Default)]
pub(crate) struct TokenCommands(RwLock<Vec<OfSource>>);

impl TokenCommands {
    pub fn set(&self, sources: &[SourceInput]) -> Result<()> {
        let mut commands = Vec::new();
        for input in sources {
            let Some(Auth::Command(command)) = &input.auth else { continue };
            let endpoint = input.endpoint.as_deref().map(parse_endpoint).transpose()?;
            commands.push(OfSource { url: input.validate()?.url().clone(), endpoint, command: command.clone() });
        }
        *self.0.write() = commands;
        Ok(())
    }

    /// The source's command, if the file itself names the origin that the token is for. A row may say anything.
    pub fn of(&self, source: &Source, origin: &Origin) -> Option<TokenCommand> {
        let names_origin =
            |known: &OfSource| known.endpoint.iter().chain([&known.url]).any(|url| url.origin() == *origin);
        let commands = self.0.read();
        commands
            .iter()
            .rfind(|known| source.is_at(&known.url) && names_origin(known))
            .map(|known| known.command.clone())
    }
}
