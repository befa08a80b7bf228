//! Putting a configuration in force, here and on every other replica.

use std::sync::Arc;
use std::time::Duration;

use oacp_agents::runners::demo_agents;
use oacp_agents::tools::Tools;
use oacp_egress::Egress;
use oacp_gateway::{AlertSettings, Announcement, Announcer, Publication};
use oacp_protocol::json::object;
use oacp_store::secrets::ExposeSecret;
use oacp_store::{Document, random_id};
use serde::{Deserialize, Serialize};

use super::App;
use crate::http::audit::AuditEntry;
use crate::settings::{Config, DatabaseFolder, Exposure, ServeFlags};

const ANNOUNCE_HEARTBEAT: Duration = Duration::from_secs(30);

/// Written by each reload, so that the other replicas reread their own files.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReloadMark {
    nonce: String,
}

impl Document for ReloadMark {
    const KIND: &'static str = "reload";

    fn id(&self) -> String {
        String::new()
    }
}

impl App {
    /// Rereads the file on every replica. On any fault in it, the old settings stay.
    pub async fn reload(&self) -> Result<(), String> {
        self.reload_here().await?;
        let told = self.store.put(ReloadMark { nonce: random_id("r") }).await;
        told.map_err(|error| format!("reloaded here, but it could not be recorded for other replicas: {error}"))
    }

    async fn reload_here(&self) -> Result<(), String> {
        let mut announcer = self.announcer.lock().await;
        self.tokens.reread()?;
        if self.flags.demo {
            return Ok(());
        }
        let config = Config::load(&self.flags.config)?;
        let exposure = Exposure::of(&self.flags, &config, self.listeners);
        self.refuse_what_needs_a_restart(&config, &exposure)?;
        check_alerts(&config, &exposure)?;
        // Closing a gate must not wait for the database.
        self.gateway.publish(publication(&self.flags, &config, &exposure, &self.tools, &self.egress, &self.folder)?);
        let config = Arc::new(config);
        self.config.store(config.clone());
        self.tools.reconfigure(config.file.a2a.client.clone());
        self.gateway.cancel_revoked().await;
        tracing::info!(hash = config.hash, "reloaded");
        self.make_known(&mut announcer).await;
        let sources = self.registry.set_file_sources(config.source_file()).await;
        sources.map_err(|error| format!("reloaded, but the file's sources could not be stored: {error}"))
    }

    fn refuse_what_needs_a_restart(&self, new: &Config, exposure: &Exposure) -> Result<(), String> {
        let (old, flags) = (self.config.load(), &self.flags);
        let (before, after) = (&old.file.gateway, &new.file.gateway);
        let change = if old.path.is_some() && new.path.is_none() {
            "drop the whole configuration, since the file is gone"
        } else if (flags.host.is_none() && before.host != after.host)
            || (flags.port.is_none() && before.port != after.port)
            || old.file.a2a.server.listen != new.file.a2a.server.listen
        {
            "change where the server listens"
        } else if exposure.local != self.exposure.local {
            "turn local mode on or off"
        } else if exposure.needs_token && !self.exposure.needs_token {
            "make the panel need a token"
        } else {
            return Ok(());
        };
        Err(format!("this reload would {change}; restart oacp for that"))
    }

    /// Tells the log, registries and other replicas of the configuration in force.
    pub(super) async fn make_known(&self, announcer: &mut Announcer) {
        let (config, publication) = (self.config.load_full(), self.gateway.publication());
        config.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
        let announcements = config.announce_to.iter().flat_map(|registry| {
            publication.agents().map(|profile| Announcement {
                registry: registry.clone(),
                card_url: publication.settings.card_url(&profile.alias),
                heartbeat: ANNOUNCE_HEARTBEAT,
                registry_token: config.announce_token.clone(),
            })
        });
        announcer.set(announcements.collect()).await;
        let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
        let about =
            object().field("host", &format!("{host}:{}", self.listeners.main.port())).field("version", crate::VERSION);
        let about = about.field("startedAt", &self.started_at.shown()).field("configHash", &config.hash);
        // If this fails, the next heartbeat carries it.
        drop(self.store.describe_replica(about.build()).await);
    }
}

pub(super) fn check_alerts(config: &Config, exposure: &Exposure) -> Result<(), String> {
    config.alerts.iter().enumerate().try_for_each(|(index, alert)| {
        let url = url::Url::parse(alert.url.expose_secret()).map_err(|why| format!("alerts[{index}]: {why}"))?;
        exposure
            .alerts()
            .check_url(&url)
            .map_err(|why| format!("alerts[{index}]: {why}; --allow-host opens a private host"))
    })
}

pub(super) fn publication(
    flags: &ServeFlags,
    config: &Config,
    exposure: &Exposure,
    tools: &Tools,
    egress: &Egress,
    folder: &DatabaseFolder,
) -> Result<Publication, String> {
    let settings = oacp_gateway::Settings {
        enabled: config.file.a2a.server.enabled,
        base_url: exposure.base_url.clone(),
        name: flags.registry.name.clone(),
        require_pairing: config.file.gateway.require_pairing,
        fixed_tokens: config.fixed_tokens.clone(),
        dialects: config.dialects.clone(),
        default_agent: config.file.a2a.server.default_agent.clone(),
        at_root: false,
        webhook_policy: exposure.webhooks.clone(),
        alerts: AlertSettings {
            targets: config.alerts.clone(),
            policy: exposure.alerts(),
            panel_url: exposure.public_url.clone(),
        },
    };
    let protected = crate::settings::sandbox::protected(flags, config);
    let profiles =
        config.agents.iter().map(|plan| Ok(plan.build(tools, egress, &folder.contexts()?, &protected.clone()?)));
    Ok(Publication::new(settings, if flags.demo { demo_agents() } else { profiles.collect::<Result<_, String>>()? }))
}

pub(super) async fn on_signal(app: &App) {
    let outcome = app.reload().await.inspect_err(|why| tracing::error!("not reloaded: {why}"));
    AuditEntry::of_signal("SIGHUP /reload", outcome.is_ok()).record(&app.store).await;
}

/// Rereads the file whenever another replica has.
pub(super) async fn follow_other_replicas(app: Arc<App>) {
    let (store, mut changes) = (&app.store, app.store.feed().subscribe(app.store.feed().head()));
    let is_mark = |change: &_| matches!(change, oacp_store::Change::Document { kind, .. } if kind == ReloadMark::KIND);
    let mut seen = store.get::<ReloadMark>("").await.unwrap_or_default();
    loop {
        let batch = changes.next().await.ok();
        if batch.as_ref().is_some_and(|batch| !batch.changes.iter().any(is_mark)) {
            continue;
        }
        let mark = store.get::<ReloadMark>("").await.unwrap_or_default();
        // After a gap in the feed, only the mark itself tells whether a reload was missed.
        let is_news = batch.map_or(mark != seen, |batch| batch.origin != store.replica_id());
        seen = mark;
        if is_news && let Err(why) = app.reload_here().await {
            tracing::error!("another replica reloaded, but this one cannot: {why}");
        }
    }
}
