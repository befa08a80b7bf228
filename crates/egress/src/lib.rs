//! The only outbound HTTP: address policy, pinned DNS, redirects, size caps and pooled connections.

mod address;
mod error;
mod fetch;
mod policy;
mod pool;
mod retry;

pub use address::{Reach, classify, is_loopback_host};
pub use error::Error;
pub use fetch::{Redirects, Request, Response};
pub use policy::{HostRule, Policy};
pub use pool::{Egress, Lookup};
pub use reqwest::{Method, StatusCode, header};
pub use retry::retry_after;
