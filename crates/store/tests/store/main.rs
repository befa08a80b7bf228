//! The store's tests. They run on SQLite, or on the PostgreSQL server whose URL is in `OACP_TEST_POSTGRES`;
//! there, `--include-ignored` adds those that need replicas.
#![cfg(test)]

mod agents;
mod deliveries;
mod documents;
mod feed;
mod files;
mod fixtures;
mod lists;
mod opening;
mod replicas;
mod secrets;
mod tasks;
mod throttle;
mod transfer;
mod writer;
