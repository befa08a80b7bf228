//! Who is calling: pairing codes, tokens, and revoking them.

use std::net::IpAddr;
use std::time::Duration;

use oacp_ledger::detached;
use oacp_protocol::Timestamp;
use oacp_store::secrets::{ExposeSecret, SecretString, TokenHash, new_token};
use oacp_store::{Document, Error, Limit, Result};
use serde::{Deserialize, Serialize};

use crate::{Gateway, Settings};

const CODE_LIFETIME: Duration = Duration::from_secs(600);
const LOCKOUT: Limit = Limit { name: "pair", attempts: 5, window: Duration::from_secs(300), locks: true };
/// How exact `last_used_at` is, since each change is a write.
const USE_GRAIN: Duration = Duration::from_secs(60);

const OPERATOR: &str = "operator";
pub(crate) const ANYONE: &str = "anyone";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Caller {
    pub id: String,
    pub name: String,
    /// The aliases that it may call, if not all.
    pub agents: Option<Vec<String>>,
}

impl Caller {
    fn named(id: &str, name: &str) -> Self {
        Self { id: id.to_owned(), name: name.to_owned(), agents: None }
    }

    pub fn may_call(&self, alias: &str) -> bool {
        self.agents.as_ref().is_none_or(|agents| agents.iter().any(|agent| agent == alias))
    }

    /// Whether this stands for every caller at once, as it does with pairing off.
    pub(crate) fn is_anyone(&self) -> bool {
        self.id == ANYONE
    }
}

/// A caller that came by pairing.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Paired {
    pub id: String,
    pub name: String,
    pub agents: Option<Vec<String>>,
    pub created_at: Timestamp,
    pub last_used_at: Option<Timestamp>,
    token: TokenHash,
}

impl Document for Paired {
    const KIND: &'static str = "caller";

    fn id(&self) -> String {
        self.id.clone()
    }
}

impl From<&Paired> for Caller {
    fn from(paired: &Paired) -> Self {
        Self { id: paired.id.clone(), name: paired.name.clone(), agents: paired.agents.clone() }
    }
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct PairingCode {
    hash: TokenHash,
    name: Option<String>,
    agents: Option<Vec<String>>,
    expires_at: Timestamp,
}

impl Document for PairingCode {
    const KIND: &'static str = "pairing-code";
    const WATCHED: bool = false;

    fn id(&self) -> String {
        self.hash.as_str().to_owned()
    }

    fn expires_at(&self) -> Option<Timestamp> {
        Some(self.expires_at)
    }
}

#[derive(Debug, thiserror::Error)]
pub enum PairError {
    #[error("the pairing code is wrong, used or expired")]
    Wrong,
    #[error("too many failed attempts")]
    Locked(Duration),
    #[error(transparent)]
    Store(#[from] Error),
}

fn id_of(prefix: &str, token: &TokenHash) -> String {
    [prefix, "_", &token.as_str()[..16]].concat()
}

/// The ids of the callers that these settings let in without pairing.
pub(crate) fn from_settings(settings: &Settings) -> impl Iterator<Item = String> {
    let anyone = (!settings.require_pairing).then(|| ANYONE.to_owned());
    settings.fixed_tokens.iter().map(|hash| id_of("k", hash)).chain(anyone)
}

pub(crate) fn is_from_settings(id: &str) -> bool {
    id == ANYONE || id.starts_with("k_")
}

pub(crate) fn is_paired(id: &str) -> bool {
    id.starts_with("c_")
}

impl Gateway {
    /// A single-use code, and when it expires.
    pub async fn new_pairing_code(
        &self,
        name: Option<String>,
        agents: Option<Vec<String>>,
    ) -> Result<(SecretString, Timestamp)> {
        let (code, expires_at) = (new_token(), Timestamp::now() + CODE_LIFETIME);
        self.store().put(PairingCode { hash: TokenHash::of(code.expose_secret()), name, agents, expires_at }).await?;
        Ok((code, expires_at))
    }

    /// Trades a code for a token.
    pub async fn pair(&self, code: &[u8], address: IpAddr) -> Result<SecretString, PairError> {
        // Counted before the code is looked at, so that guesses sent together cannot outrun the lock.
        if let Some(wait) = self.store().attempt(LOCKOUT, address, Timestamp::now()).await? {
            return Err(PairError::Locked(wait));
        }
        let (code, token) = (TokenHash::of(code.trim_ascii()), new_token());
        let hash = TokenHash::of(token.expose_secret());
        let redeem = self.store().write(|tx| {
            Box::pin(async move {
                let Some(code) = tx.get::<PairingCode>(code.as_str()).await? else { return Ok(false) };
                tx.delete::<PairingCode>(&code.id()).await?;
                let id = id_of("c", &hash);
                let (name, agents) = (code.name.unwrap_or_else(|| id.clone()), code.agents);
                tx.put(&Paired { id, name, agents, created_at: Timestamp::now(), last_used_at: None, token: hash })
                    .await?;
                Ok(true)
            })
        });
        if !redeem.await? {
            return Err(PairError::Wrong);
        }
        // The code is spent, so the token must go out even if this fails.
        drop(self.store().forgive(LOCKOUT, address).await);
        Ok(token)
    }

    pub async fn callers(&self) -> Result<Vec<Paired>> {
        self.store().list("", usize::MAX).await
    }

    /// Revokes a caller, cancels its work, and tells whether there was one.
    pub async fn revoke(&self, id: &str) -> Result<bool> {
        let found = self.store().take::<Paired>(id).await?.is_some();
        if found {
            self.0.access_changed.send_replace(());
            let gateway = self.clone();
            detached(async move { gateway.cancel_revoked().await }).await;
        }
        Ok(found)
    }

    /// The caller that a bearer token stands for.
    pub async fn authenticate(&self, token: Option<&[u8]>) -> Result<Option<Caller>> {
        let (hash, settings) = (token.map(TokenHash::of), &self.publication().settings);
        let id = match &hash {
            Some(hash) if *hash == self.0.operator => OPERATOR.to_owned(),
            _ if !settings.require_pairing => ANYONE.to_owned(),
            Some(hash) if settings.fixed_tokens.contains(hash) => id_of("k", hash),
            Some(hash) => return self.authenticate_paired(hash).await,
            None => return Ok(None),
        };
        self.caller(&id).await
    }

    async fn authenticate_paired(&self, hash: &TokenHash) -> Result<Option<Caller>> {
        let found = self.store().cached::<Paired>(&id_of("c", hash)).await?.filter(|paired| paired.token == *hash);
        let (Some(paired), now) = (found, Timestamp::now()) else { return Ok(None) };
        if paired.last_used_at.is_none_or(|at| now.since(at) > USE_GRAIN) {
            let touch =
                move |stored: &mut Option<Paired>| stored.iter_mut().for_each(|stored| stored.last_used_at = Some(now));
            // A full disk should not lock callers out of their finished tasks.
            drop(self.store().modify(&paired.id, touch).await);
        }
        Ok(Some(Caller::from(&*paired)))
    }

    /// The caller with this id, if it is still welcome.
    pub(crate) async fn caller(&self, id: &str) -> Result<Option<Caller>> {
        let settings = &self.publication().settings;
        Ok(match id {
            OPERATOR => Some(Caller::named(id, OPERATOR)),
            ANYONE => (!settings.require_pairing).then(|| Caller::named(id, ANYONE)),
            _ if id.starts_with("k_") => {
                let position = settings.fixed_tokens.iter().position(|hash| id_of("k", hash) == id);
                position.map(|position| Caller::named(id, &format!("fixed token {}", position + 1)))
            }
            _ => self.store().cached::<Paired>(id).await?.as_deref().map(Caller::from),
        })
    }
}
