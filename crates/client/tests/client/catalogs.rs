use oacp_client::{AI_CATALOG_TYPE, CARD_TYPE, CardError, Fetch, Listing};
use oacp_egress::{Error, Policy};
use oacp_protocol::card::Validation;
use serde_json::{Value, json};

use crate::discovery::{assert_failures, discover, missing, paths, site};
use crate::mock::{card, client};

async fn listing_of(entries: Value) -> Listing {
    discover(&site([("/", json!({"entries": entries}))], missing()).await.url).await
}

fn version(identifier: &str, version: Value, url: &str) -> Value {
    json!({"identifier": identifier, "type": CARD_TYPE, "version": version, "url": url})
}

fn embedded(identifier: &str, version: &str, card: Value) -> Value {
    json!({"identifier": identifier, "type": CARD_TYPE, "version": version, "data": card})
}

#[tokio::test]
async fn each_bad_entry_is_named_and_other_known_types_are_passed_over() {
    let listing = listing_of(json!([
        {"identifier": "urn:lacking", "type": CARD_TYPE},
        {"identifier": "urn:blank", "type": CARD_TYPE, "url": " "},
        {"identifier": "urn:number", "type": CARD_TYPE, "url": 7},
        {"identifier": "urn:misspelt", "type": "application/a2a-agnet-card+json", "url": "/misspelt"},
        {"url": "/untyped"},
        {"identifier": "urn:text", "type": CARD_TYPE, "data": "a card"},
        {"identifier": "urn:shelf", "type": AI_CATALOG_TYPE, "data": {}},
        "just-a-string",
        {"type": "application/mcp-server-card+json", "url": "/tools"},
        {"type": "text/markdown; profile=\"urn:air:agent-skills\"", "url": "/skill"},
        {"type": "application/vnd.anthropic.claude-plugin+json"},
        {"type": CARD_TYPE, "url": "/good"},
    ]))
    .await;
    let names: Vec<&str> = listing.failures.iter().map(|failure| failure.url.as_str()).collect();
    assert_eq!(
        names,
        ["urn:lacking", "urn:blank", "urn:number", "/misspelt", "/untyped", "urn:text", "urn:shelf", "just-a-string"]
    );
    assert!(listing.failures[3].reason.starts_with("the entry \"urn:misspelt\" has the unknown type"));
    assert_eq!(paths(&listing), ["/good"]);
    assert!(!listing.partial);
}

#[tokio::test]
async fn entries_that_are_no_list_and_failures_past_the_limit_are_reported_too() {
    let listing = listing_of(json!({"one": {}})).await;
    assert_failures(&listing, &["not a list"]);
    assert!(listing.partial);
    let listing = listing_of(json!(vec![0; 1005])).await;
    assert_eq!(listing.failures[1000].reason, "5 more failures are not shown");
}

#[tokio::test]
async fn the_latest_of_an_identifier_is_taken_and_a_tie_drops_nothing() {
    let dated = |at, url| json!({"identifier": "d", "type": CARD_TYPE, "version": "new", "updatedAt": at, "url": url});
    let listing = listing_of(json!([
        version("a", json!("2.9.0"), "/a2.9"),
        version("a", json!("2.10.0"), "/a2.10"),
        version("a", json!("2.10.0-rc.1"), "/a-rc"),
        version("b", json!(1), "/b1"),
        {"type": AI_CATALOG_TYPE, "data": {"entries": [version("b", json!("v2"), "/b2")]}},
        version("c", Value::Null, "/c-one"),
        version("c", Value::Null, "/c-other"),
        dated("2026-03-15T10:00:00Z", "/d-later"),
        dated("2026-03-15T11:00:00+02:00", "/d-earlier"),
    ]))
    .await;
    assert_eq!(paths(&listing), ["/a2.10", "/b2", "/c-one", "/c-other", "/d-later"]);
    assert_eq!(Vec::from_iter(listing.agents[0].replaces.iter().map(|url| url.path())), ["/a2.9", "/a-rc"]);
    assert_failures(&listing, &[]);
}

#[tokio::test]
async fn an_embedded_card_has_a_url_from_which_it_can_be_read_again() {
    let entries = [
        embedded("urn:a b#c", "1", card("/old")),
        embedded("urn:a b#c", "2", card("/new")),
        embedded("urn:a b#c", "2", card("/twin")),
        embedded("urn:other", "1", card("/other")),
    ];
    let server = site([("/", json!({"entries": entries}))], missing()).await;
    let listing = discover(&server.url).await;
    assert_failures(&listing, &["same identifier and version"]);
    let url = &listing.agents[0].card_url;
    assert_eq!(*url, server.at("/#entry=urn:a%20b%23c"));

    let fetch = Fetch::new(Policy::relaxed());
    let held = client().card_of(&listing.agents[0], &fetch).await.unwrap().body;
    assert_eq!(held.card.interfaces[0].url, "/new");
    assert_eq!(server.asked().len(), 1);
    assert_eq!(client().card(url, &fetch).await.unwrap().body.hash, held.hash);
    assert_eq!(discover(url).await.agents.len(), 1);
    assert_failures(&discover(&server.at("/#entry=urn:gone")).await, &["does not hold this card"]);
}

#[tokio::test]
async fn an_embedded_card_must_pass_what_a_fetched_one_must() {
    let found = &listing_of(json!([embedded("urn:a", "1", card("/"))])).await.agents[0];
    let strict = Fetch { validation: Validation::Strict, ..Fetch::new(Policy::relaxed()) };
    assert!(matches!(client().card_of(found, &strict).await, Err(CardError::Invalid(_))));
    let small = Fetch { max_bytes: 10, ..Fetch::new(Policy::relaxed()) };
    assert_eq!(client().card_of(found, &small).await.unwrap_err(), Error::TooLarge(10).into());
}
