//! The guard's tests. Addresses are judged by pure functions; sockets only ever lead to the test's own listeners.
#![cfg(test)]

mod addresses;
mod bodies;
mod names;
mod policies;
mod redirects;
mod retries;
mod server;
mod tls;
