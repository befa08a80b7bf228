use std::time::Duration;

use oacp_client::{CARD_PATH, Fetch};
use oacp_egress::Policy;
use serde_json::{Value, json};

use crate::discovery::{assert_failures, discover, missing, paths, site};
use crate::mock::{Mock, Reply, card, client, html, plain};

/// Answers as LangGraph does, with these pages of assistants in turn and then the last for ever.
async fn langgraph<const N: usize>(pages: [Reply; N]) -> Mock {
    let next = parking_lot::Mutex::new(0..);
    Mock::new(move |_, path| match path {
        "/" => plain(json!({"ok": true})),
        CARD_PATH => plain(json!({"error": {"code": -32602}})).status(400),
        "/assistants/search" => pages[next.lock().next().unwrap().min(N - 1)].clone(),
        _ => missing(),
    })
    .await
}

fn assistants(ids: &[&str]) -> Reply {
    plain(Value::from_iter(ids.iter().map(|id| json!({"assistant_id": id, "name": "tides"}))))
}

#[tokio::test]
async fn foundrys_and_vertexs_cards_are_found_under_their_base() {
    for path in ["/a2a/agentCard/v1.0", "/a2a/v1/card"] {
        let listing = discover(&site([(path, card("/"))], missing()).await.at("/a2a/")).await;
        assert_eq!(paths(&listing), [path]);
        assert_failures(&listing, &[]);
    }
}

#[tokio::test]
async fn the_hosts_paths_are_left_alone_where_a_card_is_in_its_place() {
    let server = site([(CARD_PATH, card("/"))], missing()).await;
    discover(&server.url).await;
    assert!(server.asked().iter().all(|asked| asked.line == "GET /" || asked.line.starts_with("GET /.well-known/")));
}

#[tokio::test]
async fn assistants_are_read_page_by_page_until_none_is_new() {
    for last in [assistants(&[]), assistants(&["c&d"])] {
        let server = langgraph([assistants(&["a", "b"]), assistants(&["c&d"]), last]).await;
        let listing = discover(&server.url).await;
        let queries = Vec::from_iter(listing.agents.iter().filter_map(|found| found.card_url.query()));
        assert_eq!(queries, ["assistant_id=a", "assistant_id=b", "assistant_id=c%26d"]);
        let searches = server.asked().into_iter().filter(|asked| asked.line == "POST /assistants/search");
        assert_eq!(Vec::from_iter(searches.map(|asked| asked.json()["offset"].clone())), [0, 2, 3]);
        assert_failures(&listing, &[]);
    }
}

#[tokio::test]
async fn a_search_that_fails_is_reported_only_of_langgraph() {
    let listing = discover(&langgraph([assistants(&["a"]), html().status(500)]).await.url).await;
    assert!(listing.partial && listing.agents.len() == 1);
    assert_failures(&listing, &["HTTP 500"]);
    assert_failures(&discover(&langgraph([html().status(403)]).await.url).await, &["HTTP 403"]);
    for status in [403, 501] {
        let other = Mock::new(move |_, path| html().status(if path == "/assistants/search" { status } else { 404 }));
        assert_failures(&discover(&other.await.url).await, &["no card or catalog"]);
    }
}

#[tokio::test]
async fn a_card_behind_a_login_is_reported_as_that_at_any_path() {
    for guarded in [CARD_PATH, "/.well-known/agent.json", "/agentCard/v1.0", "/v1/card", "/assistants/search", "/"] {
        let server = Mock::new(move |_, path| html().status(if path == guarded { 401 } else { 404 })).await;
        let listing = discover(&server.url).await;
        assert_failures(&listing, &["HTTP 401; it asks for a credential"]);
        assert_eq!(listing.failures[0].url, server.at(guarded).as_str());
        assert!(listing.wants_login);
    }
    let bad_card = site([("/card.json", json!({"url": "/"}))], html().status(401)).await;
    assert_failures(&discover(&bad_card.at("/card.json")).await, &["name: must be"]);
}

#[tokio::test]
async fn allow_host_is_named_only_to_one_who_can_use_it() {
    let server = site([], missing()).await;
    let by_name = format!("https://agent.test:{}", server.url.port().unwrap()).parse().unwrap();
    let stranger = Fetch::new(Policy::default());
    let operator = Fetch { may_allow_hosts: true, ..stranger.clone() };
    for (address, hint) in [(&server.url, "--allow-host 127.0.0.1"), (&by_name, "--allow-host agent.test")] {
        assert_failures(&client().discover(address, &operator, false).await, &[hint]);
        for fetch in [stranger.clone(), operator.clone().public_only()] {
            assert!(!client().card(address, &fetch).await.unwrap_err().to_string().contains("--allow-host"));
        }
    }
    assert!(server.asked().is_empty());
}

#[tokio::test]
async fn a_silent_server_is_called_a_timeout_and_not_tried_at_the_hosts_paths() {
    let server = Mock::script([plain("").left_open()]).await;
    let patient_until = Some(tokio::time::Instant::now() + Duration::from_secs(12));
    let listing =
        client().discover(&server.url, &Fetch { patient_until, ..Fetch::new(Policy::relaxed()) }, false).await;
    assert_failures(&listing, &["no answer in time (timed out after"]);
    assert!(listing.unreachable);
    assert_eq!(server.asked().len(), 4);
}
