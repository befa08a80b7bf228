use oacp_client::{AI_CATALOG_TYPE, CARD_PATH, CARD_TYPE, Fetch, Listing};
use oacp_egress::Policy;
use serde_json::{Value, json};
use url::Url;

use crate::mock::{Mock, Reply, card, client, empty_port, html, plain};

/// Serves these documents, and `otherwise` at every other path.
pub async fn site<const N: usize>(pages: [(&'static str, Value); N], otherwise: Reply) -> Mock {
    Mock::new(move |_, path| pages.iter().find(|page| page.0 == path).map_or(otherwise.clone(), |page| plain(&page.1)))
        .await
}

pub fn missing() -> Reply {
    html().status(404)
}

fn catalog(cards: &[&str], catalogs: &[&str]) -> Value {
    let entries = |kind, urls: &[&str]| urls.iter().map(|url| json!({"type": kind, "url": url})).collect::<Vec<_>>();
    json!({"entries": ([entries(CARD_TYPE, cards), entries(AI_CATALOG_TYPE, catalogs)].concat())})
}

pub async fn discover(address: &Url) -> Listing {
    client().discover(address, &Fetch::new(Policy::relaxed()), false).await
}

pub fn paths(listing: &Listing) -> Vec<&str> {
    listing.agents.iter().map(|agent| agent.card_url.path()).collect()
}

#[track_caller]
pub fn assert_failures(listing: &Listing, reasons: &[&str]) {
    let mut pairs = listing.failures.iter().zip(reasons);
    let is_match = listing.failures.len() == reasons.len() && pairs.all(|(failure, why)| failure.reason.contains(why));
    assert!(is_match, "{:?}", listing.failures);
}

#[tokio::test]
async fn an_address_that_is_a_card_is_all_that_is_fetched() {
    let server = site([("/my.json", card("/"))], missing()).await;
    let listing = discover(&server.at("/my.json")).await;
    assert_eq!((paths(&listing), server.asked().len()), (vec!["/my.json"], 1));
    assert_eq!(listing.card.unwrap().name, "Almanac");
}

#[tokio::test]
async fn the_old_card_path_is_tried_when_the_new_is_missing_guarded_or_html() {
    let old = "/app/.well-known/agent.json";
    for otherwise in [missing(), html(), html().status(401), html().status(302).header("location", "/loop")] {
        let listing = discover(&site([(old, card("/"))], otherwise).await.at("/app/")).await;
        assert_eq!(paths(&listing), [old]);
        assert_failures(&listing, &[]);
    }
}

#[tokio::test]
async fn a_base_stands_for_the_union_of_its_documents() {
    let interfaces = json!([{"url": "/", "protocolBinding": "catalog"}, {"url": "/agents/tides/", "tenant": "acme"}]);
    let tides = "/agents/tides/.well-known/agent-card.json";
    let pages = [
        (CARD_PATH, card("/")),
        ("/.well-known/agent.json", card("/")),
        ("/.well-known/agents-card.json", json!({"name": "All", "supportedInterfaces": interfaces})),
        ("/.well-known/ai-catalog.json", catalog(&[CARD_PATH, tides, "/moon.json"], &[])),
    ];
    let listing = discover(&site(pages, missing()).await.url).await;
    assert_eq!(paths(&listing), [tides, CARD_PATH, "/moon.json"]);
    assert_eq!(
        (listing.agents[0].alias.as_deref(), listing.agents[0].tenant.as_deref()),
        (Some("tides"), Some("acme"))
    );
    assert_eq!(listing.card.unwrap().name, "All");
}

#[tokio::test]
async fn one_bad_entry_stops_no_other_and_each_is_reported() {
    let entries = json!([
        7,
        {"type": "application/mcp-server+json", "url": "/tools"},
        {"type": CARD_TYPE, "data": card("/")},
        {"type": CARD_TYPE, "url": "http://["},
        {"type": AI_CATALOG_TYPE, "url": "/gone"},
        {"type": AI_CATALOG_TYPE, "data": catalog(&["/inline"], &[])},
        {"mediaType": format!("{}; v=1", CARD_TYPE.to_uppercase()), "url": "/older"},
    ]);
    let listing = discover(&site([("/", json!({"entries": entries}))], missing()).await.url).await;
    assert_eq!(paths(&listing), ["/", "/inline", "/older"]);
    assert_failures(&listing, &["entry 1 is not an object", "not a URL", "HTTP 404"]);
}

#[tokio::test]
async fn catalogs_nest_four_deep() {
    let server = Mock::new(|depth, _| plain(catalog(&[&format!("/card{depth}")], &[&format!("/below{depth}")]))).await;
    let listing = discover(&server.url).await;
    assert_eq!(paths(&listing), ["/card0", "/card1", "/card2", "/card3", "/card4"]);
    assert_failures(&listing, &["nest more than 4 deep"]);
}

#[tokio::test]
async fn a_cycle_is_cut_without_complaint_at_any_depth() {
    let next = |depth: usize| format!("/{}", depth.min(3) + 1);
    let server = Mock::new(move |depth, _| plain(catalog(&["/card"], &["/", &next(depth)]))).await;
    let listing = discover(&server.url).await;
    assert_eq!((paths(&listing), server.asked().len()), (vec!["/card"], 5));
    assert_failures(&listing, &[]);
}

#[tokio::test]
async fn a_confined_walk_stays_on_its_origin() {
    let other = Mock::script([missing()]).await;
    let server = site([("/", catalog(&["/here", other.url.as_str()], &[other.url.as_str()]))], missing()).await;
    let listing = client().discover(&server.url, &Fetch::new(Policy::relaxed()), true).await;
    assert_eq!((paths(&listing), other.asked().len()), (vec!["/here"], 0));
    assert_failures(&listing, &["another origin"; 2]);
}

#[tokio::test]
async fn an_empty_catalog_an_empty_site_a_bad_card_and_a_dead_port_are_told_apart() {
    let (dead, _socket) = empty_port();
    let cases: [(Url, _, &[&str]); 4] = [
        (site([("/", catalog(&[], &[]))], missing()).await.url, (true, false), &[]),
        (site([], html()).await.url, (false, false), &["no card or catalog"]),
        (site([(CARD_PATH, json!({"url": "/"}))], missing()).await.url, (false, false), &["name: must be"]),
        (dead, (false, true), &["nothing listens"]),
    ];
    for (address, expected, reasons) in cases {
        let listing = discover(&address).await;
        assert_eq!((listing.found, listing.unreachable), expected);
        assert_failures(&listing, reasons);
    }
}
