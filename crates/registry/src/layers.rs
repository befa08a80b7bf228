//! What the operator set for one agent, and which endpoint, credential and headers follow from that and its sources.

use std::ops::Not;
use std::sync::Arc;

use oacp_store::Document;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::Setting;
use crate::claims::{ByHand, Claim, Claims};
use crate::credential::{Secrets, StoredSecret};

/// What the operator set by hand for one agent.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Overrides {
    pub agent_id: String,
    pub endpoint: Option<Url>,
    pub extensions: Vec<String>,
    pub auth: Option<StoredSecret>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub headers: Option<StoredSecret>,
    /// The endpoint that a catalog gives its agents is not for this one.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub declines_endpoint: bool,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub declines_auth: bool,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub declines_headers: bool,
}

impl Document for Overrides {
    const KIND: &'static str = "connection";

    fn id(&self) -> String {
        self.agent_id.clone()
    }
}

impl Overrides {
    pub fn sets_any(&self) -> bool {
        let declines = self.declines_endpoint || self.declines_auth || self.declines_headers;
        declines || self.reroutes() || !self.extensions.is_empty()
    }

    pub fn reroutes(&self) -> bool {
        self.endpoint.is_some() || self.auth.is_some() || self.headers.is_some()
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

    /// What calls carry.
    pub fn secrets(&self) -> Secrets {
        self.pick_secrets(&self.overrides.auth, &self.overrides.headers)
    }

    /// What the sources read the card with, whatever was set by hand for calls.
    pub fn secrets_of_sources(&self) -> Secrets {
        self.pick_secrets(&None, &None)
    }

    fn pick_secrets(&self, own_auth: &Option<StoredSecret>, own_headers: &Option<StoredSecret>) -> Secrets {
        let auth_of = |claim: &Claim| claim.source.auth.clone().filter(|_| claim.at_home);
        let headers_of = |claim: &Claim| claim.source.headers.clone().filter(|_| claim.at_home);
        let mut auth = self.claims.pick(by_hand(own_auth, self.overrides.declines_auth), auth_of);
        let headers = self.claims.pick(by_hand(own_headers, self.overrides.declines_headers), headers_of);
        // Two places may each fill one header. The credential has it, unless the headers' place counts for more.
        if let Some(headers) = &headers {
            auth.take_if(|auth| headers.by.outranks(&auth.by) && headers.value.collides_with(&auth.value));
        }
        Secrets { auth, headers }
    }
}
