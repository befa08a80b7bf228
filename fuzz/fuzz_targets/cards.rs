//! The input is a fetched card.
#![no_main]

use oacp_protocol::card::{Card, Document, Validation, diff};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    assert!(!diff(&Card::default(), &Card::read(input)).is_empty());
    for validation in [Validation::Relaxed, Validation::Strict] {
        let Ok(fetched) = Document::parse(input, validation) else { continue };
        let stored = Document::parse(fetched.text.as_bytes(), validation).expect("a stored card stays valid");
        assert_eq!((stored.hash, &stored.card.interfaces), (fetched.hash, &fetched.card.interfaces));
        assert!(diff(&stored.card, &fetched.card).iter().all(|difference| !difference.breaking));
    }
});
