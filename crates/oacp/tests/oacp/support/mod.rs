//! What all end-to-end tests share. `use crate::support::*` brings it in.

mod answer;
mod database;
mod http;
mod mock;
mod port;
mod process;
mod server;
mod setup;
pub mod wire;

use std::time::{Duration, Instant};

pub use answer::*;
pub use database::*;
pub use http::*;
pub use mock::*;
pub use port::*;
pub use process::*;
pub use rustix::process::Signal;
pub use serde_json::{Value, json};
pub use server::*;
pub use setup::*;

/// How long a test waits for anything. It is generous, since only a failing test waits it out.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// Polls until `probe` gives something.
pub async fn eventually<T>(what: &str, mut probe: impl AsyncFnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        if let Some(found) = probe().await {
            return found;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        pause(25).await;
    }
}

/// Polls until `holds` is true.
pub async fn until(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    eventually(what, async || holds().await.then_some(())).await;
}

/// Gives something that must not happen the time to happen.
pub async fn pause(milliseconds: u64) {
    tokio::time::sleep(Duration::from_millis(milliseconds)).await;
}

#[track_caller]
pub fn assert_has(text: impl AsRef<str>, part: &str) {
    let text = text.as_ref();
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}

#[track_caller]
pub fn assert_lacks(text: impl AsRef<str>, part: &str) {
    let text = text.as_ref();
    assert!(!text.contains(part), "found {part:?} in:\n{text}");
}

pub trait ValueExt {
    /// The string that this must be.
    fn str(&self) -> &str;
    /// The array that this must be.
    fn list(&self) -> &[Value];
    /// One string member of each item.
    fn each(&self, key: &str) -> Vec<&str> {
        self.list().iter().map(|item| item[key].str()).collect()
    }
    /// An object's keys, sorted and joined by spaces.
    fn key_names(&self) -> String;
    /// Asserts that this has every member of `expected`, at any depth. Arrays must be equally long.
    fn assert(&self, expected: Value);
}

impl ValueExt for Value {
    #[track_caller]
    fn str(&self) -> &str {
        let Some(text) = self.as_str() else { panic!("not a string: {self}") };
        text
    }

    #[track_caller]
    fn list(&self) -> &[Value] {
        let Some(items) = self.as_array() else { panic!("not an array: {self}") };
        items
    }

    #[track_caller]
    fn key_names(&self) -> String {
        let mut keys: Vec<&str> = self.as_object().unwrap().keys().map(String::as_str).collect();
        keys.sort_unstable();
        keys.join(" ")
    }

    #[track_caller]
    fn assert(&self, expected: Value) {
        assert!(includes(self, &expected), "expected {expected}\nin {self:#}");
    }
}

pub fn includes(actual: &Value, expected: &Value) -> bool {
    match (actual, expected) {
        (Value::Object(_), Value::Object(wanted)) => wanted.iter().all(|(key, value)| includes(&actual[key], value)),
        (Value::Array(items), Value::Array(wanted)) => {
            items.len() == wanted.len() && items.iter().zip(wanted).all(|(item, value)| includes(item, value))
        }
        _ => actual == expected,
    }
}
