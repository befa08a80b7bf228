//! A database for each test, and the records that tests put in it.

use std::path::PathBuf;

use oacp_protocol::{Json, State, Timestamp};
use oacp_store::secrets::Key;
use oacp_store::{Document, Error, Location, Result, Store, TaskFilter, TaskRow, TaskWrite, next_seq, random_id};
use serde::{Deserialize, Serialize};
use sqlx::{AnyConnection, AssertSqlSafe, Connection};
use tempfile::TempDir;
use url::Url;

pub struct Database {
    pub location: Location,
    pub key: Key,
    pub folder: TempDir,
}

fn server() -> Option<Url> {
    std::env::var("OACP_TEST_POSTGRES").ok().filter(|url| !url.is_empty()).map(|url| url.parse().unwrap())
}

async fn run(url: &str, script: &str) {
    sqlx::any::install_default_drivers();
    let mut connection = AnyConnection::connect(url).await.unwrap();
    sqlx::raw_sql(AssertSqlSafe(script)).execute(&mut connection).await.unwrap();
    connection.close().await.unwrap();
}

impl Database {
    pub async fn new() -> Self {
        if server().is_some() { Self::postgres().await } else { Self::file() }
    }

    pub fn file() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { location: Location::File(folder.path().join("oacp.db")), key: Key::ephemeral(), folder }
    }

    pub async fn postgres() -> Self {
        let (mut url, name) = (server().expect("OACP_TEST_POSTGRES names a server"), random_id("oacp_test"));
        run(url.as_str(), &format!("CREATE DATABASE {name}")).await;
        url.set_path(&name);
        let mut database = Self::file();
        database.location = Location::Postgres(url);
        database
    }

    pub fn path(&self) -> PathBuf {
        self.folder.path().join("oacp.db")
    }

    pub async fn open(&self) -> Store {
        Store::open(&self.location, self.key.clone()).await.unwrap()
    }

    /// Opens it as the maintenance commands do.
    pub async fn connect(&self) -> Store {
        Store::connect(&self.location, self.key.clone()).await.unwrap()
    }

    /// Why it cannot be opened.
    pub async fn refusal(&self) -> String {
        refusal(Store::open(&self.location, self.key.clone()).await)
    }

    /// Runs SQL behind the store's back.
    pub async fn run(&self, script: &str) {
        match &self.location {
            Location::Postgres(url) => run(url.as_str(), script).await,
            file => run(&format!("sqlite:{file}?mode=rwc"), script).await,
        }
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        let (Location::Postgres(url), Some(server)) = (&self.location, server()) else { return };
        let script = format!("DROP DATABASE {} WITH (FORCE)", &url.path()[1..]);
        // A runtime cannot be started on the thread of another.
        let remove = move || tokio::runtime::Runtime::new().unwrap().block_on(run(server.as_str(), &script));
        std::thread::spawn(remove).join().unwrap();
    }
}

/// An open store, and the database that must outlive it.
pub async fn store() -> (Store, Database) {
    let database = Database::new().await;
    (database.open().await, database)
}

pub fn refusal<T>(outcome: Result<T>) -> String {
    match outcome.map(drop) {
        Err(Error::Refused(why)) => why,
        other => panic!("expected a refusal, got {other:?}"),
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Note {
    pub id: String,
    pub parent: String,
    pub count: i64,
    pub expires_at: Option<Timestamp>,
}

impl Document for Note {
    const KIND: &'static str = "note";

    fn id(&self) -> String {
        self.id.clone()
    }

    fn parent(&self) -> &str {
        &self.parent
    }

    fn expires_at(&self) -> Option<Timestamp> {
        self.expires_at
    }
}

pub fn note(id: &str) -> Note {
    Note { id: id.into(), ..Note::default() }
}

/// Adds one to a note's count, and gives the sum.
pub async fn increment(store: &Store, id: &'static str) -> i64 {
    let add = move |found: &mut Option<Note>| {
        let count = &mut found.get_or_insert(note(id)).count;
        *count += 1;
        *count
    };
    store.modify(id, add).await.unwrap()
}

/// The write that creates a task. Its body is its id.
pub fn task(id: &str, adjust: impl FnOnce(&mut TaskRow)) -> TaskWrite {
    let mut row = TaskRow {
        id: id.into(),
        seq: next_seq(),
        agent_id: "a".into(),
        direction: "outbound",
        updated_at: Timestamp::now(),
        version: 1,
        body: Json::of(id).into_string(),
        ..TaskRow::default()
    };
    adjust(&mut row);
    TaskWrite { row, entries: "created".into(), ..TaskWrite::default() }
}

pub fn plain_task(id: &str) -> TaskWrite {
    task(id, |_| {})
}

/// The write that follows `before` and moves its task to `state`.
pub fn moved(before: &TaskWrite, state: State) -> TaskWrite {
    let row = TaskRow { state, version: before.row.version + 1, ..before.row.clone() };
    let (base, was) = (before.row.version, Some(before.row.state));
    TaskWrite { row, base, was, entries: state.to_string(), ..TaskWrite::default() }
}

pub async fn write_all(store: &Store, writes: Vec<TaskWrite>) {
    store.write(|tx| Box::pin(async move { tx.write_tasks(&writes).await })).await.unwrap();
}

pub async fn log(store: &Store, id: &str) -> Vec<String> {
    store.task_log(id, 0).await.unwrap().map(|log| log.commits).unwrap_or_default()
}

pub async fn ids(store: &Store, filter: &TaskFilter, limit: usize) -> Vec<String> {
    store.tasks(filter, limit).await.unwrap().into_iter().map(|stored| stored.document).collect()
}

pub async fn put_agent(store: &Store, id: &'static str, host: &'static str) {
    let written = store.write(move |tx| {
        Box::pin(async move {
            tx.put_agent(id, host, &format!("entry {id}"), false).await?;
            tx.put_card(id, r#"{ "n": 1.50 }"#).await
        })
    });
    written.await.unwrap();
}
