//! A message is sent again only after an explicit refusal.

use oacp_client::{CallError, Endpoint};
use oacp_protocol::{Code, Quirk, State, Style};
use serde_json::json;

use crate::mock::{Caller, Mock, REST_V1, REST_V03, done, empty_port, error, html, plain, result, sse, task};

#[tokio::test]
async fn a_refusal_of_the_dialect_changes_method_shapes_and_version_together() {
    for code in [-32601, -32602, -32009] {
        let agent = Mock::script([plain(error(code)), done()]).await;
        let mut caller = agent.caller(Style::V1);
        assert!(caller.send().await.is_ok() && caller.found(Quirk::WrongDialect));
        assert_eq!((caller.target.endpoint.style, caller.target.endpoint.proven), (Style::V03, true));
        assert_eq!(agent.methods(), ["SendMessage", "message/send"]);
        assert_eq!(agent.each(|asked| asked.header("a2a-version").to_owned()), ["1.0", "0.3"]);
        let field = |name: &str| agent.each(|asked| asked.json()["params"]["message"][name].clone());
        assert_eq!(field("role"), ["ROLE_USER", "user"]);
        assert_eq!(field("messageId"), [&*caller.request.message.message_id; 2]);
    }
}

#[tokio::test]
async fn the_fallback_also_leads_from_0_3_from_a_streamed_refusal_and_over_http_json() {
    let agent = Mock::script([sse(&[error(-32601)]), done()]).await;
    agent.streaming_caller(Style::V03).send().await.unwrap();
    assert_eq!(agent.methods(), ["message/stream", "SendStreamingMessage"]);

    let mut caller = Mock::script([html().status(404), done()]).await.caller(REST_V1);
    caller.send().await.unwrap();
    assert_eq!(caller.target.endpoint.style, REST_V03);
}

#[tokio::test]
async fn nothing_else_is_sent_again_and_only_a_refusal_is_sure() {
    let cases = [
        (plain(error(-32001)), true),
        (plain(error(-32004)), true),
        (plain(error(-32600)), true),
        (html().status(401), true),
        (html().status(404), true),
        (html().status(429), true),
        (html().status(302).header("location", "/other"), true),
        (plain(error(-32000)).status(401), true),
        (plain(error(-32000)), false),
        (plain(error(-32099)).status(400), false),
        (plain(error(1001)), false),
        (html().status(424), false),
        (plain(error(-32603)), false),
        (plain(error(-32603)).status(400), false),
        (html().status(502), false),
        (html(), false),
        (plain(""), false),
        (plain(result(json!(null))), false),
        (sse(&[]), false),
        (sse(&[error(-32602), error(-32603)]), false),
    ];
    for (reply, is_refusal) in cases {
        let agent = Mock::script([reply, done()]).await;
        let error = agent.caller(Style::V1).send().await.unwrap_err();
        assert_eq!((agent.asked().len(), error.is_refusal()), (1, is_refusal), "{error}");
    }
}

#[tokio::test]
async fn a_refusal_counts_only_as_the_first_and_only_answer() {
    for events in [[task(State::Working), error(-32602)], [error(-32602), task(State::Working)]] {
        let agent = Mock::script([sse(&events)]).await;
        let (first, _) = agent.streaming_caller(Style::V1).open().await.unwrap();
        assert_eq!((first.state(), agent.asked().len()), (Some(State::Working), 1));
    }
}

#[tokio::test]
async fn once_a_dialect_has_worked_invalid_params_is_final() {
    let agent = Mock::script([done(), plain(error(-32602))]).await;
    let mut caller = agent.caller(Style::V1);
    caller.send().await.unwrap();
    assert_eq!(caller.send().await.unwrap_err().code(), Some(Code::INVALID_PARAMS));
    assert_eq!(agent.methods(), ["SendMessage"; 2]);
}

#[tokio::test]
async fn when_both_dialects_fail_the_telling_error_is_reported_and_nothing_is_remembered() {
    for (first, second, reported) in
        [(-32602, -32601, -32602), (-32601, -32602, -32602), (-32009, -32601, -32009), (-32602, -32603, -32603)]
    {
        let agent = Mock::script([plain(error(first)), plain(error(second))]).await;
        let mut caller = agent.caller(Style::V1);
        assert_eq!(caller.send().await.unwrap_err().code(), Some(Code(reported)));
        assert_eq!((agent.asked().len(), caller.target.endpoint), (2, agent.caller(Style::V1).target.endpoint));
    }
}

#[tokio::test]
async fn an_agent_that_knows_neither_method_may_be_older_than_0_2() {
    let error = Mock::script([plain(error(-32601))]).await.caller(Style::V03).send().await.unwrap_err();
    assert!(error == CallError::NoDialect && error.to_string().contains("older than 0.2"));
}

#[tokio::test]
async fn streaming_and_then_returning_at_once_are_given_up_when_refused() {
    let agent = Mock::script([plain(error(-32004)), plain(error(-32004)), done()]).await;
    let mut caller = agent.streaming_caller(Style::V1);
    caller.request.return_immediately = true;
    for _ in 0..2 {
        caller.send().await.unwrap();
    }
    assert_eq!(agent.methods(), ["SendStreamingMessage", "SendMessage", "SendMessage", "SendMessage"]);
    assert_eq!(agent.each(|asked| asked.body.contains("returnImmediately")), [false, true, false, false]);
    assert!(caller.found(Quirk::StreamingRefused) && caller.found(Quirk::ImmediateRefused));
}

#[tokio::test]
async fn a_refused_subscription_or_get_changes_no_dialect() {
    let agent = Mock::script([sse(&[error(-32602)]), plain(error(-32601))]).await;
    let mut caller = agent.caller(Style::V03);
    assert_eq!(caller.subscribe("t").await.unwrap_err().code(), Some(Code::INVALID_PARAMS));
    assert!(caller.get("t").await.unwrap_err().is_unsupported());
    assert_eq!(agent.methods(), ["tasks/resubscribe", "tasks/get"]);
}

#[tokio::test]
async fn a_loopback_port_where_nothing_listens_gives_way_to_the_cards_origin() {
    let (home, failing) = (Mock::script([done()]).await, Mock::script([html().status(503)]).await);
    let caller = |url| Caller::new(Endpoint { otherwise: Some(home.url.clone()), ..Endpoint::plain(url, Style::V1) });
    assert!(caller(failing.url).send().await.is_err() && home.asked().is_empty());

    let (empty, _socket) = empty_port();
    let mut caller = caller(empty);
    assert!(caller.send().await.is_ok() && caller.found(Quirk::LocalEndpoint));
    assert_eq!(caller.target.endpoint.url, home.url);
}
