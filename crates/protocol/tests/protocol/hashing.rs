//! A card's hash follows RFC 8785.

use oacp_protocol::card::{Document, Problems, Validation};
use sha2::{Digest, Sha256};

fn hash(value: &str) -> Result<String, Problems> {
    let card = format!(r#"{{ "x": {value}, "url": "/", "name": "A" }}"#);
    Document::parse(card.as_bytes(), Validation::Relaxed).map(|document| document.hash)
}

#[track_caller]
fn assert_canonical(value: &str, canonical: &str) {
    let digest = Sha256::digest(format!(r#"{{"name":"A","url":"/","x":{canonical}}}"#));
    assert_eq!(hash(value), Ok(format!("sha256:{}", hex::encode(digest))), "{value}");
}

#[test]
fn every_number_is_a_double_written_as_javascript_would() {
    let cases = [
        ("1.50", "1.5"),
        ("1E3", "1000"),
        ("-0", "0"),
        ("-0.0", "0"),
        ("9007199254740993", "9007199254740992"),
        ("-9007199254740995", "-9007199254740996"),
        ("18446744073709551615", "18446744073709552000"),
        ("100000000000000000000", "100000000000000000000"),
        ("1000000000000000000000", "1e+21"),
        ("0.000001", "0.000001"),
        ("0.0000001", "1e-7"),
        ("0.30000000000000004441", "0.30000000000000004"),
        ("4.9e-324", "5e-324"),
    ];
    cases.into_iter().for_each(|(number, canonical)| assert_canonical(number, canonical));
}

#[test]
fn strings_escape_only_what_they_must() {
    assert_canonical(r#""\u00e9\/\u0041\ud83d\ude00\u007f\u2028""#, "\"é/A😀\u{7f}\u{2028}\"");
    assert_canonical(r#""\u001F\u000a\u0008\u0022\\""#, r#""\u001f\n\b\"\\""#);
}

#[test]
fn keys_sort_by_utf_16_code_units_at_every_depth_and_lists_keep_their_order() {
    assert_canonical(r#"[2, {"ﬁ": 1, "😀": 2, "a": 3, "B": 4}, 1]"#, r#"[2,{"B":4,"a":3,"😀":2,"ﬁ":1},1]"#);
    assert_canonical(r#"{"a!": 1, "a": 2, "9": 3, "10": 4, "\n": 5}"#, r#"{"\n":5,"10":4,"9":3,"a":2,"a!":1}"#);
}

#[test]
fn a_card_with_no_canonical_form_is_refused() {
    for value in ["1e400", r#""\ud83d""#, &format!("{}{}", "[".repeat(10_000), "]".repeat(10_000))] {
        assert!(hash(value).unwrap_err().0[0].contains("no canonical form"));
    }
}
