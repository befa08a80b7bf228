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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::CardUrl;

    #[test]
    fn a_row_cannot_lead_the_token_to_an_origin_that_the_file_does_not_name() {
        let table = json!({"url": "https://cards.test/a", "endpoint": "https://calls.test/",
            "auth": {"type": "command", "command": ["login"]}});
        let mut input: SourceInput = serde_json::from_value(table).unwrap();
        input.allow_command_in(".".as_ref());
        let commands = TokenCommands::default();
        commands.set(&[input]).unwrap();
        let is_given = |source_url: &str, origin: &str| {
            let row = Source::new(&CardUrl::parse(source_url).unwrap(), &[]).unwrap();
            commands.of(&row, &Url::parse(origin).unwrap().origin()).is_some()
        };
        assert!(is_given("https://cards.test/a", "https://cards.test"));
        assert!(is_given("https://cards.test/a", "https://calls.test"));
        assert!(!is_given("https://cards.test/a", "https://other.test"));
        assert!(!is_given("https://cards.test/b", "https://cards.test"));
    }
}
