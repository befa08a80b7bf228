use futures_util::FutureExt;
use oacp_client::CallError;
use oacp_egress::Error;
use oacp_protocol::{Quirk, State, Style};
use serde_json::json;

use crate::mock::{Caller, Mock, Reply, plain, result, sse, task};

const STATES: [State; 2] = [State::Working, State::Completed];

async fn caller(reply: Reply) -> Caller {
    Mock::script([reply]).await.streaming_caller(Style::V1)
}

#[tokio::test]
async fn a_streaming_call_is_read_by_its_content_type() {
    let [working, completed] = STATES.map(task);
    let cases = [
        (Reply::new("Text/Event-Stream; charset=utf-8", format!("data:{working}\n\ndata:{completed}\n\n")), false),
        (Reply::new("application/x-ndjson", format!("{working}\r\n\r\n{completed}")), true),
        (plain(json!([working["result"], completed["result"]])), true),
    ];
    for (reply, is_forgiven) in cases {
        let mut caller = caller(reply).await;
        assert_eq!((caller.send().await, caller.found(Quirk::NotAStream)), (Ok(STATES.into()), is_forgiven));
        assert!(caller.open().await.unwrap().1.is_stream());
    }
    let (first, rest) = caller(plain(format!("{completed:#}"))).await.open().await.unwrap();
    assert_eq!((first.state(), rest.is_stream()), (Some(State::Completed), false));
}

#[tokio::test]
async fn no_events_is_never_success() {
    let comments = Reply::new("text/event-stream", ": ping\n\nevent: end\n\ndata: [DONE]\n\n");
    for reply in [sse(&[]), comments, plain("[]"), plain("").status(204)] {
        assert_eq!(caller(reply).await.send().await, Err(CallError::Empty));
    }
}

#[tokio::test]
async fn an_odd_frame_among_good_ones_is_passed_over() {
    let reply = sse(&[json!("hello"), task(State::Working), json!({"ping": 1}), task(State::Completed)]);
    assert_eq!(caller(reply).await.send().await.unwrap(), STATES);
}

#[tokio::test]
async fn events_are_handed_on_while_the_stream_stays_open() {
    let mut caller = caller(sse(&STATES.map(task)).left_open()).await;
    let (_, mut rest) = caller.open().await.unwrap();
    assert_eq!(rest.next(&mut caller.trace).await.unwrap().unwrap().state(), Some(State::Completed));
    assert!(rest.next(&mut caller.trace).now_or_never().is_none());
}

#[tokio::test]
async fn an_event_of_megabytes_is_read_and_one_past_the_cap_fails_visibly() {
    for (size, cap, fits) in [(3 << 20, 4 << 20, true), (3 << 20, 1 << 20, false), (300, 200, false)] {
        let big = result(json!({"message": {"parts": [{"text": "x".repeat(size)}]}}));
        for reply in [plain(&big), sse(&[big, task(State::Completed)])] {
            let mut caller = caller(reply).await;
            caller.target.max_bytes = cap;
            assert_eq!(caller.send().await.err(), (!fits).then_some(Error::TooLarge(cap).into()));
        }
    }
}
