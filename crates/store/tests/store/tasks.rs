use std::time::Duration;

use oacp_protocol::{State, Timestamp};
use oacp_store::{Error, Store, TaskFilter, TaskWrite, next_seq, seq_at};

use crate::fixtures::{ids, log, moved, plain_task, store, task, write_all};

async fn counts(store: &Store, agent: &str) -> Vec<(State, i64)> {
    store.task_counts(&[agent]).await.unwrap().remove(agent).unwrap_or_default().by_state.into_iter().collect()
}

#[test]
fn sequence_numbers_rise_and_follow_the_clock() {
    let floor = seq_at(Timestamp::now());
    let numbers: Vec<i64> = (0..1000).map(|_| next_seq()).collect();
    assert!(floor <= numbers[0] && numbers.is_sorted_by(|a, b| a < b));
}

#[tokio::test]
async fn a_log_grows_by_commits_and_is_read_from_any_version() {
    let (store, _database) = store().await;
    let created = plain_task("t");
    let working = moved(&created, State::Working);
    for write in [created, working.clone(), moved(&working, State::Completed)] {
        store.write_task(write).await.unwrap();
    }
    assert_eq!(log(&store, "t").await, ["created", "working", "completed"]);
    assert_eq!(store.task_log("t", 2).await.unwrap().unwrap().commits, ["completed"]);
    assert!(store.task_log("t", 3).await.unwrap().unwrap().commits.is_empty());
    assert!(store.task_log("other", 0).await.unwrap().is_none());
}

#[tokio::test]
async fn a_write_from_any_other_version_is_a_conflict_and_leaves_nothing() {
    let (store, _database) = store().await;
    let created = plain_task("t");
    let working = moved(&created, State::Working);
    assert_eq!(store.write_task(working.clone()).await, Err(Error::Conflict));
    store.write_task(created.clone()).await.unwrap();
    assert_eq!(store.write_task(moved(&working, State::Failed)).await, Err(Error::Conflict));
    store.write_task(working).await.unwrap();
    assert_eq!(store.write_task(moved(&created, State::Failed)).await, Err(Error::Conflict));
    assert_eq!(store.write_task(created).await, Err(Error::Conflict));
    assert_eq!(log(&store, "t").await, ["created", "working"]);
    assert_eq!(counts(&store, "a").await, [(State::Working, 1)]);
}

#[tokio::test]
async fn many_rows_with_and_without_nulls_go_in_one_write() {
    let (store, _database) = store().await;
    let created: Vec<TaskWrite> = (0..203).map(|n| plain_task(&format!("t{n}"))).collect();
    let mut updates: Vec<TaskWrite> = created.iter().map(|write| moved(write, State::Working)).collect();
    for write in updates.iter_mut().skip(100).step_by(2) {
        (write.row.owner, write.row.remote_id) = (Some(store.replica_id()), Some("r\0".into()));
    }
    write_all(&store, created).await;
    write_all(&store, updates).await;
    assert_eq!(counts(&store, "").await, [(State::Working, 203)]);
    assert_eq!(store.claimable_tasks().await.unwrap().len(), 52);
    assert_eq!(ids(&store, &TaskFilter { remote_id: Some("r\0".into()), ..TaskFilter::default() }, 99).await.len(), 52);
}

#[tokio::test]
async fn one_task_works_in_a_callers_context_at_a_time() {
    let (store, _database) = store().await;
    let start = |id, scope: &str| {
        let write = task(id, |row| {
            (row.scope, row.context_id, row.state) = (Some(scope.into()), Some("c".into()), State::Working);
        });
        TaskWrite { alone_in_context: true, ..write }
    };
    let outcomes = tokio::join!(store.write_task(start("first", "ada")), store.write_task(start("second", "ada")));
    assert!(matches!(outcomes, (Ok(()), Err(Error::Busy)) | (Err(Error::Busy), Ok(()))), "{outcomes:?}");
    assert_eq!(store.write_task(start("elsewhere", "bob")).await, Ok(()));
    let winner = if outcomes.0.is_ok() { "first" } else { "second" };
    store.write_task(moved(&start(winner, "ada"), State::Completed)).await.unwrap();
    assert_eq!(store.write_task(start("third", "ada")).await, Ok(()));
}

#[tokio::test]
async fn counts_follow_writes_and_deletions() {
    let (store, _database) = store().await;
    let of = |id, agent: &str, time| task(id, |row| (row.agent_id, row.updated_at) = (agent.into(), Timestamp(time)));
    write_all(&store, vec![of("x", "a", 20), of("y", "a", 10), of("z", "b", 30)]).await;
    store.write_task(moved(&of("x", "a", 99), State::Completed)).await.unwrap();
    assert_eq!(counts(&store, "").await, [(State::Submitted, 2), (State::Completed, 1)]);
    let found = store.task_counts(&["a", "idle"]).await.unwrap();
    assert_eq!((found.len(), found["a"].sum(State::is_active), found["a"].last_task_at), (1, 1, Some(Timestamp(20))));
    assert!(store.task_counts(&[]).await.unwrap().is_empty());

    assert_eq!(store.delete_tasks(vec!["x".into(), "z".into(), "absent".into()]).await, Ok(2));
    assert_eq!(counts(&store, "").await, [(State::Submitted, 1)]);
    store.write_task(plain_task("x")).await.unwrap();
    assert_eq!(log(&store, "x").await, ["created"], "the old log went with its task");
}

#[tokio::test]
async fn outcomes_are_kept_by_hour_and_duration_for_a_month() {
    let (store, _database) = store().await;
    let now = Timestamp::now();
    let ended = |id, agent: &str, state, at| {
        let write = task(id, |row| (row.agent_id, row.state, row.updated_at) = (agent.into(), state, at));
        TaskWrite { ended_after: Some(Duration::from_secs(1)), ..write }
    };
    let writes = vec![
        ended("1", "a", State::Failed, now),
        ended("2", "b", State::Failed, now),
        ended("3", "b", State::Error, now),
        ended("4", "c", State::Completed, now),
        ended("5", "old", State::Failed, Timestamp(0)),
    ];
    write_all(&store, writes).await;
    let outcomes = store.outcomes(now).await.unwrap();
    let failed = outcomes.iter().find(|row| row.state == State::Failed).unwrap();
    assert_eq!((outcomes.len(), failed.count, failed.duration.as_millis()), (3, 2, 1024));
    assert_eq!(failed.hour.0, now.0 - now.0 % 3_600_000);
    assert_eq!(store.most_failing(Timestamp(0), 9).await.unwrap().len(), 3);
    store.sweep().await.unwrap();
    assert_eq!(store.most_failing(Timestamp(0), 9).await.unwrap(), [("b".into(), 2), ("a".into(), 1)]);
}
