//! Changing and removing entries.

use oacp_store::Tx;
use oacp_store::secrets::TokenHash;
use serde::Deserialize;

use crate::{CardVersion, Connection, Entry, Error, Experience, Registry, Result, Source};

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Flags {
    pub managed: Option<bool>,
    pub listed: Option<bool>,
}

/// What is to become of an entry.
pub(crate) enum Fate {
    Keep,
    Remove,
    /// Removed, and its source is not to bring it back.
    Banish,
}

impl Registry {
    /// ADP's unregister, by the holder of the manage token.
    pub async fn unregister(&self, id: &str, token: Option<&[u8]>) -> Result<()> {
        let token = token.map(TokenHash::of);
        self.change(id, move |entry| {
            if !entry.listed {
                return Err(Error::NotFound("agent"));
            }
            if token.is_none() || token != entry.token {
                return Err(Error::WrongToken);
            }
            entry.listed = false;
            Ok(if entry.adopted { Fate::Keep } else { Fate::Remove })
        })
        .await
    }

    /// The operator's removal. A token is not needed, but one that is given must be right.
    pub async fn remove(&self, id: &str, token: Option<&str>) -> Result<()> {
        if let Some(source_id) = &self.agent(id).await?.entry.source_id
            && let Some(source) = self.0.store.get::<Source>(source_id).await?
        {
            source.refuse_if_from_file()?;
        }
        let token = token.map(TokenHash::of);
        self.change(
            id,
            move |entry| {
                if token.is_none() || token == entry.token { Ok(Fate::Banish) } else { Err(Error::WrongToken) }
            },
        )
        .await
    }

    pub async fn set_flags(&self, id: &str, flags: Flags) -> Result<()> {
        self.change(id, move |entry| {
            if flags.listed == Some(true) && entry.credentialed {
                return Err(Error::Conflict("this card is read with credentials, so it cannot be listed".into()));
            }
            if let Some(listed) = flags.listed {
                (entry.listed, entry.withheld) = (listed, !listed);
            }
            if let Some(managed) = flags.managed {
                (entry.managed, entry.adopted) = (managed, managed);
                entry.clearance.trusted |= managed;
            }
            Ok(Fate::Keep)
        })
        .await
    }

    /// Decides an entry's fate inside one transaction.
    pub(crate) async fn change(
        &self,
        id: &str,
        decide: impl FnOnce(&mut Entry) -> Result<Fate> + Send + 'static,
    ) -> Result<()> {
        let id = id.to_owned();
        let write = self.0.store.write(|tx| {
            Box::pin(async move {
                let Some(mut entry) = tx.agent::<Entry>(&id).await? else { return Ok(Err(Error::NotFound("agent"))) };
                match decide(&mut entry) {
                    Err(error) => return Ok(Err(error)),
                    Ok(Fate::Keep) => tx.put_agent(&id, &entry.host, &entry, false).await?,
                    Ok(Fate::Remove) => delete(tx, &id, None).await?,
                    Ok(Fate::Banish) => delete(tx, &id, entry.source_id.as_deref()).await?,
                }
                Ok(Ok(()))
            })
        });
        write.await??;
        self.catch_up().await
    }
}

/// Deletes an entry with all that hangs on it, so that whoever registers the URL next inherits no credential.
async fn delete(tx: &mut Tx, id: &str, banished_from: Option<&str>) -> oacp_store::Result<()> {
    tx.delete_agent(id).await?;
    tx.delete::<Connection>(id).await?;
    tx.delete::<Experience>(id).await?;
    tx.trim::<CardVersion>(id, 0).await?;
    if let Some(source_id) = banished_from
        && let Some(mut source) = tx.get::<Source>(source_id).await?
    {
        source.removed.insert(id.to_owned());
        tx.put(&source).await?;
    }
    Ok(())
}
