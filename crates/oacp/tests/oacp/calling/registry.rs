//! Registering, reading and unregistering under `/v1`.

use futures_util::future::join_all;

use crate::support::*;

#[tokio::test]
async fn a_registration_gives_a_closed_record_and_its_token_once() {
    let (oacp, mock) = (Oacp::start().await, Mock::echo());
    let reply = oacp.register(&mock.card_url()).await;
    let record = reply.is(201);
    let keys = "card cardHash changedAt checkedAt failures firstSeenAt id lastOkAt manageToken prevHash status url";
    assert_eq!(record.key_names(), keys);
    record.assert(json!({"url": mock.card_url(), "status": "ok", "failures": 0, "changedAt": null, "prevHash": null}));
    assert_eq!(reply.header("location"), format!("/v1/agents/{}", record["id"].str()));
    assert_eq!(record["firstSeenAt"].str().len(), "2027-01-02T17:01:56Z".len());

    let again = oacp.register(&mock.card_url()).await.is(200);
    assert_eq!(again.key_names(), keys.replace("manageToken ", ""));
    assert_eq!(oacp.anonymous().get(reply.header("location")).await.is(200), again);
    oacp.agent(record["id"].str()).await;
    assert_eq!(mock.seen("").len(), 1, "only the card is fetched, and only once");
}

#[tokio::test]
async fn racing_registrations_make_one_entry() {
    let (oacp, mock) = (Oacp::start().await, Mock::echo());
    let replies = join_all((0..12).map(|_| oacp.register(&mock.card_url()).into_future())).await;
    let count = |status| replies.iter().filter(|reply| reply.status == status).count();
    assert_eq!((count(201), count(200)), (1, 11));
}

#[tokio::test]
async fn a_card_comes_back_as_written_and_hashes_by_value() {
    let (oacp, mock) = (Oacp::start().await, Mock::empty());
    let text = r#"{"url":"/rpc",  "name":"n","x":[1.50,1E3,9007199254740993]}"#;
    let reply = oacp.register(&mock.put("/a", format!("\u{feff}\n{text}\n"))).await;
    assert_has(reply.text(), &format!("\"card\":{text},"));
    assert_has(oacp.anonymous().get("/v1/agents?full=true").await.text(), text);
    let same = mock.put("/b", r#"{"name":"n","url":"/rpc","x":[1.5,1000,9007199254740992]}"#);
    assert_eq!(oacp.register(&same).await.is(201)["cardHash"], reply.json()["cardHash"]);
}

#[tokio::test]
async fn a_url_is_normalized_in_three_ways_and_no_other() {
    let (oacp, mock) = (Oacp::start().await, Mock::empty());
    mock.on("", |_| Answer::json(wire::card("any", "/rpc")));
    let port = mock.port.number;
    let record = oacp.register(&format!("HTTP://LocalHost:{port}/%c3%a9/Card?b=%2f&a")).await.is(201);
    assert_eq!(record["url"], format!("http://localhost:{port}/%C3%A9/Card?b=%2F&a"));
    assert_eq!(oacp.register(record["url"].str()).await.is(200)["id"], record["id"]);
    for rest in ["", "/", "/a", "/b/../a", "/a?x&y", "/a?y&x"] {
        assert_eq!(oacp.register(&mock.at(rest)).await.is(201)["url"], mock.at(rest));
    }
}

#[tokio::test]
async fn a_bad_url_is_refused_before_any_fetch() {
    let (oacp, mock) = (Oacp::start().await, Mock::echo());
    let (good, with) = (mock.card_url(), |start: &str| mock.card_url().replace("http://", start));
    let long = format!("{good}?{}", "x".repeat(2048));
    let spoiled = [format!("{good}#"), format!(" {good}"), format!("{good}\n"), long, CARD_PATH.into(), String::new()];
    for url in spoiled.into_iter().chain(["", "//", "ftp://", "http://me:pw@", "http://é", "http:///"].map(with)) {
        assert_eq!(oacp.register(&url).await.is(400)["code"], "BAD_URL", "{url}");
    }
    assert!(mock.seen("").is_empty());
}

#[tokio::test]
async fn every_failure_has_the_error_shape() {
    let (oacp, mut replies) = (Oacp::start().await, Vec::new());
    let http = oacp.anonymous();
    for body in ["", "{", "[]", "null", r#"{"url":1}"#, r#"{"card":{"name":"n"}}"#] {
        replies.push((http.request("POST", "/v1/agents").body(body).await, 400, "BAD_REQUEST"));
    }
    let long = format!("q={}", "x".repeat(201));
    for query in ["limit=0", "limit=101", "limit=-1", "limit=x", "cursor=x", "status=up", "changedSince=now", &long] {
        replies.push((http.get(&format!("/v1/agents?{query}")).await, 400, "BAD_REQUEST"));
    }
    replies.push((oacp.register(&"x".repeat(70_000)).await, 413, "PAYLOAD_TOO_LARGE"));
    for path in ["/v1/agents/a_0000000000000000", "/v1/agents/%ff", "/v1/agents/%00", "/v1/nothing"] {
        replies.push((http.get(path).await, 404, "NOT_FOUND"));
    }
    replies.push((http.request("PUT", "/v1/agents").await, 405, "METHOD_NOT_ALLOWED"));
    for (reply, status, code) in replies {
        let error = reply.is(status);
        assert_eq!((error["code"].str(), &*error.key_names()), (code, "code message"));
    }
}

#[tokio::test]
async fn each_way_that_a_fetch_fails_has_its_code_and_stores_nothing() {
    let (oacp, mock) = (Setup::new().env("OACP_MAX_CARD_BYTES", "2000").start().await, Mock::echo());
    let empty = Port::reserve();
    mock.on("/html", |_| Answer::http(200, "text/html", "<!doctype html><p>Welcome"));
    mock.on("/loop", |_| Answer::status(302).header("location", "/loop"));
    let cases = [
        (empty.url(), "CARD_UNREACHABLE", "nothing listens"),
        (mock.at("/missing"), "CARD_UNREACHABLE", "404"),
        (mock.at("/loop"), "CARD_UNREACHABLE", "redirect"),
        (mock.card_url().replace("http:", "https:"), "TLS_INVALID", "TLS"),
        (mock.shelve("large", json!({"description": "x".repeat(2000)})), "CARD_TOO_LARGE", "2000"),
        (mock.at("/html"), "NOT_AN_AGENT_CARD", "HTML"),
        (mock.put("/catalog", json!({"specVersion": "1.0", "entries": []})), "NOT_AN_AGENT_CARD", "atalog"),
    ];
    for (url, code, cause) in cases {
        let error = oacp.register(&url).await.is(422);
        assert_eq!(error["code"], code, "{error}");
        assert_has(error["message"].str(), cause);
    }
    assert_eq!(mock.seen("/loop").len(), 4);
    oacp.panel().get("/summary").await.is(200).assert(json!({"agents": {"total": 0}}));
}

#[tokio::test]
async fn strict_validation_lists_what_relaxed_forgives() {
    let (strict, relaxed) = (Oacp::with_flags(&["--card-validation", "strict"]).await, Oacp::start().await);
    let mock = Mock::echo();
    let bare = mock.put("/bare", json!({"name": "bare", "url": mock.at("/rpc")}));
    let problems = strict.register(&bare).await.is(422)["detail"]["problems"].to_string();
    ["version: ", "supportedInterfaces: ", "skills: "].into_iter().for_each(|path| assert_has(&problems, path));
    strict.register(&mock.card_url()).await.is(201);
    relaxed.finding(relaxed.register(&bare).await.is(201)["id"].str(), "missing_field").await;
    relaxed.register(&mock.put("/nowhere", json!({"name": "nowhere"}))).await.is(422);
}

#[tokio::test]
async fn unregistering_needs_the_token_and_leaves_no_tombstone() {
    let (mut oacp, mock) = (Oacp::start().await, Mock::echo());
    let record = oacp.register(&mock.card_url()).await.is(201);
    let (path, token) = (format!("/v1/agents/{}", record["id"].str()), record["manageToken"].str());
    oacp.crash().await;
    assert_lacks(oacp.read("oacp.db") + &oacp.read("oacp.db-wal"), token);
    let http = oacp.anonymous();
    assert_eq!(http.delete(&path).await.is(401)["code"], "UNAUTHORIZED");
    http.delete(&path).header("x-adp-token", "wrong").await.is(401);
    http.delete(&path).header("x-adp-token", token).await.is(204);
    http.delete(&path).header("x-adp-token", token).await.is(404);
    assert_ne!(oacp.register(&mock.card_url()).await.is(201)["manageToken"], token);
    http.delete(&path).header("x-adp-token", token).await.is(401);
}

#[tokio::test]
async fn the_operator_removes_without_a_token_but_not_with_a_wrong_one() {
    let (oacp, mock) = (Oacp::start().await, Mock::echo());
    for with_token in [true, false] {
        let record = oacp.register(&mock.card_url()).await.is(201);
        let remove = || oacp.panel().delete(&agent_path(record["id"].str(), ""));
        remove().json(json!({"token": "wrong"})).await.is(401);
        if with_token { remove().json(json!({"token": record["manageToken"]})) } else { remove() }.await.is(204);
        remove().await.is(404);
    }
}

#[tokio::test]
async fn an_id_that_another_url_holds_is_an_error_and_shows_nothing_of_the_other() {
    let (mut oacp, mock) = (Setup::new().sqlite().start().await, Mock::echo());
    oacp.register(&mock.card_url()).await.is(201);
    oacp.stop().await;
    let collide = format!("UPDATE agents SET body = json_set(body, '$.url', '{}')", mock.at("/other"));
    run_sql(&format!("sqlite:{}", oacp.path("oacp.db").display()), &collide).await;
    oacp.restart().await;
    let error = oacp.register(&mock.card_url()).await.is(500);
    assert_eq!(error["code"], "ID_COLLISION");
    assert_lacks(error.to_string(), "/other");
}

#[tokio::test]
async fn a_card_that_drips_is_given_up_on() {
    let (oacp, mock) = (Oacp::start().await, Mock::empty());
    mock.on("", |_| {
        let drops = futures_util::stream::unfold((), async |()| {
            pause(200).await;
            Some((Ok::<_, std::io::Error>(" "), ()))
        });
        Answer::http(200, "application/json", axum::body::Body::from_stream(drops))
    });
    let error = oacp.register(&mock.card_url()).await.is(422);
    assert_eq!(error["code"], "CARD_UNREACHABLE");
    assert_has(error["message"].str(), "in time");
}
