use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use axum::Router;
use axum::serve::Listener;
use oacp_egress::{Egress, Error};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::ServerConfig;
use rustls::crypto::CryptoProvider;
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::{TlsAcceptor, server::TlsStream};

use crate::server::{Server, get, loopback, opening, resolving};

struct Tls(TcpListener, TlsAcceptor);

impl Listener for Tls {
    type Io = TlsStream<TcpStream>;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Self::Io, SocketAddr) {
        loop {
            let (connection, peer) = Listener::accept(&mut self.0).await;
            if let Ok(secured) = self.1.accept(connection).await {
                return (secured, peer);
            }
        }
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.0.local_addr()
    }
}

type Authority = CertifiedIssuer<'static, KeyPair>;

fn authority() -> Authority {
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.distinguished_name.push(DnType::CommonName, "Test authority");
    CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
}

/// A server for `agent.test`, with a certificate that holds until the start of `year`.
async fn serve(authority: &Authority, year: i32) -> Server {
    let (key, mut params) = (KeyPair::generate().unwrap(), CertificateParams::new(["agent.test".into()]).unwrap());
    params.not_after = rcgen::date_time_ymd(year, 1, 1);
    let chain = vec![params.signed_by(&key, authority).unwrap().into()];
    // This installs the process's cryptography provider.
    drop(Egress::default());
    let config = ServerConfig::builder_with_provider(CryptoProvider::get_default().unwrap().clone());
    let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let config = config.with_single_cert(chain, key.into()).unwrap();
    Server::on(Tls(loopback().await, Arc::new(config).into()), Router::new())
}

async fn call(server: &Server, name: &str, trusted: &Authority) -> Result<String, Error> {
    let egress =
        resolving(&[&["127.0.0.1"]]).with_authorities(format!("\u{feff}{}", trusted.pem()).as_bytes()).unwrap();
    get(&egress, server.at(&format!("https://{name}")), &opening(&["*.test"])).await
}

#[tokio::test]
async fn a_private_authority_is_trusted_once_added() {
    let ours = authority();
    assert_eq!(call(&serve(&ours, 2999).await, "agent.test", &ours).await.unwrap(), "GET - ");
}

#[tokio::test]
async fn a_strange_authority_a_wrong_name_an_old_certificate_and_plain_http_fail_as_tls() {
    let ours = authority();
    let outcomes = [
        call(&serve(&authority(), 2999).await, "agent.test", &ours).await,
        call(&serve(&ours, 2999).await, "other.test", &ours).await,
        call(&serve(&ours, 2001).await, "agent.test", &ours).await,
        call(&Server::start().await, "agent.test", &ours).await,
    ];
    assert!(outcomes.iter().all(|outcome| matches!(outcome, Err(Error::Tls(_)))), "{outcomes:?}");
}

#[test]
fn a_file_with_no_usable_certificate_is_refused_at_once() {
    for pem in ["", "text", "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"] {
        assert!(Egress::default().with_authorities(pem.as_bytes()).is_err(), "{pem}");
    }
}
