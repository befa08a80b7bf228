use oacp_protocol::card::diff;
use serde_json::{Value, json};

use crate::cards::read;

/// Each difference, with `!` before one that breaks callers.
fn lines(old: Value, new: Value) -> Vec<String> {
    let differences = diff(&read(old), &read(new)).into_iter();
    differences.map(|difference| format!("{}{}", if difference.breaking { "!" } else { "" }, difference.text)).collect()
}

#[test]
fn taking_away_an_offer_breaks_callers_and_comes_first() {
    let new = json!({"version": "2", "skills": [{"id": "moon"}], "defaultOutputModes": ["text/plain", "image/png"]});
    let expected = [
        "!Skill removed: tides",
        "Version changed from “1” to “2”",
        "Skill added: moon",
        "Output mode added: image/png",
    ];
    assert_eq!(lines(json!({}), new), expected);
}

#[test]
fn adding_a_demand_breaks_callers_and_dropping_it_does_not() {
    let demanding = json!({
        "securitySchemes": {"s": {"type": "http", "scheme": "basic"}},
        "capabilities": {"extensions": [{"uri": "urn:x", "required": true}]},
    });
    assert_eq!(
        lines(json!({}), demanding.clone()),
        ["!Authentication added: basic", "!Required extension added: urn:x"]
    );
    assert_eq!(lines(demanding, json!({})), ["Authentication removed: basic", "Required extension removed: urn:x"]);
}

#[test]
fn an_endpoint_breaks_callers_when_it_leaves_its_origin_or_its_style() {
    let at = |url, version| json!({"supportedInterfaces": [{"url": url, "protocolVersion": version}]});
    assert!(lines(json!({}), at("https://a.example/new", "1.0"))[0].starts_with("Endpoint moved"));
    assert!(lines(json!({}), at("https://b.example/rpc", "1.0"))[0].starts_with("!Endpoint moved"));
    let restyled = lines(json!({}), at("https://a.example/rpc", "0.3"));
    assert_eq!(restyled, ["!Interface removed: JSONRPC 1.0", "Interface added: JSONRPC 0.3"]);
}

#[test]
fn a_diff_is_never_empty_and_never_long() {
    assert_eq!(lines(json!({}), json!({"iconUrl": "/icon"})), ["Other details changed"]);
    let many = lines(json!({}), json!({"skills": (0..99).map(|id| json!({"id": id})).collect::<Vec<_>>()}));
    assert_eq!((many.len(), &*many[0]), (50, "!Skill removed: tides"));
}
