//! Backup, import and retention.

use oacp_store::secrets::TokenHash;

use super::load::Load;
use super::*;

#[tokio::test]
async fn a_backup_taken_under_load_is_whole_and_overwrites_nothing() {
    let mut oacp = publishing().sqlite().start().await;
    let mut load = Load::on(&[&oacp]).await;
    load.run_a_while().await;
    let before = oacp.panel().all("/tasks", &[("state", "completed")]).await;
    assert_has(oacp.cli(&["db", "backup", "copy.db"]).await.exits(0).stderr, "key is kept apart");
    load.run_a_while().await;
    assert_has(oacp.cli(&["db", "backup", "copy.db"]).await.exits(1).stderr, "already exists");
    assert_has(oacp.cli(&["db", "backup", "nowhere/copy.db"]).await.exits(1).stderr, "cannot create nowhere/copy.db");
    load.stop().await;
    assert_intact(&oacp, "copy.db").await;

    oacp.flags = vec!["--db".into(), "copy.db".into()];
    oacp.restart().await;
    for task in before.list() {
        oacp.task(task).await.assert(json!({"state": "completed", "text": task["text"]}));
    }
    let is_idle = async || oacp.panel().get("/summary").await.is(200)["tasks"]["active"] == 0;
    until("what the backup caught under way to end", is_idle).await;
}

#[tokio::test]
async fn an_import_needs_the_key_and_an_empty_target_and_brings_credentials_along() {
    let (mock, old) = (Mock::echo(), Setup::new().sqlite().env("OACP_SECRET_KEY", KEY).start().await);
    let id = old.add(&mock.card_url()).await;
    let login = json!({"auth": {"type": "bearer", "token": "hunter2"}});
    old.panel().request("PUT", &format!("/agents/{id}/connection")).json(login).await.is(200);
    let task = old.send(&id, "nul \0 inside").await;
    let file = old.path("oacp.db");
    let import = ["db", "import", file.to_str().unwrap()];

    let refusal = Setup::new().cli(&import).await.exits(1).stderr;
    assert_has(&refusal, "nothing was imported");
    assert_has(&refusal, "another key");
    let target = Setup::new().env("OACP_SECRET_KEY", KEY);
    assert_has(target.cli(&import).await.exits(0).stderr, "Imported 1 agent and 1 task from");
    assert_has(target.cli(&import).await.exits(1).stderr, "already holds");
    let new = target.start().await;
    assert_eq!(new.task(&task).await, old.task(&task).await);
    new.send(&id, "again").await.assert(json!({"state": "completed"}));
    assert_eq!(mock.seen("SendMessage")[1].header("authorization"), "Bearer hunter2");
}

const AGENT: &str = "a_00000000000000a1";
const LONG_AGO: &str = "2020-02-02T02:02:02Z";
const OLD_TASKS: usize = 600;

/// Writes `old.db` as the Python control panel would: an agent, finished tasks, a failed one and one that waits.
async fn write_python_database(setup: &Setup, mock: &Mock) {
    let (card, url, endpoint) = (wire::card("mock", &mock.at("/rpc")), mock.card_url(), mock.at("/rpc"));
    let (digest, answer) = (TokenHash::of("manage-me"), json!({"task": wire::done("réponse")}));
    let (digest, agent, times) =
        (digest.as_str(), format!("'{AGENT}', 'mock', '{url}', '{endpoint}'"), format!("'{LONG_AGO}', '{LONG_AGO}'"));
    let script = format!(
        "PRAGMA user_version = 1;
        CREATE TABLE agents (id, url, host, card, card_hash, first_seen_at, checked_at, last_ok_at, failures,
            changed_at, prev_hash, manage_token);
        CREATE TABLE tasks (id, agent_id, agent_name, agent_url, endpoint, remote_task_id, context_id, state,
            input_text, request_json, response_json, error, created_at, updated_at, message_count);
        CREATE TABLE task_events (id, task_id, at, kind, payload);
        INSERT INTO agents VALUES ('{AGENT}', '{url}', '127.0.0.1', '{card}', 'sha256:0', {times}, '{LONG_AGO}', 0, NULL,
            NULL, '{digest}');
        WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {OLD_TASKS})
        INSERT INTO tasks SELECT 't_' || n, {agent}, 'remote-1', 'context-1', 'completed', 'question ' || n, '{{}}',
            '{answer}', NULL, {times}, 1 FROM numbers;
        INSERT INTO tasks VALUES
            ('t_broken', {agent}, NULL, NULL, 'error', 'break', '{{}}', NULL, 'HTTP 500', {times}, 1),
            ('t_waiting', {agent}, 'remote-1', 'context-1', 'input-required', 'ask', '{{}}', NULL, NULL, {times}, 2);
        INSERT INTO task_events VALUES (1, 't_1', '{LONG_AGO}', 'submit', '{{\"text\": \"question 1\"}}')"
    );
    run_sql(&sqlite_url(setup, "old.db"), &script).await;
}

fn asking_agent() -> Mock {
    Mock::agent(
        |seen| if seen.said().is_empty() { wire::task("input-required", "which?") } else { wire::done("thanks") },
    )
}

#[tokio::test]
async fn the_python_panels_database_is_imported_whole_or_not_at_all() {
    let (mock, setup) = (asking_agent(), Setup::new().flags(&["--no-probe"]));
    write_python_database(&setup, &mock).await;
    let set_last_time = async |time: &str| {
        let update = format!("UPDATE tasks SET updated_at = '{time}' WHERE id = 't_waiting'");
        run_sql(&sqlite_url(&setup, "old.db"), &update).await;
    };
    set_last_time("no time").await;
    assert_has(setup.cli(&["db", "import", "old.db"]).await.exits(1).stderr, "nothing was imported");
    set_last_time(LONG_AGO).await;
    let original = std::fs::read(setup.path("old.db")).unwrap();
    assert_has(setup.cli(&["db", "import", "old.db"]).await.exits(0).stderr, "602 tasks");
    assert!(std::fs::read(setup.path("old.db")).unwrap() == original);

    let oacp = setup.start().await;
    let first = oacp.task(&json!({"id": "t_1"})).await;
    first.assert(json!({"state": "completed", "inputText": "question 1", "text": "réponse", "createdAt": LONG_AGO}));
    oacp.task(&json!({"id": "t_broken"})).await.assert(json!({"state": "error", "error": "HTTP 500"}));
    assert_eq!(oacp.panel().all("/tasks", &[("limit", "200")]).await.list().len(), OLD_TASKS + 2);
    let answered = oacp.panel().post("/tasks/t_waiting/messages", json!({"text": "that one"})).await.is(201);
    answered.assert(json!({"task": {"id": "t_waiting", "state": "completed", "messageCount": 3}}));
    oacp.anonymous().delete(&format!("/v1/agents/{AGENT}")).header("x-adp-token", "manage-me").await.is(204);
}

#[tokio::test]
async fn retention_is_off_by_default_and_takes_only_old_finished_tasks() {
    let (mock, setup) = (asking_agent(), Setup::new().flags(&["--no-probe"]));
    write_python_database(&setup, &mock).await;
    setup.cli(&["db", "import", "old.db"]).await.exits(0);
    let mut oacp = setup.start().await;
    let recent = oacp.send(AGENT, "recent").await;
    let total = async |oacp: &Oacp| oacp.panel().get("/summary").await.is(200)["tasks"]["total"].take();
    assert_eq!(total(&oacp).await, OLD_TASKS + 3);

    oacp.flags.extend(["--retain-days".into(), "30".into()]);
    oacp.restart().await;
    until("old tasks to go", async || total(&oacp).await == 2).await;
    assert_eq!(oacp.panel().all("/tasks", &[]).await.each("id"), [recent["id"].str(), "t_waiting"]);
    oacp.panel().get("/tasks/t_1/events").await.is(404);
}
