use futures_util::FutureExt;
use futures_util::future::join_all;
use oacp_protocol::{Json, State};
use oacp_store::{Delivery, Error, Store, TaskWrite};
use tokio::sync::oneshot;

use crate::fixtures::{Note, increment, log, moved, note, plain_task, store};

/// Keeps the writer busy until the sender is dropped, so that what is asked meanwhile forms one batch.
async fn hold(store: &Store) -> oneshot::Sender<()> {
    let ((release, released), (start, started)) = (oneshot::channel(), oneshot::channel());
    let work = store.write(|_| {
        start.send(()).unwrap();
        released.map(|_| Ok(())).boxed()
    });
    assert!(work.now_or_never().is_none());
    started.await.unwrap();
    release
}

#[tokio::test]
async fn waiting_writes_share_one_commit() {
    let (store, _database) = store().await;
    let held = hold(&store).await;
    for n in 0..25 {
        assert!(store.write_task(plain_task(&n.to_string())).now_or_never().is_none());
    }
    assert!(store.waiting_writes() >= 25);
    drop(held);
    assert_eq!(store.feed().subscribe(0).next().await.unwrap().changes.len(), 25);
}

#[tokio::test]
async fn a_failing_write_does_not_fail_its_batch() {
    let (store, _database) = store().await;
    let twins = vec![Delivery::new("q".into(), Json::of(&()), String::new()); 2];
    let breaks_a_constraint = TaskWrite { deliveries: twins.clone(), ..plain_task("broken") };
    let writes = [plain_task("a"), moved(&plain_task("absent"), State::Working), breaks_a_constraint, plain_task("b")];
    let undone = store.write(|tx| {
        Box::pin(async move {
            tx.put(&note("undone")).await?;
            tx.enqueue(twins).await
        })
    });
    let held = hold(&store).await;
    let tasks = join_all(writes.map(|write| store.write_task(write)));
    let (tasks, undone, kept, ()) = tokio::join!(tasks, undone, store.put(note("kept")), async { drop(held) });

    assert!(matches!(tasks[..], [Ok(()), Err(Error::Conflict), Err(Error::Unavailable(_)), Ok(())]), "{tasks:?}");
    assert!(undone.is_err() && kept.is_ok());
    assert_eq!(store.list::<Note>("", 9).await.unwrap(), [note("kept")]);
    assert!(log(&store, "broken").await.is_empty());
    assert_eq!(store.task_counts(&["a"]).await.unwrap()["a"].sum(|_| true), 2);
    assert_eq!(store.feed().subscribe(0).next().await.unwrap().changes.len(), 3);
}

#[tokio::test]
async fn work_that_panics_fails_alone() {
    let (store, _database) = store().await;
    let outcome = store.modify("n", |found: &mut Option<Note>| found.take().expect("a mistake of the caller's"));
    assert!(outcome.await.is_err());
    assert_eq!(increment(&store, "n").await, 1);
}

#[tokio::test]
async fn a_full_queue_says_so_and_recovers() {
    let (store, _database) = store().await;
    let held = hold(&store).await;
    let mut writes = (0..100_000).map(|n| store.write_task(plain_task(&n.to_string())).now_or_never());
    assert_eq!(writes.find_map(|answer| answer), Some(Err(Error::Overloaded)));
    drop(held);
    store.feed().subscribe(0).next().await.unwrap();
    assert!(store.put(note("n")).now_or_never().is_none(), "there is room again");
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn two_racing_writers_that_retry_lose_nothing() {
    let (store, _database) = store().await;
    store.write_task(plain_task("t")).await.unwrap();
    let writer = async |store: Store, name: &'static str| {
        for _ in 0..20 {
            loop {
                let mut seen = plain_task("t");
                seen.row.version = log(&store, "t").await.len() as i64;
                match store.write_task(TaskWrite { entries: name.into(), ..moved(&seen, State::Submitted) }).await {
                    Err(Error::Conflict) => continue,
                    outcome => break outcome.unwrap(),
                }
            }
            increment(&store, "n").await;
        }
    };
    for finished in join_all(["one", "other"].map(|name| tokio::spawn(writer(store.clone(), name)))).await {
        finished.unwrap();
    }
    let entries = log(&store, "t").await;
    assert_eq!((entries.len(), entries.iter().filter(|entry| *entry == "one").count()), (41, 20));
    assert_eq!(increment(&store, "n").await, 41);
}
