use futures_util::future::BoxFuture;
use oacp_gateway::{Failure, Modes, Output, Runner, Turn};
use oacp_protocol::{Artifact, Event, Message, new_id};

/// Answers with the parts that it was given.
pub struct Echo;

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
