//! End-to-end tests of the `oacp` binary. They run on PostgreSQL when `OACP_TEST_POSTGRES` is set, else on SQLite.
#![allow(clippy::unwrap_used)]

#[allow(dead_code)]
mod support;

mod calling;
mod delegation;
mod frameworks;
mod manual;
mod production;
mod publishing;
mod smoke;
