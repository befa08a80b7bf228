use futures_util::FutureExt;
use oacp_protocol::State;
use oacp_store::{Change, Gap};

use crate::fixtures::{Note, increment, moved, note, plain_task, store};

#[tokio::test]
async fn every_commit_arrives_once_and_in_order() {
    let (store, _database) = store().await;
    let mut feed = store.feed().subscribe(0);
    let created = plain_task("t");
    store.write_task(created.clone()).await.unwrap();
    store.write_task(moved(&created, State::Working)).await.unwrap();
    store.put(note("n")).await.unwrap();
    store.delete_tasks(vec!["t".into()]).await.unwrap();

    let expected = [
        Change::Task { id: "t".into(), state: State::Submitted, was: None, version: 1 },
        Change::Task { id: "t".into(), state: State::Working, was: Some(State::Submitted), version: 2 },
        Change::Document { kind: "note".into(), id: "n".into() },
        Change::TaskGone { id: "t".into() },
    ];
    for (number, change) in (1..).zip(expected) {
        assert!(feed.is_behind());
        let batch = feed.next().await.unwrap();
        assert_eq!((batch.number, batch.origin, &batch.changes), (number, store.replica_id(), &vec![change]));
    }
    assert_eq!((feed.position(), feed.is_behind(), store.feed().newest().await), (4, false, Ok(4)));
}

#[tokio::test]
async fn a_write_that_changes_nothing_is_not_announced() {
    let (store, _database) = store().await;
    store.put(note("n")).await.unwrap();
    store.modify("n", |_: &mut Option<Note>| ()).await.unwrap();
    store.take::<Note>("absent").await.unwrap();
    assert_eq!(store.feed().newest().await, Ok(1));
}

#[tokio::test]
async fn a_wait_that_is_given_up_loses_nothing() {
    let (store, _database) = store().await;
    let mut feed = store.feed().subscribe(0);
    assert!(feed.next().now_or_never().is_none());
    increment(&store, "n").await;
    assert_eq!(feed.next().await.unwrap().number, 1);
}

#[tokio::test]
async fn a_slow_reader_catches_up_from_disk_and_numbers_outlast_a_restart() {
    let (store, database) = store().await;
    for _ in 0..300 {
        increment(&store, "n").await;
    }
    store.close().await;
    let store = database.open().await;
    increment(&store, "n").await;
    let mut feed = store.feed().subscribe(0);
    for number in 1..=301 {
        assert_eq!(feed.next().await.unwrap().number, number);
    }
}

#[tokio::test]
async fn a_reader_behind_what_is_kept_meets_one_gap_and_carries_on() {
    let (store, database) = store().await;
    increment(&store, "n").await;
    store.close().await;
    // The next commit is one that prunes.
    database.run("INSERT INTO changes SELECT 10239, body FROM changes").await;
    let store = database.open().await;
    increment(&store, "n").await;

    let mut feed = store.feed().subscribe(0);
    assert_eq!(feed.next().await.unwrap_err(), Gap);
    assert_eq!(feed.position(), 10_240);
    increment(&store, "n").await;
    assert_eq!(feed.next().await.unwrap().number, 10_241);
}
