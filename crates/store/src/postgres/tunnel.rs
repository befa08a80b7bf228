//! Our own TLS under sqlx's connections.
//!
//! sqlx adds `sslrootcert` to the system's authorities, so any public certificate would pass, and it takes neither a
//! TLS configuration nor a stream. So it connects to a socket of this process, which carries the bytes on.

use std::io;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use rustls::pki_types::ServerName;
use sqlx::postgres::PgConnectOptions;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpStream, UnixListener, UnixStream};
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::trust::Trust;
use crate::random_id;

/// The protocol's `SSLRequest`: its length, and its code.
const SSL_REQUEST: [u8; 8] = (8 << 32 | 80_877_103_u64).to_be_bytes();

/// It takes connections until it is dropped.
pub(crate) struct Tunnel {
    folder: String,
    _open: DropGuard,
}

struct Destination {
    name: ServerName<'static>,
    host: String,
    port: u16,
    trust: Trust,
    patience: Duration,
}

impl Tunnel {
    pub(super) fn open(
        options: &PgConnectOptions,
        address: Option<IpAddr>,
        trust: Trust,
        patience: Duration,
    ) -> Result<Self, String> {
        let name = ServerName::try_from(options.get_host().to_owned()).map_err(|why| format!("bad host: {why}"))?;
        let host = address.map_or_else(|| options.get_host().to_owned(), |address| address.to_string());
        let port = options.get_port();
        let failed = |why: io::Error| format!("cannot open a local socket: {why}");
        let folder = private_folder().map_err(failed)?;
        let listener = UnixListener::bind(format!("{folder}/.s.PGSQL.{port}")).map_err(failed)?;
        let closed = CancellationToken::new();
        let destination = Arc::new(Destination { name, host, port, trust, patience });
        tokio::spawn(closed.clone().run_until_cancelled_owned(serve(listener, destination)));
        Ok(Self { folder, _open: closed.drop_guard() })
    }

    /// What to give sqlx as the folder of the server's socket.
    pub fn folder(&self) -> &str {
        &self.folder
    }
}

fn private_folder() -> io::Result<String> {
    if cfg!(target_os = "linux") {
        // An abstract name leaves no file, and no other program can put its own socket in its place.
        return Ok(format!("\0{}", random_id("oacp")));
    }
    Ok(tempfile::tempdir()?.keep().to_string_lossy().into_owned())
}

async fn serve(listener: UnixListener, destination: Arc<Destination>) {
    let our_id = i32::try_from(std::process::id()).ok();
    loop {
        match listener.accept().await {
            // Anyone else would be signed in with our client certificate.
            Ok((near, _)) if near.peer_cred().is_ok_and(|peer| peer.pid() == our_id) => {
                tokio::spawn(carry(near, destination.clone()));
            }
            Ok(_) => {}
            // As when no descriptor is left.
            Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
        }
    }
}

async fn carry(mut near: UnixStream, destination: Arc<Destination>) -> io::Result<()> {
    let connected = tokio::time::timeout(destination.patience, destination.connect()).await;
    match connected.unwrap_or_else(|_| Err(io::ErrorKind::TimedOut.into())) {
        Ok(far) => {
            let (mut from_near, mut to_near) = near.split();
            let (mut from_far, mut to_far) = tokio::io::split(far);
            // Either end's leaving ends it, since a host that has vanished never closes its half.
            tokio::select! {
                sent = tokio::io::copy(&mut from_near, &mut to_far) => sent?,
                received = tokio::io::copy(&mut from_far, &mut to_near) => received?,
            };
        }
        Err(why) => {
            near.write_all(&error_response(&why.to_string())).await?;
            // Closing with its greeting unread would reset the connection, and lose the reason.
            tokio::io::copy(&mut near, &mut tokio::io::sink()).await?;
        }
    }
    Ok(())
}

impl Destination {
    async fn connect(&self) -> io::Result<TlsStream<TcpStream>> {
        let config = self.trust.config().map_err(io::Error::other)?;
        let mut stream = TcpStream::connect((self.host.as_str(), self.port)).await?;
        stream.set_nodelay(true)?;
        stream.write_all(&SSL_REQUEST).await?;
        if stream.read_u8().await? != b'S' {
            return Err(io::Error::other("the server does not support TLS"));
        }
        let secured = TlsConnector::from(Arc::new(config)).connect(self.name.clone(), stream).await;
        let roots = self.trust.roots.display();
        secured.map_err(|why| io::Error::other(format!("TLS with sslrootcert {roots} failed: {why}")))
    }
}

/// The protocol's `ErrorResponse`, which is how sqlx learns why there is no connection.
fn error_response(why: &str) -> Vec<u8> {
    let fields = format!("SFATAL\0VFATAL\0C08001\0M{}\0\0", why.replace('\0', ""));
    let length = fields.len() as u32 + 4;
    [b"E".as_slice(), &length.to_be_bytes(), fields.as_bytes()].concat()
}
