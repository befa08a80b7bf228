//! The protocol's tests. Property tests start from a fixed number, so every run tries the same cases.
#![cfg(test)]

mod answers;
mod arbitrary;
mod cards;
mod decoding;
mod diffs;
mod encoding;
mod envelopes;
mod fixtures;
mod hashing;
mod pieces;
mod reducing;
mod reducing_properties;
mod replies;
mod requests;
mod round_trips;
mod values;
