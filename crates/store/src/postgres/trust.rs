//! TLS that trusts the authorities in one file, and no others.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};

/// The names that the server's certificate may be for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Names {
    Any,
    OfHost,
}

/// The files of a client certificate.
#[derive(Clone)]
pub(super) struct Identity {
    pub certificate: PathBuf,
    pub key: PathBuf,
}

pub(super) struct Trust {
    pub roots: PathBuf,
    pub names: Names,
    pub revocations: Option<PathBuf>,
    pub identity: Option<Identity>,
}

impl Trust {
    /// Reads the files as they are now, so that a renewed certificate needs no restart.
    pub fn config(&self) -> Result<ClientConfig, String> {
        #[allow(deprecated, reason = "ring is what sqlx uses, and builds with only a C compiler")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let roots: Vec<CertificateDer> = read("sslrootcert", &self.roots)?;
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(roots.iter().cloned());
        let revocations = self.revocations.as_ref().map(|path| read("sslcrl", path)).transpose()?;
        let chains = WebPkiServerVerifier::builder_with_provider(store.into(), provider.clone())
            .with_crls(revocations.unwrap_or_default())
            .enforce_revocation_expiration()
            .build()
            .map_err(|why| format!("sslrootcert or sslcrl cannot be used: {why}"))?;
        let config = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .map_err(|why| why.to_string())?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(Verifier { chains, roots, names: self.names }));
        let Some(identity) = &self.identity else { return Ok(config.with_no_client_auth()) };
        let chain = read("sslcert", &identity.certificate)?;
        let key = read::<PrivateKeyDer>("sslkey", &identity.key)?.swap_remove(0);
        config.with_client_auth_cert(chain, key).map_err(|why| format!("sslcert and sslkey cannot be used: {why}"))
    }
}

/// At least one item.
fn read<T: PemObject>(parameter: &str, path: &Path) -> Result<Vec<T>, String> {
    let name = path.display();
    let bytes = std::fs::read(path).map_err(|why| format!("cannot read {parameter} {name}: {why}"))?;
    let pem = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    let items = T::pem_slice_iter(pem).collect::<Result<Vec<T>, _>>().ok().filter(|items| !items.is_empty());
    items.ok_or_else(|| format!("{parameter} {name} is not an unencrypted PEM file of that kind"))
}

#[derive(Debug)]
struct Verifier {
    chains: Arc<WebPkiServerVerifier>,
    roots: Vec<CertificateDer<'static>>,
    names: Names,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        use CertificateError::{NotValidForName, NotValidForNameContext, Other};
        match self.chains.verify_server_cert(certificate, intermediates, name, ocsp, now) {
            // The name is checked after the chain.
            Ok(_) | Err(Error::InvalidCertificate(NotValidForName | NotValidForNameContext { .. })) => {}
            // `openssl req -x509` marks a self-signed certificate as an authority, which rustls takes from no server.
            Err(Error::InvalidCertificate(Other(_))) if self.roots.contains(certificate) => {}
            Err(error) => return Err(error),
        }
        if self.names == Names::OfHost {
            verify_server_name(&certificate.try_into()?, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.chains.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.chains.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.chains.supported_verify_schemes()
    }
}
