//! What the ledger asks of the fleet at each call: the guard and the credential of a route.

use futures_util::future::BoxFuture;
use oacp_client::{Auth, Endpoint, Login, Target};
use oacp_egress::header::HeaderName;
use oacp_egress::{Policy, Redirects};
use oacp_gateway::operator_token;
use oacp_ledger::{Access, Directory, Origin, Route};
use oacp_protocol::Findings;
use oacp_store::secrets::{ExposeSecret, Sealed};

use crate::Fleet;
use crate::settings::Peer;

impl Fleet {
    async fn target_for(&self, origin: &Origin, route: &Route) -> oacp_registry::Result<Target> {
        use oacp_registry::Error::Conflict;
        let tools = self.delegation.borrow().clone();
        if route.delegated && !tools.enabled {
            return Err(Conflict("delegation is turned off ([a2a.client] enabled = false)".into()));
        }
        let mut target = Target::new(route.endpoint.clone(), Policy::default());
        match &route.access {
            Access::Agent { clearance, .. } => {
                let settings = self.registry.call_settings(&origin.agent_id).await?;
                target.policy = self.registry.settings().calls.policy(*clearance);
                target.login = settings.login;
                let extensions = Some(settings.extensions.join(","))
                    .filter(|uris| !uris.is_empty())
                    .and_then(|uris| uris.parse().ok());
                // 0.3 knew the header by its older name.
                let names = ["a2a-extensions", "x-a2a-extensions"].map(HeaderName::from_static);
                target.headers.extend(names.into_iter().filter_map(|name| Some((name, extensions.clone()?))));
                if route.delegated {
                    target.policy = target.policy.within(&tools.policy());
                }
            }
            Access::Own(alias) => {
                target.endpoint.url =
                    self.own.listener.join(&format!("/a2a/{alias}")).map_err(|error| Conflict(error.to_string()))?;
                (target.policy, target.endpoint.otherwise) = (Policy::relaxed(), None);
                target.endpoint.spares.clear();
                let auth = Auth::Bearer { token: operator_token(self.store.key()) };
                target.login = Some(Login::new(target.endpoint.url.origin(), auth, Policy::default()));
            }
            Access::Peer(name) => {
                let peer = tools.peer(name).filter(|peer| peer.base_url.origin() == route.endpoint.url.origin());
                let peer = peer.ok_or_else(|| format!("the peer {name} is no longer configured at this address"));
                target.login = peer.and_then(|peer| self.peer_login(peer)).map_err(Conflict)?;
                (target.policy, target.redirects) = (tools.policy(), Redirects::Refuse);
            }
        }
        if route.delegated {
            target.max_bytes = tools.max_response_bytes.get();
        }
        Ok(target)
    }

    pub(crate) fn peer_login(&self, peer: &Peer) -> Result<Option<Login>, String> {
        let unusable = |why: String| format!("the token of the peer {} cannot be read: {why}", peer.name);
        let mut token = peer.token.resolve().map_err(unusable)?;
        if token.expose_secret().starts_with("enc:") {
            let sealed = Sealed(token.expose_secret().to_owned());
            token = self
                .store
                .key()
                .unseal(&Peer::token_purpose(&peer.base_url), &sealed)
                .map_err(|why| unusable(why.to_string()))?;
        }
        let is_anonymous = token.expose_secret().is_empty();
        Ok((!is_anonymous).then(|| Login::new(peer.base_url.origin(), Auth::Bearer { token }, Policy::default())))
    }
}

impl Directory for Fleet {
    fn target<'a>(&'a self, origin: &'a Origin, route: &'a Route) -> BoxFuture<'a, oacp_ledger::Result<Target>> {
        Box::pin(async {
            self.target_for(origin, route).await.map_err(|error| match error {
                oacp_registry::Error::Store(error) => error.into(),
                error => oacp_ledger::Error::Conflict(error.to_string()),
            })
        })
    }

    fn learn<'a>(
        &'a self,
        origin: &'a Origin,
        sent: Option<Result<&'a Endpoint, String>>,
        findings: &'a Findings,
    ) -> BoxFuture<'a, ()> {
        Box::pin(async move {
            if let Some(Route { access: Access::Agent { card_hash, .. }, .. }) = &origin.route
                && let Err(error) = self.registry.learn(&origin.agent_id, card_hash, sent, findings).await
            {
                tracing::debug!(%error, "could not record what a call showed");
            }
        })
    }
}
