//! The client's tests, against scripted agents on loopback.
#![cfg(test)]

mod bindings;
mod cards;
mod catalogs;
mod discovery;
mod endpoints;
mod errors;
mod fallback;
mod framing;
mod hosts;
mod interfaces;
mod logins;
mod masking;
mod mock;
mod oauth;
mod streams;
mod token_commands;
mod traces;
