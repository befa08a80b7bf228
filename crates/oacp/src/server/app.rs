//! The services of one running server, wired together.

use std::sync::Arc;

use arc_swap::ArcSwap;
use metrics_exporter_prometheus::PrometheusHandle;
use oacp_agents::settings::Delegation;
use oacp_agents::tools::Tools;
use oacp_agents::{Approvals, Fleet, OwnAgents};
use oacp_client::{Client, OwnPorts};
use oacp_egress::Egress;
use oacp_gateway::{Announcer, Gateway, Published};
use oacp_ledger::Ledger;
use oacp_protocol::Timestamp;
use oacp_registry::Registry;
use oacp_store::secrets::{Key, SecretString};
use oacp_store::{Location, Store};
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use super::{listen, reload, telemetry};
use crate::http::{Account, Tokens};
use crate::settings::{Config, DatabaseFolder, Exposure, Listeners, ServeFlags, Temporary, reachable, state};

pub struct App {
    pub flags: ServeFlags,
    pub listeners: Listeners,
    /// As at the start. A reload may move `base_url` and `webhooks`, which the publication has, and nothing else.
    pub exposure: Exposure,
    pub config: ArcSwap<Config>,
    pub tokens: Tokens,
    pub store: Store,
    pub folder: DatabaseFolder,
    pub egress: Egress,
    pub registry: Registry,
    pub ledger: Ledger,
    pub gateway: Gateway,
    pub fleet: Fleet,
    pub tools: Tools,
    pub approvals: Approvals,
    pub metrics: PrometheusHandle,
    pub started_at: Timestamp,
    pub stopping: CancellationToken,
    /// Also makes reloads take turns.
    pub(super) announcer: Mutex<Announcer>,
    /// Dropped when the server stops.
    pub(super) temporary_folder: Mutex<Option<Temporary>>,
}

impl App {
    /// Opens the database and takes up unfinished work. It also gives the panel token, if that is new.
    pub async fn open(
        flags: ServeFlags,
        config: Config,
        listeners: Listeners,
    ) -> Result<(Arc<Self>, Option<SecretString>), String> {
        let mut exposure = Exposure::of(&flags, &config, listeners);
        exposure.needs_token |= !Account::is_told_apart(listeners.main);
        let metrics = telemetry::start_metrics()?;
        reload::check_alerts(&config, &exposure)?;
        let egress = flags.reach.trust.egress()?;
        let (store, client) = (open_store(&flags).await?, Client::new(egress.clone()));
        let folder = DatabaseFolder::of(&store).await?;
        let temporary_folder = temporary_folder(&flags, &exposure, &folder);
        let ports = OwnPorts(
            [Some(listeners.main), listeners.second].into_iter().flatten().map(|address| address.port()).collect(),
        );
        let registry =
            Registry::open(store.clone(), client.clone(), registry_settings(&flags, &exposure, ports.clone()));
        let registry = registry.await.map_err(|error| error.to_string())?;
        registry.set_token_commands(config.source_file()).map_err(|error| error.to_string())?;

        let listener =
            format!("http://{}", reachable(listeners.main)).parse().map_err(|_| "the listener has no URL")?;
        let (published, approvals) = (Published::default(), Approvals::new(store.clone()));
        approvals.start().await.map_err(|error| error.to_string())?;
        let fleet = Fleet {
            registry: registry.clone(),
            store: store.clone(),
            own: OwnAgents { published: published.clone(), listener, ports },
            delegation: Delegation::new(Arc::new(config.file.a2a.client.clone())),
        };
        let limits = oacp_ledger::Settings {
            call_timeout: flags.a2a_timeout,
            task_timeout: flags.task_timeout,
            max_task_bytes: flags.max_task_bytes.get(),
        };
        let ledger = Ledger::new(store.clone(), client.clone(), Arc::new(fleet.clone()), limits);
        let tools = Tools::new(fleet.clone(), ledger.clone(), client, approvals.clone());
        // Before the gateway starts, or queued turns would find their agents gone.
        published.store(Arc::new(reload::publication(&flags, &config, &exposure, &tools, &egress, &folder)?));
        let (tokens, new_token) = Tokens::new(&flags, &exposure, &folder)?;

        let app = Arc::new(Self {
            gateway: Gateway::start(ledger.clone(), egress.clone(), published),
            announcer: Mutex::new(Announcer::new(egress.clone())),
            temporary_folder: Mutex::new(temporary_folder),
            config: ArcSwap::from_pointee(config),
            started_at: Timestamp::now(),
            stopping: CancellationToken::new(),
            flags,
            listeners,
            exposure,
            tokens,
            store,
            folder,
            egress,
            registry,
            ledger,
            fleet,
            tools,
            approvals,
            metrics,
        });
        // After the gateway has started, so that a source that fails raises its alert.
        app.registry.set_file_sources(app.config.load_full().source_file()).await.map_err(|error| error.to_string())?;
        app.make_known(&mut *app.announcer.lock().await).await;
        Ok((app, new_token))
    }
}

async fn open_store(flags: &ServeFlags) -> Result<Store, String> {
    let location = if flags.demo { &Location::Memory } else { &flags.database.db };
    let key = if *location == Location::Memory { Key::ephemeral() } else { state::key(location)? };
    if matches!(location, Location::Postgres(_)) && flags.access.panel_token.is_none() {
        return Err("PostgreSQL needs OACP_PANEL_TOKEN or --panel-token, the same on every replica".into());
    }
    let store = Store::open(location, key).await.map_err(|error| error.to_string())?;
    // For `oacp peer add`, which encrypts for this server while it is stopped.
    store.put(store.key().fingerprint()).await.map_err(|error| error.to_string())?;
    Ok(store)
}

/// A database in memory leaves nothing in the state folder. The demo keeps only a token there, if it needs one.
fn temporary_folder(flags: &ServeFlags, exposure: &Exposure, folder: &DatabaseFolder) -> Option<Temporary> {
    let is_needed = if flags.demo { exposure.needs_token } else { flags.database.db == Location::Memory };
    // If the state folder cannot be written, whatever comes to need it says so.
    is_needed.then(|| folder.make_temporary().ok()).flatten()
}

fn registry_settings(flags: &ServeFlags, exposure: &Exposure, own_ports: OwnPorts) -> oacp_registry::Settings {
    let (flags, local) = (&flags.registry, exposure.local);
    oacp_registry::Settings {
        cards: exposure.cards.clone(),
        calls: exposure.calls.clone(),
        own_ports,
        validation: flags.card_validation,
        max_card_bytes: flags.max_card_bytes.get() as usize,
        local_mode: local,
        stranger_limits: oacp_registry::Limits {
            entries_per_host: Some(flags.agents_per_domain()),
            attempts_per_hour: Some(flags.attempts_per_hour()),
        },
        local_limits: oacp_registry::Limits {
            entries_per_host: flags.max_agents_per_domain.map(Into::into),
            attempts_per_hour: flags.register_per_hour.map(Into::into),
        },
        probe_interval: flags.probe_interval,
        down_probe_interval: flags.down_probe_interval,
        probe_concurrency: flags.probe_concurrency.map_or(64, |limit| limit.get() as usize),
        // A limit that the operator set is the whole limit.
        slow_probes: if flags.probe_concurrency.is_some() { 0 } else { (listen::file_limit() / 8).min(2048) },
    }
}
