//! Whether a call that changes something may run. Nothing here tells the caller how a call is approved.

use std::time::Duration;

use oacp_protocol::{Json, Timestamp};
use oacp_store::random_id;

use super::{Caller, ToolError, Tools};
use crate::approvals::Ending;
use crate::settings::{ClientSettings, Level, RiskProfile};
use crate::{Approval, Verdict};

pub(crate) struct Act<'a> {
    pub tools: &'a Tools,
    pub caller: &'a Caller,
    pub tool: &'a str,
    pub arguments: &'a Json,
    pub peer: Option<Addressee<'a>>,
}

/// The peer that an act is for, and the settings under which it was asked.
pub(crate) struct Addressee<'a> {
    pub name: &'a str,
    pub settings: &'a ClientSettings,
}

impl Addressee<'_> {
    /// The operator decides on a call to the peer as it was.
    fn check(&self, now: &ClientSettings) -> Result<(), &'static str> {
        let address = |settings: &ClientSettings| settings.peer(self.name).map(|peer| peer.base_url.clone());
        let is_off = self.name == ClientSettings::REGISTRY && !now.use_registry;
        if is_off || address(now) != address(self.settings) {
            return Err("the peer was removed, or has another address");
        }
        if now.policy() != self.settings.policy() {
            return Err("the hosts that delegation may reach have changed");
        }
        Ok(())
    }
}

impl Act<'_> {
    /// Whether the operator listed this very tool. `*` does not count, or it would undo a read-only level.
    pub fn is_named_safe(&self) -> bool {
        (self.caller.risk)().is_ok_and(|risk| risk.names(self.tool))
    }

    /// Lets the act through, or says why not.
    pub async fn authorize(&self) -> Result<(), ToolError> {
        self.judge().await.map_err(|why| format!("{why}. Nothing was sent."))
    }

    async fn judge(&self) -> Result<(), String> {
        let refused = |why: &str| format!("{} is refused: {why}", self.tool);
        self.check_turn().await.map_err(refused)?;
        let risk = (self.caller.risk)().map_err(refused)?;
        match risk.level {
            Level::Full => Ok(()),
            Level::Readonly => Err(refused("this caller's autonomy is read-only")),
            Level::Supervised if risk.covers(self.tool) => Ok(()),
            Level::Supervised => self.wait_for_operator(&risk).await,
        }
    }

    async fn wait_for_operator(&self, risk: &RiskProfile) -> Result<(), String> {
        let failed = |error| format!("approval could not be asked for: {error}");
        let held = self.tools.approvals.ask(self.request(risk)).await.map_err(failed)?;
        let mut held = held.ok_or("too much already waits for the operator's approval; try again later")?;
        (self.caller.on_hold)(&held.request);
        let mut ending = tokio::select! {
            reason = self.objection(risk) => Ending::Withdrawn { reason },
            ending = held.answer() => ending,
        };
        // The approval may have overtaken the news that the call is off.
        if matches!(ending, Ending::Approved { .. })
            && let Err(reason) = self.check_turn().await.and_then(|()| self.check_settings(risk))
        {
            ending = Ending::Withdrawn { reason };
        }
        let decision = held.settle(ending).await.map_err(failed)?;
        match decision.verdict {
            Verdict::Approved => Ok(()),
            Verdict::Denied => Err(format!("the operator denied {}", self.tool)),
            Verdict::Expired | Verdict::Withdrawn => Err(format!("{} {}", self.tool, decision.outcome())),
        }
    }

    fn request(&self, risk: &RiskProfile) -> Approval {
        Approval {
            id: random_id("p"),
            tool: self.tool.to_owned(),
            arguments: self.arguments.clone(),
            requested_by: self.caller.name.clone(),
            task_id: self.caller.parent_id.clone(),
            expires_at: Timestamp::now() + Duration::from(risk.approval_timeout_secs),
            replica: Some(self.tools.ledger.store().replica_id()),
            approved_by: None,
        }
    }

    /// Resolves when a reload or a stop rules out a request that was made under `risk`.
    async fn objection(&self, risk: &RiskProfile) -> &'static str {
        let mut reloads = self.tools.fleet.delegation.subscribe();
        loop {
            if let Err(reason) = self.check_settings(risk) {
                return reason;
            }
            tokio::select! {
                _ = reloads.changed() => {}
                () = self.tools.ledger.stopping() => {}
            }
        }
    }

    fn check_settings(&self, asked_under: &RiskProfile) -> Result<(), &'static str> {
        if self.tools.ledger.is_stopping() {
            return Err("the server is stopping");
        }
        self.peer.iter().try_for_each(|peer| peer.check(&self.tools.fleet.client_settings()))?;
        let risk = (self.caller.risk)()?;
        match risk.level {
            Level::Readonly => Err("this caller's risk profile is now read-only"),
            Level::Supervised if risk.trusts_less_than(asked_under) => Err("this caller's risk profile was tightened"),
            Level::Supervised | Level::Full => Ok(()),
        }
    }

    /// A turn learns that it was cancelled a moment late, and must not act in that moment.
    async fn check_turn(&self) -> Result<(), &'static str> {
        let Some(id) = &self.caller.parent_id else { return Ok(()) };
        let state = async { self.tools.ledger.open(id).await?.read().await.map(|task| task.state()) };
        match state.await {
            Ok(state) if state.is_active() => Ok(()),
            Ok(_) | Err(oacp_ledger::Error::NotFound(_)) => Err("the task that asked has ended"),
            Err(_) => Err("the database did not answer"),
        }
    }
}

impl RiskProfile {
    fn names(&self, tool: &str) -> bool {
        self.auto_approve.iter().any(|name| name == tool)
    }

    fn covers(&self, tool: &str) -> bool {
        self.names(tool) || self.names("*")
    }

    /// Whether it lets fewer tools through unasked, or gives a request less time.
    fn trusts_less_than(&self, other: &Self) -> bool {
        let is_shorter = Duration::from(self.approval_timeout_secs) < Duration::from(other.approval_timeout_secs);
        is_shorter || other.auto_approve.iter().any(|tool| !self.covers(tool))
    }
}
