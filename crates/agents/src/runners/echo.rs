use std::sync::Arc;

use futures_util::future::BoxFuture;
use oacp_gateway::{Failure, Modes, Output, Profile, Runner, Turn};
use oacp_protocol::card::Skill;
use oacp_protocol::{Artifact, Event, Message, new_id};

/// Answers with the parts that it was given.
pub struct Echo;

impl Echo {
    pub const ALIAS: &str = "echo";

    /// The echo as a published agent.
    pub fn profile() -> Profile {
        let description = "Answers with whatever it is given.";
        let mut profile = Profile::open(Self::ALIAS, description, Arc::new(Self));
        profile.skills.exposed = vec![Skill {
            id: Self::ALIAS.into(),
            name: "Echo".into(),
            description: description.into(),
            tags: vec![Self::ALIAS.into()],
            examples: vec!["Reply with PONG".into()],
        }];
        profile
    }
}

fn echo(message: &Message) -> Artifact {
    Artifact::new(new_id(), message.parts.clone())
}

impl Runner for Echo {
    fn kind(&self) -> &'static str {
        "echo"
    }

    fn modes(&self) -> Modes {
        Modes::Any
    }

    fn answer_at_once(&self, message: &Message) -> Option<Artifact> {
        Some(echo(message))
    }

    /// Reached by a task that was queued before a reload made its agent an echo.
    fn run(&self, turn: Turn, output: Output) -> BoxFuture<'_, Result<(), Failure>> {
        Box::pin(async move {
            output.emit(Event::artifact(echo(&turn.message), false, true)).await;
            Ok(())
        })
    }
}
