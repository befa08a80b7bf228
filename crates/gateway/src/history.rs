//! What a context held before a turn.

use oacp_ledger::{Error, Handle, Result, Summary};
use oacp_protocol::{Message, Role, State, Task};
use oacp_store::TaskFilter;

const MAX_TASKS: usize = 200;
const MAX_BYTES: usize = 16 << 20;

/// The messages and answers before the task's latest message, oldest first. The oldest tasks are left out to fit.
pub(crate) async fn before_turn(handle: &Handle, context: Option<&TaskFilter>) -> Result<Vec<Message>> {
    let mut own = handle.read().await?.tracked.task.clone();
    own.history.pop();
    let mut newest_first = vec![messages(own)];
    let ledger = handle.ledger();
    let others = match context {
        Some(context) => ledger.store().tasks::<Summary>(context, MAX_TASKS).await?,
        None => Vec::new(),
    };
    let mut bytes = 0;
    for other in others
        .iter()
        .map(|row| &row.document)
        .filter(|other| other.id != handle.id() && other.state != State::Submitted)
    {
        let said = match async { Ok(ledger.open(&other.id).await?.read().await?.tracked.task.clone()) }.await {
            Err(Error::NotFound(_)) => continue,
            task => messages(task?),
        };
        bytes += said.iter().map(Message::weight).sum::<usize>();
        if bytes > MAX_BYTES {
            break;
        }
        newest_first.push(said);
    }
    Ok(newest_first.into_iter().rev().flatten().collect())
}

fn messages(task: Task) -> Vec<Message> {
    let end = task.artifacts_position();
    let answers = task.artifacts.into_values().map(|artifact| Message {
        message_id: artifact.artifact_id,
        context_id: task.context_id.clone(),
        task_id: Some(task.id.clone()),
        role: Role::Agent,
        parts: artifact.parts,
        ..Message::default()
    });
    let mut said = task.history;
    said.splice(end..end, answers);
    said
}
