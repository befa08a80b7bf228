//! An agent's endpoint override, extensions and credential, as they are in force.

use std::ops::Not;
use std::sync::Arc;

use oacp_client::{Endpoint, Login};
use oacp_egress::Policy;
use oacp_protocol::{Findings, Json};
use oacp_store::Document;
use serde::{Deserialize, Serialize};
use url::{Origin, Url};

use crate::claims::{ByHand, Claim, Claims};
use crate::credential::StoredAuth;
use crate::{Entry, Error, Record, Registry, Result, SetBy, Setting, Source};

/// What the operator set by hand for one agent.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Overrides {
    pub agent_id: String,
    pub endpoint: Option<Url>,
    pub extensions: Vec<String>,
    pub auth: Option<StoredAuth>,
    /// The endpoint that a catalog gives its agents is not for this one.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub declines_endpoint: bool,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub declines_auth: bool,
}

impl Document for Overrides {
    const KIND: &'static str = "connection";

    fn id(&self) -> String {
        self.agent_id.clone()
    }
}

impl Overrides {
    pub fn sets_any(&self) -> bool {
        let declines = self.declines_endpoint || self.declines_auth;
        declines || self.endpoint.is_some() || self.auth.is_some() || !self.extensions.is_empty()
    }
}

fn by_hand<T: Clone>(value: &Option<T>, declines: bool) -> ByHand<T> {
    if declines { ByHand::Declined } else { value.clone().into() }
}

/// All that has a say in one agent's connection.
#[derive(Default)]
pub(crate) struct Layers {
    pub overrides: Arc<Overrides>,
    pub claims: Claims,
}

impl Layers {
    /// As it was entered. A catalog's is only an origin for its agents.
    pub fn endpoint(&self) -> Option<Setting<Url>> {
        let own = by_hand(&self.overrides.endpoint, self.overrides.declines_endpoint);
        self.claims.pick(own, |claim| claim.source.endpoint.clone().filter(|_| claim.at_home))
    }

    pub fn auth(&self) -> Option<Setting<StoredAuth>> {
        self.claims.pick(by_hand(&self.overrides.auth, self.overrides.declines_auth), auth_of)
    }

    /// The source whose credential reads the card, whatever was set by hand for calls.
    pub fn source_with_auth(&self) -> Option<Arc<Source>> {
        let of = |claim: &Claim| auth_of(claim).map(|_| claim.source.clone());
        self.claims.pick(by_hand(&None, self.overrides.declines_auth), of).map(|setting| setting.value)
    }
}

fn auth_of(claim: &Claim) -> Option<StoredAuth> {
    claim.source.auth.clone().filter(|_| claim.at_home)
}

/// Where calls may carry a credential. A source's was entered together with the source's endpoint.
fn call_origin(auth: &Setting<StoredAuth>) -> Origin {
    match &auth.by {
        SetBy::Source(source) => source.call_origin(),
        SetBy::Hand => auth.value.origin.origin(),
    }
}

/// An agent's connection, for the operator to read.
#[derive(Debug)]
pub struct Connection {
    pub endpoint: Option<Setting<Url>>,
    pub extensions: Vec<String>,
    pub auth: Option<Setting<ShownAuth>>,
}

#[derive(Debug)]
pub struct ShownAuth {
    /// Everything but the secret.
    pub summary: Json,
    pub origin: Origin,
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
        let auth = layers.auth().map(|auth| Setting {
            value: ShownAuth { origin: call_origin(&auth), summary: auth.value.summary },
            by: auth.by,
        });
        let extensions = layers.overrides.extensions.clone();
        Ok(Connection { endpoint: self.endpoint_override(record, &layers), extensions, auth })
    }

    /// Whether the operator gave this very agent an endpoint or a credential.
    pub async fn is_rerouted_by_hand(&self, id: &str) -> Result<bool> {
        let overrides = self.0.store.cached::<Overrides>(id).await?;
        Ok(overrides.is_some_and(|set| set.auth.is_some() || set.endpoint.is_some()))
    }

    /// A task outlives its agent's entry, and then goes on with no credential.
    pub async fn call_settings(&self, id: &str) -> Result<CallSettings> {
        let layers = match self.agent(id).await {
            Err(Error::NotFound(_)) => return Ok(CallSettings::default()),
            agent => self.layers(&agent?.entry).await?,
        };
        let login = layers.auth().map(|auth| {
            let owner = match &auth.by {
                SetBy::Source(source) => &source.id,
                SetBy::Hand => id,
            };
            self.unseal(owner, &auth.value).map(|login| Login { origin: call_origin(&auth), ..login })
        });
        Ok(CallSettings { login: login.transpose()?, extensions: layers.overrides.extensions.clone() })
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
