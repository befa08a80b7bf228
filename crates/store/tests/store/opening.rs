use oacp_store::secrets::Key;
use oacp_store::{Location, Store};

use crate::fixtures::{Database, Note, log, note, plain_task, refusal, store};

#[test]
fn a_location_is_a_path_or_a_url_and_never_shows_a_password() {
    let postgres: Location = "postgresql://ada:hunter2@db.example:5433/oacp?password=hunter2".parse().unwrap();
    assert_eq!(format!("{postgres} {postgres:?}"), "postgres://db.example:5433/oacp postgres://db.example:5433/oacp");
    assert_eq!("data/oacp.db".parse(), Ok(Location::File("data/oacp.db".into())));
    assert_eq!(":memory:".parse(), Ok(Location::Memory));
    assert!(["", "mysql://db.example/oacp", "postgres://db:port"].iter().all(|bad| bad.parse::<Location>().is_err()));
}

#[tokio::test]
async fn what_was_acknowledged_is_there_after_a_restart() {
    let (store, database) = store().await;
    store.write_task(plain_task("t")).await.unwrap();
    assert_eq!(store.ping().await, Ok(()));
    store.close().await;
    assert!(store.ping().await.unwrap_err().is_transient());
    assert!(store.put(note("late")).await.unwrap_err().is_transient());
    assert_eq!(log(&database.open().await, "t").await, ["created"]);
}

#[tokio::test]
async fn databases_in_memory_are_apart_and_outlast_a_failed_write() {
    let open = async || Store::open(&Location::Memory, Key::ephemeral()).await.unwrap();
    let (one, other) = (open().await, open().await);
    one.write_task(plain_task("t")).await.unwrap();
    one.write_task(plain_task("t")).await.unwrap_err();
    assert_eq!(log(&one, "t").await, ["created"]);
    assert!(log(&other, "t").await.is_empty());
}

#[cfg(unix)]
#[tokio::test]
async fn only_the_owner_can_read_the_files() {
    use std::os::unix::fs::PermissionsExt;
    let database = Database::file();
    let _store = database.open().await;
    let files = std::fs::read_dir(database.folder.path()).unwrap();
    let modes: Vec<u32> = files.map(|file| file.unwrap().metadata().unwrap().permissions().mode() & 0o777).collect();
    assert_eq!(modes, [0o600; 4], "the database, its log, its shared memory and its lock");
}

#[tokio::test]
async fn a_file_name_may_hold_what_a_url_may_not() {
    let database = Database::file();
    let path = database.folder.path().join("a b?mode=ro#c%20é.db");
    let store = Store::open(&Location::File(path.clone()), Key::ephemeral()).await.unwrap();
    store.close().await;
    assert!(std::fs::read(path).unwrap().starts_with(b"SQLite format 3"));
}

#[tokio::test]
async fn a_second_server_on_one_file_is_refused_until_the_first_stops() {
    let database = Database::file();
    let first = database.open().await;
    assert!(database.refusal().await.contains("in use by another oacp"));
    first.put(note("n")).await.unwrap();
    first.close().await;
    assert!(database.open().await.get::<Note>("n").await.unwrap().is_some());
}

#[tokio::test]
async fn a_missing_folder_and_a_file_of_text_are_explained() {
    let database = Database::file();
    let lost = Location::File(database.folder.path().join("missing/oacp.db"));
    assert!(refusal(Store::open(&lost, Key::ephemeral()).await).starts_with("cannot open the database"));
    std::fs::write(database.path(), "notes").unwrap();
    assert!(database.refusal().await.contains("is not an SQLite database"));
    assert_eq!(std::fs::read(database.path()).unwrap(), b"notes");
}

#[tokio::test]
async fn another_programs_database_is_refused_untouched() {
    let database = Database::new().await;
    database.run("CREATE TABLE orders (id BIGINT)").await;
    let before = std::fs::read(database.path()).ok();
    assert!(database.refusal().await.contains("another program"));
    assert!(std::fs::read(database.path()).ok() == before);
    // This fails if the refused migration left its table behind.
    database.run("CREATE TABLE oacp_format (id BIGINT)").await;
}

#[tokio::test]
async fn a_newer_format_is_refused_untouched() {
    let (store, database) = store().await;
    store.close().await;
    database.run("UPDATE oacp_format SET version = 999").await;
    let files = || {
        [database.path(), database.path().with_extension("db-wal")].map(|path| std::fs::read(path).unwrap_or_default())
    };
    let before = files();
    for _ in 0..2 {
        assert!(database.refusal().await.contains("format 999 from a newer oacp"));
    }
    assert!(files() == before);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn the_writer_pins_durable_commits_to_its_session() {
    let database = Database::postgres().await;
    let store = database.open().await;
    let refuse_unless_pinned = "CREATE FUNCTION pinned() RETURNS boolean LANGUAGE sql AS
        $$ SELECT source = 'session' AND setting <> 'off' FROM pg_settings WHERE name = 'synchronous_commit' $$;
        ALTER TABLE documents ADD CHECK (pinned()) NOT VALID";
    database.run(refuse_unless_pinned).await;
    store.put(note("n")).await.unwrap();
}

#[tokio::test]
async fn a_url_that_cannot_be_kept_to_is_refused_by_name_and_without_its_password() {
    for (query, why) in [
        ("sslmod=verify-full", "unknown parameter sslmod"),
        ("pasword=hunter2", "unknown parameter pasword"),
        ("sslmode=verify_full", "sslmode can only be"),
        ("ssl=1", "ssl can only be true"),
        ("ssl=true&sslmode=disable", "contradicts"),
        ("channel_binding=require", "channel_binding can only be"),
        ("require_auth=scram-sha-256", "require_auth is not supported"),
        ("sslpassword=hunter2", "sslpassword is not supported"),
        ("sslmode=require&sslrootcert=system", "needs sslmode=verify-full"),
        ("sslmode=require&sslrootcert=/missing.pem", "cannot read sslrootcert /missing.pem"),
        ("sslmode=verify-ca", "needs sslrootcert"),
        ("connect_timeout=soon", "bad connect_timeout"),
        ("host=a,b", "several hosts"),
        ("password=a&hunter2", "name=value"),
        ("password=a#hunter2&sslmode=require", "%23"),
    ] {
        let location = format!("postgres://ada:hunter2@127.0.0.1:1/oacp?{query}").parse().unwrap();
        let said = refusal(Store::open(&location, Key::ephemeral()).await);
        assert!(said.contains(why) && !said.contains("hunter2"), "{query}: {said}");
    }
}
