//! The key that encrypts a peer's token, which must be the one that our server will decrypt it with.

use oacp_store::secrets::Key;
use oacp_store::{KeyFingerprint, Location};
use serde::Deserialize;

use super::panel::Panel;
use super::{Exit, Result, terminal};
use crate::settings::state;

const UNSPENT: &str = "The code has not been used";

#[derive(Deserialize)]
struct ServerKey {
    fingerprint: KeyFingerprint,
}

/// Checks our key against the running panel's, or with none running against its database.
pub async fn checked(panel: &Panel, database: &Location) -> Result<Key> {
    let key = state::key(database)?;
    let refusal = |whose: String| {
        let advice = "set OACP_SECRET_KEY to the server's key, or run this as the server's account";
        Err(format!("the secret key here is not that of {whose}; {advice}. {UNSPENT}").into())
    };
    match panel.get(&["key"], &[]).await {
        Ok(reply) if reply.parse::<ServerKey>()?.fingerprint == key.fingerprint() => return Ok(key),
        Ok(_) => return refusal(format!("the panel at {}", panel.url)),
        Err(failure) if failure.exit == Exit::Unreachable => {}
        Err(failure) => {
            let why = failure.message;
            return Err(format!("cannot compare secret keys with the panel at {}: {why}. {UNSPENT}", panel.url).into());
        }
    }
    let is_missing = matches!(database, Location::File(path) if !path.exists());
    match if is_missing { None } else { key.serves(database).await? } {
        Some(true) => {}
        Some(false) => return refusal(format!("the server that last had {database}")),
        None => terminal::note("No server was found to compare secret keys with; start yours with the key used here."),
    }
    Ok(key)
}
