//! Why an agent is managed or listed. The two flags follow from these reasons, so no reason overwrites another.

use std::ops::Not;

use serde::{Deserialize, Serialize};

use crate::claims::{Claims, Setting};
use crate::{Entry, Error, Registry, Result, rows};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Flags {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub managed: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub listed: Option<bool>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Registration {
    #[default]
    None,
    Registered,
    /// The holder of its manage token unregistered it, and the operator still has a use for it.
    Withdrawn,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct Reasons {
    pub by_hand: Flags,
    pub registration: Registration,
    /// The operator added it from its own origin, or it was registered by someone whom the operator trusts.
    #[serde(skip_serializing_if = "Not::not")]
    pub vouched: bool,
    #[serde(skip_serializing_if = "Not::not")]
    pub added_in_local_mode: bool,
    /// Its only source lists a higher version of it, which is the one that names and broadcasts should find.
    #[serde(skip_serializing_if = "Not::not")]
    pub superseded: bool,
}

/// The flags that somebody has set, as against those that follow from how the agent came.
#[derive(Clone, Debug)]
pub struct ChosenFlags {
    pub managed: Option<Setting<bool>>,
    pub listed: Option<Setting<bool>>,
}

impl Entry {
    fn chosen_flags(&self, claims: &Claims) -> ChosenFlags {
        let by_hand = self.reasons.by_hand;
        ChosenFlags {
            managed: claims.pick(by_hand.managed.into(), |claim| claim.source.managed),
            listed: claims.pick(by_hand.listed.into(), |claim| claim.source.listed),
        }
    }

    pub(crate) fn derive_flags(&mut self, claims: &Claims) {
        let chosen = self.chosen_flags(claims);
        let reasons = self.reasons;
        let on_purpose = match chosen.listed {
            _ if self.credentialed || reasons.registration == Registration::Withdrawn => Some(false),
            Some(listed) => Some(listed.value),
            None => (reasons.registration == Registration::Registered).then_some(true),
        };
        self.managed = chosen.managed.map_or(reasons.vouched, |managed| managed.value);
        self.managed &= !reasons.superseded || reasons.by_hand.managed.is_some();
        self.listed = on_purpose.unwrap_or(reasons.added_in_local_mode);
        self.local_only = self.listed && on_purpose.is_none();
    }

    /// Format 1 stored only the flags. This finds the reasons that give the same ones.
    pub(crate) fn infer_reasons(&mut self, claims: &Claims) {
        let Some(adopted) = self.adopted.take() else { return };
        let withheld = std::mem::take(&mut self.withheld);
        let has_source = !self.source_ids.is_empty();
        let of_sources = self.chosen_flags(claims);
        self.reasons = Reasons {
            by_hand: Flags::default(),
            registration: match self.token {
                Some(_) if self.listed || withheld => Registration::Registered,
                Some(_) => Registration::Withdrawn,
                None => Registration::None,
            },
            vouched: claims.iter().any(|claim| claim.at_home) || (self.managed && !adopted),
            // It may have been listed by hand instead, but nothing tells, and a wrong guess would publish it.
            added_in_local_mode: self.listed && has_source,
            superseded: false,
        };
        let derived = of_sources.managed.map_or(self.reasons.vouched, |managed| managed.value);
        let was_released = !self.managed && !adopted && self.clearance.trusted;
        self.reasons.by_hand = Flags {
            managed: (self.managed != derived || was_released).then_some(self.managed),
            listed: withheld.then_some(false),
        };
        self.derive_flags(claims);
    }

    fn set_by_hand(&mut self, flags: Flags, claims: &Claims) -> Result<()> {
        if flags.listed == Some(true) && self.credentialed {
            return Err(Error::Conflict("this card is read with credentials, so it cannot be listed".into()));
        }
        let chosen = self.chosen_flags(claims);
        for (name, wanted, now) in [("managed", flags.managed, chosen.managed), ("listed", flags.listed, chosen.listed)]
        {
            if let Some(now) = now.filter(|now| wanted == Some(!now.value)) {
                now.refuse_if_from_file(&format!("flag `{name}`"))?;
            }
        }
        let reasons = &mut self.reasons;
        reasons.by_hand.managed = flags.managed.or(reasons.by_hand.managed);
        reasons.by_hand.listed = flags.listed.or(reasons.by_hand.listed);
        if flags.listed == Some(true) && reasons.registration == Registration::Withdrawn {
            reasons.registration = Registration::None;
        }
        self.clearance.trusted |= flags.managed == Some(true);
        Ok(())
    }
}

impl Registry {
    pub async fn chosen_flags(&self, entry: &Entry) -> Result<ChosenFlags> {
        Ok(entry.chosen_flags(&self.claims(entry).await?))
    }

    pub async fn set_flags(&self, id: &str, flags: Flags) -> Result<()> {
        let id = id.to_owned();
        self.write(move |tx| {
            Box::pin(async move {
                let mut entry = rows::existing(tx, &id).await?;
                entry.set_by_hand(flags, &Claims::read(tx, &entry).await?)?;
                Ok(rows::save(tx, &mut entry).await?)
            })
        })
        .await
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use serde_json::{Value, json};

    use super::*;

    /// An entry of format 1 with these members, once its reasons are known.
    fn upgraded(members: Value, source_listed: Option<bool>) -> Entry {
        let mut stored = json!({"id": "a_1", "url": "http://host/card", "host": "host", "cardHash": "", "firstSeenAt": 0,
            "checkedAt": 0, "lastOkAt": 0, "failures": 0, "clearance": {"trusted": true, "public": false}, "probes": [],
            "managed": true, "listed": true, "adopted": true, "withheld": false, "credentialed": false, "sourceId": "s_1"});
        stored.as_object_mut().unwrap().extend(members.as_object().unwrap().clone());
        let mut entry: Entry = serde_json::from_value(stored).unwrap();
        let source = json!({"id": "s_1", "url": "http://host/card", "listed": source_listed, "fromFile": false,
            "agentCount": 1, "failing": false, "failures": [], "removed": []});
        let sources = entry.source_ids.iter().map(|_| Arc::new(serde_json::from_value(source.clone()).unwrap()));
        entry.infer_reasons(&Claims::new(&entry, sources.collect()));
        entry
    }

    #[test]
    fn format_1_keeps_its_flags_and_lists_publicly_only_what_was_listed_on_purpose() {
        let flags = |entry: &Entry| (entry.managed, entry.listed, entry.local_only);
        assert_eq!(flags(&upgraded(json!({}), None)), (true, true, true));
        assert_eq!(flags(&upgraded(json!({}), Some(true))), (true, true, false));
        assert_eq!(flags(&upgraded(json!({"listed": false}), None)), (true, false, false));
        let registered = json!({"sourceId": null, "adopted": false, "token": "00"});
        assert_eq!(flags(&upgraded(registered, None)), (true, true, false));

        let released = upgraded(json!({"managed": false, "adopted": false, "listed": false, "withheld": true}), None);
        assert_eq!(released.reasons.by_hand, Flags { managed: Some(false), listed: Some(false) });
        assert!(!released.lacks_reasons());
    }
}
