//! Query parameters that a route does not take.

use crate::support::*;

#[tokio::test]
async fn every_route_of_the_panel_refuses_an_unknown_parameter_and_takes_its_own_blank() {
    let oacp = Oacp::start().await;
    let description = oacp.anonymous().get("/api/openapi.json").await.is(200);
    let mut blanks = 0;
    for (path, operations) in description["paths"].as_object().unwrap() {
        let Some(path) = path.strip_prefix("/api/panel").map(|path| path.replace(['{', '}'], "")) else { continue };
        for (method, operation) in operations.as_object().unwrap() {
            let call = |query: &str| oacp.panel().request(&method.to_uppercase(), &format!("{path}?{query}"));
            assert_has(call("colour=red").await.is(422)["detail"].str(), "\"colour\"");
            for parameter in operation["parameters"].list() {
                if parameter["in"] == "query" && parameter["required"] != true {
                    let reply = call(&format!("{}=", parameter["name"].str())).await;
                    assert_ne!(reply.status, 422, "{path}: {}", reply.text());
                    blanks += 1;
                }
            }
        }
    }
    assert!(blanks > 20, "{blanks}");
}

#[tokio::test]
async fn the_refusal_names_the_nearest_parameter_and_comes_after_the_token() {
    let oacp = Setup::new().env("OACP_PANEL_TOKEN", "a-panel-token-of-some-length").start().await;
    for (path, hint) in [
        ("/tasks?limit=1&stat=failed", "did you mean state?"),
        ("/tasks?agent_id=", "did you mean agentId?"),
        ("/agents?tga", "did you mean tag?"),
        ("/summary?limit=1", "takes none"),
    ] {
        assert_has(oacp.panel().get(path).await.is(422)["detail"].str(), hint);
        oacp.anonymous().get(&format!("/api/panel{path}")).await.is(401);
    }
    assert_eq!(oacp.panel().request("HEAD", "/tasks?stat=failed").await.status, 422);
    oacp.panel().get("/tasks?&st%61te=failed&").await.is(200);
    oacp.panel().get("/nothing?colour=red").await.is(404);
    oacp.panel().delete("/tasks?state=failed").await.is(405);
    oacp.anonymous().get("/v1/agents?colour=red").await.is(200);
}
