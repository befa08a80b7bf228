use oacp_client::{CallError, Endpoint};
use oacp_egress::Policy;
use oacp_protocol::{Quirk, Style};
use serde_json::json;

use crate::mock::{Caller, Mock, Reply, done, error, html, plain};

async fn failure(reply: Reply) -> CallError {
    Mock::script([reply]).await.caller(Style::V1).send().await.unwrap_err()
}

#[tokio::test]
async fn a_json_rpc_error_on_an_http_error_keeps_its_code_and_message() {
    for code in [-32005, 1001] {
        let mut caller = Mock::script([plain(error(code)).status(400)]).await.caller(Style::V1);
        assert_eq!(caller.send().await.unwrap_err().to_string(), format!("the agent answered with error {code}: No"));
        assert!(caller.found(Quirk::ErrorStatus));
    }
}

#[tokio::test]
async fn a_proxys_html_is_shown_with_its_status() {
    assert_eq!(failure(html().status(502)).await.to_string(), "the agent answered HTTP 502: <html> <h1>Oops</h1>");
    assert!(failure(html()).await.to_string().contains("it is not JSON: <html>"));
}

#[tokio::test]
async fn a_401_or_403_points_to_the_credentials() {
    for reply in [plain("").status(401), plain(error(-32000)).status(403), plain(json!({"error": "no"})).status(401)] {
        assert!(failure(reply).await.to_string().ends_with("Check the credentials in the agent's connection"));
    }
}

#[tokio::test]
async fn a_required_extension_is_explained_and_then_sent_as_set() {
    let agent = Mock::script([plain(error(-32008)), done()]).await;
    let mut caller = agent.caller(Style::V1);
    assert!(caller.send().await.unwrap_err().to_string().contains("It requires an extension"));
    caller.target.headers.insert("a2a-extensions", "urn:a, urn:b".parse().unwrap());
    caller.send().await.unwrap();
    assert_eq!(agent.asked()[1].header("a2a-extensions"), "urn:a, urn:b");
}

#[tokio::test]
async fn a_public_card_that_names_a_local_or_container_address_is_refused_with_the_remedy() {
    let agent = Mock::script([done()]).await;
    let cases = [
        ("https://127.0.0.1", "private or reserved"),
        ("https://container.test", "private or reserved"),
        ("https://container", "does not resolve"),
        ("http://127.0.0.1", "must use https"),
    ];
    for (start, cause) in cases {
        let url = format!("{start}:{}", agent.url.port().unwrap()).parse().unwrap();
        let mut caller =
            Caller::new(Endpoint { otherwise: Some(agent.url.clone()), ..Endpoint::plain(url, Style::V1) });
        caller.target.policy = Policy::default();
        let error = caller.send().await.unwrap_err();
        let said = error.to_string();
        assert!(error.is_refusal() && said.contains(cause) && said.contains("endpoint override"), "{said}");
    }
    assert!(agent.asked().is_empty());
}
