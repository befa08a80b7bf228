use oacp_client::{Auth, Fetch};
use oacp_egress::Policy;
use oacp_protocol::Style;
use secrecy::ExposeSecret;
use serde_json::{Value, json};

use crate::mock::{Mock, client, done, html};

fn auth(fields: Value) -> Auth {
    serde_json::from_value(fields).unwrap()
}

#[tokio::test]
async fn each_kind_of_credential_goes_in_its_header_and_is_not_retried() {
    let cases = [
        (json!({"type": "bearer", "token": "hunter2\n"}), "authorization", "Bearer hunter2"),
        (json!({"type": "header", "name": "X-Key", "value": "hunter2"}), "x-key", "hunter2"),
        (json!({"type": "basic", "username": "ada", "password": "a:b"}), "authorization", "Basic YWRhOmE6Yg=="),
    ];
    for (auth, name, value) in cases {
        let agent = Mock::script([html().status(401)]).await;
        let login = agent.login(auth);
        agent.caller(Style::V1).with_login(login.clone()).send().await.unwrap_err();
        client().card(&agent.url, &Fetch { login: Some(login), ..Fetch::new(Policy::relaxed()) }).await.unwrap_err();
        assert_eq!(agent.each(|asked| asked.header(name).to_owned()), [value; 2]);
    }
}

#[tokio::test]
async fn a_credential_reaches_no_other_origin_by_endpoint_or_by_redirect() {
    let other = Mock::script([done()]).await;
    let home = Mock::script([html().status(307).header("location", other.url.as_str())]).await;
    for agent in [&other, &home] {
        agent.caller(Style::V1).with_login(home.login(json!({"type": "bearer", "token": "x"}))).send().await.unwrap();
    }
    assert_eq!(other.each(|asked| asked.header("authorization").to_owned()), [""; 2]);
}

#[test]
fn what_could_not_be_sent_is_refused_when_entered() {
    let unusable = [
        json!({"type": "bearer", "token": " "}),
        json!({"type": "bearer", "token": "a\r\nHost: b"}),
        json!({"type": "header", "name": "Host", "value": "x"}),
        json!({"type": "header", "name": "a b", "value": "x"}),
        json!({"type": "basic", "username": "a:b", "password": "x"}),
        json!({"type": "oauth2", "tokenUrl": "file:///token", "clientId": "a", "clientSecret": "x"}),
    ];
    for fields in unusable {
        assert!(auth(fields.clone()).validate().is_err(), "{fields}");
    }
}

#[test]
fn a_secret_shows_only_in_the_form_that_is_encrypted() {
    let kinds = [
        json!({"type": "bearer", "token": "hunter2"}),
        json!({"type": "header", "name": "X-Key", "value": "hunter2"}),
        json!({"type": "basic", "username": "ada", "password": "hunter2"}),
        json!({"type": "oauth2", "tokenUrl": "https://a/", "clientId": "a", "clientSecret": "hunter2", "scopes": []}),
    ];
    for fields in kinds {
        let mut auth = auth(fields.clone());
        assert_eq!((auth.validate(), auth.secret_mut().unwrap().expose_secret()), (Ok(()), "hunter2"));
        assert!(!format!("{auth:?} {}", auth.describe().get()).contains("hunter2"));
        assert_eq!(serde_json::from_str::<Value>(auth.to_secret().expose_secret()).unwrap(), fields);
    }
}
