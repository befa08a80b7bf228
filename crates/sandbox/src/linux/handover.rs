//! What the server tells the launcher, over the socket that is the launcher's standard input.
//!
//! First comes the program's real input, then the order. The launcher answers only if it fails.

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::path::PathBuf;

use rustix::cmsg_space;
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags,
    recvmsg, sendmsg,
};
use serde::{Deserialize, Serialize};

use crate::{Invocation, Protected, Sandbox};

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Mechanism {
    Namespaces,
    LandlockAlone,
}

#[derive(Serialize, Deserialize)]
pub struct Order {
    pub invocation: Invocation,
    pub sandbox: Sandbox,
    pub protected: Protected,
    pub mechanism: Mechanism,
    /// The home folder of the server's user, whatever the program's `HOME` says.
    pub home: Option<PathBuf>,
}

pub fn send_input(socket: impl AsFd, input: impl AsFd) -> io::Result<()> {
    let descriptors = [input.as_fd()];
    let mut space = [MaybeUninit::uninit(); cmsg_space!(ScmRights(1))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&descriptors));
    sendmsg(socket, &[IoSlice::new(&[0])], &mut control, SendFlags::empty())?;
    Ok(())
}

pub fn receive_input(socket: impl AsFd) -> io::Result<OwnedFd> {
    let mut space = [MaybeUninit::uninit(); cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    recvmsg(socket, &mut [IoSliceMut::new(&mut [0])], &mut control, RecvFlags::CMSG_CLOEXEC)?;
    let input = control.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
        _ => None,
    });
    input.ok_or_else(|| io::Error::other("the program's input did not arrive"))
}
