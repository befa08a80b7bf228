//! A2A without I/O: the model, the 1.0 and 0.3 codecs, card reading and the task reducer.
//!
//! The model serializes as A2A 1.0. [`Decoder`] reads any dialect, and [`Style`] writes the one asked for.

mod answer;
pub mod card;
mod decode;
mod encode;
mod fault;
mod finding;
pub mod json;
mod model;
mod question;
mod reducer;
mod reply;
mod request;
pub mod rpc;
mod state;
mod style;
pub mod text;
mod time;
mod weight;

pub use answer::{Answer, Confirmation, File, Item, Passage, Shape, parts_text};
pub use decode::{DecodeError, Decoder};
pub use fault::{Code, Fault};
pub use finding::{Finding, Findings, Quirk};
pub use json::Json;
pub use model::{Artifact, ArtifactUpdate, Content, Event, Message, Part, Role, Status, StatusUpdate, Task, new_id};
pub use reducer::{Cause, Change, Tracked};
pub use request::{ListQuery, PushAuth, PushConfig, Request, SendRequest};
pub use state::State;
pub use style::{Binding, Dialect, Method, Style};
pub use time::Timestamp;
