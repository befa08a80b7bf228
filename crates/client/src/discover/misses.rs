//! Saying why an address gave no agent, when each place under it failed in its own way.

use oacp_egress::Error;
use url::Url;

use super::CARD_PATH;
use super::walk::Walk;
use crate::CardError;

/// A place that gave nothing.
pub(super) struct Miss {
    pub url: Url,
    pub error: CardError,
}

impl Walk<'_> {
    pub fn report_faults(&mut self, misses: &[Miss]) {
        for miss in misses.iter().filter(|miss| !is_absence(&miss.error)) {
            self.miss(miss.url.as_str(), &miss.error);
        }
    }

    /// Says why nothing was found, the likeliest cause first.
    pub fn explain(&mut self, given: Miss, misses: &[Miss]) {
        let all = || [&given].into_iter().chain(misses);
        // The place where a card belongs says more than the others, unless the address itself answered so.
        let answered = |status| {
            let so = || all().filter(move |miss| miss.error == CardError::Status(status));
            so().min_by_key(|miss| (miss.url != given.url, !miss.url.path().ends_with(CARD_PATH)))
        };
        let refusal = answered(401).or_else(|| answered(403));
        self.listing.wants_login = refusal.is_some();
        self.listing.blocked = matches!(given.error.transport(), Some(Error::Blocked(_)));
        let is_bad_card = matches!(given.error, CardError::Invalid(_)) && given.url.path().ends_with(".json");
        if is_bad_card {
            return self.miss(given.url.as_str(), &given.error);
        }
        let has_fault = misses.iter().any(|miss| !is_absence(&miss.error));
        // A 403 is also how file stores say that a file is missing, so a fault that we saw counts for more.
        let is_telling =
            |miss: &&Miss| miss.error == CardError::Status(401) || !(has_fault || given.error.is_timeout());
        if let Some(refusal) = refusal.filter(is_telling) {
            self.listing.unreachable = true;
            let advice = match self.reader.fetch.login {
                Some(_) => "it does not accept the credential",
                None => "it asks for a credential",
            };
            self.miss(refusal.url.as_str(), &format!("{}; {advice}", refusal.error));
            return self.report_faults(misses);
        }
        if let Some(silent) = all().find(|miss| miss.error.is_timeout() || is_dead_end(&miss.error)) {
            self.listing.unreachable = true;
            return self.miss(silent.url.as_str(), &silent.error);
        }
        if has_fault {
            return self.report_faults(misses);
        }
        self.miss(given.url.as_str(), &format!("no card or catalog is at or under it: {}", given.error));
    }
}

/// Whether other paths on the same origin would fail the same way.
pub(super) fn is_dead_end(error: &CardError) -> bool {
    let is_unreachable = |cause: &Error| cause.is_before_delivery() && !matches!(cause, Error::Redirect(_));
    matches!(error, CardError::Login(_)) || error.transport().is_some_and(is_unreachable)
}

/// Servers that guard or redirect every unknown path are saying that nothing is there, too.
pub(super) fn is_absence(error: &CardError) -> bool {
    matches!(error, CardError::Status(300..500) | CardError::Transport(Error::Redirect(_)))
}
