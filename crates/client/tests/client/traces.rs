use oacp_client::Endpoint;
use oacp_protocol::{Part, State, Style};
use serde_json::json;

use crate::mock::{Caller, Mock, done, empty_port, error, plain, result, sse, task};

#[tokio::test]
async fn every_attempt_is_recorded_as_it_went_over_the_wire() {
    let events = [task(State::Working), task(State::Completed)];
    let agent = Mock::script([plain(error(-32601)).status(400), sse(&events)]).await;
    let mut caller = agent.streaming_caller(Style::V03);
    caller.send().await.unwrap();
    let [refused, answered] = &caller.trace.exchanges[..] else { panic!("{:?}", caller.trace) };
    assert_eq!((refused.status, &refused.request_body), (Some(400), &agent.asked()[0].body));
    assert_eq!((&*answered.method, &*answered.request_headers["a2a-version"]), ("POST", "1.0"));
    assert_eq!(answered.response_body, format!("{}\n{}", events[0], events[1]));
}

#[tokio::test]
async fn a_call_with_no_answer_records_why() {
    let (url, _socket) = empty_port();
    let mut caller = Caller::new(Endpoint::plain(url, Style::V1));
    let error = caller.send().await.unwrap_err();
    assert_eq!((caller.trace.exchanges[0].status, &caller.trace.exchanges[0].error), (None, &Some(error.to_string())));
}

#[tokio::test]
async fn bodies_are_bounded() {
    let mut caller = Mock::script([sse(&vec![task(State::Working); 1000])]).await.caller(Style::V1);
    caller.request.message.parts = vec![Part::text("é".repeat(99_999))];
    assert_eq!(caller.send().await.unwrap().len(), 1000);
    let exchange = &caller.trace.exchanges[0];
    assert!(exchange.request_truncated && exchange.response_truncated);
    assert!(exchange.request_body.len().max(exchange.response_body.len()) < 17_000);
}

#[tokio::test]
async fn a_secret_is_masked_also_where_the_agent_quotes_it() {
    const SECRET: &str = "correct-horse";
    let quoting = result(json!({"message": {"parts": [{"text": format!("You sent {SECRET}")}]}}));
    let replies = [
        done().header("x-echo", SECRET).header("set-cookie", "id=battery-staple"),
        sse(&[quoting]),
        plain(json!({"error": {"code": -32000, "message": format!("Bad key {SECRET}")}})).status(403),
    ];
    for reply in replies {
        let agent = Mock::script([reply]).await;
        let mut caller = agent.caller(Style::V1).with_login(agent.login(json!({"type": "bearer", "token": SECRET})));
        let outcome = caller.open().await.map(|(event, _)| event);
        let shown = format!("{outcome:?} {:?}", caller.trace);
        assert!(!shown.contains(SECRET) && !shown.contains("battery-staple"), "{shown}");
        assert_eq!(caller.trace.exchanges[0].request_headers["authorization"], "********");
    }
}

#[tokio::test]
async fn a_secret_is_masked_in_the_target_of_a_redirect() {
    for status in [302, 307] {
        for location in ["/next?key=correct+horse/=", "/next?key=correct%2Bhorse%2F%3D"] {
            let agent = Mock::script([done().status(status).header("location", location), done()]).await;
            let login = agent.login(json!({"type": "bearer", "token": "correct+horse/="}));
            let mut caller = agent.caller(Style::V1).with_login(login);
            let outcome = caller.send().await;
            let shown = format!("{outcome:?} {:?}", caller.trace);
            assert!(shown.contains("/next?key=********") && !shown.contains("horse"), "{shown}");
        }
    }
}

/// The event and the recorded body, when an agent that was sent this token answers with this JSON text.
async fn quoted(token: &str, text: &str) -> (String, String) {
    let body = format!(r#"{{"jsonrpc":"2.0","id":1,"result":{{"message":{{"parts":[{{"text":"{text}"}}]}}}}}}"#);
    let agent = Mock::script([plain(body)]).await;
    let mut caller = agent.caller(Style::V1).with_login(agent.login(json!({"type": "bearer", "token": token})));
    let event = caller.open().await.map(|(event, _)| event).unwrap();
    (format!("{event:?}"), caller.trace.exchanges[0].response_body.clone())
}

#[tokio::test]
async fn a_secret_is_masked_however_json_escapes_it() {
    for (token, spelling) in [
        ("aa/def+ghi=", r"aa\/def+ghi="),
        ("aa/def+ghi=", r"aa/def\u002Bghi\u003d"),
        ("/aa/def+ghi", r"\/aa\u002fdef+ghi"),
    ] {
        let (event, body) = quoted(token, &format!("a{spelling} and {token}.")).await;
        assert!([&event, &body].iter().all(|shown| shown.contains("a******** and ********.")), "{event} {body}");
    }
}

#[tokio::test]
async fn a_secret_that_is_a_plain_word_does_not_garble_the_answer() {
    let (event, body) = quoted("password", "reset your password").await;
    assert!(event.contains("reset your password") && body.contains("reset your ********"), "{event} {body}");
}
