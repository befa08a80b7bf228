use oacp_protocol::{Cause, Change, Event, Json, State, Tracked, parts_text};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::arbitrary;
use crate::fixtures::{after, answer, chunk, snapshot, status, step};

fn history() -> impl Strategy<Value = Vec<(Event, Cause)>> {
    vec((arbitrary::event(true), select(&[Cause::Opening, Cause::Answer, Cause::Update, Cause::Update][..])), 0..8)
}

/// The updates that a task sends on its way to the answer `abc`.
fn updates_in_any_order() -> impl Strategy<Value = Vec<Event>> {
    let updates = vec![
        snapshot(State::Submitted, &[]),
        status(State::Submitted, None),
        status(State::Working, Some("thinking")),
        chunk("x", "a", false),
        chunk("x", "b", true),
        snapshot(State::Working, &[("x", "ab")]),
        status(State::InputRequired, Some("go on?")),
        chunk("x", "c", true),
        snapshot(State::Completed, &[("x", "abc")]),
    ];
    Just(updates).prop_shuffle()
}

proptest! {
    #![proptest_config(arbitrary::config())]

    #[test]
    fn any_order_of_stale_updates_ends_the_same(updates in updates_in_any_order()) {
        let mut tracked = after([]);
        for update in updates {
            step(&mut tracked, update, Cause::Update);
            prop_assert_ne!(tracked.task.status.state, State::Submitted);
        }
        prop_assert_eq!((tracked.task.status.state, answer(&tracked)), (State::Completed, "abc".into()));
    }

    #[test]
    fn a_finished_task_never_changes_and_no_update_changes_a_known_id(events in history()) {
        let mut tracked = Tracked::default();
        for (event, cause) in events {
            let before = tracked.task.clone();
            let changes = step(&mut tracked, event, cause);
            prop_assert!(!before.status.state.is_finished() || changes.is_empty());
            if cause == Cause::Update {
                prop_assert!(before.id.is_empty() || before.id == tracked.task.id);
                prop_assert!(before.context_id.is_none() || before.context_id == tracked.task.context_id);
            }
        }
    }

    #[test]
    fn stored_changes_replay_to_the_same_task(events in history()) {
        let (mut live, mut replayed) = (Tracked::default(), Tracked::default());
        for (event, cause) in events {
            let stored = Json::of(&step(&mut live, event, cause));
            serde_json::from_str::<Vec<Change>>(stored.get()).unwrap().iter().for_each(|change| replayed.apply(change));
        }
        prop_assert_eq!((live.task, live.progress), (replayed.task, replayed.progress));
    }

    #[test]
    fn a_second_poll_with_the_same_answer_changes_nothing(events in history(), task in arbitrary::task(true)) {
        let mut tracked = Tracked::default();
        for (event, cause) in events.into_iter().chain([(Event::Task(task.clone()), Cause::Answer)]) {
            step(&mut tracked, event, cause);
        }
        prop_assert_eq!(tracked.reduce(Event::Task(task), Cause::Update), []);
    }

    #[test]
    fn polls_among_chunks_never_double_or_lose_text(pieces in vec((arbitrary::text(), 0..3u8), 0..12)) {
        let (mut tracked, mut whole) = (after([]), String::new());
        for (piece, how) in pieces {
            whole += &piece;
            let (streamed, polled) = (chunk("x", &piece, true), snapshot(State::Working, &[("x", &whole)]));
            let events = [(how != 0).then_some(streamed), (how != 1).then_some(polled)];
            for event in events.into_iter().flatten() {
                step(&mut tracked, event, Cause::Update);
            }
            prop_assert_eq!(&answer(&tracked), &whole);
        }
    }

    #[test]
    fn a_limited_answer_is_the_start_of_the_whole(
        task in arbitrary::task(true),
        parts in vec(arbitrary::part(true), 0..6),
        limit in 0..30usize,
    ) {
        let start = |whole: String| whole.chars().take(limit).collect::<String>();
        let mut tracked = Tracked::default();
        step(&mut tracked, Event::Task(task), Cause::Answer);
        prop_assert_eq!(tracked.answer_text(limit), start(answer(&tracked)));
        prop_assert_eq!(parts_text(&parts, limit), start(parts_text(&parts, usize::MAX)));
    }
}
