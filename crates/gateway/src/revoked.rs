//! Stopping the work of callers who have lost their access.
//!
//! What is left to stop follows from the ledger, so a revocation that a crash cut short is finished by the next look.

use std::time::Duration;

use oacp_ledger::Result;
use oacp_store::{Change, Document};
use tokio::time::timeout;

use crate::service::Scope;
use crate::{Gateway, Paired, callers};

pub(crate) const REVOKED: &str = "the caller's access was revoked";
/// Catches what was being written during a look, and what a failed look left.
const LOOK_EVERY: Duration = Duration::from_secs(15);

impl Gateway {
    /// Cancels the unfinished tasks of every revoked caller, and all that their turns delegated.
    pub async fn cancel_revoked(&self) {
        if let Err(error) = self.try_cancel_revoked().await {
            tracing::warn!(%error, "could not look for the tasks of revoked callers; it is tried again shortly");
        }
    }

    async fn try_cancel_revoked(&self) -> Result<()> {
        // Turns come first, so that none delegates behind our back.
        for scope in self.store().active_scopes("inbound").await? {
            self.cancel_if_revoked(&Scope::parse(Some(&scope)), scope).await?;
        }
        for scope in self.store().active_scopes("outbound").await? {
            self.cancel_if_revoked(&Scope::behind_delegation(&scope), scope).await?;
        }
        Ok(())
    }

    async fn cancel_if_revoked(&self, whose: &Scope, scope: String) -> Result<()> {
        if self.can_judge(&whose.caller) && self.caller(&whose.caller).await?.is_none() {
            self.0.ledger.cancel_scope(scope, REVOKED).await?;
        }
        Ok(())
    }

    /// Whether a caller that we do not know is revoked. One from the settings file may instead be welcome at a
    /// replica with a newer file, or be missing because this server was started without its file.
    fn can_judge(&self, caller: &str) -> bool {
        if !callers::is_from_settings(caller) {
            return callers::is_paired(caller);
        }
        let is_only_server = self.store().alive().borrow().len() == 1 && self.publication().settings.enabled;
        is_only_server || self.0.earlier_callers.lock().contains(caller)
    }

    pub(crate) async fn keep_cancelling_revoked(self) {
        let mut access_changed = self.0.access_changed.subscribe();
        while !self.0.ledger.is_stopping() {
            self.cancel_revoked().await;
            drop(timeout(LOOK_EVERY, access_changed.changed()).await);
        }
    }

    /// Passes on the news that a caller was revoked, by any replica.
    pub(crate) async fn watch_callers(self) {
        let mut changes = self.store().feed().subscribe(self.store().feed().head());
        loop {
            match changes.next().await {
                Ok(batch) if !self.revokes_anyone(&batch.changes).await => {}
                _ => self.0.access_changed.send_replace(()),
            }
        }
    }

    /// Most changes of a caller only note its use.
    async fn revokes_anyone(&self, changes: &[Change]) -> bool {
        for change in changes {
            if let Change::Document { kind, id } = change
                && kind == Paired::KIND
                && !matches!(self.caller(id).await, Ok(Some(_)))
            {
                return true;
            }
        }
        false
    }
}
