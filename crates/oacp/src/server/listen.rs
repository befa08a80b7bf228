//! Accepting connections, with a bound on how many there are and how long one may dawdle.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::http::{Connection, Front};

/// Also how long an idle connection is kept.
const HEADER_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_CONNECTIONS: usize = 20_000;
const MAX_BUFFER_BYTES: usize = 64 << 10;
const LINGER: Duration = Duration::from_secs(2);
const BUSY: &[u8] =
    b"HTTP/1.1 503 Service Unavailable\r\nretry-after: 1\r\ncontent-length: 0\r\nconnection: close\r\n\r\n";

pub struct Listener {
    socket: TcpListener,
    pub address: SocketAddr,
}

pub async fn bind(host: &str, port: u16) -> Result<Listener, String> {
    let bound = async {
        let addresses = tokio::net::lookup_host((host.trim_matches(['[', ']']), port)).await?;
        let address = addresses.min_by_key(SocketAddr::is_ipv6).ok_or(std::io::ErrorKind::NotFound)?;
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(true)?;
        socket.set_nodelay(true)?;
        // Drops a peer that has stopped reading. Accepted sockets inherit both options.
        #[cfg(target_os = "linux")]
        rustix::net::sockopt::set_tcp_user_timeout(&socket, 60_000)?;
        socket.bind(address)?;
        Ok(Listener { address: socket.local_addr()?, socket: socket.listen(4096)? })
    };
    bound.await.map_err(|error: std::io::Error| match error.kind() {
        std::io::ErrorKind::AddrInUse => format!("cannot listen on {host}:{port}: the port is in use; choose another"),
        _ => format!("cannot listen on {host}:{port}: {error}"),
    })
}

/// How many files may be open, once the limit is raised as far as it needs to be and can.
pub(super) fn file_limit() -> usize {
    let limit = getrlimit(Resource::Nofile);
    let wanted = limit.maximum.unwrap_or(u64::MAX).min(4 * MAX_CONNECTIONS as u64).max(limit.current.unwrap_or(0));
    // Where the limit cannot be raised, we serve within it.
    _ = setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), ..limit });
    getrlimit(Resource::Nofile).current.map_or(usize::MAX, |limit| limit as usize)
}

#[derive(Clone)]
pub struct Connections {
    places: Arc<Semaphore>,
    open: TaskTracker,
    closing: CancellationToken,
}

impl Connections {
    pub fn new() -> Self {
        // The rest is for the database, outbound calls and programs' pipes.
        let places = (file_limit() / 3 * 2).min(MAX_CONNECTIONS);
        Self { places: Arc::new(Semaphore::new(places)), open: TaskTracker::new(), closing: CancellationToken::new() }
    }

    pub fn accept(&self, listener: Listener, front: Front) {
        tokio::spawn(
            self.closing.clone().run_until_cancelled_owned(self.clone().keep_accepting(listener, Arc::new(front))),
        );
    }

    /// Stops accepting, and gives answers under way a moment to leave.
    pub async fn close(&self) {
        self.closing.cancel();
        self.open.close();
        drop(timeout(Duration::from_secs(1), self.open.wait()).await);
    }

    async fn keep_accepting(self, listener: Listener, front: Arc<Front>) {
        loop {
            match (listener.socket.accept().await, self.places.clone().try_acquire_owned()) {
                (Ok((stream, peer)), Ok(place)) => {
                    let (front, closing) = (front.clone(), self.closing.child_token());
                    self.open.spawn(async move {
                        converse(stream, peer, &front, closing).await;
                        drop(place);
                    });
                }
                (Ok((stream, _)), Err(_)) => {
                    metrics::counter!("oacp_connections_refused_total").increment(1);
                    _ = rustix::io::write(&stream, BUSY);
                }
                (Err(error), _) => {
                    tracing::warn!(%error, "could not accept a connection");
                    sleep(Duration::from_millis(250)).await;
                }
            }
        }
    }
}

async fn converse(mut stream: TcpStream, peer: SocketAddr, front: &Front, closing: CancellationToken) {
    let Ok(ends) = Connection::of(&stream, peer).map(Arc::new) else { return };
    {
        let ends = &ends;
        let service = service_fn(|request| async move { Ok::<_, Infallible>(front.answer(ends, request).await) });
        let mut builder = http1::Builder::new();
        builder.timer(TokioTimer::new()).header_read_timeout(HEADER_TIMEOUT).max_buf_size(MAX_BUFFER_BYTES);
        let mut connection = pin!(builder.serve_connection(TokioIo::new(&mut stream), service));
        if closing.run_until_cancelled(connection.as_mut()).await.is_none() {
            connection.as_mut().graceful_shutdown();
            return drop(connection.await);
        }
    }
    // Closing on a client that is still sending would reset the connection before it reads our refusal.
    let drain = async {
        drop(stream.shutdown().await);
        tokio::io::copy(&mut stream, &mut tokio::io::sink()).await
    };
    drop(timeout(LINGER, drain).await);
}
