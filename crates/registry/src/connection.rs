//! How to call a registered agent: what its card says, what the operator set, and what calls have taught us.

use std::sync::Arc;

use oacp_client::{Auth, CallError, Clearance, Endpoint, Guard, Login};
use oacp_egress::Policy;
use oacp_protocol::card::Card;
use oacp_protocol::{Findings, Json};
use oacp_store::secrets::{ExposeSecret, Sealed};
use oacp_store::{Document, Store};
use serde::{Deserialize, Deserializer, Serialize};
use url::Url;

use crate::{CardUrl, Entry, Error, Record, Registry, Result, Source};

/// A credential at rest, with the origin that it belongs to.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StoredAuth {
    pub origin: Url,
    /// Everything but the secret.
    pub summary: Json,
    sealed: Sealed,
}

impl StoredAuth {
    pub(crate) async fn seal(store: &Store, owner: &str, at: &Url, auth: &Auth) -> Result<Self> {
        auth.validate().map_err(|why| Error::Invalid(format!("auth: {why}")))?;
        let origin = at.join("/").map_err(|error| Error::Invalid(error.to_string()))?;
        let sealed = store.seal(&format!("{owner} {origin}"), auth.to_secret().expose_secret()).await?;
        Ok(Self { origin, summary: auth.describe(), sealed })
    }

    pub(crate) fn open(&self, store: &Store, owner: &str, guard: &Guard) -> Result<Login> {
        let secret = store.key().unseal(&format!("{owner} {}", self.origin), &self.sealed)?;
        let auth = serde_json::from_str(secret.expose_secret()).map_err(|_| oacp_store::Error::WrongKey)?;
        let grant_policy = guard.policy(Clearance { trusted: true, public: false });
        Ok(Login { origin: self.origin.origin(), auth, grant_policy })
    }
}

/// The operator's settings for calling one agent.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Connection {
    agent_id: String,
    pub endpoint: Option<Url>,
    pub extensions: Vec<String>,
    pub auth: Option<StoredAuth>,
}

impl Document for Connection {
    const KIND: &'static str = "connection";

    fn id(&self) -> String {
        self.agent_id.clone()
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ConnectionInput {
    pub endpoint: Option<String>,
    /// A secret cannot be read back to be sent again, so leaving this out keeps it; null removes it.
    #[serde(default, deserialize_with = "present")]
    pub auth: Option<Option<Auth>>,
    pub extensions: Option<Vec<String>>,
}

fn present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Option<Auth>>, D::Error> {
    Option::deserialize(deserializer).map(Some)
}

/// What calls to one version of a card have shown.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Experience {
    agent_id: String,
    card_hash: String,
    /// What last took a message.
    endpoint: Option<Endpoint>,
    pub findings: Findings,
    /// Why the last send failed, if it did.
    pub last_error: Option<String>,
}

impl Document for Experience {
    const KIND: &'static str = "experience";

    fn id(&self) -> String {
        self.agent_id.clone()
    }
}

/// Where a call to an agent would go.
#[derive(Debug)]
pub struct Callee {
    pub endpoint: Result<Endpoint, CallError>,
    pub clearance: Clearance,
    /// What had to be forgiven in the card and on the wire.
    pub findings: Findings,
    pub experience: Option<Arc<Experience>>,
}

pub(crate) fn parse_endpoint(text: &str) -> Result<Url> {
    let url =
        Url::parse(text.trim()).map_err(|why| Error::Invalid(format!("endpoint is not an absolute URL: {why}")))?;
    Policy::relaxed().check_url(&url).map_err(|why| Error::Invalid(format!("endpoint cannot be used: {why}")))?;
    Ok(url)
}

impl Registry {
    pub async fn connection(&self, id: &str) -> Result<Option<Arc<Connection>>> {
        Ok(self.0.store.cached(id).await?)
    }

    pub async fn set_connection(&self, id: &str, input: ConnectionInput) -> Result<()> {
        let record = self.record(id).await?;
        let endpoint =
            input.endpoint.as_deref().filter(|text| !text.trim().is_empty()).map(parse_endpoint).transpose()?;
        let extensions = input.extensions.unwrap_or_default();
        let is_uri = |uri: &String| !uri.is_empty() && uri.bytes().all(|byte| byte.is_ascii_graphic() && byte != b',');
        if !extensions.iter().all(is_uri) {
            return Err(Error::Invalid("each extension must be a URI, with no spaces or commas".into()));
        }
        let auth = match input.auth {
            Some(Some(auth)) => {
                let at = self.callee_with(&record, endpoint.as_ref()).await?.endpoint;
                let at = at.map_err(|why| Error::Invalid(why.to_string()))?.url;
                Some(Some(StoredAuth::seal(&self.0.store, id, &at, &auth).await?))
            }
            other => other.map(|_| None),
        };
        let mut connection = Connection { agent_id: id.to_owned(), endpoint, extensions, auth: None };
        let write = self.0.store.write(|tx| {
            Box::pin(async move {
                let id = connection.id();
                let Some(entry) = tx.agent::<Entry>(&id).await? else { return Ok(Err(Error::NotFound("agent"))) };
                let old = tx.get::<Connection>(&id).await?.unwrap_or_default();
                if old.endpoint != connection.endpoint {
                    tx.delete::<Experience>(&id).await?;
                }
                connection.auth = auth.unwrap_or(old.auth);
                tx.put(&connection).await?;
                tx.put_agent(&id, &entry.host, &entry, false).await.map(Ok)
            })
        });
        write.await?
    }

    pub async fn callee(&self, record: &Record) -> Result<Callee> {
        let connection = self.connection(&record.agent.entry.id).await?;
        self.callee_with(record, connection.as_ref().and_then(|connection| connection.endpoint.as_ref())).await
    }

    async fn callee_with(&self, record: &Record, address: Option<&Url>) -> Result<Callee> {
        let (entry, card) = (&record.agent.entry, self.read_card(record));
        let url = CardUrl::parse(&entry.url)?;
        let source = self
            .source_of(entry)
            .await?
            .filter(|source| source.endpoint.is_some() && source.url.origin() == url.url().origin());
        let of_source = source.and_then(|source| self.source_endpoint(&source, &card, url.url()));
        let address = address.or(of_source.as_ref());
        let mut findings = card.findings.clone();
        let mut endpoint = Endpoint::choose(&card, url.url(), address, &self.0.settings.own_ports, &mut findings);
        let experience =
            self.0.store.cached::<Experience>(&entry.id).await?.filter(|known| known.card_hash == entry.card_hash);
        if let (Ok(chosen), Some(known)) = (&mut endpoint, &experience) {
            findings.merge(&known.findings);
            let still_applies =
                |worked: &&Endpoint| worked.url == chosen.url || Some(&worked.url) == chosen.otherwise.as_ref();
            if let Some(worked) = known.endpoint.as_ref().filter(still_applies) {
                chosen.clone_from(worked);
            }
        }
        // An override is the operator's own choice, whatever the card's origin.
        let clearance = if address.is_some() { Clearance { trusted: true, public: false } } else { entry.clearance };
        Ok(Callee { endpoint, clearance, findings, experience })
    }

    /// Where a source's `endpoint` sends one of its agents' calls. A catalog's agents each keep their own path.
    fn source_endpoint(&self, source: &Source, card: &Card, card_url: &Url) -> Option<Url> {
        let mut address = source.endpoint.clone()?;
        let base = card_url.path().rsplit_once("/.well-known/").map(|(base, _)| format!("{base}/"));
        let is_its_card =
            *card_url == source.url || base.is_some_and(|base| format!("{}/", source.url.path()).starts_with(&base));
        if !is_its_card || source.agent_count > 1 {
            let own = Endpoint::choose(card, card_url, None, &self.0.settings.own_ports, &mut Findings::default());
            let own = own.ok()?.url;
            address.set_path(own.path());
            address.set_query(own.query());
        }
        Some(address)
    }

    /// The credential for calls to an agent: its connection's, or else its source's.
    pub async fn login(&self, id: &str, connection: Option<&Connection>) -> Result<Option<Login>> {
        match (connection.and_then(|connection| connection.auth.as_ref()), self.find(id)) {
            (Some(auth), _) => auth.open(&self.0.store, id, &self.0.settings.calls).map(Some),
            (None, Some(agent)) => {
                let Some(login) = self.source_login(&agent.entry).await? else { return Ok(None) };
                let overridden = self.source_of(&agent.entry).await?.and_then(|source| source.endpoint.clone());
                Ok(Some(Login { origin: overridden.map_or(login.origin, |url| url.origin()), ..login }))
            }
            (None, None) => Ok(None),
        }
    }

    /// The source's credential, for an entry whose card is on the source's own origin.
    pub(crate) async fn source_login(&self, entry: &Entry) -> Result<Option<Login>> {
        let Some(source) = self.source_of(entry).await?.filter(|source| source.auth.is_some()) else { return Ok(None) };
        let origin = CardUrl::parse(&entry.url)?.url().origin();
        Ok(self.login_of(&source)?.filter(|login| login.origin == origin))
    }

    async fn source_of(&self, entry: &Entry) -> Result<Option<Arc<Source>>> {
        let Some(id) = &entry.source_id else { return Ok(None) };
        Ok(self.0.store.cached(id).await?)
    }

    /// Remembers what a call showed. `sent` is how a send ended, if the call was one. It writes only what is news.
    pub async fn learn(
        &self,
        id: &str,
        card_hash: &str,
        sent: Option<Result<&Endpoint, String>>,
        findings: &Findings,
    ) -> Result<()> {
        if self.find(id).is_none_or(|agent| agent.entry.card_hash != card_hash) {
            return Ok(());
        }
        let fresh = Experience { agent_id: id.to_owned(), card_hash: card_hash.to_owned(), ..Experience::default() };
        let known = self.0.store.cached::<Experience>(id).await?.filter(|known| known.card_hash == card_hash);
        let old = known.as_deref().unwrap_or(&fresh);
        let mut new = old.clone();
        new.findings.merge(findings);
        match sent {
            Some(Ok(endpoint)) => (new.endpoint, new.last_error) = (Some(endpoint.clone()), None),
            Some(Err(error)) => new.last_error = Some(error),
            None => {}
        }
        if new != *old {
            self.0.store.put(new).await?;
        }
        Ok(())
    }
}

impl Experience {
    /// Whether the last send went through, if there has been one.
    pub fn last_call_worked(&self) -> Option<bool> {
        (self.endpoint.is_some() || self.last_error.is_some()).then_some(self.last_error.is_none())
    }
}
