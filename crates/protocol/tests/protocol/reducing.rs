use oacp_protocol::{Artifact, Cause, Change, Event, Json, Message, Part, Role, State, Tracked};
use serde_json::json;

use crate::fixtures::{after, answer, chunk, event, snapshot, status, step};

fn message(text: &str, task_id: Option<&str>) -> Event {
    let (context_id, task_id) = (Some("c".into()), task_id.map(String::from));
    Event::Message(Message { context_id, task_id, ..Message::new(Role::Agent, vec![Part::text(text)]) })
}

#[test]
fn append_extends_or_creates() {
    let tracked = after([chunk("x", "He", true), chunk("y", "Bye", true), chunk("x", "llo", true)]);
    assert_eq!(answer(&tracked), "Hello\n\nBye");
    assert_eq!(tracked.task.artifacts["x"].parts.len(), 1);
}

#[test]
fn a_chunk_without_append_replaces() {
    assert_eq!(answer(&after([chunk("x", "draft", false), chunk("x", "final", false)])), "final");
}

#[test]
fn chunks_without_an_id_extend_the_last_artifact_or_start_one() {
    assert_eq!(answer(&after([chunk("", "a", false), chunk("", "b", true), chunk("", "c", false)])), "ab\n\nc");
}

#[test]
fn a_last_chunk_with_no_parts_only_marks_the_end() {
    for append in [true, false] {
        let end = |id| Event::artifact(Artifact::new(id, vec![]), append, true);
        let tracked = after([chunk("x", "kept", false), end("x"), end("unknown")]);
        assert_eq!((answer(&tracked), tracked.task.artifacts.len()), ("kept".into(), 1));
    }
}

#[test]
fn a_snapshot_with_no_artifacts_erases_nothing() {
    assert_eq!(answer(&after([chunk("x", "kept", false), snapshot(State::Completed, &[])])), "kept");
}

#[test]
fn streamed_chunks_give_way_to_a_different_whole() {
    let whole = |id| snapshot(State::Completed, &[(id, "The whole")]);
    assert_eq!(answer(&after([chunk("x", "Some chunks", true), whole("x")])), "The whole");
    assert_eq!(answer(&after([chunk("x", "Some chunks", true), whole("other")])), "The whole");
}

#[test]
fn an_artifact_that_is_resent_as_it_grows_is_stored_by_its_new_end() {
    let long = "x".repeat(10_000);
    for grown in [chunk("x", &format!("{long}!"), false), snapshot(State::Working, &[("x", &format!("{long}!"))])] {
        let mut tracked = after([chunk("x", &long, false)]);
        assert!(Json::of(&step(&mut tracked, grown, Cause::Update)).get().len() < 200);
        assert_eq!(answer(&tracked), format!("{long}!"));
    }
}

#[test]
fn a_state_settles_the_task_whatever_final_says() {
    let update = |state, last| event(json!({"kind": "status-update", "status": {"state": state}, "final": last}));
    assert_eq!(after([update("working", true)]).task.status.state, State::Working);
    assert_eq!(after([update("input-required", false)]).task.status.state, State::InputRequired);
    assert_eq!(after([update("completed", false), update("working", false)]).task.status.state, State::Completed);
}

#[test]
fn updates_count_in_order_of_arrival_whatever_their_times() {
    let at = |state, time| event(json!({"statusUpdate": {"status": {"state": state, "timestamp": time}}}));
    let tracked = after([at("working", "2030-01-01T00:00:00Z"), at("completed", "2001-01-01T00:00:00Z")]);
    assert_eq!(tracked.task.status.state, State::Completed);
}

#[test]
fn a_lone_message_is_a_reply_that_keeps_its_context() {
    for (cause, task_id) in [(Cause::Answer, None), (Cause::Opening, None), (Cause::Answer, Some("t"))] {
        let mut tracked = Tracked::default();
        step(&mut tracked, message("Hello", task_id), cause);
        if cause == Cause::Opening {
            tracked.reply().unwrap().iter().for_each(|change| tracked.apply(change));
        }
        let task = &tracked.task;
        assert_eq!((task.status.state, &*task.id, task.context_id.as_deref()), (State::Replied, "", Some("c")));
        assert_eq!(answer(&tracked), "Hello");
    }
}

#[test]
fn a_message_in_the_middle_of_a_task_is_recorded_and_the_task_goes_on() {
    let tracked = after([message("One moment", None), chunk("x", "Done", false)]);
    assert_eq!((tracked.task.status.state, tracked.task.history.len()), (State::Working, 1));
    assert_eq!(answer(&tracked), "Done");

    let mut announced = Tracked::default();
    step(&mut announced, message("Starting", Some("t")), Cause::Opening);
    assert!(announced.task.status.state.is_running());
}

#[test]
fn notes_of_progress_are_bounded_and_apart_from_the_answer() {
    let tokens = (0..1000).map(|n| status(State::Working, Some(&format!("Step {n}"))));
    let tracked = after(tokens.chain([status(State::Completed, Some("Done"))]));
    assert_eq!((tracked.progress.len(), tracked.task.history.len()), (200, 1));
    assert_eq!(tracked.progress.back().unwrap().parts, [Part::text("Step 999")]);
    assert_eq!(answer(&tracked), "Done");
}

#[test]
fn empty_ids_never_overwrite_known_ones() {
    let tracked = after([
        event(json!({"kind": "", "taskId": "", "contextId": "", "status": {"state": "working"}})),
        event(json!({"task": {"id": "", "contextId": null, "status": {"state": "completed"}}})),
    ]);
    let task = tracked.task;
    assert_eq!((&*task.id, task.context_id.as_deref(), task.status.state), ("t", Some("c"), State::Completed));
}

#[test]
fn a_follow_up_answered_under_a_new_task_id_is_followed_there() {
    let mut tracked = after([status(State::InputRequired, None)]);
    let other = || event(json!({"task": {"id": "new", "status": {"state": "submitted"}}}));
    assert_eq!(tracked.reduce(other(), Cause::Update), [], "news of another task is not ours");
    assert_eq!(step(&mut tracked, other(), Cause::Answer)[0], Change::TaskId("new".into()));
    assert_eq!(tracked.task.status.state, State::Submitted);
}

#[test]
fn only_our_own_message_takes_a_waiting_task_back_to_submitted() {
    let tracked = after([status(State::InputRequired, None)]);
    assert_eq!(tracked.reduce(snapshot(State::Submitted, &[]), Cause::Update), []);
    assert_eq!(tracked.reduce(snapshot(State::Submitted, &[]), Cause::Answer).len(), 1);
}

#[test]
fn a_poll_that_mints_new_times_and_message_ids_is_no_news() {
    let poll = |n: u8| {
        let message = json!({"messageId": n, "role": "agent", "parts": [{"text": "Busy"}]});
        let status = json!({"state": "working", "message": message, "timestamp": format!("2027-01-0{n}T00:00:00Z")});
        event(json!({"id": "t", "status": status}))
    };
    assert_eq!(after([poll(1)]).reduce(poll(2), Cause::Update), []);
}

#[test]
fn an_unknown_task_can_still_be_resolved() {
    let tracked = after([status(State::Unknown, None), snapshot(State::Completed, &[("x", "Found")])]);
    assert_eq!((tracked.task.status.state, answer(&tracked)), (State::Completed, "Found".into()));
}

/// A working task with these messages, each with a fresh id. `?` is the caller's.
fn minted(texts: &[&str]) -> Event {
    let Event::Task(mut task) = snapshot(State::Working, &[]) else { unreachable!() };
    let role = |text| if text == "?" { Role::User } else { Role::Agent };
    task.history = texts.iter().map(|text| Message::new(role(*text), vec![Part::text(*text)])).collect();
    Event::Task(task)
}

#[test]
fn history_with_fresh_ids_is_news_only_as_often_as_it_is_said() {
    let mut tracked = after([]);
    for (texts, news) in [(&["?", "ok"][..], 1), (&["?", "ok"], 0), (&["?", "ok", "ok"], 1), (&["ok", "ok"], 0)] {
        assert_eq!(step(&mut tracked, minted(texts), Cause::Update).len(), news, "{texts:?}");
    }
    tracked.record(&Message::new(Role::User, vec![Part::text("?")]));
    for (texts, news) in [(&["?", "ok"][..], 1), (&["?", "ok", "ok", "?", "ok"], 0)] {
        assert_eq!(step(&mut tracked, minted(texts), Cause::Update).len(), news, "{texts:?}");
    }
}

#[test]
fn an_appended_chunk_adds_its_weight_less_the_overlap() {
    let labelled = |name: &str, parts| Artifact { name: Some(name.into()), ..Artifact::new("x", parts) };
    let file = Part::file("f", "a/b", b"bytes");
    let first = labelled("first name", vec![Part::text("a")]);
    let chunk = labelled("second", vec![Part::text("b"), file, Part::text("c"), Part::text("d")]);
    let expected = first.weight() + chunk.weight() - first.overlap(&chunk);
    let tracked = after([Event::artifact(first, false, false), Event::artifact(chunk, true, false)]);
    assert_eq!(tracked.task.artifacts["x"].weight(), expected);
}
