//! Headers beside a credential.

use super::catalogs::*;
use crate::support::*;

const KEY: &str = "key-of-the-gateway";

/// The `Authorization`, `X-Key` and `X-Tenant` with which a message reaches the agent.
async fn sent(oacp: &Oacp, mock: &Mock, id: &str) -> [String; 3] {
    assert_eq!(oacp.send(id, "hi").await["state"], "completed");
    let seen = mock.seen("SendMessage").pop().unwrap();
    ["authorization", "x-key", "x-tenant"].map(|name| seen.header(name).to_owned())
}

#[tokio::test]
async fn headers_go_beside_a_token_and_are_nowhere_to_be_read() {
    let mock = Mock::agent(|seen| wire::done(&format!("{} of {}", seen.header("x-key"), seen.header("x-tenant"))));
    let (mut oacp, id) = Oacp::knowing(&mock).await;
    let change = json!({"auth": bearer("a-token"), "headers": {"X-Key": KEY, "X-Tenant": "acme"}});
    let saved = connect(&oacp, &id, change).await.is(200);
    saved["connection"].assert(json!({"headers": ["X-Key", "X-Tenant"], "headersOrigin": mock.at("")}));
    oacp.restart().await;
    assert_eq!(sent(&oacp, &mock, &id).await, ["Bearer a-token", KEY, "acme"]);
    let task = oacp.send(&id, "hi").await;
    assert_eq!(task["text"], "******** of acme");
    let answers = format!("{saved} {task} {} {}", oacp.agent(&id).await, oacp.panel().get("/audit").await.text());
    assert_lacks(answers + &oacp.read("oacp.db") + &oacp.read("oacp.db-wal"), KEY);

    connect(&oacp, &id, json!({"auth": null})).await.is(200);
    assert_eq!(sent(&oacp, &mock, &id).await, ["", KEY, "acme"]);
    connect(&oacp, &id, json!({"auth": bearer("b"), "headers": {"X-Tenant": "other"}})).await.is(200);
    assert_eq!(sent(&oacp, &mock, &id).await, ["Bearer b", "", "other"]);
    connect(&oacp, &id, json!({"headers": null})).await.is(200);
    assert_eq!(sent(&oacp, &mock, &id).await, ["Bearer b", "", ""]);
}

#[tokio::test]
async fn what_could_not_be_sent_is_refused_by_its_cause() {
    let mock = Mock::echo();
    let (oacp, id) = Oacp::knowing(&mock).await;
    let added = add(&oacp, json!({"url": mock.card_url(), "auth": bearer("a-token")})).await;
    let cases = [
        (json!({format!("X-Key: {KEY}"): "v"}), "is not a header's name"),
        (json!({"X-Key": format!("{KEY}\r\nHost: b")}), "cannot carry"),
        (json!({"X-Key": " "}), "X-Key is empty"),
        (json!({"X-Key": KEY, "x-key": KEY}), "given twice"),
        (json!({"A2A-Version": "1.0"}), "sets itself"),
        (json!({"Accept-Encoding": "br"}), "sets itself"),
        (json!({"A2A-Extensions": "urn:a"}), "extensions"),
        (json!({"authorization": KEY}), "also carries the credential"),
    ];
    for (headers, why) in cases {
        let change = json!({"headers": headers});
        let of_source = oacp.panel().request("PATCH", &source_path(&added, "")).json(change.clone());
        for refusal in [connect(&oacp, &id, change).await.is(422), of_source.await.is(422)] {
            assert_has(refusal["detail"].str(), why);
            assert_lacks(refusal.to_string(), KEY);
        }
    }
    assert_eq!(sent(&oacp, &mock, &id).await, ["Bearer a-token", "", ""]);
}

#[tokio::test]
async fn headers_stay_with_the_origin_that_they_were_given_for() {
    let (mock, other) = (Mock::echo(), Mock::echo());
    let oacp = Oacp::start().await;
    let added = add(&oacp, json!({"url": mock.card_url(), "headers": {"X-Key": KEY}})).await;
    let id = added["agents"][0]["id"].str();
    let moved = oacp.panel().request("PATCH", &source_path(&added, "")).json(json!({"endpoint": other.at("/rpc")}));
    assert_has(moved.await.is(422)["detail"].str(), "headers: null");
    let shown = oacp.cli(&["agent", "set", id, "--endpoint", &other.at("/rpc"), "--token", "a-token"]).await;
    assert_has(shown.stderr, "list of headers is for");
    assert_eq!(sent(&oacp, &other, id).await, ["Bearer a-token", "", ""]);
}

#[tokio::test]
async fn a_catalogs_headers_open_its_cards_and_one_agent_can_decline_them() {
    let mock = Mock::echo();
    let card = wire::card("locked", &mock.at("/rpc"));
    mock.on(
        "/locked.json",
        move |seen| if seen.header("x-key") == KEY { Answer::json(&card) } else { Answer::status(403) },
    );
    let oacp = Oacp::start().await;
    let url = list(&mock, &[&mock.at("/locked.json"), &mock.shelve("open", json!({}))]);
    let added = add(&oacp, json!({"url": url, "headers": {"X-Key": KEY}})).await;
    added["source"].assert(json!({"headers": ["X-Key"], "auth": null}));
    let ids = added["agents"].each("id");
    connect(&oacp, ids[0], json!({"auth": bearer("own")})).await.is(200);
    connect(&oacp, ids[1], json!({"headers": {}})).await.is(200);
    oacp.panel().post(&source_path(&added, "/refresh"), json!({})).await.is(200).assert(json!({"failures": []}));
    assert_eq!(mock.seen("/open.json").last().unwrap().header("x-key"), "");
    assert_eq!(sent(&oacp, &mock, ids[0]).await, ["Bearer own", KEY, ""]);
    assert_eq!(sent(&oacp, &mock, ids[1]).await, ["", "", ""]);
}

#[tokio::test]
async fn the_files_headers_count_before_what_was_set_by_hand() {
    let mock = Mock::echo();
    let oacp = Setup::new().config("").env("GATEWAY_KEY", KEY).start().await;
    let id = oacp.add(&mock.card_url()).await;
    connect(&oacp, &id, json!({"auth": bearer("own"), "headers": {"X-Tenant": "own"}})).await.is(200);
    let headers = "headers = { X-Key = '${GATEWAY_KEY}', Authorization = 'Key the-files' }";
    let file = format!("[[sources]]\nurl = '{}'\n{headers}\n", mock.card_url());
    oacp.write("oacp.toml", &file);
    oacp.cli(&["reload"]).await.ok();
    until("the file's headers", async || oacp.agent(&id).await["connection"]["headersSetBy"]["by"] == "file").await;
    assert_eq!(sent(&oacp, &mock, &id).await, ["Key the-files", KEY, ""]);
    connect(&oacp, &id, json!({"headers": null})).await.is(409);

    oacp.write("oacp.toml", file + "auth = { type = 'bearer', token = 't' }");
    assert_has(oacp.cli(&["reload"]).await.exits(1).stderr, "sources[0]: headers: Authorization also carries");
    oacp.write("oacp.toml", "");
    oacp.cli(&["reload"]).await.ok();
    assert_eq!(sent(&oacp, &mock, &id).await, ["Bearer own", "", "own"]);
}

#[tokio::test]
async fn each_flag_changes_its_own_part() {
    let mock = Mock::echo();
    let (oacp, id) = Oacp::knowing(&mock).await;
    // This is how 0.1.0 stored `--header`.
    connect(&oacp, &id, json!({"auth": {"type": "header", "name": "x-key", "value": "old"}})).await.is(200);
    let steps: [(&[&str], [&str; 3]); 7] = [
        (&["--header", "X-Key: new"], ["", "new", ""]),
        (&["--token", "a"], ["Bearer a", "new", ""]),
        (&["--header", "Authorization: Key b"], ["Key b", "new", ""]),
        (&["--token", "c", "--header", "X-Key: d:e", "--header", "X-Tenant: f"], ["Bearer c", "d:e", "f"]),
        (&["--no-headers"], ["Bearer c", "", ""]),
        (&["--no-auth", "--header", "X-Key: g"], ["", "g", ""]),
        (&["--no-auth"], ["", "", ""]),
    ];
    for (flags, expected) in steps {
        oacp.cli(&[&["agent", "set", &id], flags].concat()).await.ok();
        assert_eq!(sent(&oacp, &mock, &id).await, expected, "{flags:?}");
    }
    for header in [KEY.to_owned(), format!("Authorization: {KEY}")] {
        assert_lacks(oacp.cli(&["agent", "set", &id, "--token", "a", "--header", &header]).await.exits(2).stderr, KEY);
    }
    oacp.cli(&["check", &mock.card_url(), "--token", "h", "--header", "X-Key: i"]).await;
    let checked = mock.seen("/rpc").pop().unwrap();
    assert_eq!([checked.header("authorization"), checked.header("x-key")], ["Bearer h", "i"]);
}
