//! Flags and variables of `oacp serve`, and the echo agent.

use crate::support::*;

#[tokio::test]
async fn the_registry_card_has_its_defaults() {
    let oacp = Oacp::start().await;
    let expected = json!({
        "name": "Open Agent Control Panel",
        "apiBase": format!("{}/v1", oacp.url()),
        "spec": "urn:adp:core:1.0.0",
        "probeIntervalSeconds": 300,
        "limits": {"maxCardBytes": 1_048_576, "maxAgentsPerDomain": 100},
    });
    assert_eq!(oacp.anonymous().get("/.well-known/a2a-registry.json").await.is(200), expected);
    let summary = oacp.panel().get("/summary").await.is(200);
    summary.assert(
        json!({"registryCard": expected, "cardValidation": "relaxed", "probe": {"enabled": true, "overdue": 0}}),
    );
}

#[tokio::test]
async fn a_flag_beats_a_variable_and_an_empty_variable_is_unset() {
    let variables = [
        ("OACP_DISPLAY_NAME", "From the variable"),
        ("OACP_CONTACT", "ops@panel.example"),
        ("OACP_SPEC_URL", "urn:other"),
        ("OACP_PUBLIC_URL", "https://panel.example/base/"),
        ("OACP_PROBE_INTERVAL", "7"),
        ("OACP_CARD_VALIDATION", "strict"),
        ("OACP_ALLOW_PRIVATE_AGENTS", "1"),
        ("OACP_DB_PATH", "named.db"),
        ("OACP_A2A_TIMEOUT", ""),
    ];
    let setup = variables.into_iter().fold(Setup::new().sqlite(), |setup, (name, value)| setup.env(name, value));
    let oacp = setup.flags(&["--name", "From the flag"]).start().await;
    oacp.panel().get("/summary").await.is(200).assert(json!({
        "name": "From the flag",
        "apiBase": "https://panel.example/base/v1",
        "cardValidation": "strict",
        "allowPrivateAgents": true,
        "registryCard": {"contact": "ops@panel.example", "spec": "urn:other", "probeIntervalSeconds": 7},
    }));
    assert!(oacp.path("named.db").exists() && !oacp.path("oacp.db").exists());
}

#[tokio::test]
async fn a_start_that_cannot_work_ends_with_one_line_that_names_the_cause() {
    let taken = Setup::new().sqlite();
    let _listener = taken.port.listen();
    let cases = [
        (Setup::new().env("OACP_PROBE_INTERVAL", "soon"), "OACP_PROBE_INTERVAL"),
        (Setup::new().env("OACP_PROBE_ENABLED", "perhaps"), "OACP_PROBE_ENABLED"),
        (Setup::new().env("OACP_PROBE_CONCURRENCY", "0"), "OACP_PROBE_CONCURRENCY"),
        (Setup::new().flags(&["--card-validation", "lax"]), "relaxed or strict"),
        (Setup::new().flags(&["--public-url", "panel.example"]), "--public-url"),
        (Setup::new().flags(&["--ca-cert", "missing.pem"]), "missing.pem"),
        (Setup::new().file("file", "").flags(&["--db", "file/oacp.db"]), "file/oacp.db"),
        (Setup::new().file("notes.txt", "mine ".repeat(500)).flags(&["--db", "notes.txt"]), "notes.txt"),
        (taken, "in use"),
    ];
    for (setup, cause) in cases {
        let said = setup.sqlite().refusal().await;
        assert_has(&said, cause);
        assert_eq!(said.lines().count(), 1, "{said}");
    }
}

fn echo_agent(panel: &Setup, port: &Port, flags: &[&str]) -> Process {
    panel.spawn(&[&["echo-agent", "--port", &port.number.to_string(), "--registry", &panel.url()], flags].concat())
}

async fn only_agent(oacp: &Oacp) -> Value {
    eventually("a registration", async || oacp.anonymous().all("/v1/agents", &[]).await.list().first().cloned()).await
}

#[tokio::test]
async fn the_echo_agent_waits_for_its_panel_comes_back_when_removed_and_leaves_on_exit() {
    let (setup, port) = (Setup::new(), Port::reserve());
    let mut agent = echo_agent(&setup, &port, &["--heartbeat", "0.1", "--deregister-on-exit"]);
    until("a failed attempt", async || agent.stderr().contains("trying again")).await;
    Http::new(&port.url()).get(CARD_PATH).await.is(200);
    let oacp = setup.start().await;
    let id = only_agent(&oacp).await["id"].str().to_owned();
    oacp.send(&id, "ping").await.assert(json!({"state": "completed", "agentUrl": port.url() + CARD_PATH}));
    assert_eq!(oacp.agent(&id).await["findings"], json!([]));

    oacp.panel().delete(&agent_path(&id, "")).await.is(204);
    until("a second registration", async || agent.stderr().matches(&id).count() == 2).await;
    agent.signal(Signal::TERM);
    agent.finish().await.exits(0);
    assert_eq!(oacp.anonymous().all("/v1/agents", &[]).await, json!([]));
}

#[tokio::test]
async fn the_echo_agent_registers_the_advertised_address_and_by_default_stays_on_exit() {
    let (oacp, port) = (Oacp::start().await, Port::reserve());
    let advertised = format!("http://localhost:{}", port.number);
    let mut agent = echo_agent(&oacp, &port, &["--advertise", &advertised, "--heartbeat", "0"]);
    assert_eq!(only_agent(&oacp).await["url"], advertised + CARD_PATH);
    agent.signal(Signal::INT);
    agent.finish().await.exits(0);
    assert_eq!(oacp.anonymous().all("/v1/agents", &[]).await.list().len(), 1);
}

#[tokio::test]
async fn the_echo_agent_can_keep_to_itself_and_passes_a_strict_check() {
    let (registry, port) = (Mock::empty(), Port::reserve());
    let setup = Setup::new().env("OACP_REGISTRY", &registry.at(""));
    let agent = setup.spawn(&["echo-agent", "--port", &port.number.to_string(), "--no-register"]);
    until("the agent to listen", async || agent.stdout().contains("listening")).await;
    setup.cli(&["check", &port.url(), "--send", "hi", "--strict"]).await.ok();
    assert!(registry.seen("").is_empty());
}
