//! The helper that confines itself and then becomes the program.

use std::convert::Infallible;
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;

use super::fence::Fence;
use super::handover::{Mechanism, Order, receive_input};
use super::processes::PidNamespace;
use super::{filters, mounts, privileges, rules};

pub fn run() -> io::Result<()> {
    // This copy closes when the program starts, which is how the server learns of it.
    let mut server = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let Err(error) = become_program(&server);
    server.write_all(error.to_string().as_bytes())?;
    Err(error)
}

fn become_program(server: &UnixStream) -> io::Result<Infallible> {
    let input = receive_input(server)?;
    let mut line = String::new();
    BufReader::new(server).read_line(&mut line)?;
    let mut order: Order = serde_json::from_str(&line)?;
    order.invocation.cwd = order.invocation.cwd.canonicalize()?;
    let namespace =
        confine(&order).map_err(|error| io::Error::other(format!("its sandbox could not be set up: {error}")))?;
    let mut command = order.invocation.command();
    command.stdin(input);
    let Err(error) = match namespace {
        Some(namespace) => namespace.run(command, server),
        None => Err(command.exec()),
    };
    if error.kind() == io::ErrorKind::PermissionDenied && order.sandbox.strict().is_some() {
        return Err(io::Error::other(format!("{error}; if it lies in the home folder, name its folder in readable")));
    }
    Err(error)
}

fn confine(order: &Order) -> io::Result<Option<PidNamespace>> {
    let fence = Fence::around(&order.protected)?;
    let namespace = match order.mechanism {
        Mechanism::Namespaces => {
            mounts::hide(&fence, &order.invocation.own_folders)?;
            PidNamespace::if_needed()?
        }
        Mechanism::LandlockAlone => None,
    };
    rules::enforce(order, &fence)?;
    filters::apply(order).map_err(io::Error::other)?;
    privileges::drop_capabilities()?;
    Ok(namespace)
}
