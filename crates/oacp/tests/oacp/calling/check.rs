//! `oacp check`, which needs no server.

use crate::support::*;

/// Answers as the specification says.
fn proper(seen: &Seen) -> Answer {
    match seen.method.as_str() {
        "SendMessage" => wire::done("fine").into(),
        "SendStreamingMessage" => Answer::events([wire::task("working", ""), wire::update("completed", "fine")]),
        "GetTask" if seen.body["params"]["id"] == wire::TASK => wire::done("fine").into(),
        "GetTask" => Answer::Error(-32001, "Task not found"),
        _ => Answer::Error(-32601, "Method not found"),
    }
}

async fn check(mock: &Mock, flags: &[&str]) -> Output {
    Setup::new().cli(&[&["check", &mock.at("")], flags].concat()).await
}

#[tokio::test]
async fn no_message_is_sent_unless_asked_and_then_one_for_each_capability() {
    let mock = Mock::agent(proper).streaming();
    assert_has(check(&mock, &["--strict"]).await.ok(), "Passed: 0 faults, 0 findings");
    assert!(mock.seen("/rpc").iter().all(|seen| seen.method == "GetTask"));
    check(&mock, &["--strict", "--send", "hi", "-o", "json"]).await.json().assert(json!({"ok": true, "findings": []}));
    assert_eq!((mock.seen("SendMessage").len(), mock.seen("SendStreamingMessage").len()), (1, 1));
}

#[tokio::test]
async fn a_finding_comes_with_its_fix_and_fails_only_a_strict_check() {
    let mock = Mock::agent(proper);
    mock.put(CARD_PATH, wire::card("relative", "/rpc"));
    assert_has(check(&mock, &[]).await.ok(), "Fix: Write the full URL");
    check(&mock, &["--strict"]).await.exits(1);
}

#[tokio::test]
async fn each_broken_promise_is_a_fault_on_standard_output() {
    type Script = fn(&Seen) -> Answer;
    let cases: [(Script, &str); 5] = [
        (|_| Answer::status(404), "404"),
        (
            |seen| if seen.method.contains("Stream") { Answer::Error(-32004, "no") } else { proper(seen) },
            "refuses to stream",
        ),
        (|seen| if seen.method == "SendMessage" { wire::task("failed", "boom").into() } else { proper(seen) }, "boom"),
        (
            |seen| Answer::Error(if seen.method == "tasks/get" { -32001 } else { -32601 }, "no"),
            "not the declared version",
        ),
        (|_| Answer::status(401), "401"),
    ];
    for (script, cause) in cases {
        let said = check(&Mock::agent(script).streaming(), &["--send", "hi"]).await.exits(1);
        assert!(said.stdout.contains("FAULT") && said.stdout.contains(cause) && said.stderr.is_empty(), "{said:?}");
    }
    assert_has(check(&Mock::empty(), &[]).await.exits(1).stdout, "no card");
}

#[tokio::test]
async fn a_task_that_does_not_end_is_a_fault_and_is_cancelled() {
    let mock = Mock::slow(&Gate::default());
    assert_has(check(&mock, &["--send", "hi", "--timeout", "2"]).await.exits(1).stdout, "--timeout");
    assert_eq!(mock.seen("CancelTask").len(), 1);
}

#[tokio::test]
async fn declared_credentials_are_asked_for_and_then_used() {
    let mock = Mock::agent(|seen| if seen.header("x-key") == "k" { proper(seen) } else { Answer::status(401) });
    let mock = mock.card(json!({"securitySchemes": {"key": {"type": "apiKey", "in": "header", "name": "X-Key"}}}));
    let said = check(&mock, &[]).await.ok();
    ["--token or --header", "Only the card was checked", "Not checked: "]
        .iter()
        .for_each(|words| assert_has(&said, words));
    assert_lacks(&said, "Passed");
    let strict = check(&mock, &["--strict", "-o", "json"]).await.exits(1).stdout;
    assert_eq!(strict.parse::<Value>().unwrap()["ok"], false);
    assert_has(strict, "every one was skipped");
    assert_has(check(&mock, &["--strict"]).await.exits(1).stdout, "every one was skipped");
    assert_has(check(&mock, &["--strict", "--header", "X-Key: k"]).await.ok(), "Passed");
    assert_has(check(&mock, &["--header", "X-Key: k", "--send", "hi"]).await.ok(), "completed: fine");
}
