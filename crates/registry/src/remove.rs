//! The two ways to remove an agent on purpose.

use oacp_store::secrets::TokenHash;

use crate::claims::Claims;
use crate::flags::Registration;
use crate::{Error, Registry, Result, Source, rows};

impl Registry {
    /// ADP's unregister, by the holder of the manage token. What the operator has a use for is only unlisted.
    pub async fn unregister(&self, id: &str, token: Option<&[u8]>) -> Result<()> {
        if !self.agent(id).await?.entry.listed {
            return Err(Error::NotFound("agent"));
        }
        let id = id.to_owned();
        let token = token.map(TokenHash::of);
        self.write(move |tx| {
            Box::pin(async move {
                let mut entry = rows::existing(tx, &id).await?;
                if token.is_none() || token != entry.token {
                    return Err(Error::WrongToken);
                }
                if entry.source_ids.is_empty() && !rows::is_worth_keeping(tx, &entry).await? {
                    return Ok(rows::delete(tx, &id).await?);
                }
                entry.reasons.registration = Registration::Withdrawn;
                Ok(rows::save(tx, &mut entry).await?)
            })
        })
        .await
    }

    /// The operator's removal. A token is not needed, but one that is given must be right.
    ///
    /// A source that is the agent's own address goes with it, and a catalog does not bring it back.
    pub async fn remove(&self, id: &str, token: Option<&str>) -> Result<()> {
        let id = id.to_owned();
        let token = token.map(TokenHash::of);
        self.write(move |tx| {
            Box::pin(async move {
                let entry = rows::existing(tx, &id).await?;
                let claims = Claims::read(tx, &entry).await?;
                claims.iter().try_for_each(|claim| claim.source.refuse_if_from_file())?;
                if token.is_some() && token != entry.token {
                    return Err(Error::WrongToken);
                }
                for claim in claims.iter() {
                    if claim.is_own {
                        tx.delete::<Source>(&claim.source.id).await?;
                    } else {
                        let mut catalog = Source::clone(&claim.source);
                        catalog.removed.insert(id.clone());
                        catalog.agent_count = catalog.agent_count.saturating_sub(1);
                        tx.put(&catalog).await?;
                    }
                }
                Ok(rows::delete(tx, &id).await?)
            })
        })
        .await
    }
}
