//! What is published, behind its three gates.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use oacp_egress::Policy;
use oacp_protocol::Dialect;
use oacp_store::secrets::TokenHash;

use crate::{AlertSettings, Runner, Served, Skills, cards};

#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub enabled: bool,
    /// The advertised address, with no slash at its end.
    pub base_url: String,
    /// What the catalog card is called.
    pub name: String,
    pub require_pairing: bool,
    pub fixed_tokens: Vec<TokenHash>,
    pub dialects: Vec<Dialect>,
    /// The alias whose card is served at the root too.
    pub default_agent: Option<String>,
    /// Whether the default agent's endpoint is the root itself.
    pub at_root: bool,
    /// What callers' webhooks may reach.
    pub webhook_policy: Policy,
    pub alerts: AlertSettings,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    pub timeout: Duration,
    pub max_concurrent: usize,
    pub max_queued: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { timeout: Duration::from_secs(600), max_concurrent: 8, max_queued: 1000 }
    }
}

/// A local agent, published or not.
#[derive(Clone)]
pub struct Profile {
    pub alias: String,
    pub enabled: bool,
    pub published: bool,
    pub description: String,
    pub skills: Skills,
    pub limits: Limits,
    pub runner: Arc<dyn Runner>,
}

impl Profile {
    /// An agent with both of its own gates open, and no skills.
    pub fn open(alias: &str, description: &str, runner: Arc<dyn Runner>) -> Self {
        let (alias, description) = (alias.to_owned(), description.to_owned());
        Self {
            alias,
            enabled: true,
            published: true,
            description,
            skills: Skills::default(),
            limits: Limits::default(),
            runner,
        }
    }
}

#[derive(Clone, Default)]
pub struct Publication {
    pub settings: Settings,
    pub profiles: Vec<Arc<Profile>>,
    /// The agents whose gates are all open, each with its card.
    served: BTreeMap<String, (Arc<Profile>, Served)>,
    catalog: Option<Served>,
}

impl Publication {
    pub fn new(settings: Settings, profiles: Vec<Profile>) -> Self {
        let profiles: Vec<Arc<Profile>> = profiles.into_iter().map(Arc::new).collect();
        let open = profiles.iter().filter(|profile| settings.enabled && profile.enabled && profile.published);
        let served: BTreeMap<_, _> =
            open.map(|profile| (profile.alias.clone(), (profile.clone(), cards::agent(&settings, profile)))).collect();
        let catalog =
            settings.enabled.then(|| cards::catalog(&settings, served.values().map(|(profile, _)| &**profile)));
        Self { settings, profiles, served, catalog }
    }

    pub fn agent(&self, alias: &str) -> Option<&Arc<Profile>> {
        self.served.get(alias).map(|(profile, _)| profile)
    }

    pub fn agents(&self) -> impl Iterator<Item = &Arc<Profile>> {
        self.served.values().map(|(profile, _)| profile)
    }

    pub fn card(&self, alias: &str) -> Option<&Served> {
        self.served.get(alias).map(|(_, card)| card)
    }

    pub fn catalog(&self) -> Option<&Served> {
        self.catalog.as_ref()
    }
}

impl Settings {
    pub fn endpoint(&self, alias: &str) -> String {
        if self.at_root { format!("{}/", self.base_url) } else { format!("{}/a2a/{alias}", self.base_url) }
    }

    pub fn card_url(&self, alias: &str) -> String {
        format!("{}{}", self.endpoint(alias).trim_end_matches('/'), oacp_client::CARD_PATH)
    }
}
