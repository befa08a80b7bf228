//! Writing the catalog card and each agent's card.

use std::time::SystemTime;

use bytes::Bytes;
use oacp_protocol::card::Skill;
use oacp_protocol::json::{Builder, Json, object};
use oacp_protocol::{Binding, Dialect};
use sha2::{Digest, Sha256};

use crate::{Modes, Profile, Settings};

/// A document, with what HTTP caches need.
#[derive(Clone, Debug)]
pub struct Served {
    pub body: Bytes,
    pub etag: String,
    pub modified: SystemTime,
}

impl From<Builder> for Served {
    fn from(card: Builder) -> Self {
        let body = Bytes::from(card.into_string());
        Self { etag: format!("\"{}\"", hex::encode(&Sha256::digest(&body)[..12])), body, modified: SystemTime::now() }
    }
}

pub(crate) fn agent(settings: &Settings, profile: &Profile) -> Served {
    let url = settings.endpoint(&profile.alias);
    let offers = [(Binding::JsonRpc, Dialect::V1), (Binding::HttpJson, Dialect::V1), (Binding::JsonRpc, Dialect::V03)];
    let offered = offers.into_iter().filter(|(_, dialect)| settings.dialects.contains(dialect));
    let interfaces: Vec<Json> = offered.map(|(binding, dialect)| interface(&url, binding.name(), dialect)).collect();
    let mut card = common(
        &profile.alias,
        &profile.description,
        &interfaces,
        true,
        profile.runner.modes(),
        &profile.skills.exposed,
    );
    let speaks_old = settings.dialects.contains(&Dialect::V03);
    if speaks_old {
        card = card.field("url", &url).field("protocolVersion", "0.3.0").field("preferredTransport", "JSONRPC");
    }
    if settings.require_pairing {
        let one = |name: &str, value: &Json| object().field(name, value).build();
        let none = Json::of(&[(); 0]);
        let scheme = object().some("type", speaks_old.then_some("http")).some("scheme", speaks_old.then_some("bearer"));
        let scheme = scheme.field("httpAuthSecurityScheme", &one("scheme", &Json::of("bearer"))).build();
        card = card
            .field("securitySchemes", &one("bearer", &scheme))
            .some("security", speaks_old.then(|| [one("bearer", &none)]));
        card = card.field("securityRequirements", &[one("schemes", &one("bearer", &one("list", &none)))]);
    }
    card.into()
}

pub(crate) fn catalog<'a>(settings: &Settings, profiles: impl Iterator<Item = &'a Profile>) -> Served {
    let mut interfaces =
        vec![interface(&format!("{}/.well-known/agents-card.json", settings.base_url), "catalog", Dialect::V1)];
    let mut skills = Vec::new();
    for Profile { alias, skills: own, .. } in profiles {
        interfaces.push(interface(&settings.endpoint(alias), Binding::JsonRpc.name(), Dialect::V1));
        skills.extend(own.exposed.iter().map(|skill| {
            let tags = skill.tags.iter().filter(|tag| *tag != alias).chain([alias]).cloned().collect();
            Skill { id: format!("{alias}/{}", skill.id), tags, ..skill.clone() }
        }));
    }
    let description =
        "The A2A agents published here. This catalog is not an agent: each one has its own card and endpoint.";
    common(&settings.name, description, &interfaces, false, Modes::Text, &skills).into()
}

fn interface(url: &str, binding: &str, dialect: Dialect) -> Json {
    object().field("url", url).field("protocolBinding", binding).field("protocolVersion", dialect.version()).build()
}

fn common(
    name: &str,
    description: &str,
    interfaces: &[Json],
    is_agent: bool,
    modes: Modes,
    skills: &[Skill],
) -> Builder {
    let capabilities = object().field("streaming", &is_agent).field("pushNotifications", &is_agent);
    object()
        .field("name", name)
        .field("description", description)
        .field("supportedInterfaces", interfaces)
        .field("version", env!("CARGO_PKG_VERSION"))
        .field("capabilities", &capabilities.field("extendedAgentCard", &false).build())
        .field("defaultInputModes", modes.input())
        .field("defaultOutputModes", modes.output())
        .field("skills", skills)
}
