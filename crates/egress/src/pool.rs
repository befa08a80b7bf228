//! One connection pool for each policy: a pooled connection skips the resolver, so pools cannot be shared.

use std::collections::HashMap;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::{Certificate, Client, ClientBuilder};

use crate::{Error, Policy};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// Under the 5 s after which uvicorn and Node close a connection: a message lost in that race cannot be sent again.
const IDLE_TIMEOUT: Duration = Duration::from_secs(4);

/// Turns a name into addresses.
pub type Lookup = Arc<dyn Fn(String) -> BoxFuture<'static, io::Result<Vec<IpAddr>>> + Send + Sync>;

/// The way out. Clones share their pools.
#[derive(Clone)]
pub struct Egress {
    lookup: Lookup,
    roots: Arc<[Certificate]>,
    pools: Arc<Mutex<HashMap<(Policy, bool), Client>>>,
}

impl Default for Egress {
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds quickly and everywhere")]
    fn default() -> Self {
        // An error only says that a provider is installed already.
        drop(rustls::crypto::ring::default_provider().install_default());
        let lookup: Lookup = Arc::new(|name| {
            Box::pin(async move { Ok(tokio::net::lookup_host((name, 0)).await?.map(|found| found.ip()).collect()) })
        });
        Self { lookup, roots: Arc::default(), pools: Arc::default() }
    }
}

impl Egress {
    /// Also trusts the certificate authorities in this PEM text.
    pub fn with_authorities(self, pem: &[u8]) -> Result<Self, String> {
        let added =
            Certificate::from_pem_bundle(pem.strip_prefix("\u{feff}".as_bytes()).unwrap_or(pem)).unwrap_or_default();
        if added.is_empty() {
            return Err("it holds no PEM certificate".into());
        }
        let egress = Self { roots: self.roots.iter().cloned().chain(added).collect(), pools: Arc::default(), ..self };
        egress.unguarded().map_err(|error| error.to_string())?;
        Ok(egress)
    }

    /// For tests, which need names that resolve as they say.
    pub fn with_lookup(self, lookup: Lookup) -> Self {
        Self { lookup, pools: Arc::default(), ..self }
    }

    /// A client with no address guard, for addresses that the operator typed: the panel, model providers, MCP servers.
    pub fn unguarded(&self) -> Result<Client, Error> {
        Ok(self.builder(false).build()?)
    }

    /// As [`Self::unguarded`], for one address: over http there is no need to load certificates.
    pub fn unguarded_for(&self, url: &url::Url) -> Result<Client, Error> {
        Ok(self.builder(url.scheme() == "http").build()?)
    }

    pub(crate) fn client(&self, policy: &Policy, plain: bool) -> Result<Client, Error> {
        let key = (policy.clone(), plain);
        let mut pools = self.pools.lock();
        if let Some(client) = pools.get(&key) {
            return Ok(client.clone());
        }
        let resolver = Guard { lookup: self.lookup.clone(), policy: policy.clone(), plain };
        let client = self.builder(plain).dns_resolver(resolver).build()?;
        pools.insert(key, client.clone());
        Ok(client)
    }

    #[expect(clippy::disallowed_methods, reason = "this is the one place where clients are built")]
    fn builder(&self, plain: bool) -> ClientBuilder {
        let builder = Client::builder()
            .no_proxy()
            .redirect(reqwest::redirect::Policy::none())
            .user_agent(concat!("oacp/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(CONNECT_TIMEOUT)
            .pool_idle_timeout(IDLE_TIMEOUT);
        if plain { builder.tls_certs_only([]) } else { builder.tls_certs_merge(self.roots.iter().cloned()) }
    }
}

/// Resolves once and hands the connector only checked addresses, so a name cannot change between check and use.
struct Guard {
    lookup: Lookup,
    policy: Policy,
    plain: bool,
}

impl Resolve for Guard {
    fn resolve(&self, name: Name) -> Resolving {
        let (host, policy, plain) = (name.as_str().to_owned(), self.policy.clone(), self.plain);
        let answer = (self.lookup)(host.clone());
        Box::pin(async move {
            let addresses =
                answer.await.ok().filter(|found| !found.is_empty()).ok_or_else(|| Error::Dns(host.clone()))?;
            policy.check_answer(&host, &addresses, plain)?;
            Ok(Box::new(addresses.into_iter().map(|ip| SocketAddr::new(ip, 0))) as Addrs)
        })
    }
}
