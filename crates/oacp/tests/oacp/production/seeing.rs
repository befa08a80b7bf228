//! Metrics, logs, request ids and the audit trail.

use super::*;

#[tokio::test]
async fn metrics_count_agents_tasks_and_queues() {
    let (mock, oacp) = (Mock::echo(), holding().start().await);
    let id = oacp.add(&mock.card_url()).await;
    oacp.send(&id, "hi").await;
    oacp.panel().post(&format!("/agents/{id}/refresh"), json!({})).await.is(200);
    begin_turn(&oacp, "running").await;
    queue_turn(&oacp, "queued").await;
    for (series, value) in [
        (r#"oacp_agents{status="ok"}"#, 1),
        (r#"oacp_agents{status="down"}"#, 0),
        (r#"oacp_tasks{state="completed"}"#, 1),
        (r#"oacp_tasks{state="working"}"#, 1),
        (r#"oacp_task_seconds_count{direction="outbound",state="completed"}"#, 1),
        (r#"oacp_http_seconds_count{surface="a2a",status="2xx"}"#, 2),
        (r#"oacp_probe_seconds_count{outcome="ok"}"#, 1),
        ("oacp_probe_lag_seconds", 0),
        ("oacp_probes_overdue", 0),
        ("oacp_turns_waiting", 1),
        ("oacp_tasks_driven", 2),
        ("oacp_writes_waiting", 0),
        ("oacp_deliveries_waiting", 0),
        ("oacp_database_up", 1),
        ("oacp_commit_failures_total", 0),
        ("oacp_connections_refused_total", 0),
    ] {
        until(&format!("{series} to be {value}"), async || metric(&oacp, series).await == Some(value.into())).await;
    }
}

#[tokio::test]
async fn metrics_have_a_token_of_their_own_and_no_label_that_a_client_chooses() {
    let oacp = publishing().env("OACP_METRICS_TOKEN", "scraper").start().await;
    oacp.anonymous().get("/metrics").await.is(401);
    oacp.anonymous().bearer("scraper").get("/api/panel/summary").await.is(401);
    for path in ["/chosen", "/v1/agents/chosen", "/a2a/chosen", "/api/panel/tasks/chosen"] {
        oacp.anonymous().get(path).await;
    }
    let reply = oacp.anonymous().bearer("scraper").get("/metrics").await;
    assert_has(reply.header("content-type"), "text/plain; version=0.0.4");
    assert_has(reply.text(), r#"oacp_http_seconds_bucket{surface="v1",status="4xx",le="+Inf"} 1"#);
    assert_lacks(reply.text(), "chosen");
}

#[tokio::test]
async fn every_line_of_a_json_log_is_json_and_requests_are_found_by_their_id() {
    let setup = publishing().env("OACP_PANEL_TOKEN", "the-operators-token");
    let mut oacp = setup.flags(&["--log-format", "json", "--log-level", "debug"]).start().await;
    let id_for = async |given| {
        oacp.panel().get("/nothing").header("x-request-id", given).await.header("x-request-id").to_owned()
    };
    assert_eq!(id_for("from-the-proxy.1").await, "from-the-proxy.1");
    let made = id_for("not \"an\" id").await;
    assert!(made.parse::<u64>().is_ok(), "{made}");
    oacp.rpc("echo", "SendMessage", wire::send("private words")).bearer(CALLER).await.is(200);

    let output = oacp.stop().await;
    let log = output.stdout + &output.stderr;
    let lines: Vec<Value> = log.lines().map(|line| line.parse().expect(line)).collect();
    assert!(
        lines.iter().all(|line| ["timestamp", "level", "message"].iter().all(|key| line[key].is_string())),
        "{log}"
    );
    for id in ["from-the-proxy.1", &made] {
        let request = json!({"request_id": id, "method": "GET", "path": "/api/panel/nothing", "status": 404});
        assert!(lines.iter().any(|line| includes(line, &request)), "{log}");
    }
    ["the-operators-token", CALLER, "private words"].into_iter().for_each(|secret| assert_lacks(&log, secret));
}

#[tokio::test]
async fn a_server_that_cannot_start_says_why_in_json_too() {
    let refusal = Setup::new().config("[gatway]").flags(&["--log-format", "json"]).refusal().await;
    let line: Value = refusal.parse().expect(&refusal);
    assert_eq!(line["level"], "ERROR");
    assert_has(line["message"].str(), "gatway");
}

/// The audit trail after two actions by someone whom the request's headers name.
async fn trail_behind(proxy: &str) -> (Value, Oacp) {
    let mut oacp = publishing().flags(&["--trusted-proxy", proxy, "--user-header", "X-Forwarded-User"]).start().await;
    let panel = oacp.panel().header("x-forwarded-user", "on-call@example.com").header("x-forwarded-for", "203.0.113.7");
    panel.post("/pairing-codes", json!({})).header("x-request-id", "first").await.is(201);
    panel.delete("/callers/nobody").await.is(404);
    panel.get("/summary").await.is(200);
    oacp.anonymous().post("/api/panel/reload", json!({})).await.is(401);
    oacp.crash().await;
    (oacp.panel().all("/audit", &[("limit", "1")]).await, oacp)
}

#[tokio::test]
async fn the_audit_trail_names_the_person_whom_a_trusted_proxy_names() {
    let (trail, oacp) = trail_behind("127.0.0.1").await;
    let by_them = |entry| wire::with(entry, json!({"user": "on-call@example.com", "address": "203.0.113.7"}));
    trail.assert(json!([by_them(json!({"status": 404})), by_them(json!({"status": 201, "requestId": "first"}))]));
    assert_has(trail[0]["action"].str(), "DELETE /callers/nobody");
    oacp.process.signal(Signal::HUP);
    let newest = async || oacp.panel().get("/audit").await.is(200)["items"][0]["action"].take();
    until("the signal to be recorded", async || newest().await == "SIGHUP /reload").await;
}

#[tokio::test]
async fn the_user_header_is_not_believed_from_anyone_else() {
    let unnamed = json!({"user": null, "address": "127.0.0.1"});
    trail_behind("127.0.0.2").await.0.assert(json!([unnamed, unnamed]));
    assert_has(Setup::new().flags(&["--user-header", "X-Forwarded-User"]).refusal().await, "--trusted-proxy");
}
