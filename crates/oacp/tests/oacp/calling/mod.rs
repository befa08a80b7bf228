//! Finding and calling agents: the registry, the ledger and the command line.

mod access;
mod answers;
mod broadcasts;
mod catalogs;
mod check;
mod cli;
mod connections;
mod conversations;
mod events;
mod file_sources;
mod flags;
mod following;
mod kept_settings;
mod ledger;
mod parameters;
mod probing;
mod quirks;
mod registry;
mod restart;
mod search;
mod source_edits;
mod sources;
mod strangers;
mod streams;
