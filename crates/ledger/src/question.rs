//! Telling the operator that a task waits for a person.

use oacp_protocol::State;
use oacp_store::{Alert, AlertEvent};

use crate::{Direction, Task};

impl Task {
    /// The alert for the commit that brings the task to this version from the state `was`, if that asks something new.
    pub(crate) fn question_since(&self, was: Option<State>) -> Option<Alert> {
        let is_asked = self.origin.direction == Direction::Outbound && self.state().is_waiting();
        // The next question may follow an answer with no other state in between.
        let is_new = is_asked && (was != Some(self.state()) || self.ended_call_at(self.version()));
        is_new.then(|| Alert::new(AlertEvent::InputRequired, self.id(), &self.origin.agent_name, ""))
    }
}
