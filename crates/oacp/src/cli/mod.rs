//! The command line. Answers go to standard output, and all else to standard error.

mod address;
mod agent;
mod agent_settings;
mod approval;
mod caller;
mod check;
mod config;
mod credential;
mod db;
mod discover;
mod exit;
mod files;
mod follow;
mod mcp;
mod mcp_input;
mod panel;
mod peer;
mod peer_file;
mod peer_key;
mod send;
mod source;
mod stored_token;
mod task;
mod terminal;
mod token;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::error::{ContextKind, ErrorKind};
use clap::{CommandFactory, FromArgMatches, Parser};
use exit::{Exit, Failure, Result};
use panel::PanelFlags;

use crate::server::{self, EchoFlags};
use crate::settings::{ConfigFlag, ServeFlags};

/// Open Agent Control Panel: find, call, publish and connect A2A agents.
#[derive(Parser)]
#[command(name = "oacp", version, after_help = "To look around, run `oacp serve --demo`.")]
enum Command {
    /// Run the panel, the registry and the published agents
    Serve(Box<ServeFlags>),
    /// Open the web UI, signed in
    Open(token::Open),
    /// Add, list, set up and remove agents
    Agent(Remote<agent::Action>),
    /// List and remove the addresses that agents were added from
    Source(Remote<source::Action>),
    /// Send a message to an agent and print its answer
    Send(send::Send),
    /// List, watch and cancel tasks
    Task(Remote<task::Action>),
    /// Decide on tool calls that wait for approval
    Approval(Remote<approval::Action>),
    /// Test an agent against the specification; needs no server
    Check(check::Check),
    /// List the agents at one or more addresses; needs no server
    Discover(discover::Discover),
    /// Write a starter configuration file
    Init(ConfigFlag),
    /// Work with the configuration file
    #[command(subcommand)]
    Config(config::Action),
    /// Make the running server reread its file
    Reload(PanelFlags),
    /// Make a code with which another deployment gets a token for our agents
    Pair(caller::Pair),
    /// List and revoke those who may call our agents
    Caller(Remote<caller::Action>),
    /// Manage the deployments that our agents may delegate to
    #[command(subcommand)]
    Peer(peer::Action),
    /// Offer the delegation tools to an assistant, over MCP on standard I/O
    Mcp(mcp::Bridge),
    /// Show or replace the panel token
    Token(token::Token),
    /// Back up and move the database
    #[command(subcommand)]
    Db(db::Action),
    /// Run a small agent that echoes, and registers itself with a panel
    EchoAgent(Box<EchoFlags>),
    /// Print a completion script for a shell
    Completion {
        /// The shell to write it for
        shell: clap_complete::Shell,
    },
}

/// A group of commands that talk to a running panel.
#[derive(clap::Args)]
struct Remote<T: clap::Subcommand> {
    #[command(subcommand)]
    action: T,
    #[command(flatten)]
    panel: PanelFlags,
}

impl Command {
    async fn run(self) -> Result {
        match self {
            Self::Serve(flags) => Ok(server::serve(*flags).await?),
            Self::Open(open) => open.run().await,
            Self::Agent(Remote { action, panel }) => action.run(&panel.connect()?).await,
            Self::Source(Remote { action, panel }) => action.run(&panel.connect()?).await,
            Self::Send(send) => send.run().await,
            Self::Task(Remote { action, panel }) => action.run(&panel.connect()?).await,
            Self::Approval(Remote { action, panel }) => action.run(&panel.connect()?).await,
            Self::Check(check) => check.run().await,
            Self::Discover(discover) => discover.run().await,
            Self::Init(flag) => config::init(&flag),
            Self::Config(action) => action.run(),
            Self::Reload(panel) => config::reload(&panel.connect()?).await,
            Self::Pair(pair) => pair.run().await,
            Self::Caller(Remote { action, panel }) => action.run(&panel.connect()?).await,
            Self::Peer(action) => action.run().await,
            Self::Mcp(bridge) => bridge.run().await,
            Self::Token(token) => token.run().await,
            Self::Db(action) => action.run().await,
            Self::EchoAgent(flags) => Ok(server::echo_agent(*flags).await?),
            Self::Completion { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut command(), "oacp", &mut script);
                terminal::answer(&String::from_utf8_lossy(&script))
            }
        }
    }
}

/// Every command and flag.
pub fn command() -> clap::Command {
    Command::command()
}

/// An empty variable, as compose files leave them, is an unset one.
fn without_empty_variables(command: clap::Command) -> clap::Command {
    let is_empty = |arg: &clap::Arg| arg.get_env().and_then(std::env::var_os).is_some_and(|value| value.is_empty());
    command.mut_args(|arg| if is_empty(&arg) { arg.env(None) } else { arg }).mut_subcommands(without_empty_variables)
}

/// A bad value in one line. It names the flag's variable too, and leaves out the value, which may hold a password.
fn bad_value(error: &clap::Error) -> Option<Failure> {
    let (flag, why) = (error.get(ContextKind::InvalidArg)?.to_string(), std::error::Error::source(error)?);
    let name = flag.split(' ').next()?;
    let command = command();
    let arg = command
        .get_subcommands()
        .flat_map(clap::Command::get_arguments)
        .find(|arg| arg.get_long() == name.strip_prefix("--"));
    let variable = arg.and_then(clap::Arg::get_env).filter(|variable| std::env::var_os(variable).is_some());
    let variable = variable.map(|variable| format!(" or {}", variable.display())).unwrap_or_default();
    (error.kind() == ErrorKind::ValueValidation)
        .then(|| Exit::Usage.because(format!("bad value for {name}{variable}: {why}")))
}

/// The arguments, with a leading `-o FORMAT` moved behind the command: only some commands have that flag.
fn arguments() -> Vec<OsString> {
    let mut arguments: Vec<OsString> = std::env::args_os().collect();
    let length = match arguments.get(1).and_then(|first| first.to_str()) {
        Some("-o" | "--output") => 2,
        Some(first) if first.starts_with("-o") || first.starts_with("--output=") => 1,
        _ => 0,
    };
    let end = arguments.iter().position(|argument| argument == "--").unwrap_or(arguments.len());
    if let Some(flagged) = arguments.get_mut(1..end).filter(|flagged| flagged.len() > length) {
        flagged.rotate_left(length);
    }
    arguments
}

fn run() -> Result {
    let matches = without_empty_variables(command()).try_get_matches_from(arguments());
    let parsed = matches.and_then(|matches| Command::from_arg_matches(&matches));
    let command = parsed.map_err(|error| bad_value(&error).unwrap_or_else(|| error.exit()))?;
    // On one core, a second thread only adds handovers.
    let is_parallel =
        matches!(command, Command::Serve(_)) && std::thread::available_parallelism().is_ok_and(|cores| cores.get() > 1);
    let mut builder = if is_parallel {
        tokio::runtime::Builder::new_multi_thread()
    } else {
        tokio::runtime::Builder::new_current_thread()
    };
    let runtime = builder.enable_all().build().map_err(|error| format!("cannot start: {error}"))?;
    let outcome = runtime.block_on(command.run());
    // A name lookup or a read of standard input may never return.
    runtime.shutdown_timeout(std::time::Duration::from_millis(200));
    outcome
}

pub fn main() -> ExitCode {
    let Err(Failure { exit, message, .. }) = run() else { return ExitCode::SUCCESS };
    if !message.is_empty() {
        terminal::note(&format!("oacp: {message}"));
    }
    ExitCode::from(exit as u8)
}
