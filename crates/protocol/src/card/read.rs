//! Tolerant reading of both generations of card.

use std::collections::HashSet;

use super::{Card, Interface, SecurityScheme, Skill, is_known_version};
use crate::json::{Object, Value};
use crate::{Binding, Findings, Quirk};

pub(super) fn card(fields: &Object) -> Card {
    let mut findings = Findings::default();
    let capabilities = fields.object("capabilities").unwrap_or_default();
    for name in ["description", "version", "capabilities", "defaultInputModes", "defaultOutputModes", "skills"] {
        if !fields.has(name) {
            findings.note(Quirk::MissingField, name);
        }
    }
    if fields.members().any(|(key, _)| key.starts_with("supported_") || key.starts_with("default_")) {
        findings.note(Quirk::SnakeCase, "in the card");
    }
    let extensions = capabilities.items("extensions").into_iter().filter_map(Value::object);
    let required = extensions.filter(|extension| extension.flag("required") == Some(true));
    let required_extensions: Vec<String> = required.filter_map(|extension| extension.text("uri")).collect();
    required_extensions.iter().for_each(|uri| findings.note(Quirk::RequiredExtension, uri));
    let schemes = fields.object("securitySchemes").unwrap_or_default();
    Card {
        name: string(fields, "name"),
        description: string(fields, "description"),
        version: fields.text("version").unwrap_or_default(),
        interfaces: interfaces(fields, &mut findings),
        streaming: flag(&capabilities, "streaming", &mut findings),
        push_notifications: flag(&capabilities, "pushNotifications", &mut findings),
        required_extensions,
        input_modes: modes(fields, "defaultInputModes", &mut findings),
        output_modes: modes(fields, "defaultOutputModes", &mut findings),
        skills: skills(fields, &mut findings),
        security: schemes.members().filter_map(|(name, scheme)| Some(security(name, &scheme.object()?))).collect(),
        findings,
    }
}

fn string(fields: &Object, name: &str) -> String {
    fields.get(name).and_then(Value::string).unwrap_or_default().into_owned()
}

fn flag(capabilities: &Object, name: &str, findings: &mut Findings) -> bool {
    if capabilities.get(name).is_some_and(|value| !matches!(value.source(), "true" | "false")) {
        findings.note(Quirk::WrongType, &format!("capabilities.{name} should be true or false"));
    }
    capabilities.flag(name).unwrap_or(false)
}

fn modes(fields: &Object, name: &str, findings: &mut Findings) -> Vec<String> {
    let as_media_type = |mode: String| {
        if !mode.contains('/') {
            findings.note(Quirk::ModeName, &mode);
        }
        if mode.eq_ignore_ascii_case("text") { "text/plain".to_owned() } else { mode }
    };
    fields.texts(name).into_iter().map(as_media_type).collect()
}

/// Every declared interface, the preferred one first.
fn interfaces(card: &Object, findings: &mut Findings) -> Vec<Interface> {
    let versions = card.text("protocolVersion").into_iter().chain(card.texts("protocolVersions"));
    let declared = versions.min_by_key(|version| !is_known_version(version));
    // Each interface gets a copy.
    let declared = declared.as_deref().map(|version| crate::text::clip(version, 32));
    let read = |fields: &Object, binding: Option<String>, version: &str| {
        Some(Interface {
            url: Some(string(fields, "url").trim().to_owned()).filter(|url| !url.is_empty())?,
            protocol_binding: binding.unwrap_or_else(|| Binding::JsonRpc.name().into()),
            protocol_version: fields.text("protocolVersion").unwrap_or_else(|| declared.unwrap_or(version).into()),
            tenant: fields.text("tenant"),
        })
    };
    let listed = |name, version| {
        card.items(name).into_iter().filter_map(move |item| {
            let bare_url = item.string().map(|url| crate::json::object().field("url", &url).build());
            let fields = bare_url.as_ref().map_or(item, |json| json.value()).object()?;
            read(&fields, fields.text("protocolBinding").or_else(|| fields.text("transport")), version)
        })
    };
    let main = read(card, card.text("preferredTransport"), "0.3");
    let mut seen = HashSet::new();
    let mut all = Vec::new();
    for mut interface in listed("supportedInterfaces", "1.0").chain(main).chain(listed("additionalInterfaces", "0.3")) {
        if let Some(binding) = Binding::from_name(&interface.protocol_binding)
            && binding.name() != interface.protocol_binding
        {
            findings.note(Quirk::BindingName, &interface.protocol_binding);
            interface.protocol_binding = binding.name().into();
        }
        if interface.style().is_some() && !interface.has_known_version() {
            findings.note(Quirk::UnknownVersion, &interface.protocol_version);
        }
        let version = (interface.style(), interface.has_known_version());
        let key = (interface.url.clone(), interface.protocol_binding.clone(), version, interface.tenant.clone());
        if seen.insert(key) {
            all.push(interface);
        }
    }
    if all.iter().all(|interface| interface.style().is_none()) {
        findings.note(Quirk::NoUsableInterface, "");
    }
    all
}

fn skills(card: &Object, findings: &mut Findings) -> Vec<Skill> {
    if card.get("skills").is_some_and(|skills| skills.array().is_none()) {
        findings.note(Quirk::WrongType, "skills should be a list");
    }
    let mut ids = HashSet::new();
    let read = |(index, item): (usize, Value)| {
        let Some(fields) = item.object() else {
            findings.note(Quirk::WrongType, &format!("skills[{index}] should be an object"));
            return item.string().map(|name| Skill { id: name.to_string(), name: name.into(), ..Skill::default() });
        };
        for name in ["id", "name", "description", "tags"].into_iter().filter(|name| !fields.has(name)) {
            findings.note(Quirk::MissingField, &format!("skills[{index}].{name}"));
        }
        let id = fields.text("id").unwrap_or_default();
        if !id.is_empty() && !ids.insert(id.clone()) {
            findings.note(Quirk::DuplicateSkill, &id);
        }
        let (name, description) = (string(&fields, "name"), string(&fields, "description"));
        Some(Skill { id, name, description, tags: fields.texts("tags"), examples: fields.texts("examples") })
    };
    card.items("skills").into_iter().enumerate().filter_map(read).collect()
}

/// 0.3 tags a scheme with `type`; 1.0 nests it under a key that names its kind.
fn security(name: &str, outer: &Object) -> SecurityScheme {
    let nested = [
        ("httpAuthSecurityScheme", "http"),
        ("apiKeySecurityScheme", "apiKey"),
        ("oauth2SecurityScheme", "oauth2"),
        ("openIdConnectSecurityScheme", "openIdConnect"),
        ("mtlsSecurityScheme", "mutualTLS"),
    ];
    let nested = nested.into_iter().find_map(|(key, kind)| Some((outer.object(key)?, kind.to_owned())));
    let (fields, kind) = nested.unwrap_or_else(|| (outer.clone(), outer.text("type").unwrap_or_default()));
    let mut scheme = SecurityScheme { name: name.to_owned(), kind, ..SecurityScheme::default() };
    let place = fields.text("location").or_else(|| fields.text("in")).unwrap_or_else(|| "header".into());
    match scheme.kind.to_ascii_lowercase().as_str() {
        "http" => scheme.kind = fields.text("scheme").unwrap_or_default().to_ascii_lowercase(),
        "apikey" if place.eq_ignore_ascii_case("header") => {
            (scheme.kind, scheme.header) = ("header".into(), fields.text("name"));
        }
        "oauth2" => {
            let flow = fields.object("flows").and_then(|flows| flows.object("clientCredentials")).unwrap_or_default();
            scheme.token_url = flow.text("tokenUrl");
            scheme.scopes =
                flow.object("scopes").unwrap_or_default().members().map(|(scope, _)| scope.into()).collect();
        }
        _ => {}
    }
    scheme
}
