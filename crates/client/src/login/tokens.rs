//! Bearer tokens that are asked for, and kept in memory until they are old or rejected.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use oacp_egress::{Egress, Policy};
use secrecy::{ExposeSecret, SecretString};
use sha2::{Digest, Sha256};
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::oauth::{ClientAuth, Grant};
use super::{Auth, Credential, TokenCommand};
use crate::{Client, Mask};

const CACHED_TOKENS: usize = 10_000;

pub(super) enum Issuer {
    Oauth(Box<Grant>),
    Command(TokenCommand),
}

impl Issuer {
    /// All that a token depends on.
    fn identity(&self) -> SecretString {
        match self {
            Self::Oauth(grant) => Auth::Oauth2(grant.clone()).to_secret(),
            Self::Command(command) => command.identity(),
        }
    }
}

pub(super) struct Issued {
    pub credential: Credential,
    /// How long it may be used for, from when it was asked for.
    pub good_for: Duration,
}

/// How long a token is used that expires after `lifetime`, so that it does not expire on its way.
pub(super) fn short_of(lifetime: Duration) -> Duration {
    let lifetime = lifetime.min(Duration::from_secs(86_400));
    lifetime - (lifetime / 4).min(Duration::from_secs(60))
}

struct Attempt {
    outcome: Result<Credential, String>,
    ended_at: Instant,
    renew_at: Instant,
}

impl Attempt {
    /// Whoever waited for an attempt shares its outcome, so that a slow failure is not repeated for each of them.
    fn serves(&self, waiting_since: Instant, rejected: Option<&Credential>) -> bool {
        let is_rejected = rejected.is_some_and(|rejected| rejected.issued_at == Some(self.ended_at));
        !is_rejected && (self.ended_at > waiting_since || self.renew_at > Instant::now())
    }
}

#[derive(Default)]
struct Slot {
    latest: Option<Attempt>,
    /// The secrets of the last token. A task that began under it may quote it at every read.
    earlier: Mask,
    client_auth: ClientAuth,
}

impl Slot {
    async fn renew(&mut self, issuer: &Issuer, egress: &Egress, policy: &Policy) -> Result<Credential, String> {
        let asked_at = Instant::now();
        let issued = match issuer {
            Issuer::Oauth(grant) => grant.ask(egress, policy, &mut self.client_auth).await,
            Issuer::Command(command) => command.ask(&self.earlier).await,
        };
        let ended_at = Instant::now();
        let renew_at = asked_at + issued.as_ref().map_or(Duration::ZERO, |issued| issued.good_for);
        let outcome = issued.map(|Issued { credential, .. }| {
            let earlier = std::mem::replace(&mut self.earlier, credential.mask.clone());
            Credential { mask: credential.mask.and(&earlier), issued_at: Some(ended_at), ..credential }
        });
        self.latest = Some(Attempt { outcome: outcome.clone(), ended_at, renew_at });
        outcome
    }
}

type SharedSlot = Arc<Mutex<Slot>>;

/// By a hash of their issuer's identity.
#[derive(Clone, Default)]
pub(crate) struct Tokens(Arc<parking_lot::Mutex<HashMap<[u8; 32], SharedSlot>>>);

impl Tokens {
    fn slot(&self, issuer: &Issuer) -> SharedSlot {
        let key = Sha256::digest(issuer.identity().expose_secret()).into();
        let mut slots = self.0.lock();
        if slots.len() >= CACHED_TOKENS {
            slots.clear();
        }
        slots.entry(key).or_default().clone()
    }
}

impl Client {
    pub(super) async fn token(
        &self,
        issuer: Issuer,
        policy: &Policy,
        rejected: Option<&Credential>,
    ) -> Result<Credential, String> {
        let waiting_since = Instant::now();
        // Held across the renewal, so that calls that start together ask once.
        let mut slot = self.tokens.slot(&issuer).lock_owned().await;
        if let Some(attempt) = slot.latest.as_ref().filter(|attempt| attempt.serves(waiting_since, rejected)) {
            return attempt.outcome.clone();
        }
        let egress = self.egress.clone();
        let policy = policy.clone();
        // It goes on if this call is given up, since others may wait for it.
        let renewal = tokio::spawn(async move { slot.renew(&issuer, &egress, &policy).await });
        renewal.await.map_err(|error| format!("no token: {error}"))?
    }
}
