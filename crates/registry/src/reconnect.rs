//! Changing an agent's connection. Only what a request names is changed.

use std::sync::Arc;

use oacp_client::Auth;
use oacp_store::Tx;
use serde::Deserialize;
use url::Url;

use crate::claims::Claims;
use crate::connection::{Layers, Overrides, parse_endpoint};
use crate::credential::StoredAuth;
use crate::{Error, Experience, Named, Record, Registry, Result, Source, rows};

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct ConnectionChange {
    pub endpoint: Named<String>,
    pub auth: Named<Auth>,
    pub extensions: Named<Vec<String>>,
}

/// A change that is ready to be stored.
struct Checked {
    endpoint: Named<Url>,
    auth: Named<StoredAuth>,
    extensions: Named<Vec<String>>,
}

impl Registry {
    pub async fn set_connection(&self, id: &str, change: ConnectionChange) -> Result<()> {
        let change = self.check_connection(&self.record(id).await?, change).await?;
        let id = id.to_owned();
        self.write(move |tx| Box::pin(async move { apply(tx, &id, change).await })).await
    }

    async fn check_connection(&self, record: &Record, change: ConnectionChange) -> Result<Checked> {
        let is_uri = |uri: &String| !uri.is_empty() && uri.bytes().all(|byte| byte.is_ascii_graphic() && byte != b',');
        if change.extensions.value().is_some_and(|uris| !uris.iter().all(is_uri)) {
            return Err(Error::Invalid("each extension must be a URI, with no spaces or commas".into()));
        }
        let layers = self.layers(&record.agent.entry).await?;
        let mut address = self.endpoint_override(record, &layers).map(|address| address.value);
        let mut endpoint = change.endpoint.blank_as_null().try_map(|text| parse_endpoint(&text))?;
        // A client that sends back what it read changes nothing, whoever set it.
        if endpoint.value().is_some() && endpoint.value() == address.as_ref() {
            endpoint = Named::Absent;
        }
        endpoint.clone().apply_to(&mut address);
        let auth = match change.auth {
            Named::Value(auth) => {
                let called = self.callee_at(record, address.as_ref()).await?.endpoint;
                let called = called.map_err(|why| Error::Invalid(why.to_string()))?;
                Named::Value(self.seal(&record.agent.entry.id, &called.url, &auth).await?)
            }
            Named::Null => Named::Null,
            Named::Absent => Named::Absent,
        };
        Ok(Checked { endpoint, auth, extensions: change.extensions })
    }
}

async fn apply(tx: &mut Tx, id: &str, change: Checked) -> Result<()> {
    let mut entry = rows::existing(tx, id).await?;
    let stored = tx.get::<Overrides>(id).await?;
    let mut overrides = stored.unwrap_or_else(|| Overrides { agent_id: id.to_owned(), ..Overrides::default() });
    let layers = Layers { overrides: Arc::new(overrides.clone()), claims: Claims::read(tx, &entry).await? };
    if let Some(endpoint) = layers.endpoint().filter(|_| change.endpoint.is_named()) {
        endpoint.refuse_if_from_file("endpoint")?;
    }
    if let Some(auth) = layers.auth().filter(|_| change.auth.is_named()) {
        auth.refuse_if_from_file("credential")?;
    }

    if change.endpoint.is_named() {
        overrides.declines_endpoint = false;
    }
    if change.auth.is_named() {
        overrides.declines_auth = false;
    }
    // What is taken away must not come back from a source. The agent's own address forgets it; a catalog still
    // needs it for its other agents.
    for claim in layers.claims.iter().filter(|claim| claim.at_home) {
        let drops_endpoint = change.endpoint.is_null() && claim.source.endpoint.is_some();
        let drops_auth = change.auth.is_null() && claim.source.auth.is_some();
        if !claim.is_own {
            overrides.declines_endpoint |= drops_endpoint;
            overrides.declines_auth |= drops_auth;
        } else if drops_endpoint || drops_auth {
            let mut source = Source::clone(&claim.source);
            source.endpoint.take_if(|_| drops_endpoint);
            source.auth.take_if(|_| drops_auth);
            tx.put(&source).await?;
        }
    }
    if change.endpoint.is_named() && (change.endpoint.value().is_some() || layers.endpoint().is_some()) {
        tx.delete::<Experience>(id).await?;
    }
    change.endpoint.apply_to(&mut overrides.endpoint);
    change.auth.apply_to(&mut overrides.auth);
    if change.extensions.is_named() {
        overrides.extensions = change.extensions.value().cloned().unwrap_or_default();
    }
    tx.put(&overrides).await?;
    Ok(rows::save(tx, &mut entry).await?)
}
