//! An SQLite file that is taken from under the store.

use std::fs;

use oacp_store::ImportFile;

use crate::fixtures::{Database, Note, note, plain_task};

#[tokio::test]
async fn nothing_is_acknowledged_once_a_file_is_deleted_or_replaced() {
    for (name, act, why) in [
        ("oacp.db", "delete", "oacp.db was deleted"),
        ("oacp.db-wal", "delete", "oacp.db-wal was deleted"),
        ("oacp.db", "rename", "oacp.db was replaced"),
        ("oacp.db-wal", "rename", "oacp.db-wal was replaced"),
        ("oacp.db", "copy", "oacp.db was overwritten"),
    ] {
        let database = Database::file();
        let store = database.open().await;
        let backup = database.folder.path().join("backup.db");
        let ImportFile::Ours(file) = ImportFile::open(&database.path()).await.unwrap() else { panic!("not ours") };
        file.back_up(&backup).await.unwrap();
        store.put(note("n")).await.unwrap();
        let victim = database.folder.path().join(name);
        match act {
            "delete" => fs::remove_file(victim).unwrap(),
            "rename" => fs::rename(backup, victim).unwrap(),
            _ => drop(fs::copy(backup, victim).unwrap()),
        }
        for outcome in [store.write_task(plain_task("t")).await, store.ping().await] {
            let error = outcome.unwrap_err();
            assert!(error.is_transient() && error.to_string().contains(why), "{error}");
        }
    }
}

#[tokio::test]
async fn a_commit_during_which_the_file_goes_is_not_acknowledged() {
    let database = Database::file();
    let store = database.open().await;
    let path = database.path();
    let outcome = store.write(|_| Box::pin(async move { Ok(fs::remove_file(path).is_ok()) })).await;
    assert!(outcome.unwrap_err().to_string().contains("was deleted"));
}

#[tokio::test]
async fn a_file_that_is_moved_back_is_served_again() {
    let database = Database::file();
    let store = database.open().await;
    let aside = database.folder.path().join("aside.db");
    fs::rename(database.path(), &aside).unwrap();
    store.put(note("refused")).await.unwrap_err();
    fs::rename(&aside, database.path()).unwrap();
    store.put(note("taken")).await.unwrap();
    assert!(store.get::<Note>("refused").await.unwrap().is_none());
}

#[tokio::test]
async fn a_stop_saves_what_was_in_a_deleted_log() {
    let database = Database::file();
    let store = database.open().await;
    store.put(note("n")).await.unwrap();
    fs::remove_file(database.folder.path().join("oacp.db-wal")).unwrap();
    store.close().await;
    assert!(database.open().await.get::<Note>("n").await.unwrap().is_some());
}
