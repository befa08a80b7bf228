//! Going on to a card's next interface.

use oacp_client::Endpoint;
use oacp_egress::Policy;
use oacp_protocol::{Quirk, Style};
use serde_json::json;
use url::Url;

use crate::mock::{Caller, Mock, done, empty_port, error, html, plain};

fn caller(urls: [&Url; 2]) -> Caller {
    Caller::new(Endpoint::first_of(urls.map(|url| Endpoint::plain(url.clone(), Style::V1))).unwrap())
}

#[tokio::test]
async fn the_next_is_tried_only_if_the_first_surely_holds_no_agent() {
    let cases = [
        (html().status(404), true),
        (html().status(405), true),
        (plain(error(-32601)), true),
        (plain(error(-32009)), true),
        (html().status(401), false),
        (html().status(429), false),
        (html().status(502), false),
        (html(), false),
        (plain(error(-32005)), false),
        (plain(error(-32000)), false),
    ];
    for (reply, goes_on) in cases {
        let first = Mock::script([reply]).await;
        let second = Mock::script([done()]).await;
        let mut caller = caller([&first.url, &second.url]);
        let outcome = caller.send().await;
        assert_eq!((outcome.is_ok(), second.asked().len()), (goes_on, usize::from(goes_on)), "{outcome:?}");
        assert_eq!(caller.found(Quirk::DeadInterface), goes_on);
        assert_eq!(caller.target.endpoint.spares.is_empty(), goes_on);
        assert_eq!(caller.target.endpoint.url, if goes_on { second.url } else { first.url });
    }
}

#[tokio::test]
async fn a_failure_at_the_next_may_have_taken_the_message() {
    let (dead, _socket) = empty_port();
    let second = Mock::script([html().status(502)]).await;
    assert!(!caller([&dead, &second.url]).send().await.unwrap_err().is_refusal());
}

#[tokio::test]
async fn each_is_guarded() {
    let second = Mock::script([done()]).await;
    let mut caller = caller([&"https://unresolved.example".parse().unwrap(), &second.url]);
    caller.target.policy = Policy::default();
    assert!(caller.send().await.unwrap_err().is_refusal());
    assert!(second.asked().is_empty());
}

#[tokio::test]
async fn a_credential_goes_only_to_its_own_origin() {
    let token = json!({"type": "bearer", "token": "a-token-of-one-origin"});
    let tokens = |mock: &Mock| mock.each(|asked| !asked.header("authorization").is_empty());
    for (status, is_for_first) in [(404, true), (401, false)] {
        let first = Mock::script([html().status(status)]).await;
        let second = Mock::script([done()]).await;
        let login = if is_for_first { &first } else { &second }.login(token.clone());
        caller([&first.url, &second.url]).with_login(login).send().await.unwrap();
        assert_eq!((tokens(&first), tokens(&second)), (vec![is_for_first], vec![!is_for_first]));
    }
}
