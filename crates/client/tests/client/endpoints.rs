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
fn an_endpoint_with_no_scheme_is_a_host_and_a_port() {
    for (declared, called) in [
        ("localhost:8080", "http://localhost:8080/"),
        ("127.0.0.1:8080/rpc?a=b", "http://127.0.0.1:8080/rpc?a=b"),
        ("[::1]:8080/rpc", "http://[::1]:8080/rpc"),
        ("localhost/rpc", "http://localhost/rpc"),
        ("billing:9000", "https://billing:9000/"),
        ("a.example/rpc", "https://a.example/rpc"),
        ("api.b.example/rpc", "https://api.b.example/rpc"),
    ] {
        assert_called("https://a.example", declared, called, Some(Quirk::NoScheme));
    }
    assert_called("http://a.example", "b.example:81", "http://b.example:81/", Some(Quirk::NoScheme));
    assert_called("http://a.example", "b.example:443", "https://b.example/", Some(Quirk::NoScheme));
    for path in ["v1.0/rpc", "rpc.php", "1"] {
        let called = format!("https://a.example/cards/{path}");
        assert_called("https://a.example", path, &called, Some(Quirk::RelativeEndpoint));
    }
}

#[test]
fn the_other_interfaces_are_spares_but_for_repeats_unknown_versions_and_an_override() {
    let interface = |url, version| json!({"url": url, "protocolVersion": version});
    let card = json!({"supportedInterfaces": [
        interface("https://a.example/new", "2.0"),
        interface("file:///rpc", "1.0"),
        interface("https://a.example/one", "1.1"),
        interface("https://a.example/one", "1.0.1"),
        interface("https://a.example/one", "0.3"),
        interface("https://a.example/two", "0.2.5"),
    ]});
    let paths = |endpoint: &Endpoint| Vec::from_iter(endpoint.clone().each().map(|each| each.url.path().to_owned()));
    let (mut endpoint, _) = choose(&card, "https://a.example", None).unwrap();
    assert_eq!(paths(&endpoint), ["/one", "/two"]);
    endpoint.prefer(&endpoint.spares[0].clone());
    assert_eq!(paths(&endpoint), ["/two", "/one"]);
    assert_eq!(paths(&choose(&card, "https://a.example", Some("https://b.example/set")).unwrap().0), ["/set"]);

    let alone = json!({"supportedInterfaces": [interface("https://a.example/own", "3.1.4")]});
    assert_eq!(paths(&choose(&alone, "https://a.example", None).unwrap().0), ["/own"]);
}

#[test]
fn an_endpoint_that_is_no_web_address_needs_an_override() {
    for declared in ["localhost:99999", "mailto:a@b.example:25", "file:///rpc", "http://[", "httpx://a.example"] {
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
