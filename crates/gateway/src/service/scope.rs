use std::fmt;

use oacp_ledger::{Direction, Task};
use oacp_store::TaskFilter;

use crate::callers::ANYONE;

/// Whose an inbound task is: one caller's, under one alias. It is stored with the task as text.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Scope {
    pub alias: String,
    pub caller: String,
    /// With pairing off, a context id that we did not issue could be anyone's guess, so it joins no tasks.
    pub is_loose: bool,
}

/// The scope of the tasks that one owner delegates to one peer. A peer's name is one word.
pub fn delegation_scope(peer: &str, owner: &str) -> String {
    format!("tool:{peer} {owner}")
}

impl Scope {
    pub fn of(task: &Task) -> Self {
        Self::parse(task.origin.scope.as_deref().filter(|_| task.origin.direction == Direction::Inbound))
    }

    pub fn parse(text: Option<&str>) -> Self {
        let mut words = text.unwrap_or_default().split(' ');
        let mut word = || words.next().unwrap_or_default().to_owned();
        Self { alias: word(), caller: word(), is_loose: word() == "loose" }
    }

    /// Whose turns delegated the tasks of a [`delegation_scope`]. It has no caller if they were not delegated by turns.
    pub fn behind_delegation(text: &str) -> Self {
        Self::parse(text.split_once(' ').map(|(_, owner)| owner))
    }

    /// Finds the tasks that share a context with this one, if any may.
    pub fn context(&self, task: &Task) -> Option<TaskFilter> {
        (!self.is_loose).then(|| self.filter(task.context_id().unwrap_or_default()))
    }

    pub fn filter(&self, context_id: &str) -> TaskFilter {
        TaskFilter { scope: Some(self.to_string()), context_id: Some(context_id.to_owned()), ..TaskFilter::default() }
    }

    /// Names the one party that a task's state belongs to. With pairing off, only the context tells callers apart.
    pub fn owner(&self, task: &Task) -> String {
        match self.caller.as_str() {
            ANYONE if self.is_loose => format!("{self} {}", task.id()),
            ANYONE => format!("{self} {}", task.context_id().unwrap_or_default()),
            _ => self.to_string(),
        }
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}{}", self.alias, self.caller, if self.is_loose { " loose" } else { "" })
    }
}
