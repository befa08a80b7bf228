use bytes::Bytes;
use futures_util::{FutureExt, StreamExt, stream};
use oacp_client::{Framing, frames};
use oacp_egress::Error;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

const CAP: usize = 400;

/// The frames of a body that arrives in reads of these sizes, over and over.
fn read(body: impl AsRef<[u8]>, sizes: &[usize], framing: Framing) -> Vec<Result<Bytes, Error>> {
    let mut rest = Bytes::copy_from_slice(body.as_ref());
    let next = |size: &usize| (!rest.is_empty()).then(|| Ok(rest.split_to(rest.len().min(*size))));
    let reads: Vec<_> = sizes.iter().cycle().map_while(next).collect();
    frames(stream::iter(reads), framing, CAP).collect().now_or_never().unwrap()
}

fn line() -> impl Strategy<Value = String> {
    "\\{[a-c :é😀]{0,8}"
}

/// A body of server-sent events, with the data of each.
fn events() -> impl Strategy<Value = (String, Vec<String>)> {
    let noise = select(&[": ping", "event: update", "id: 7", "retry: soon", "unknown"][..]);
    let event =
        (vec((vec(noise, 0..2), select(&["data:", "data: "][..]), line()), 1..3), select(&["\n", "\r\n", "\r"][..]));
    (select(&["", "\u{feff}"][..]), vec(event, 0..12)).prop_map(|(start, events)| {
        let (mut body, mut data) = (start.to_owned(), Vec::new());
        for (lines, end) in events {
            for (noise, field, line) in &lines {
                body.extend(noise.iter().flat_map(|noise| [noise, end]).chain([*field, line, end]));
            }
            body += end;
            data.push(lines.into_iter().map(|(.., line)| line).collect::<Vec<_>>().join("\n"));
        }
        (body, data)
    })
}

fn sizes() -> impl Strategy<Value = Vec<usize>> {
    vec(prop_oneof![4 => 0..4usize, 1 => 0..999usize], 0..9).prop_map(|sizes| [sizes, vec![1]].concat())
}

fn all_ok(texts: Vec<String>) -> Vec<Result<Bytes, Error>> {
    texts.into_iter().map(|text| Ok(text.into())).collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::with_cases(1000)
    })]

    #[test]
    fn any_split_of_an_event_stream_gives_the_same_events((body, data) in events(), sizes in sizes()) {
        prop_assert_eq!(read(&body, &sizes, Framing::Events), all_ok(data));
    }

    #[test]
    fn any_split_of_json_lines_gives_the_same_lines(lines in vec(line(), 1..40), end in "\n?", sizes in sizes()) {
        prop_assert_eq!(read(lines.join("\n") + &end, &sizes, Framing::Lines), all_ok(lines));
    }

    #[test]
    fn bytes_that_are_not_utf8_are_replaced(sizes in sizes()) {
        let body = b"data:caf\xe9\n\ndata:\xf0\x9f\x98 \xc3\xa9\xff\n\ndata:end\n\n";
        let expected = ["caf\u{fffd}", "\u{fffd} é\u{fffd}", "end"].map(String::from);
        prop_assert_eq!(read(body, &sizes, Framing::Events), all_ok(expected.into()));
    }

    #[test]
    fn keep_alives_never_add_up_to_the_cap(end in "\n|\r|\r\n", sizes in sizes()) {
        let body = format!(": ping{end}{end}").repeat(CAP) + "data:a\n\n";
        prop_assert_eq!(read(body, &sizes, Framing::Events), [Ok("a".into())]);
    }

    #[test]
    fn an_event_past_the_cap_ends_the_stream_with_an_error(excess in 1..999usize, sizes in sizes()) {
        let big = "x".repeat(CAP + excess);
        let expected = [Ok("a".into()), Err(Error::TooLarge(CAP))];
        prop_assert_eq!(&read(format!("data:a\n\ndata:{big}\n\ndata:b\n\n"), &sizes, Framing::Events), &expected);
        prop_assert_eq!(&read(format!("a\n{big}\nb\n"), &sizes, Framing::Lines), &expected);
    }
}

#[test]
fn an_event_of_endless_lines_is_cut_off() {
    let lines = stream::repeat(Ok("data:x\r\n".into()));
    assert_eq!(frames(lines, Framing::Events, CAP).collect().now_or_never(), Some(vec![Err(Error::TooLarge(CAP))]));
}

#[test]
fn a_line_that_never_ends_is_cut_off_and_a_broken_connection_is_passed_on() {
    for framing in [Framing::Events, Framing::Lines] {
        for (read, error) in [(Ok("data:x".into()), Error::TooLarge(CAP)), (Err(Error::Timeout), Error::Timeout)] {
            let outcome = frames(stream::repeat(read), framing, CAP).collect().now_or_never();
            assert_eq!(outcome, Some(vec![Err(error)]));
        }
    }
}
