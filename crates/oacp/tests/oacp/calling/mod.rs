//! Finding and calling agents: the registry, the ledger and the command line.

mod access;
mod broadcasts;
mod check;
mod cli;
mod connections;
mod conversations;
mod events;
mod flags;
mod following;
mod ledger;
mod parameters;
mod probing;
mod quirks;
mod registry;
mod restart;
mod search;
mod sources;
mod strangers;
mod streams;
