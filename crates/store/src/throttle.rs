//! Attempts counted in the database, so that a limit holds across restarts and replicas.

use std::net::IpAddr;
use std::time::Duration;

use oacp_protocol::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Document, Result, Store};

/// At most `attempts` in any `window`, for each client address.
#[derive(Clone, Copy, Debug)]
pub struct Limit {
    pub name: &'static str,
    pub attempts: usize,
    pub window: Duration,
    /// Whether reaching the limit shuts the address out for a whole window, not just until an attempt ages out.
    pub locks: bool,
}

#[derive(Clone, Serialize, Deserialize)]
struct Attempts {
    key: String,
    /// When each stops counting, soonest first.
    until: Vec<Timestamp>,
}

impl Document for Attempts {
    const KIND: &'static str = "attempts";
    const WATCHED: bool = false;

    fn id(&self) -> String {
        self.key.clone()
    }

    fn expires_at(&self) -> Option<Timestamp> {
        self.until.last().copied()
    }
}

impl Limit {
    /// One IPv6 customer holds a whole /64.
    fn key(&self, address: IpAddr) -> String {
        match address.to_canonical() {
            IpAddr::V4(address) => format!("{} {address}", self.name),
            IpAddr::V6(address) => format!("{} {:016x}", self.name, address.to_bits() >> 64),
        }
    }

    fn wait(&self, attempts: Option<&Attempts>, now: Timestamp) -> Option<Duration> {
        let oldest_counted = attempts?.until.iter().rev().nth(self.attempts.saturating_sub(1))?;
        (*oldest_counted > now).then(|| oldest_counted.since(now))
    }
}

impl Store {
    /// Counts an attempt, or gives the time to wait if the address is at its limit.
    pub async fn attempt(&self, limit: Limit, address: IpAddr, now: Timestamp) -> Result<Option<Duration>> {
        let key = limit.key(address);
        // A client that keeps knocking costs a read, and no turn at the writer.
        if let Some(wait) = limit.wait(self.get(&key).await?.as_ref(), now) {
            return Ok(Some(wait));
        }
        self.modify(&key.clone(), move |attempts: &mut Option<Attempts>| {
            limit.wait(attempts.as_ref(), now).or_else(|| {
                let until = &mut attempts.get_or_insert(Attempts { key, until: Vec::new() }).until;
                until.retain(|time| *time > now);
                until.push(now + limit.window);
                if limit.locks && until.len() >= limit.attempts {
                    until.fill(now + limit.window);
                }
                None
            })
        })
        .await
    }

    /// Forgets an address's attempts.
    pub async fn forgive(&self, limit: Limit, address: IpAddr) -> Result<()> {
        self.take::<Attempts>(&limit.key(address)).await.map(drop)
    }
}
