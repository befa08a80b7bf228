//! Only Linux has a sandbox.

use std::process::ExitCode;

use tokio::process::{ChildStdin, Command};

use crate::{Invocation, Protected, Sandbox, Scratch, no_sandbox};

pub enum Launch {}

impl Launch {
    pub fn new(_: &Invocation, _: &Sandbox, _: &Protected) -> Result<(Self, Command), String> {
        Err(refusal())
    }

    pub fn take_scratch(&mut self) -> Option<Scratch> {
        match *self {}
    }

    pub async fn finish(self) -> Result<ChildStdin, String> {
        match self {}
    }
}

fn refusal() -> String {
    no_sandbox("it needs Linux")
}

pub fn check_system() -> Result<(), String> {
    Err(refusal())
}

pub fn hide_arguments(_: impl Fn(&str, &str) -> bool) -> std::io::Result<()> {
    Ok(())
}

pub fn take_over() -> Option<ExitCode> {
    None
}
