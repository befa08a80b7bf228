//! Generators of the model. They stay within what every dialect can say, unless asked for all of 1.0.

use oacp_protocol::{
    Artifact, ArtifactUpdate, Content, Event, Json, Message, Part, Role, SendRequest, State, Status, StatusUpdate,
    Task, Timestamp,
};
use proptest::collection::vec;
use proptest::option::of;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::fixtures::json;

pub fn config() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

/// Few enough that they often meet.
fn id() -> impl Strategy<Value = String> + Clone {
    select(&["a", "b", "7", "é \"/"][..]).prop_map(String::from)
}

pub fn text() -> impl Strategy<Value = String> + Clone {
    vec(prop_oneof![3 => select(&['a', 'b', ' ', '\n', '\\', '"', '\0'][..]), 1 => any::<char>()], 0..6)
        .prop_map(String::from_iter)
}

/// Objects whose numbers and keys a careless reader would change.
fn object() -> impl Strategy<Value = Json> + Clone {
    let samples = ["{}", r#"{"n":[3.0,1E3,-0,9007199254740993]}"#, r#"{"z_z":null,"data":{"text":" \" \u00e9"}}"#];
    select(samples.to_vec()).prop_map(json)
}

pub fn part(all_of_v1: bool) -> BoxedStrategy<Part> {
    let other_data = select(if all_of_v1 { &["null", "[1.0]", "\"\"", "false"][..] } else { &["{}"] }).prop_map(json);
    let content = prop_oneof![
        3 => text().prop_map(Content::Text),
        1 => vec(any::<u8>(), 0..5).prop_map(|bytes| Part::file("", "", &bytes).content),
        1 => id().prop_map(Content::Url),
        1 => prop_oneof![object(), other_data].prop_map(Content::Data),
    ];
    let label = move |(content, (filename, media_type), metadata)| match content {
        Content::Text(_) | Content::Data(_) if !all_of_v1 => Part { metadata, ..content.into() },
        content => Part { content, filename, media_type, metadata },
    };
    (content, (of(id()), of(id())), of(object())).prop_map(label).boxed()
}

fn message(all_of_v1: bool) -> BoxedStrategy<Message> {
    let role = select(&[Role::User, Role::Agent][..]);
    ((id(), of(id()), of(id())), role, vec(part(all_of_v1), 0..3), of(object()), vec(id(), 0..2), vec(id(), 0..2))
        .prop_map(|((message_id, context_id, task_id), role, parts, metadata, extensions, reference_task_ids)| {
            Message { message_id, context_id, task_id, role, parts, metadata, extensions, reference_task_ids }
        })
        .boxed()
}

fn artifact(all_of_v1: bool) -> BoxedStrategy<Artifact> {
    (id(), of(id()), of(id()), vec(part(all_of_v1), 0..3), of(object()), vec(id(), 0..2))
        .prop_map(|(artifact_id, name, description, parts, metadata, extensions)| Artifact {
            artifact_id,
            name,
            description,
            parts,
            metadata,
            extensions,
        })
        .boxed()
}

fn status(all_of_v1: bool) -> BoxedStrategy<Status> {
    let state = prop_oneof![select(&State::ALL[..4]), select(&State::ALL[..8])];
    (state, of(message(all_of_v1)), of((0..5_000_000_000_000i64).prop_map(Timestamp)))
        .prop_map(|(state, message, timestamp)| Status { state, message, timestamp })
        .boxed()
}

pub fn task(all_of_v1: bool) -> BoxedStrategy<Task> {
    (id(), of(id()), status(all_of_v1), vec(artifact(all_of_v1), 0..3), vec(message(all_of_v1), 0..3), of(object()))
        .prop_map(|(id, context_id, status, artifacts, history, metadata)| {
            let artifacts = artifacts.into_iter().map(|artifact| (artifact.artifact_id.clone(), artifact)).collect();
            Task { id, context_id, status, artifacts, history, metadata }
        })
        .boxed()
}

pub fn event(all_of_v1: bool) -> BoxedStrategy<Event> {
    let common = || (of(id()), of(id()), of(object()));
    prop_oneof![
        task(all_of_v1).prop_map(Event::Task),
        message(all_of_v1).prop_map(Event::Message),
        (common(), status(all_of_v1)).prop_map(|((task_id, context_id, metadata), status)| {
            Event::StatusUpdate(StatusUpdate { task_id, context_id, status, metadata })
        }),
        (common(), artifact(all_of_v1), any::<[bool; 2]>()).prop_map(
            |((task_id, context_id, metadata), artifact, [append, last_chunk])| {
                Event::ArtifactUpdate(ArtifactUpdate { task_id, context_id, artifact, append, last_chunk, metadata })
            }
        ),
    ]
    .boxed()
}

pub fn send_request() -> impl Strategy<Value = SendRequest> {
    (
        message(false).prop_filter("a request has content", Message::has_content),
        of(object()),
        any::<bool>(),
        of(0..9usize),
    )
        .prop_map(|(message, metadata, return_immediately, history_length)| SendRequest {
            message,
            metadata,
            return_immediately,
            history_length,
            push: None,
        })
}
