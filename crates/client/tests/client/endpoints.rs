//! Choosing an endpoint is a pure function: nothing here is contacted.

use oacp_client::{CallError, Clearance, Endpoint, Guard, OwnPorts};
use oacp_egress::Policy;
use oacp_protocol::card::Card;
use oacp_protocol::{Findings, Quirk};
use serde_json::{Value, json};

use crate::mock::{REST_V1, card};

const OUR_PORT: u16 = 8000;

fn choose(card: &Value, origin: &str, address: Option<&str>) -> Result<(Endpoint, Vec<Quirk>), CallError> {
    let (card, mut findings) = (Card::read(card.to_string().as_bytes()), Findings::default());
    let (card_url, address) =
        (format!("{origin}/cards/a.json?k=v").parse().unwrap(), address.map(|url| url.parse().unwrap()));
    let endpoint = Endpoint::choose(&card, &card_url, address.as_ref(), &OwnPorts(vec![OUR_PORT]), &mut findings)?;
    Ok((endpoint, findings.iter().map(|finding| finding.quirk).collect()))
}

#[track_caller]
fn assert_called(origin: &str, declared: &str, called: &str, quirk: Option<Quirk>) -> Endpoint {
    let (endpoint, quirks) = choose(&card(declared), origin, None).unwrap();
    assert_eq!((endpoint.url.as_str(), quirks), (called, Vec::from_iter(quirk)));
    endpoint
}

#[test]
fn a_wildcard_host_becomes_the_cards_origin() {
    for declared in ["http://0.0.0.0:9999/rpc?a=b", "http://[::]/rpc?a=b"] {
        assert_called(
            "https://a.example:8443",
            declared,
            "https://a.example:8443/rpc?a=b",
            Some(Quirk::WildcardEndpoint),
        );
    }
}

#[test]
fn our_own_port_in_anothers_card_becomes_the_cards_origin() {
    let ours = "http://localhost:8000/rpc";
    assert_called("http://127.0.0.1:9001", ours, "http://127.0.0.1:9001/rpc", Some(Quirk::LocalEndpoint));
    assert_called("http://127.0.0.1:8000", ours, ours, None);
}

#[test]
fn another_loopback_port_is_tried_first_with_the_cards_origin_in_reserve() {
    let declared = "http://localhost:9002/rpc";
    let reserve = |origin| assert_called(origin, declared, declared, None).otherwise.map(String::from);
    assert_eq!(reserve("http://localhost:9001").as_deref(), Some("http://localhost:9001/rpc"));
    assert_eq!(reserve("http://localhost:9002"), None);
}

#[test]
fn http_on_the_host_of_an_https_card_becomes_https() {
    let quirk = Some(Quirk::InsecureEndpoint);
    assert_called("https://a.example", "http://a.example/rpc", "https://a.example/rpc", quirk);
    assert_called("https://a.example:8443", "http://a.example/rpc", "https://a.example:8443/rpc", quirk);
    assert_called("https://a.example", "http://a.example:9000/rpc", "https://a.example:9000/rpc", quirk);
}

#[test]
fn an_endpoint_on_another_host_is_left_as_it_is() {
    for declared in ["https://b.example/rpc/", "http://b.example:8000/rpc"] {
        assert_eq!(assert_called("https://a.example", declared, declared, None).otherwise, None);
    }
}

#[test]
fn a_relative_endpoint_is_resolved_against_the_cards_url() {
    for (declared, called) in [("/rpc#top", "https://a.example/rpc"), ("rpc/", "https://a.example/cards/rpc/")] {
        assert_called("https://a.example", declared, called, Some(Quirk::RelativeEndpoint));
    }
}

#[test]
fn an_endpoint_that_is_no_web_address_needs_an_override() {
    for declared in ["localhost:8000", "file:///rpc", "http://[", "httpx://a.example"] {
        let error = choose(&card(declared), "https://a.example", None).unwrap_err();
        assert!(error.to_string().contains("endpoint override"), "{declared}");
        let (endpoint, _) = choose(&card(declared), "https://a.example", Some("http://localhost:8000/")).unwrap();
        assert_eq!((endpoint.url.as_str(), endpoint.otherwise), ("http://localhost:8000/", None));
    }
}

#[test]
fn the_first_interface_that_we_speak_is_taken_or_the_offer_is_named() {
    let offer = |bindings: &[&str]| {
        let interface = |binding| json!({"url": "https://a.example", "protocolBinding": binding, "tenant": binding});
        let interfaces: Vec<Value> = bindings.iter().map(interface).collect();
        choose(
            &json!({"supportedInterfaces": interfaces, "capabilities": {"streaming": true}}),
            "https://a.example",
            None,
        )
    };
    let (endpoint, _) = offer(&["GRPC", "REST", "JSONRPC"]).unwrap();
    assert_eq!((endpoint.style, endpoint.tenant.as_deref(), endpoint.streaming), (REST_V1, Some("REST"), true));
    assert!(offer(&["GRPC", "SOAP"]).unwrap_err().to_string().contains("offers only GRPC, SOAP"));
}

#[test]
fn opened_hosts_serve_the_trusted_and_never_what_a_public_document_names() {
    let strict = Guard { hosts: vec!["*.corp.example".parse().unwrap()], ..Guard::default() };
    let policy = |guard: &Guard, trusted, public| guard.policy(Clearance { trusted, public, stranger: false });
    assert_eq!(policy(&strict, true, false), Policy::default().with_hosts(&strict.hosts));
    assert_eq!([policy(&strict, false, false), policy(&strict, true, true)], [Policy::default(), Policy::default()]);
    let relaxed = Guard { relaxed: true, ..strict };
    assert!(policy(&relaxed, false, false).private && !policy(&relaxed, true, true).private);
}
