//! Changing an agent's connection. Only what a request names is changed.

use std::sync::Arc;

use oacp_client::{Auth, Headers};
use oacp_store::Tx;
use serde::Deserialize;
use url::Url;

use crate::claims::Claims;
use crate::connection::parse_endpoint;
use crate::credential::{Secrets, StoredSecret};
use crate::layers::{Layers, Overrides};
use crate::secret_change::SecretChange;
use crate::{Error, Experience, Named, Record, Registry, Result, Setting, Source, rows};

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct ConnectionChange {
    pub endpoint: Named<String>,
    pub auth: Named<Auth>,
    pub headers: Named<Headers>,
    pub extensions: Named<Vec<String>>,
}

/// A change that is ready to be stored.
struct Checked {
    endpoint: Named<Url>,
    secrets: SecretChange,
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
        let secrets = match self.callee_at(record, address.as_ref()).await?.endpoint {
            Ok(called) => self.seal_change(&record.agent.entry.id, &called.url, change.auth, change.headers).await?,
            // An agent that cannot be called has no origin to bind a secret to, but can still lose one.
            Err(why) => {
                let refusal = || Error::Invalid(why.to_string());
                SecretChange {
                    auth: change.auth.try_map(|_| Err(refusal()))?,
                    headers: change.headers.empty_as_null().try_map(|_| Err(refusal()))?,
                }
            }
        };
        Ok(Checked { endpoint, secrets, extensions: change.extensions })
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
    let SecretChange { auth, headers } = allowed(change.secrets, &layers.secrets())?;

    overrides.declines_endpoint &= !change.endpoint.is_named();
    overrides.declines_auth &= !auth.is_named();
    overrides.declines_headers &= !headers.is_named();
    // What is taken away must not come back from a source. The agent's own address forgets it; a catalog still
    // needs it for its other agents.
    for claim in layers.claims.iter().filter(|claim| claim.at_home) {
        let drops_endpoint = change.endpoint.is_null() && claim.source.endpoint.is_some();
        let drops_auth = auth.is_null() && claim.source.auth.is_some();
        let drops_headers = headers.is_null() && claim.source.headers.is_some();
        if !claim.is_own {
            overrides.declines_endpoint |= drops_endpoint;
            overrides.declines_auth |= drops_auth;
            overrides.declines_headers |= drops_headers;
        } else if drops_endpoint || drops_auth || drops_headers {
            let mut source = Source::clone(&claim.source);
            source.endpoint.take_if(|_| drops_endpoint);
            source.auth.take_if(|_| drops_auth);
            source.headers.take_if(|_| drops_headers);
            tx.put(&source).await?;
        }
    }
    if change.endpoint.is_named() && (change.endpoint.value().is_some() || layers.endpoint().is_some()) {
        tx.delete::<Experience>(id).await?;
    }
    change.endpoint.apply_to(&mut overrides.endpoint);
    auth.apply_to(&mut overrides.auth);
    headers.apply_to(&mut overrides.headers);
    if change.extensions.is_named() {
        overrides.extensions = change.extensions.value().cloned().unwrap_or_default();
    }
    tx.put(&overrides).await?;
    Ok(rows::save(tx, &mut entry).await?)
}

/// The change as it applies to the secrets in force, unless it touches one that the file sets.
fn allowed(change: SecretChange, in_force: &Secrets) -> Result<SecretChange> {
    fn value(setting: &Option<Setting<StoredSecret>>) -> Option<&StoredSecret> {
        setting.as_ref().map(|setting| &setting.value)
    }
    if let Some(headers) = in_force.headers.as_ref().filter(|_| change.headers.is_named()) {
        headers.refuse_if_from_file("list of headers")?;
    }
    let change = change.against(value(&in_force.auth), value(&in_force.headers))?;
    if let Some(auth) = in_force.auth.as_ref().filter(|_| change.auth.is_named()) {
        auth.refuse_if_from_file("credential")?;
    }
    Ok(change)
}
