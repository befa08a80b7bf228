//! `oacp echo-agent`: the gateway with one open agent at its root, and no panel.

use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use oacp_agents::runners::Echo;
use oacp_client::{Client, Endpoint, Target};
use oacp_egress::{Egress, Policy};
use oacp_gateway::{Announcement, Announcer, Gateway, Publication, Published};
use oacp_ledger::{Directory, Ledger, Origin, Route};
use oacp_protocol::{Dialect, Findings, Timestamp};
use oacp_store::secrets::{Key, SecretString};
use oacp_store::{Location, Store};
use url::Url;

use super::signals::Signals;
use super::{listen, telemetry};
use crate::http::{Front, a2a};
use crate::settings::{LogFlags, base_url, reachable, seconds};

const KEEP_FOR: Duration = Duration::from_secs(600);
const KEEP_TASKS: i64 = 2000;

#[derive(Debug, clap::Args)]
pub struct EchoFlags {
    /// Address to listen on
    #[arg(long, default_value = "127.0.0.1")]
    host: String,
    /// Port to listen on
    #[arg(long, default_value_t = 9100)]
    port: u16,
    /// The panel to register with
    #[arg(long, env = "OACP_REGISTRY", default_value = "http://127.0.0.1:8000", value_parser = base_url, value_name = "URL")]
    registry: Url,
    /// Token for a closed registry
    #[arg(long, env = "OACP_REGISTRY_TOKEN", hide_env_values = true, allow_hyphen_values = true, value_name = "TOKEN")]
    registry_token: Option<SecretString>,
    /// The address at which the panel reaches this agent [default: the listener]
    #[arg(long, value_parser = base_url, value_name = "URL")]
    advertise: Option<Url>,
    /// Serve only, and never call the panel
    #[arg(long)]
    no_register: bool,
    /// Seconds between checks that the entry is still there; 0 registers once
    #[arg(long, default_value = "30", value_parser = seconds, value_name = "SECONDS")]
    heartbeat: Duration,
    /// Remove the entry when stopping
    #[arg(long)]
    deregister_on_exit: bool,
    #[command(flatten)]
    log: LogFlags,
}

pub async fn echo_agent(flags: EchoFlags) -> Result<(), String> {
    telemetry::start_logging(&flags.log);
    let mut signals = Signals::listen()?;
    let (listener, egress) = (listen::bind(&flags.host, flags.port).await?, Egress::default());
    let local = listener.address.ip().is_loopback() && flags.advertise.is_none();
    let base_url = flags.advertise.map_or_else(|| format!("http://{}", reachable(listener.address)), String::from);
    let publication = publication(base_url.trim_end_matches('/'), local);
    let card_url = publication.settings.card_url(Echo::ALIAS);

    let store = Store::open(&Location::Memory, Key::ephemeral()).await.map_err(|error| error.to_string())?;
    let limits = oacp_ledger::Settings {
        call_timeout: KEEP_FOR,
        task_timeout: KEEP_FOR,
        max_task_bytes: Target::DEFAULT_MAX_BYTES,
    };
    let ledger = Ledger::new(store, Client::new(egress.clone()), Arc::new(NoOne), limits);
    let gateway = Gateway::start(ledger.clone(), egress.clone(), Published::new(Arc::new(publication).into()));
    tokio::spawn(forget_old_tasks(ledger));
    drop(writeln!(
        std::io::stdout(),
        "The echo agent is listening on http://{}; its card is {card_url}",
        listener.address
    ));
    let connections = listen::Connections::new();
    connections.accept(listener, Front::plain(local, a2a::routes_at_root(gateway)));

    let mut announcer = Announcer::new(egress);
    if !flags.no_register {
        let EchoFlags { registry, heartbeat, registry_token, .. } = flags;
        announcer.set(vec![Announcement { registry, card_url, heartbeat, registry_token }]).await;
    }
    signals.stop().await;
    if flags.deregister_on_exit {
        announcer.set(Vec::new()).await;
    }
    connections.close().await;
    Ok(())
}

fn publication(base_url: &str, local: bool) -> Publication {
    let settings = oacp_gateway::Settings {
        enabled: true,
        base_url: base_url.to_owned(),
        name: Echo::ALIAS.into(),
        dialects: Dialect::ALL.into(),
        default_agent: Some(Echo::ALIAS.into()),
        at_root: true,
        webhook_policy: if local { Policy::relaxed() } else { Policy::default() },
        ..Default::default()
    };
    Publication::new(settings, vec![Echo::profile()])
}

async fn forget_old_tasks(ledger: Ledger) {
    loop {
        tokio::time::sleep(Duration::from_secs(1)).await;
        let mut age = KEEP_FOR;
        while ledger.prune(Timestamp::now() - age).await.is_ok()
            && age.as_millis() > 0
            && ledger.counts().await.is_ok_and(|counts| counts.sum(|_| true) > KEEP_TASKS)
        {
            age /= 2;
        }
    }
}

/// The echo agent calls no one.
struct NoOne;

impl Directory for NoOne {
    fn target<'a>(&'a self, _: &'a Origin, _: &'a Route) -> BoxFuture<'a, oacp_ledger::Result<Target>> {
        Box::pin(async { Err(oacp_ledger::Error::Conflict("the echo agent makes no calls".into())) })
    }

    fn learn<'a>(
        &'a self,
        _: &'a Origin,
        _: Option<Result<&'a Endpoint, String>>,
        _: &'a Findings,
    ) -> BoxFuture<'a, ()> {
        Box::pin(async {})
    }
}
