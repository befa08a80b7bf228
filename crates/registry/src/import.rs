//! Entries from the Python control panel's database.

use oacp_store::secrets::TokenHash;
use oacp_store::{Tx, legacy};

use crate::Entry;
use crate::flags::{Reasons, Registration};

/// That program knew no owners, so its entries arrive listed, and unmanaged unless they are on this machine.
pub async fn import_agent(tx: &mut Tx, old: legacy::Agent) -> oacp_store::Result<()> {
    // Answers hold these two as they are, with no escaping.
    if !old.id.chars().chain(old.card_hash.chars()).all(|c| c.is_ascii_alphanumeric() || "_:".contains(c)) {
        return Err(oacp_store::Error::Refused(format!("the agent {:?} has a damaged id or card hash", old.id)));
    }
    let vouched = oacp_egress::is_loopback_host(&old.host);
    let entry = Entry {
        reasons: Reasons { registration: Registration::Registered, vouched, ..Reasons::default() },
        managed: vouched,
        listed: true,
        token: Some(TokenHash::from_hex(&old.token_hash)),
        id: old.id,
        url: old.url,
        host: old.host,
        card_hash: old.card_hash,
        first_seen_at: old.first_seen_at,
        checked_at: old.checked_at,
        last_ok_at: old.last_ok_at,
        failures: old.failures.try_into().unwrap_or(0),
        changed_at: old.changed_at,
        prev_hash: old.prev_hash,
        ..Entry::default()
    };
    tx.put_agent(&entry.id, &entry.host, &entry, false).await?;
    tx.put_card(&entry.id, &old.card).await
}
