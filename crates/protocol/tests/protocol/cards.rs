use oacp_protocol::card::{Card, Document, Validation};
use oacp_protocol::{Json, Quirk, Style};
use serde_json::{Value, json};

use crate::fixtures::{REST_V1, REST_V03, assert_json, quirks};

/// A faultless card, with some members replaced.
pub fn card_with(members: Value) -> String {
    let mut card = json!({
        "name": "Almanac", "description": "Knows the tides", "version": "1",
        "supportedInterfaces": [{"url": "https://a.example/rpc", "protocolBinding": "JSONRPC"}],
        "capabilities": {}, "defaultInputModes": ["text/plain"], "defaultOutputModes": ["text/plain"],
        "skills": [{"id": "tides", "name": "Tides", "description": "High and low", "tags": ["sea"]}],
    });
    card.as_object_mut().unwrap().extend(members.as_object().unwrap().clone());
    card.to_string()
}

pub fn read(members: Value) -> Card {
    Document::parse(card_with(members).as_bytes(), Validation::Relaxed).unwrap().card
}

fn problems(text: &str, validation: Validation) -> Vec<String> {
    Document::parse(text.as_bytes(), validation).unwrap_err().0
}

fn styles(card: &Card) -> Vec<Option<Style>> {
    card.interfaces.iter().map(|interface| interface.style()).collect()
}

#[test]
fn a_faultless_card_passes_strictly_with_no_findings() {
    let card = Document::parse(card_with(json!({})).as_bytes(), Validation::Strict).unwrap().card;
    assert_eq!((styles(&card), card.tags(), quirks(&card.findings)), (vec![Some(Style::V1)], vec!["sea"], vec![]));
}

#[test]
fn a_0_3_card_lists_its_main_interface_first_and_once() {
    let more =
        json!([{"url": "/grpc", "transport": "GRPC"}, {"url": "/rest", "transport": "HTTP+JSON"}, {"url": "/rpc"}]);
    let card = read(json!({
        "supportedInterfaces": null, "url": "/rest", "preferredTransport": "HTTP+JSON", "protocolVersion": "0.2.6",
        "additionalInterfaces": more,
    }));
    assert_eq!(styles(&card), [Some(REST_V03), None, Some(Style::V03)]);
}

#[test]
fn dropped_lists_and_nulls_are_read() {
    let card = read(json!({"skills": null, "capabilities": null, "description": null, "securitySchemes": null}));
    assert_eq!((card.skills.len(), &*card.description, quirks(&card.findings)), (0, "", vec![Quirk::MissingField]));
}

#[test]
fn odd_flags_modes_bindings_and_keys_are_read_and_reported() {
    let card = read(json!({
        "supportedInterfaces": null,
        "supported_interfaces": [{"url": "/a2a", "protocol_binding": "REST", "tenant": "acme"}],
        "capabilities": {"streaming": "True", "push_notifications": true}, "defaultInputModes": "text",
    }));
    assert_eq!((styles(&card), card.interfaces[0].tenant.as_deref()), (vec![Some(REST_V1)], Some("acme")));
    assert_eq!((card.streaming, card.push_notifications, card.input_modes), (true, true, vec!["text/plain".into()]));
    assert_eq!(quirks(&card.findings), [Quirk::SnakeCase, Quirk::BindingName, Quirk::WrongType, Quirk::ModeName]);
}

#[test]
fn the_text_is_kept_as_written_less_a_byte_order_mark_and_outer_space() {
    let text = r#"{ "name": "A", "url": "/", "n": [1.50, 1E3] }"#;
    let document = Document::parse(format!("\u{feff} {text}\n").as_bytes(), Validation::Relaxed).unwrap();
    assert_eq!((&*document.text, document.card.findings.has(Quirk::ByteOrderMark)), (text, true));
}

#[test]
fn only_required_extensions_are_demanded() {
    let card = read(json!({"capabilities": {"extensions": [{"uri": "urn:a", "required": true}, {"uri": "urn:b"}]}}));
    assert_eq!(
        (quirks(&card.findings), card.required_extensions),
        (vec![Quirk::RequiredExtension], vec!["urn:a".into()])
    );
}

#[test]
fn security_schemes_read_alike_in_both_generations() {
    let flows = json!({"clientCredentials": {"tokenUrl": "/token", "scopes": {"read": ""}}});
    let old = read(json!({"securitySchemes": {
        "a": {"type": "http", "scheme": "Bearer"},
        "b": {"type": "apiKey", "in": "header", "name": "X-Key"},
        "c": {"type": "oauth2", "flows": flows},
        "d": {"type": "apiKey", "in": "query", "name": "key"},
    }}));
    let new = read(json!({"securitySchemes": {
        "a": {"httpAuthSecurityScheme": {"scheme": "bearer"}},
        "b": {"apiKeySecurityScheme": {"location": "header", "name": "X-Key"}},
        "c": {"oauth2SecurityScheme": {"flows": flows}},
        "d": {"apiKeySecurityScheme": {"location": "query", "name": "key"}},
    }}));
    assert_eq!(old.security, new.security);
    assert_eq!(
        new.security.iter().map(|scheme| &scheme.kind).collect::<Vec<_>>(),
        ["bearer", "header", "oauth2", "apiKey"]
    );
    assert_eq!(new.security[1].header.as_deref(), Some("X-Key"));
    let oauth = json!({"name": "c", "type": "oauth2", "header": null, "tokenUrl": "/token", "scopes": ["read"]});
    assert_json(&Json::of(&new.security[2]), oauth);
}

#[test]
fn html_catalogs_and_other_documents_are_named_for_what_they_are() {
    let cases = [
        ("\u{feff}\n<!doctype html>", "HTML, not a card"),
        ("", "not JSON"),
        ("[]", "must be a JSON object"),
        (r#"{"entries": []}"#, "a catalog"),
        (r#"{"name": "All", "supportedInterfaces": [{"url": "/", "protocolBinding": "catalog"}]}"#, "a catalog"),
        (r#"{"name": " ", "url": "/"}"#, "name:"),
        (r#"{"name": "A", "url": 5}"#, "supportedInterfaces:"),
    ];
    for (text, expected) in cases {
        let found = problems(text, Validation::Relaxed);
        assert!(found.len() == 1 && found[0].contains(expected), "{text}: {found:?}");
    }
}

#[test]
fn strict_validation_lists_every_fault_by_path() {
    let card = card_with(json!({
        "version": 1, "defaultInputModes": [], "signatures": {}, "supportedInterfaces": [{"url": "/"}, "/b"],
        "skills": [{"id": "a", "name": "A", "tags": [1]}, {"id": "a"}],
    }));
    let found = problems(&card, Validation::Strict);
    let paths: Vec<&str> = found.iter().map(|problem| problem.split_once(": ").unwrap().0).collect();
    let expected = "version defaultInputModes signatures supportedInterfaces[1] supportedInterfaces[0].protocolBinding \
        skills[0].tags skills[1].name skills[1].id";
    assert_eq!(paths.join(" "), expected);
    assert!(Document::parse(card.as_bytes(), Validation::Relaxed).unwrap().card.findings.has(Quirk::DuplicateSkill));
}

#[test]
fn findings_are_few_however_bad_the_card() {
    assert_eq!(read(json!({"skills": vec![json!({}); 500]})).findings.iter().count(), 5);
}

#[test]
fn a_long_version_is_not_copied_into_every_interface() {
    let card = read(json!({"protocolVersion": "1".repeat(30_000), "supportedInterfaces": ["/a", "/b"]}));
    assert_eq!(Vec::from_iter(card.interfaces.iter().map(|interface| interface.protocol_version.len())), [32, 32]);
}

#[test]
fn of_several_versions_the_first_known_one_counts_and_an_unknown_one_is_a_finding() {
    let listed = read(json!({"protocolVersions": ["2.0", "v0.3.0-rc1", "1.0"]}));
    assert_eq!((styles(&listed), quirks(&listed.findings)), (vec![Some(Style::V03)], vec![]));
    let unknown = read(json!({"protocolVersion": "2.0"}));
    assert_eq!((styles(&unknown), quirks(&unknown.findings)), (vec![Some(Style::V1)], vec![Quirk::UnknownVersion]));
}
