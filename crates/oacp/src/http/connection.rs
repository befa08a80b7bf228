//! An accepted connection: its two ends, and which account of this machine is at the other.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};
use tokio::net::TcpStream;

#[cfg(target_os = "linux")]
use super::socket_owner;

/// Other systems do not say whose a TCP socket is.
#[cfg(not(target_os = "linux"))]
mod socket_owner {
    use super::{SocketAddr, TcpStream};

    pub fn cookie(_: &TcpStream) -> Option<u64> {
        None
    }

    pub fn find(_: SocketAddr, _: SocketAddr, _: Option<u64>) -> Option<u32> {
        None
    }
}

/// A user of this machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Account(u32);

impl Account {
    pub fn own() -> Self {
        Self(rustix::process::geteuid().as_raw())
    }

    /// Whether the system tells our sockets from other accounts'. Our own listener is the test.
    pub fn is_told_apart(listener: SocketAddr) -> bool {
        let listener = canonical(listener);
        let anywhere: IpAddr =
            if listener.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
        socket_owner::find(listener, SocketAddr::new(anywhere, 0), None).map(Self) == Some(Self::own())
    }
}

/// An IPv4 address as such, even where an IPv6 socket wraps it.
pub fn canonical(address: SocketAddr) -> SocketAddr {
    SocketAddr::new(address.ip().to_canonical(), address.port())
}

pub struct Connection {
    pub peer: SocketAddr,
    pub local: SocketAddr,
    cookie: Option<u64>,
    account: OnceLock<Option<Account>>,
}

impl Connection {
    pub fn of(stream: &TcpStream, peer: SocketAddr) -> io::Result<Self> {
        Ok(Self {
            peer: canonical(peer),
            local: canonical(stream.local_addr()?),
            cookie: socket_owner::cookie(stream),
            account: OnceLock::new(),
        })
    }

    /// Whose the other end is, if the system can say. It is asked once, when that first matters.
    pub fn account(&self) -> Option<Account> {
        *self.account.get_or_init(|| {
            let theirs = socket_owner::find(self.peer, self.local, None)?;
            // Had this connection been reset, its addresses might be someone else's by now.
            socket_owner::find(self.local, self.peer, Some(self.cookie?))?;
            Some(Account(theirs))
        })
    }
}

#[cfg(test)]
#[cfg(target_os = "linux")]
mod tests {
    use tokio::io::AsyncWriteExt;
    use tokio::net::TcpListener;

    use super::*;

    struct Ends {
        client: TcpStream,
        accepted: Connection,
        _server: TcpStream,
    }

    async fn connect(listen_on: &str, dial: &str) -> Ends {
        let listener = TcpListener::bind((listen_on, 0)).await.unwrap();
        let address = listener.local_addr().unwrap();
        assert!(Account::is_told_apart(address), "{address}");
        let client = TcpStream::connect((dial, address.port())).await.unwrap();
        let (server, peer) = listener.accept().await.unwrap();
        Ends { client, accepted: Connection::of(&server, peer).unwrap(), _server: server }
    }

    #[tokio::test]
    async fn our_own_socket_is_known_in_every_address_family() {
        let mapped = "::ffff:127.0.0.1";
        for (listen_on, dial) in [("127.0.0.2", "127.0.0.2"), ("::1", "::1"), ("127.0.0.1", mapped), (mapped, mapped)] {
            let ends = connect(listen_on, dial).await;
            assert_eq!(ends.accepted.account(), Some(Account::own()), "{dial} to {listen_on}");
        }
    }

    #[tokio::test]
    async fn a_client_that_has_only_finished_sending_is_still_known() {
        let mut ends = connect("127.0.0.1", "127.0.0.1").await;
        ends.client.shutdown().await.unwrap();
        assert_eq!(ends.accepted.account(), Some(Account::own()));
    }

    #[tokio::test]
    async fn a_closed_socket_is_no_ones() {
        let ends = connect("127.0.0.1", "127.0.0.1").await;
        drop(ends.client);
        assert_eq!(ends.accepted.account(), None);
    }

    #[tokio::test]
    async fn a_listener_on_the_port_of_a_client_that_is_gone_does_not_stand_in() {
        // Another program's connection may share the client's port, and then no one can listen on it.
        let (accepted, _listener) = loop {
            let ends = connect("127.0.0.1", "127.0.0.1").await;
            ends.client.set_zero_linger().unwrap();
            drop(ends.client);
            if let Ok(listener) = TcpListener::bind(ends.accepted.peer).await {
                break (ends.accepted, listener);
            }
        };
        assert_eq!(socket_owner::find(accepted.peer, accepted.local, None), None);
    }

    #[tokio::test]
    async fn another_connection_with_the_same_addresses_does_not_stand_in() {
        let ends = connect("127.0.0.1", "127.0.0.1").await;
        let earlier = Connection { cookie: socket_owner::cookie(&ends.client), ..ends.accepted };
        assert_eq!(earlier.account(), None);
    }
}
