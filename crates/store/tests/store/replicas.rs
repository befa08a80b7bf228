use futures_util::future::join_all;
use oacp_protocol::{Json, State};
use oacp_store::secrets::Key;
use oacp_store::{Error, Store};

use crate::fixtures::{Database, Note, increment, log, moved, plain_task, refusal, store, task};

async fn pair() -> ([Store; 2], Database) {
    let database = Database::postgres().await;
    ([database.open().await, database.open().await], database)
}

#[tokio::test]
async fn a_lone_replica_has_all_the_work_and_says_what_it_is() {
    let (store, _database) = store().await;
    store.describe_replica(Json::of("one")).await.unwrap();
    let replicas = store.replicas().await.unwrap();
    assert_eq!(Json::of(&replicas).get(), format!(r#"[{{"id":{},"about":"one"}}]"#, store.replica_id().0));
    assert_eq!(*store.alive().borrow(), [store.replica_id()]);
    assert!(store.is_my_share("anything"));
}

#[tokio::test]
async fn the_tasks_of_a_stopped_replica_can_be_claimed_oldest_first() {
    let (store, database) = store().await;
    let owner = store.replica_id();
    for (id, owner) in [("z", Some(owner)), ("finished", None), ("a", Some(owner))] {
        store.write_task(task(id, |row| row.owner = owner)).await.unwrap();
    }
    store.close().await;
    let successor = database.open().await;
    assert_eq!(successor.claimable_tasks().await.unwrap(), [("z".into(), owner), ("a".into(), owner)]);
    assert_eq!(successor.task_log("z", 0).await.unwrap().unwrap().owner, Some(owner));
}

#[tokio::test]
async fn on_a_file_a_killed_server_loses_its_lease_at_the_next_start() {
    let database = Database::file();
    database.open().await.close().await;
    database.run("INSERT INTO replicas VALUES (7, 0, 'null')").await;
    let store = database.open().await;
    assert_eq!(*store.alive().borrow(), [store.replica_id()]);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn replicas_that_start_together_migrate_once_and_split_the_work() {
    let database = Database::postgres().await;
    let stores = join_all((0..4).map(|_| database.open())).await;
    for store in &stores {
        assert!(store.is_shared());
        store.alive().wait_for(|alive| alive.len() == 4).await.unwrap();
    }
    let keys: Vec<String> = (0..200).map(|key| key.to_string()).collect();
    assert!(keys.iter().all(|key| stores.iter().filter(|store| store.is_my_share(key)).count() == 1));
    assert!(stores.iter().all(|store| keys.iter().any(|key| store.is_my_share(key))));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_silent_replica_expires_and_its_tasks_come_free() {
    let database = Database::postgres().await;
    // It takes a lease, and nothing renews it.
    let silent = database.connect().await;
    silent.describe_replica(Json::of("silent")).await.unwrap();
    silent.write_task(task("t", |row| row.owner = Some(silent.replica_id()))).await.unwrap();

    let survivor = database.open().await;
    assert_eq!(survivor.claimable_tasks().await.unwrap(), []);
    survivor.alive().wait_for(|alive| *alive == [survivor.replica_id()]).await.unwrap();
    assert_eq!(survivor.claimable_tasks().await.unwrap(), [("t".into(), silent.replica_id())]);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn racing_replicas_lose_no_update_and_each_reads_one_feed() {
    let (stores, _database) = pair().await;
    join_all(stores.iter().map(async |store| {
        for _ in 0..50 {
            increment(store, "n").await;
        }
    }))
    .await;
    let mut origins = [Vec::new(), Vec::new()];
    for (store, origins) in stores.iter().zip(&mut origins) {
        assert_eq!(store.cached::<Note>("n").await.unwrap().unwrap().count, 100);
        let mut feed = store.feed().subscribe(0);
        for number in 1..=100 {
            let batch = feed.next().await.unwrap();
            assert_eq!(batch.number, number);
            origins.push(batch.origin);
        }
    }
    assert_eq!(origins[0], origins[1]);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn of_two_replicas_that_write_one_version_one_wins() {
    let ([one, other], _database) = pair().await;
    let created = plain_task("t");
    one.write_task(created.clone()).await.unwrap();
    let outcomes = tokio::join!(
        one.write_task(moved(&created, State::Failed)),
        other.write_task(moved(&created, State::Canceled))
    );
    let winner = match outcomes {
        (Ok(()), Err(Error::Conflict)) => "failed",
        (Err(Error::Conflict), Ok(())) => "canceled",
        other => panic!("{other:?}"),
    };
    assert_eq!(log(&other, "t").await, ["created", winner]);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn writes_and_the_feed_outlast_cut_connections() {
    let ([one, other], database) = pair().await;
    let mut feed = other.feed().subscribe(0);
    let others = "FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()";
    database.run(&format!("SELECT pg_terminate_backend(pid, 5000) {others}")).await;
    increment(&one, "n").await;
    assert_eq!(feed.next().await.unwrap().origin, one.replica_id());
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_replica_with_another_key_cannot_join() {
    let ([one, _other], database) = pair().await;
    assert!(refusal(Store::open(&database.location, Key::ephemeral()).await).contains("another key"));
    assert_eq!(one.replicas().await.unwrap().len(), 2);
}
