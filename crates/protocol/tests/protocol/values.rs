use std::time::Duration;

use oacp_protocol::text::{clip, excerpt, fold};
use oacp_protocol::{Content, Json, Part, State, Timestamp};

use crate::fixtures::json;

#[test]
fn json_loses_the_space_between_tokens_and_nothing_else() {
    assert_eq!(json("{ \"a b\\\\\" :\n[ 1.0 , \"\\\" \" ] }").get(), r#"{"a b\\":[1.0,"\" "]}"#);
}

#[test]
fn text_is_cut_at_characters() {
    assert_eq!([clip("héé", 2), clip("éé", 3)], ["hé", "éé"]);
    assert_eq!([excerpt(" a\n\u{1b}b ", 3), excerpt("éééé", 3)], ["a b", "éé…"]);
}

#[test]
fn folding_ignores_case_in_any_script() {
    for (one, other) in [("Straße", "STRASSE"), ("ΟΔΟΣ", "οδος"), ("İzmir", "izmir"), ("Привет", "пРИВЕТ")]
    {
        assert_eq!(fold(one), fold(other));
    }
}

#[test]
fn times_show_in_utc_and_do_not_overflow() {
    let time: Timestamp = "2027-01-02T18:01:56.999+01:00".parse().unwrap();
    assert_eq!(Json::of(&time.shown()).get(), "\"2027-01-02T17:01:56Z\"");
    assert_eq!(time.precise(), "2027-01-02T17:01:56.999Z");
    assert_eq!((time + Duration::MAX, time.since(Timestamp(i64::MAX))), (Timestamp(i64::MAX), Duration::ZERO));
}

#[test]
fn a_state_has_one_name() {
    for state in State::ALL {
        assert_eq!((state.to_string().parse(), Json::of(&state)), (Ok(state), Json::of(state.as_str())));
    }
}

#[test]
fn a_file_is_read_in_either_base64_alphabet_padded_or_not() {
    for encoded in ["+/8=", "-_8", "+/\n8"] {
        assert_eq!(Part::from(Content::Raw(encoded.into())).bytes(), Some(vec![0xfb, 0xff]));
    }
    assert_eq!(Part::file("f", "a/b", b"hello").size(), 5);
}
