//! The built-in agents.

use super::*;

fn files(setup: &Setup) -> Vec<std::ffi::OsString> {
    std::fs::read_dir(setup.path("")).unwrap().map(|entry| entry.unwrap().file_name()).collect()
}

#[tokio::test]
async fn the_demo_shows_each_kind_of_task_and_writes_nothing() {
    let mut oacp = Setup::new().config("not even TOML").flags(&["--demo"]).start().await;
    assert_eq!(oacp.panel().all("/agents", &[]).await.list().len(), 6);
    let send =
        async |agent: &str, text: &str| oacp.cli(&["send", agent, text, "-o", "json"]).await.json()["task"].take();
    let briefing = send("writer", "Tides").await;
    assert_has(briefing["text"].str(), "## Tides");
    assert!(briefing["eventCount"].as_u64().unwrap() > 3);
    let question = send("travel", "A trip").await;
    assert_eq!(question["state"], "input-required");
    assert_has(oacp.cli(&["send", "--task-id", question["id"].str(), "Porto"]).await.ok(), "weekend in Porto");
    assert_has(send("analyst", "to be or not to be").await.to_string(), "word-counts.csv");
    let failed = oacp.cli(&["send", "flaky", "go"]).await.exits(6);
    assert_has(failed.stdout + &failed.stderr, "always fails");
    let build = json!({"id": oacp.cli(&["send", "builder", "go", "--async"]).await.ok().trim()});
    oacp.task_when(&build, json!({"state": "working"})).await;
    oacp.panel().post(&task_path(&build, "/cancel"), json!({})).await.is(200)["task"]
        .assert(json!({"state": "canceled"}));
    oacp.rpc("echo", "SendMessage", wire::send("hi")).await.is(401);
    oacp.stop().await;
    assert_eq!(files(&oacp), ["oacp.toml"]);
}

#[tokio::test]
async fn the_echo_agent_is_open_at_the_root_and_announces_itself() {
    let (registry, setup) = (Oacp::start().await, Setup::new().config("not even TOML"));
    let _agent = setup.spawn(&["echo-agent", "--port", &setup.port.number.to_string(), "--registry", &registry.url()]);
    let listed = async || registry.panel().all("/agents", &[]).await.list().first().cloned();
    let entry = eventually("the entry", listed).await;
    registry.send(entry["id"].str(), "hi").await.assert(json!({"state": "completed", "text": "hi"}));
    Http::new(&setup.url()).get("/api/panel/summary").await.is(404);
    assert_eq!(files(&setup), ["oacp.toml"]);
}
