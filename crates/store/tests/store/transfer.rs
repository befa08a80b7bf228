use std::sync::mpsc;

use oacp_protocol::{State, Timestamp};
use oacp_store::{ImportFile, Result, Store, TaskFilter};

use crate::fixtures::{Database, Note, ids, log, note, plain_task, put_agent, refusal, write_all};

/// A file with a little of everything, still being served.
async fn filled() -> (Store, Database) {
    let database = Database::file();
    let store = database.open().await;
    put_agent(&store, "a", "example.com").await;
    store.put(note("n")).await.unwrap();
    write_all(&store, (0..150).map(|n| plain_task(&format!("t{n}"))).collect()).await;
    (store, database)
}

async fn assert_filled(store: &Store) {
    assert_eq!(store.agents::<String>(&["a"]).await.unwrap()[0].entry, "entry a");
    assert_eq!(store.get::<Note>("n").await.unwrap(), Some(note("n")));
    assert_eq!(ids(store, &TaskFilter::default(), 2).await, ["t149", "t148"]);
    assert_eq!(log(store, "t0").await, ["created"]);
    assert_eq!(store.task_counts(&[""]).await.unwrap()[""].by_state[&State::Submitted], 150);
}

async fn back_up(from: &Database, to: &Database) -> Result<()> {
    let ImportFile::Ours(source) = ImportFile::open(&from.path()).await? else { panic!("the file is ours") };
    source.back_up(&to.path()).await
}

/// Gives the last progress that was reported.
async fn copy(from: &Database, to: &Store) -> Result<Option<(u64, u64)>> {
    let ImportFile::Ours(source) = ImportFile::open(&from.path()).await? else { panic!("the file is ours") };
    let (report, reports) = mpsc::channel();
    source.copy_into(to, move |done, total| report.send((done, total)).unwrap()).await?;
    Ok(reports.try_iter().last())
}

#[tokio::test]
async fn a_served_file_is_backed_up_whole_and_nothing_is_overwritten() {
    let ((_store, database), backup) = (filled().await, Database::file());
    back_up(&database, &backup).await.unwrap();
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&backup.path().metadata().unwrap()) & 0o777, 0o600);
    assert!(refusal(back_up(&database, &backup).await).starts_with("cannot create"));
    assert_filled(&backup.open().await).await;
}

#[tokio::test]
async fn a_copy_brings_everything_into_an_empty_database_only() {
    let ((store, database), mut target) = (filled().await, Database::new().await);
    store.seal("agent", "hunter2").await.unwrap();
    store.close().await;
    target.key = database.key.clone();
    let importer = target.connect().await;
    assert_eq!(copy(&database, &importer).await, Ok(Some((307, 307))));
    assert!(refusal(copy(&database, &importer).await).contains("already holds agents"));
    importer.close().await;
    assert_filled(&target.open().await).await;
}

#[tokio::test]
async fn a_copy_needs_the_key_of_its_secrets_and_a_target_that_nobody_serves() {
    let ((store, database), target) = (filled().await, Database::new().await);
    let served = target.open().await;
    assert!(refusal(copy(&database, &served).await).contains("already holds replicas"));
    store.seal("agent", "hunter2").await.unwrap();
    assert!(refusal(copy(&database, &served).await).contains("another key"));
    assert_eq!(served.get::<Note>("n").await.unwrap(), None);
}

#[tokio::test]
async fn a_source_that_is_missing_empty_or_foreign_is_explained() {
    let database = Database::file();
    let why = async || refusal(ImportFile::open(&database.path()).await);
    assert!(why().await.starts_with("cannot open"));
    std::fs::write(database.path(), "").unwrap();
    assert!(why().await.ends_with("is empty"));
    database.run("CREATE TABLE orders (id); PRAGMA user_version = 1").await;
    assert!(why().await.contains("neither by oacp nor"));
}

const PYTHON_PANEL: &str = "PRAGMA user_version = 1;
    CREATE TABLE agents (id, url, host, card, card_hash, first_seen_at, checked_at, last_ok_at, failures, changed_at,
        prev_hash, manage_token);
    CREATE TABLE tasks (id, agent_id, agent_name, agent_url, endpoint, remote_task_id, context_id, state, input_text,
        request_json, response_json, error, created_at, updated_at, message_count);
    CREATE TABLE task_events (id, task_id, at, kind, payload);
    INSERT INTO agents VALUES ('a', 'url', 'host', '{}', 'hash', '1970-01-01T00:00:01Z', '1970-01-01T00:00:02Z',
        '1970-01-01T00:00:03Z', 4, NULL, NULL, 'digest');
    INSERT INTO tasks VALUES ('t', 'a', 'Ada', 'url', NULL, 'remote', NULL, 'completed', 'hello', '{}', NULL, NULL,
        '1970-01-01T00:00:05Z', '1970-01-01T00:00:06Z', 1);
    INSERT INTO task_events VALUES (2, 't', '1970-01-01T00:00:06Z', 'response', NULL),
        (1, 't', '1970-01-01T00:00:05Z', 'submit', '{}')";

#[tokio::test]
async fn the_python_panels_database_is_read_in_pages_and_never_served() {
    let database = Database::file();
    database.run(PYTHON_PANEL).await;
    assert!(database.refusal().await.contains("oacp db import"));
    let ImportFile::Python(old) = ImportFile::open(&database.path()).await.unwrap() else {
        panic!("the file is not ours")
    };
    assert_eq!(old.size().await, Ok(2));

    let agent = old.agents_after("").await.unwrap().remove(0);
    assert_eq!((agent.last_ok_at, agent.changed_at, &*agent.token_hash), (Timestamp(3000), None, "digest"));
    let task = old.tasks_after(0).await.unwrap().remove(0);
    assert_eq!((&*task.input_text, task.remote_task_id.as_deref(), task.error), ("hello", Some("remote"), None));
    assert_eq!(task.events.iter().map(|event| &event.kind).collect::<Vec<_>>(), ["submit", "response"]);
    assert!(
        old.agents_after(&agent.id).await.unwrap().is_empty() && old.tasks_after(task.row).await.unwrap().is_empty()
    );
}

#[tokio::test]
async fn a_copy_into_a_database_that_was_used_and_emptied_keeps_its_own_counts_and_key() {
    let ((store, database), mut target) = (filled().await, Database::new().await);
    store.seal("agent", "hunter2").await.unwrap();
    let used = target.open().await;
    used.seal("agent", "other").await.unwrap();
    write_all(&used, vec![plain_task("old")]).await;
    used.delete_tasks(vec!["old".into()]).await.unwrap();
    used.close().await;
    target.key = database.key.clone();
    let importer = target.connect().await;
    copy(&database, &importer).await.unwrap();
    importer.close().await;
    assert_filled(&target.open().await).await;
}
