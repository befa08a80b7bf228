//! An answer is the same however it is cut into events, and whether it is streamed, polled or read after a restart.

use oacp_protocol::{
    Artifact, Cause, Change, Event, Findings, Json, Message, Part, Quirk, Role, State, Status, Tracked,
};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::json;

use crate::arbitrary;
use crate::fixtures::{answer, event, quirks, snapshot, status, step};

const TEXTS: [&str; 4] = [
    "High water is at six, and again at half past six. Leave the harbour before noon, and mind the bar.",
    "# Tides\n\n- **Monday**: 4.2 m\n- Tuesday: 4.0 m\n\nSee https://example.org/tides?day=2 for the rest.\n",
    "満潮は六時です。正午までに港を出てください。潮の流れに注意してください。",
    "no no no no, ha ha ha ha, and so on and so on and so on",
];

/// A way in which agents send the pieces of a text.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Carrier {
    Chunks,
    ArtifactEach,
    Statuses,
    Messages,
}

fn said(id: &str, text: &str) -> Message {
    Message { message_id: id.into(), ..Message::new(Role::Agent, vec![Part::text(text)]) }
}

fn request(text: &str) -> Message {
    Message { role: Role::User, ..said(text, text) }
}

fn named(id: &str, name: &str, parts: Vec<Part>) -> Artifact {
    Artifact { name: Some(name.into()), ..Artifact::new(id, parts) }
}

fn working(message: Message) -> Event {
    Event::status(Status { state: State::Working, message: Some(message), timestamp: None })
}

impl Carrier {
    fn streamed(self, number: usize, piece: &str) -> Event {
        let parts = vec![Part::text(piece)];
        match self {
            Self::Chunks => Event::artifact(named("a", "reply", parts), number > 0, false),
            Self::ArtifactEach => Event::artifact(named(&number.to_string(), "reply", parts), false, false),
            Self::Statuses => working(said(&number.to_string(), piece)),
            Self::Messages => Event::Message(said("m", piece)),
        }
    }

    /// The task as the official Python SDK stores it after these pieces.
    fn stored(self, state: State, pieces: &[String]) -> Event {
        let Event::Task(mut task) = snapshot(state, &[]) else { unreachable!() };
        let numbered = pieces.iter().enumerate().map(|(number, piece)| (number.to_string(), piece));
        task.history.push(request("hi"));
        match self {
            Self::Chunks if pieces.is_empty() => {}
            Self::Chunks => {
                drop(task.artifacts.insert("a".into(), named("a", "reply", pieces.iter().map(Part::text).collect())))
            }
            Self::ArtifactEach => task
                .artifacts
                .extend(numbered.map(|(id, piece)| (id.clone(), named(&id, "reply", vec![Part::text(piece)])))),
            Self::Statuses => {
                task.history.extend(numbered.map(|(id, piece)| said(&id, piece)));
                task.status.message = task.history.pop_if(|last| state.is_running() && last.role == Role::Agent);
            }
            Self::Messages if state.is_running() => {}
            Self::Messages => task.history.push(said("m", &pieces.concat())),
        }
        Event::Task(task)
    }
}

/// A task that was asked "hi", after these events and as its stored changes replay.
fn asked(events: impl IntoIterator<Item = Event>) -> Tracked {
    let mut live = Tracked::default();
    live.record(&request("hi"));
    let mut replayed = live.clone();
    for event in [snapshot(State::Working, &[])].into_iter().chain(events) {
        let stored = Json::of(&step(&mut live, event, Cause::Update));
        serde_json::from_str::<Vec<Change>>(stored.get()).unwrap().iter().for_each(|change| replayed.apply(change));
    }
    assert_eq!(live.task, replayed.task);
    replayed
}

fn completed(events: impl IntoIterator<Item = Event>) -> Tracked {
    asked(events.into_iter().chain([status(State::Completed, None)]))
}

fn transcript(tracked: &Tracked) -> Vec<String> {
    tracked.transcript().iter().map(|passage| passage.text(usize::MAX)).filter(|text| !text.is_empty()).collect()
}

fn findings(tracked: &Tracked) -> Vec<Quirk> {
    let mut findings = Findings::default();
    tracked.note_findings(&mut findings);
    quirks(&findings)
}

fn cut<T: Clone>(whole: &[T], lengths: &[usize]) -> Vec<Vec<T>> {
    let mut rest = whole;
    let pieces = lengths
        .iter()
        .cycle()
        .map_while(|length| rest.split_off(..rest.len().min(*length)).filter(|piece| !piece.is_empty()));
    pieces.map(<[T]>::to_vec).collect()
}

proptest! {
    #![proptest_config(arbitrary::config())]

    #[test]
    fn a_text_is_the_same_however_it_is_cut_and_heard(
        text in select(&TEXTS[..]),
        lengths in vec(1..6usize, 1..8),
        carrier in select(&[Carrier::Chunks, Carrier::ArtifactEach, Carrier::Statuses, Carrier::Messages][..]),
        heard in 0..12usize,
        polled in vec(0..12usize, 0..3),
    ) {
        let pieces = cut(&text.chars().collect::<Vec<_>>(), &lengths);
        let pieces: Vec<String> = pieces.into_iter().map(String::from_iter).collect();
        let stream = || pieces.iter().enumerate().map(|(number, piece)| carrier.streamed(number, piece));
        let polls = polled.iter().scan(heard, |seen, more| {
            *seen = pieces.len().min(*seen + more);
            Some(carrier.stored(State::Working, &pieces[..*seen]))
        });
        let end = || carrier.stored(State::Completed, &pieces);
        let ways = [
            completed(stream()),
            asked(stream().chain([end()])),
            asked([end()]),
            asked(stream().take(heard).chain(polls).chain([end()])),
        ];
        for (way, tracked) in ways.iter().enumerate() {
            prop_assert_eq!(answer(tracked), text, "way {}", way);
            prop_assert_eq!(transcript(tracked), ["hi", text], "way {}", way);
        }
    }

    #[test]
    fn a_file_is_the_same_however_it_is_cut_and_heard(
        bytes in vec(any::<u8>(), 1..200),
        lengths in vec(1..40usize, 1..5),
        cuts_the_base64 in any::<bool>(),
    ) {
        let whole = Part::file("tides.bin", "application/octet-stream", &bytes);
        let oacp_protocol::Content::Raw(encoded) = &whole.content else { unreachable!() };
        let slice = |piece| Part { content: oacp_protocol::Content::Raw(String::from_utf8(piece).unwrap()), ..whole.clone() };
        let parts: Vec<Part> = match cuts_the_base64 {
            true => cut(encoded.as_bytes(), &lengths).into_iter().map(slice).collect(),
            false => cut(&bytes, &lengths).iter().map(|piece| Part::file("tides.bin", "application/octet-stream", piece)).collect(),
        };
        let chunks = parts.iter().map(|part| Event::artifact(Artifact::new("f", vec![part.clone()]), true, false));
        let stored = Event::artifact(Artifact::new("f", parts.clone()), false, true);
        for tracked in [completed(chunks), completed([stored])] {
            let files: Vec<_> = tracked.answer().files().map(|file| (file.name, file.size(), file.bytes())).collect();
            prop_assert_eq!(files, [(Some("tides.bin"), bytes.len(), Some(bytes.clone()))]);
        }
    }
}

#[test]
fn each_way_of_sending_pieces_is_a_finding_but_the_right_one() {
    let expected = [
        (Carrier::Chunks, vec![]),
        (Carrier::ArtifactEach, vec![Quirk::ArtifactPerPiece]),
        (Carrier::Statuses, vec![Quirk::AnswerInProgress]),
        (Carrier::Messages, vec![Quirk::MessagePerPiece]),
    ];
    for (carrier, quirks) in expected {
        assert_eq!(findings(&completed([carrier.streamed(0, "The "), carrier.streamed(1, "tide")])), quirks);
    }
}

#[test]
fn the_whole_after_its_pieces_and_the_text_so_far_are_not_doubled() {
    let whole_last = ["The ", "tide ", "turns.", "The tide turns."];
    let growing = ["The", "The tide", "The tide turns.", "The tide turns."];
    for pieces in [whole_last, growing] {
        for carrier in [Carrier::ArtifactEach, Carrier::Statuses, Carrier::Messages] {
            let tracked = completed(pieces.iter().enumerate().map(|(number, piece)| carrier.streamed(number, piece)));
            assert_eq!(transcript(&tracked), ["hi", "The tide turns."], "{carrier:?} {pieces:?}");
            assert_eq!(answer(&tracked), "The tide turns.");
        }
    }
}

#[test]
fn working_states_are_the_answer_only_where_there_is_no_other() {
    let cases: [(&[&str], Option<&str>, &str); 14] = [
        (&["Reading the tables.", "Found 3 tides."], None, "Reading the tables.\nFound 3 tides."),
        (&["step 1", "step 2"], None, "step 1\nstep 2"),
        (&["Searching", "Searching", "Writing"], None, "Searching\nWriting"),
        (&["Looking it up...", "The", " tide"], None, "The tide"),
        (&["10%", "50%", "100%"], None, "10%\n50%\n100%"),
        (&["正在搜索资料", "正在阅读文件"], None, "正在搜索资料\n正在阅读文件"),
        (&["Calling tool get_tides", "The", " tide"], None, "The tide"),
        (&["The", " tide"], Some("Done"), "The tide"),
        (&["今天天气很好。", "我们去公园吧！"], None, "今天天气很好。我们去公园吧！"),
        (&["ri", "ght"], None, "right"),
        (&["The tide tu", "rns at six."], None, "The tide turns at six."),
        (&["The", " tide"], Some("At six."), "At six."),
        (&["The", " tide"], Some("Task completed successfully"), "The tide"),
        (&["Reading the tables.", "Found 3 tides."], Some("Done"), "Done"),
    ];
    for (notes, note, expected) in cases {
        let notes = notes.iter().map(|text| working(said("same", text)));
        assert_eq!(answer(&asked(notes.chain([status(State::Completed, note)]))), expected);
    }
    let tokens = ["The", " tide"].map(|text| working(said("same", text)));
    let artifact = Event::artifact(Artifact::new("a", vec![Part::text("At six.")]), false, true);
    assert_eq!(transcript(&completed(tokens.into_iter().chain([artifact]))), ["hi", "At six."]);
}

#[test]
fn artifacts_that_are_no_pieces_stay_apart() {
    let cases = [
        [("reply", "The "), ("notes", "tide")],
        [("result", "12"), ("result", "34")],
        [("result", "alice@example.org"), ("result", "robert@example.org")],
        [("result", "PASS"), ("result", "FAIL")],
        [("result", r#"{"a":1}"#), ("result", r#"{"a":2}"#)],
        [("reply", "High water is at six."), ("reply", "Low water is at noon.")],
    ];
    for case in cases {
        let made = case.map(|(name, text)| Event::artifact(named(text, name, vec![Part::text(text)]), false, false));
        assert_eq!(answer(&completed(made)), format!("{}\n\n{}", case[0].1, case[1].1));
    }
}

#[test]
fn pieces_of_a_message_go_on_after_a_thought_of_another_id() {
    let messages = [said("m", "The "), said("thought", "Hm."), said("m", "tide")];
    assert_eq!(answer(&completed(messages.map(Event::Message))), "The tide");
}

#[test]
fn a_reply_is_all_its_pieces_and_not_what_came_before() {
    let mut tracked = Tracked::default();
    for message in [said("a", "One moment."), said("m", ""), said("m", "The "), said("m", "tide"), said("m", "")] {
        step(&mut tracked, Event::Message(message), Cause::Opening);
    }
    tracked.reply().unwrap().iter().for_each(|change| tracked.apply(change));
    assert_eq!(tracked.task.status.state, State::Replied);
    assert_eq!(tracked.task.status.message.as_ref().unwrap().parts, [Part::text("The tide")]);
    assert_eq!(transcript(&tracked), ["One moment.", "The tide"]);
}

#[test]
fn a_stock_line_gives_way_to_this_turns_answer_in_the_history() {
    let results = json!({"role": "agent", "parts": [{"data": {"tool_results": [{"toolCallId": "1"}]}}]});
    let history = json!([request("hi"), said("1", "Let me see. "), results, said("2", "At six.")]);
    let cases = [
        ("Task completed successfully", "At six."),
        ("Done", "At six.\n\nDone"),
        ("The task is to be at sea by six.", "The task is to be at sea by six."),
    ];
    for (note, expected) in cases {
        let status = json!({"state": "completed", "message": said("s", note)});
        assert_eq!(answer(&asked([event(json!({"id": "t", "status": status, "history": history}))])), expected);
    }
    assert_eq!(answer(&asked([status(State::Completed, Some("Task completed"))])), "Task completed");
}

#[test]
fn a_question_in_an_artifact_stands_before_its_reply_and_is_no_part_of_the_answer() {
    for is_read in [false, true] {
        let mut artifacts = Vec::new();
        let mut tracked = asked([]);
        let turns = [("q1", "Which ferry?", "the late one"), ("q2", "Sure?", "yes"), ("a", "Booked.", "")];
        for (id, text, reply) in turns {
            let state = if reply.is_empty() { State::Completed } else { State::InputRequired };
            artifacts.push((id, text));
            let streamed = [crate::fixtures::chunk(id, text, false), status(state, None)];
            let events = if is_read { vec![snapshot(state, &artifacts)] } else { streamed.into() };
            events.into_iter().for_each(|event| drop(step(&mut tracked, event, Cause::Update)));
            assert_eq!(tracked.reduce(snapshot(state, &artifacts), Cause::Update), []);
            assert_eq!(answer(&tracked), text);
            if !reply.is_empty() {
                tracked.record(&request(reply));
            }
        }
        assert_eq!(transcript(&tracked), ["hi", "Which ferry?", "the late one", "Sure?", "yes", "Booked."]);
        assert_eq!((tracked.artifact_count(), findings(&tracked)), (1, vec![Quirk::QuestionInArtifact]));
    }
}

#[test]
fn files_that_are_no_chunks_stay_apart_and_a_data_url_is_one() {
    let parts = json!([
        {"raw": "iVBORw0KGgo=", "filename": "chart.png"},
        {"raw": "iVBORw0KGgo=", "filename": "chart.png"},
        {"raw": "YQ==", "filename": "a.txt"},
        {"raw": "Yg==", "filename": "b.txt"},
        {"url": "DATA:text/csv;charset=utf-8,a%2Cb"},
        {"url": "https://example.org/c"},
    ]);
    let tracked = completed([event(json!({"artifactUpdate": {"artifact": {"artifactId": "f", "parts": parts}}}))]);
    let files: Vec<_> = tracked.answer().files().collect();
    assert_eq!(files.iter().map(|file| file.size()).collect::<Vec<_>>(), [8, 8, 1, 1, 3, 0]);
    assert_eq!((files[4].bytes().unwrap(), files[4].media_type.as_deref()), (b"a,b".into(), Some("text/csv")));
    assert_eq!(files[5].url(), Some("https://example.org/c"));
}

#[test]
fn a_models_own_state_is_a_step_and_data_that_only_mentions_it_is_not() {
    let parts = json!([
        {"data": {"thoughtSignature": "c2ln"}},
        {"text": "Hm.", "metadata": {"kagent_thought": true}},
        {"data": {"name": "tides"}, "metadata": {"kagent_type": "function_response"}},
        {"data": {"thoughtSignature": "c2ln", "height": 4}},
    ]);
    let tracked = completed([event(json!({"artifactUpdate": {"artifact": {"artifactId": "f", "parts": parts}}}))]);
    assert_eq!(
        tracked.task.artifacts["f"].parts.iter().map(Part::is_step).collect::<Vec<_>>(),
        [true, true, true, false]
    );
}

#[test]
fn our_own_runners_mean_what_they_say() {
    let mut tracked = asked([]);
    for event in [working(said("1", "The")), working(said("2", " tide")), status(State::Completed, None)] {
        step(&mut tracked, event, Cause::Local);
    }
    assert_eq!(answer(&tracked), "");
}

#[test]
fn a_text_in_long_slices_is_whole_by_any_carrier() {
    let text = "The harbour opens at 6.30 a.m., so open config.toml and set the port. We waited for the ferry to arrive \
                there, and the price is now 3.50 euros a ticket. Bring oars, a chart and something warm to wear at sea.";
    for length in 6..70 {
        let pieces: Vec<String> =
            cut(text.as_bytes(), &[length]).into_iter().map(|piece| String::from_utf8(piece).unwrap()).collect();
        for carrier in [Carrier::Chunks, Carrier::ArtifactEach, Carrier::Statuses, Carrier::Messages] {
            let streamed = completed(pieces.iter().enumerate().map(|(number, piece)| carrier.streamed(number, piece)));
            let read = asked([carrier.stored(State::Completed, &pieces)]);
            assert_eq!([answer(&streamed), answer(&read)], [text; 2], "{carrier:?} in slices of {length}");
        }
    }
}

#[test]
fn a_subscription_fills_the_gap_in_the_tokens_and_doubles_none() {
    let pieces = ["The", " tide", " turns", " at", " six."].map(String::from);
    let token = |number: usize| Carrier::Statuses.streamed(number, &pieces[number]);
    let opened = [token(0), token(1), Carrier::Statuses.stored(State::Working, &pieces[..4]), token(3), token(4)];
    assert_eq!(transcript(&asked(opened.clone())), ["hi", "The tide turns at six."]);
    assert_eq!(answer(&completed(opened)), "The tide turns at six.");
    assert_eq!(answer(&completed([0, 1, 0, 1, 2, 3, 4].map(token))), "The tide turns at six.");
}

#[test]
fn a_draft_that_was_only_agreed_to_is_the_answer() {
    for (shown, expected) in [("The report.", "The report."), ("Book it?", "")] {
        let mut tracked = asked([crate::fixtures::chunk("a", shown, false), status(State::InputRequired, None)]);
        tracked.record(&request("yes"));
        step(&mut tracked, status(State::Completed, None), Cause::Answer);
        assert_eq!(answer(&tracked), expected);
    }
}

#[test]
fn chunks_of_two_files_may_come_in_turn_and_whole_paragraphs_stay_apart() {
    let parts = [("a", "1"), ("b", "2"), ("a", "3"), ("b", "4")]
        .map(|(name, text)| Part::file(name, "text/plain", text.as_bytes()));
    let tracked = completed(parts.map(|part| Event::artifact(Artifact::new("f", vec![part]), true, false)));
    assert_eq!(tracked.answer().files().map(|file| file.bytes().unwrap()).collect::<Vec<_>>(), [b"13", b"24"]);

    let paragraphs = Artifact::new("a", vec![Part::text("First paragraph."), Part::text("Second paragraph.")]);
    assert_eq!(completed([Event::artifact(paragraphs, false, true)]).transcript()[1].items().len(), 2);
}

#[test]
fn missed_tokens_and_then_the_whole_are_not_shown_beside_the_artifact() {
    let Event::Task(mut task) = snapshot(State::Completed, &[("a", "The tide turns.")]) else { unreachable!() };
    task.history = vec![request("hi"), said("1", " turns"), said("2", "."), said("3", "The tide turns.")];
    assert_eq!(transcript(&asked([Event::Task(task)])), ["hi", "The tide turns."]);
}
