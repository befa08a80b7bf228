//! An agent's endpoint override, extensions, credential and headers, as they are in force.

use oacp_client::{Endpoint, Login};
use oacp_egress::Policy;
use oacp_protocol::{Findings, Json};
use url::{Origin, Url};

use crate::credential::{StoredSecret, Use};
use crate::layers::{Layers, Overrides};
use crate::{Entry, Error, Record, Registry, Result, SetBy, Setting};

/// An agent's connection, for the operator to read.
#[derive(Debug)]
pub struct Connection {
    pub endpoint: Option<Setting<Url>>,
    pub extensions: Vec<String>,
    pub auth: Option<Setting<ShownSecret>>,
    pub headers: Option<Setting<ShownSecret>>,
}

#[derive(Debug)]
pub struct ShownSecret {
    /// Everything but the secret; of headers, their names.
    pub summary: Json,
    pub origin: Origin,
}

fn shown(stored: Setting<StoredSecret>) -> Setting<ShownSecret> {
    let origin = Use::Calls.origin(&stored);
    Setting { value: ShownSecret { origin, summary: stored.value.summary }, by: stored.by }
}

/// What each call to an agent carries.
#[derive(Debug, Default)]
pub struct CallSettings {
    pub login: Option<Login>,
    pub extensions: Vec<String>,
}

pub(crate) fn parse_endpoint(text: &str) -> Result<Url> {
    let url =
        Url::parse(text.trim()).map_err(|why| Error::Invalid(format!("endpoint is not an absolute URL: {why}")))?;
    Policy::relaxed().check_url(&url).map_err(|why| Error::Invalid(format!("endpoint cannot be used: {why}")))?;
    Ok(url)
}

impl Registry {
    pub(crate) async fn layers(&self, entry: &Entry) -> Result<Layers> {
        let overrides = self.0.store.cached(&entry.id).await?.unwrap_or_default();
        Ok(Layers { overrides, claims: self.claims(entry).await? })
    }

    pub async fn connection(&self, record: &Record) -> Result<Connection> {
        let layers = self.layers(&record.agent.entry).await?;
        let secrets = layers.secrets();
        Ok(Connection {
            endpoint: self.endpoint_override(record, &layers),
            extensions: layers.overrides.extensions.clone(),
            auth: secrets.auth.map(shown),
            headers: secrets.headers.map(shown),
        })
    }

    /// Whether the operator gave this very agent an endpoint, a credential or headers.
    pub async fn is_rerouted_by_hand(&self, id: &str) -> Result<bool> {
        Ok(self.0.store.cached::<Overrides>(id).await?.is_some_and(|set| set.reroutes()))
    }

    /// A task outlives its agent's entry, and then goes on with no credential.
    pub async fn call_settings(&self, id: &str) -> Result<CallSettings> {
        let layers = match self.agent(id).await {
            Err(Error::NotFound(_)) => return Ok(CallSettings::default()),
            agent => self.layers(&agent?.entry).await?,
        };
        let login = self.login(id, &layers.secrets(), Use::Calls)?;
        Ok(CallSettings { login, extensions: layers.overrides.extensions.clone() })
    }

    /// Where calls go in place of the card's endpoint. A catalog's agents each keep their own path.
    pub(crate) fn endpoint_override(&self, record: &Record, layers: &Layers) -> Option<Setting<Url>> {
        let mut address = layers.endpoint()?;
        let card_url = Url::parse(&record.agent.entry.url).ok()?;
        if matches!(&address.by, SetBy::Source(source) if !source.stands_for(&card_url)) {
            let ports = &self.0.settings.own_ports;
            let declared = Endpoint::choose(&self.read_card(record), &card_url, None, ports, &mut Findings::default());
            let declared = declared.ok()?.url;
            address.value.set_path(declared.path());
            address.value.set_query(declared.query());
        }
        Some(address)
    }
}
