//! Adding agents that a host keeps at paths of its own, behind a login, or asleep.

use super::catalogs::*;
use crate::support::*;

#[tokio::test]
async fn a_hosts_base_url_is_its_agents_own_address() {
    let (oacp, mock) = (Oacp::start().await, Mock::echo());
    let card = wire::card("tides", "/unused");
    mock.on("/a2a/v1/card", move |seen| match seen.header("authorization") {
        "Bearer the-token" => Answer::json(&card),
        _ => Answer::status(401),
    });
    for (auth, advice) in [(Value::Null, "asks for a credential"), (bearer("stale"), "does not accept the credential")]
    {
        let refusal = oacp.panel().post("/sources", json!({"url": mock.at("/a2a"), "auth": auth})).await.is(422);
        assert_eq!(refusal["code"], "CARD_UNREACHABLE");
        assert_has(refusal["detail"].str(), &format!("/a2a/v1/card: the server answered HTTP 401; it {advice}"));
    }
    let source = json!({"url": mock.at("/a2a"), "auth": bearer("the-token"), "endpoint": mock.at("/rpc")});
    let added = add(&oacp, source).await;
    let id = added["agents"][0]["id"].str();
    assert_eq!(sent_with(&oacp, &mock, id).await, "Bearer the-token");
    oacp.panel().delete(&agent_path(id, "")).await.is(204);
    assert_eq!(oacp.panel().all("/sources", &[]).await, json!([]));
}

#[tokio::test]
async fn a_registration_makes_one_request() {
    let (oacp, mock) = (Oacp::start().await, Mock::empty());
    oacp.register(&mock.at("/a2a")).await.is(422);
    assert_eq!(Vec::from_iter(mock.seen("").into_iter().map(|seen| seen.method)), ["GET"]);
}

#[tokio::test]
async fn only_the_operator_is_told_of_allow_host() {
    let (oacp, mock) = (Oacp::with_flags(&["--strict"]).await, Mock::echo());
    for (url, status) in [(mock.card_url(), 400), (mock.card_url().replace("http:", "https:"), 422)] {
        let refusal = oacp.panel().post("/sources", json!({"url": url})).await.is(422);
        assert_has(refusal["detail"].str(), "--allow-host 127.0.0.1");
        assert_lacks(oacp.register(&url).await.is(status)["message"].str(), "--allow-host");
    }
    assert!(mock.seen("").is_empty());
}

#[tokio::test]
async fn the_operator_outwaits_a_cold_start_that_a_registration_does_not() {
    let (oacp, mock, awake) = (Oacp::start().await, Mock::empty(), Gate::default());
    let card = wire::card("sleepy", "/rpc");
    let held = awake.clone();
    mock.on(CARD_PATH, move |_| Answer::json(&card).after(&held));
    let catalog =
        mock.put("/all.json", json!({"entries": [{"type": "application/a2a-agent-card+json", "url": CARD_PATH}]}));
    let adds = [mock.card_url(), mock.at(""), catalog].map(|url| add(&oacp, json!({"url": url})));
    let register = async {
        mock.wait_for(CARD_PATH, 3).await;
        assert_has(oacp.register(&mock.card_url()).await.is(422)["message"].str(), "timed out after 10 s");
        awake.open();
    };
    let (readings, ()) = tokio::join!(futures_util::future::join_all(adds), register);
    for reading in readings {
        assert_eq!(reading["agents"].each("name"), ["sleepy"]);
    }
}
