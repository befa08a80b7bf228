//! A token that a program of the settings file prints.

use super::catalogs::*;
use crate::support::*;

fn file_with(mock: &Mock, token_file: &str) -> String {
    format!(
        "[[sources]]\nurl = '{}'\nauth = {{ type = 'command', command = ['cat', '{token_file}'] }}",
        mock.card_url()
    )
}

fn setup(mock: &Mock) -> Setup {
    Setup::new().config(&file_with(mock, "printed-here")).file("printed-here", "the-first-token\r\n")
}

#[tokio::test]
async fn the_command_follows_the_file_and_is_never_stored() {
    let mock = Mock::echo();
    let mut oacp = setup(&mock).file("other", "the-second-token").start().await;
    let id = first_agent(&oacp).await;
    assert_eq!(mock.seen(CARD_PATH)[0].header("authorization"), "Bearer the-first-token");
    oacp.restart().await;
    assert_eq!(sent_with(&oacp, &mock, &id).await, "Bearer the-first-token");
    let detail = oacp.agent(&id).await;
    assert_eq!(detail["connection"]["auth"], json!({"type": "command", "program": "cat"}));
    let kept = detail.to_string() + &oacp.read("oacp.db") + &oacp.read("oacp.db-wal");
    ["printed-here", "the-first-token"].into_iter().for_each(|secret| assert_lacks(&kept, secret));

    oacp.write("oacp.toml", file_with(&mock, "other"));
    oacp.cli(&["reload"]).await.ok();
    assert_eq!(sent_with(&oacp, &mock, &id).await, "Bearer the-second-token");

    std::fs::remove_file(oacp.path("oacp.toml")).unwrap();
    oacp.restart().await;
    let task = oacp.send(&id, "hi").await;
    assert_eq!(task["state"], "error");
    assert_has(task["error"].to_string(), "this server's settings file has none");
}

#[tokio::test]
async fn the_api_cannot_ask_for_a_command() {
    let mock = Mock::echo();
    let (oacp, id) = Oacp::knowing(&mock).await;
    let auth = json!({"type": "command", "command": ["touch", oacp.path("ran")]});
    let source = oacp.panel().post("/sources", json!({"url": mock.card_url(), "auth": auth}));
    for refusal in [source.await.is(422), connect(&oacp, &id, json!({"auth": auth})).await.is(422)] {
        assert_has(refusal["detail"].str(), "only under [[sources]]");
    }
    assert!(!oacp.path("ran").exists());
}

#[tokio::test]
async fn an_endpoint_set_by_hand_does_not_get_the_token() {
    let (mock, other) = (Mock::echo(), Mock::echo());
    let oacp = setup(&mock).start().await;
    let id = first_agent(&oacp).await;
    connect(&oacp, &id, json!({"endpoint": other.at("/rpc")})).await.is(200);
    assert_eq!(sent_with(&oacp, &other, &id).await, "");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn each_replica_runs_the_command_of_its_own_file() {
    let mock = Mock::echo();
    let first = setup(&mock).start().await;
    assert!(first.postgres().is_some(), "set OACP_TEST_POSTGRES");
    let id = first_agent(&first).await;
    let second = first.replica().file("other.toml", file_with(&mock, "other")).file("other", "the-second-token");
    let second = second.flags(&["--config", "other.toml"]).start().await;
    assert_eq!(sent_with(&second, &mock, &id).await, "Bearer the-second-token");
    assert_eq!(sent_with(&first, &mock, &id).await, "Bearer the-first-token");
}
