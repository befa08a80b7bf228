//! The four tools. One implementation serves model agents and MCP.

mod act;
mod discover;
mod peers;
mod render;
mod schema;
mod tasks;

use std::sync::Arc;
use std::time::Duration;

use oacp_client::Client;
use oacp_gateway::Published;
use oacp_ledger::{Ledger, Lineage};
use oacp_protocol::Json;
use serde::de::DeserializeOwned;

pub(crate) use act::Act;
pub use schema::{Spec, Tool};

use crate::settings::{ClientSettings, RiskProfile};
use crate::{Approval, Approvals, Fleet};

/// Why a call failed, in words for the model that made it. A peer's own words in it are fenced.
pub type ToolError = String;

#[derive(Clone)]
pub struct Tools {
    fleet: Fleet,
    ledger: Ledger,
    client: Client,
    approvals: Approvals,
    peers: Arc<peers::Cache>,
}

/// Gives the risk profile in force, or why its holder may no longer act.
pub type Risk = Box<dyn Fn() -> Result<RiskProfile, &'static str> + Send + Sync>;

/// Who calls a tool.
pub struct Caller {
    /// Only tasks delegated under the same owner can be read, continued or cancelled.
    pub owner: String,
    /// For the operator to read.
    pub name: String,
    pub risk: Risk,
    /// The inbound task that the call is part of.
    pub parent_id: Option<String>,
    pub lineage: Option<Lineage>,
    /// The longest that a send may wait, where that is less than the settings say.
    pub patience: Option<Duration>,
    /// Told when a call begins to wait for approval.
    pub on_hold: Box<dyn Fn(&Approval) + Send + Sync>,
}

/// One call, under the settings that held when it began.
struct Invocation<'a> {
    tools: &'a Tools,
    settings: Arc<ClientSettings>,
    caller: &'a Caller,
    tool: Tool,
    arguments: &'a Json,
}

impl Tools {
    pub fn new(fleet: Fleet, ledger: Ledger, client: Client, approvals: Approvals) -> Self {
        Self { fleet, ledger, client, approvals, peers: Arc::default() }
    }

    /// The tools on offer now: all four, or none.
    pub fn offered(&self) -> &'static [Tool] {
        if self.fleet.client_settings().enabled { &Tool::ALL } else { &[] }
    }

    pub(crate) fn published(&self) -> Published {
        self.fleet.own.published.clone()
    }

    /// Puts new settings in force. Turning the client off cuts every call, approval and follower at once.
    /// Calls that wait for approval look at their risk profiles again, so the new ones must be in place.
    pub fn reconfigure(&self, settings: ClientSettings) {
        self.fleet.delegation.send_replace(Arc::new(settings));
        self.peers.clear();
        self.ledger.reconfigured();
    }

    pub async fn call(&self, tool: Tool, arguments: &Json, caller: &Caller) -> Result<Json, ToolError> {
        let invocation = Invocation { tools: self, settings: self.fleet.client_settings(), caller, tool, arguments };
        let mut settings = self.fleet.delegation.subscribe();
        let turned_off = async { drop(settings.wait_for(|settings| !settings.enabled).await) };
        tokio::select! {
            biased;
            () = turned_off => Err("delegation is turned off ([a2a.client] enabled = false)".into()),
            outcome = Box::pin(invocation.run()) => outcome,
        }
    }
}

impl Invocation<'_> {
    async fn run(&self) -> Result<Json, ToolError> {
        match self.tool {
            Tool::Discover => self.discover(self.parse()?).await,
            Tool::Send => self.send(self.parse()?).await,
            Tool::GetTask => self.get_task(self.parse()?).await,
            Tool::Cancel => self.cancel(self.parse()?).await,
        }
    }

    fn parse<T: DeserializeOwned>(&self) -> Result<T, ToolError> {
        serde_json::from_str(self.arguments.get())
            .map_err(|error| format!("bad arguments for {}: {error}", self.tool.name()))
    }

    /// Comes before any use of the network.
    async fn authorize(&self, peer: &str) -> Result<(), ToolError> {
        let peer = Some(act::Addressee { name: peer, settings: &self.settings });
        Act { tools: self.tools, caller: self.caller, tool: self.tool.name(), arguments: self.arguments, peer }
            .authorize()
            .await
    }

    fn peer_names(&self) -> impl Iterator<Item = &str> {
        let configured = self.settings.peers.iter().map(|peer| peer.name.as_str());
        configured.chain(self.settings.use_registry.then_some(ClientSettings::REGISTRY))
    }

    fn check_peer(&self, name: &str) -> Result<(), ToolError> {
        if self.peer_names().any(|peer| peer == name) {
            return Ok(());
        }
        Err(format!("no peer is named {name:?}. The peers are: {}", render::choices(self.peer_names())))
    }
}
