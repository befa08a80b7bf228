//! Lists of tasks, checked against the same filters applied in memory.

use oacp_protocol::{State, Timestamp};
use oacp_store::{ScopeQuery, Store, TaskFilter, TaskRow};

use crate::fixtures::{ids, store, task, write_all};

fn key(prefix: &str, number: usize, period: usize) -> Option<String> {
    Some(format!("{prefix}{}", number % period)).filter(|_| number % period != period - 1)
}

/// Tasks whose columns cycle at different periods, newest first.
async fn ledger(store: &Store) -> Vec<TaskRow> {
    let write = |n: usize| {
        task(&format!("t{n}"), |row| {
            (row.seq, row.state, row.updated_at) = (n as i64, State::ALL[n % 11], Timestamp(n as i64 % 13));
            (row.agent_id, row.direction) = (format!("a{}", n % 3), ["inbound", "outbound"][n / 2 % 2]);
            (row.conversation_id, row.parent_id) = (key("t", n + 4, 5), key("p", n, 7));
            (row.broadcast_id, row.scope) = (key("b", n / 3, 3), key("s", n / 5, 3));
            // No scope holds tasks of both directions.
            row.scope = row.scope.take().map(|scope| if row.direction == "inbound" { scope } else { scope + " out" });
            (row.context_id, row.remote_id) = (key("c", n / 7, 3), key("r", n, 2));
        })
    };
    let writes: Vec<_> = (0..330).rev().map(write).collect();
    write_all(store, writes.clone()).await;
    writes.into_iter().map(|write| write.row).collect()
}

type Predicate = fn(&TaskRow) -> bool;
type Condition = (fn(&mut TaskFilter), Predicate);

fn is(value: &Option<String>, wanted: &str) -> bool {
    value.as_deref() == Some(wanted)
}

const CONDITIONS: [Condition; 13] = [
    (|_| {}, |_| true),
    (|filter| filter.agent_id = Some("a1".into()), |row| row.agent_id == "a1"),
    (|filter| filter.states = vec![State::Working, State::Submitted], |row| row.state.is_running()),
    (|filter| filter.direction = Some("inbound"), |row| row.direction == "inbound"),
    (
        |filter| filter.conversation_id = Some("t0".into()),
        |row| row.conversation_id.as_ref().unwrap_or(&row.id) == "t0",
    ),
    (|filter| filter.parent_id = Some("p1".into()), |row| is(&row.parent_id, "p1")),
    (|filter| filter.broadcast_id = Some("b1".into()), |row| is(&row.broadcast_id, "b1")),
    (|filter| filter.scope = Some("s0".into()), |row| is(&row.scope, "s0")),
    (|filter| filter.context_id = Some("c1".into()), |row| is(&row.context_id, "c1")),
    (|filter| filter.remote_id = Some("r0".into()), |row| is(&row.remote_id, "r0")),
    (|filter| filter.updated_before = Some(Timestamp(6)), |row| row.updated_at.0 < 6),
    (|filter| filter.before_seq = Some(200), |row| row.seq < 200),
    (|filter| filter.before_seq = Some(12), |row| row.seq < 12),
];

#[tokio::test]
async fn every_pair_of_filters_gives_the_newest_matches() {
    let (store, _database) = store().await;
    let rows = ledger(&store).await;
    for (position, (first, first_holds)) in CONDITIONS.iter().enumerate() {
        for (second, second_holds) in &CONDITIONS[position..] {
            let mut filter = TaskFilter::default();
            first(&mut filter);
            second(&mut filter);
            let matches = rows.iter().filter(|row| first_holds(row) && second_holds(row));
            let expected: Vec<&str> = matches.take(20).map(|row| &*row.id).collect();
            assert_eq!(ids(&store, &filter, 20).await, expected, "{filter:?}");
        }
    }
}

#[tokio::test]
async fn a_callers_tasks_page_by_last_update_without_loss_among_ties() {
    let (store, _database) = store().await;
    let mut rows = ledger(&store).await;
    rows.retain(|row| is(&row.scope, "s0"));
    rows.sort_by_key(|row| std::cmp::Reverse((row.updated_at, row.seq)));
    let all = || ScopeQuery { scope: "s0".into(), ..ScopeQuery::default() };
    let cases: [(_, Predicate); 4] = [
        (all(), |_| true),
        (ScopeQuery { context_id: Some("c1".into()), ..all() }, |row| is(&row.context_id, "c1")),
        (ScopeQuery { state: Some(State::Failed), ..all() }, |row| row.state == State::Failed),
        (ScopeQuery { updated_after: Some(Timestamp(9)), ..all() }, |row| row.updated_at.0 >= 9),
    ];
    for (mut query, holds) in cases {
        let matches: Vec<&TaskRow> = rows.iter().filter(|row| holds(row)).collect();
        for expected in matches.chunks(7) {
            let (page, total) = store.scope_tasks(&query, 7).await.unwrap();
            assert!(page.iter().map(|found| &found.id).eq(expected.iter().map(|row| &row.id)), "{query:?}");
            assert_eq!(total, matches.len() as i64);
            query.after = expected.last().map(|row| (row.updated_at, row.seq));
        }
        assert!(store.scope_tasks(&query, 7).await.unwrap().0.is_empty());
    }
}

#[tokio::test]
async fn waiting_and_silent_tasks_are_counted() {
    let (store, _database) = store().await;
    let rows = ledger(&store).await;
    let waiting = rows.iter().filter(|row| row.state.is_waiting() && row.direction == "outbound").count();
    let silent = rows.iter().filter(|row| row.state.is_running() && row.updated_at.0 < 5).count();
    assert_eq!(store.count_unattended(Timestamp(5)).await, Ok((waiting as i64, silent as i64)));
}
