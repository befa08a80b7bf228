use futures_util::future::join_all;
use oacp_client::{CallError, Fetch, Login};
use oacp_egress::Policy;
use oacp_protocol::Style;
use serde_json::{Value, json};

use crate::mock::{Caller, Mock, card, client, done, html, plain};

/// Grants the tokens `token-0`, `token-1` and so on.
async fn issuer(expires_in: Value) -> Mock {
    let grant = move |number| json!({"access_token": format!("token-{number}"), "token_type": "Bearer", "expires_in": expires_in});
    Mock::new(move |number, _| plain(grant(number))).await
}

fn login(agent: &Mock, issuer: &Mock, secret: &str) -> Login {
    let scopes = ["read", "write"];
    agent.login(
        json!({"type": "oauth2", "tokenUrl": issuer.url, "clientId": "a:b", "clientSecret": secret, "scopes": scopes}),
    )
}

fn caller(agent: &Mock, issuer: &Mock) -> Caller {
    agent.caller(Style::V1).with_login(login(agent, issuer, "hunter2"))
}

fn tokens(agent: &Mock) -> Vec<String> {
    agent.each(|asked| asked.header("authorization").replace("Bearer token-", ""))
}

#[tokio::test]
async fn calls_that_start_together_share_one_grant_and_another_secret_gets_its_own() {
    let (agent, issuer, client) = (Mock::script([done()]).await, issuer(json!(null)).await, client());
    let send = async |secret| {
        let caller = agent.caller(Style::V1).with_login(login(&agent, &issuer, secret));
        Caller { client: client.clone(), ..caller }.send().await.unwrap()
    };
    join_all(["x"; 3].map(send)).await;
    send("y").await;
    assert_eq!(tokens(&agent), ["0", "0", "0", "1"]);
    let grant = &issuer.asked()[0];
    assert_eq!(grant.body, "grant_type=client_credentials&scope=read+write");
    assert_eq!(grant.header("authorization"), "Basic YSUzQWI6eA==", "a%3Ab:x");
}

#[tokio::test]
async fn a_token_is_kept_until_its_time_is_up() {
    for (expires_in, expected) in [(json!(3600), ["0", "0"]), (json!(1e30), ["0", "0"]), (json!("0"), ["0", "1"])] {
        let agent = Mock::script([done()]).await;
        let mut caller = caller(&agent, &issuer(expires_in).await);
        assert!(caller.send().await.is_ok() && caller.get("t").await.is_ok());
        assert_eq!(tokens(&agent), expected);
    }
}

#[tokio::test]
async fn a_401_gets_one_fresh_token_and_the_same_message() {
    let agent = Mock::script([html().status(401), done(), html().status(401)]).await;
    let mut caller = caller(&agent, &issuer(json!(3600)).await);
    caller.send().await.unwrap();
    assert_eq!(caller.send().await.unwrap_err().status(), Some(401));
    assert_eq!(tokens(&agent), ["0", "1", "1", "2"]);
    assert_eq!(agent.asked()[0].body, agent.asked()[1].body);
}

#[tokio::test]
async fn without_a_token_no_call_is_made_and_the_secret_is_not_quoted() {
    let agent = Mock::script([done()]).await;
    let cases = [
        (plain(json!({"error": "invalid_client", "error_description": "hunter2?"})).status(401), "401, invalid_client"),
        (plain(json!({"error": "hunter2 is wrong"})).status(400), "400, ******** is wrong"),
        (html(), "no access_token"),
        (plain(json!({"access_token": "t", "token_type": "DPoP"})), "its type is DPoP"),
        (html().status(307).header("location", agent.url.as_str()), "not followed"),
    ];
    for (reply, why) in cases {
        let error = caller(&agent, &Mock::script([reply]).await).send().await.unwrap_err();
        assert!(
            matches!(&error, CallError::NotMade(said) if said.contains(why) && !said.contains("hunter2")),
            "{error}"
        );
    }
    assert!(agent.asked().is_empty());
}

#[tokio::test]
async fn the_token_endpoint_has_a_guard_of_its_own() {
    let (agent, issuer) = (Mock::script([done()]).await, issuer(json!(3600)).await);
    let login = Login { grant_policy: Policy::default(), ..login(&agent, &issuer, "x") };
    assert!(agent.caller(Style::V1).with_login(login).send().await.is_err() && issuer.asked().is_empty());
}

#[tokio::test]
async fn the_secret_and_both_tokens_are_masked_after_a_renewal() {
    let agent = Mock::script([html().status(401), plain("token-0 token-1 hunter2").status(403)]).await;
    let error = caller(&agent, &issuer(json!(3600)).await).send().await.unwrap_err();
    assert!(error.to_string().contains("******** ******** ********"), "{error}");
}

#[tokio::test]
async fn a_refused_basic_header_moves_the_secret_to_the_form_from_then_on() {
    let refusals =
        [plain(json!({"error": "invalid_client"})), html().status(401), plain(json!({"detail": []})).status(422)];
    for refusal in refusals {
        let agent = Mock::script([done()]).await;
        let issuer = Mock::script([refusal, plain(json!({"access_token": "token-0", "expires_in": 0}))]).await;
        let auth = json!({"type": "oauth2", "tokenUrl": issuer.url, "clientId": "id", "clientSecret": "a&b",
            "audience": "tides", "resource": "api://tides"});
        let mut caller = agent.caller(Style::V1).with_login(agent.login(auth));
        assert!(caller.send().await.is_ok() && caller.send().await.is_ok());
        let grant = "grant_type=client_credentials&audience=tides&resource=api%3A%2F%2Ftides";
        let with_secret = format!("{grant}&client_id=id&client_secret=a%26b");
        assert_eq!(issuer.each(|asked| asked.body.clone()), [grant, &with_secret, &with_secret]);
        assert_eq!(issuer.each(|asked| asked.header("authorization").is_empty()), [false, true, true]);
    }
}

#[tokio::test]
async fn a_failure_that_is_not_about_the_client_is_not_tried_the_other_way() {
    let agent = Mock::script([done()]).await;
    for failure in [plain(json!({"error": "invalid_scope"})).status(400), html().status(429), html().status(503)] {
        let issuer = Mock::script([failure]).await;
        caller(&agent, &issuer).send().await.unwrap_err();
        assert_eq!(issuer.asked().len(), 1);
    }
}

#[tokio::test]
async fn a_card_that_refuses_the_token_gets_a_fresh_one() {
    let agent = Mock::script([html().status(401), plain(card("/"))]).await;
    let issuer = issuer(json!(3600)).await;
    let fetch = Fetch { login: Some(login(&agent, &issuer, "x")), ..Fetch::new(Policy::relaxed()) };
    client().card(&agent.url, &fetch).await.unwrap();
    assert_eq!(tokens(&agent), ["0", "1"]);
}
