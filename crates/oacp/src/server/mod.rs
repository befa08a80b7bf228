//! Running a server: putting it together, keeping it going, and stopping it.

mod app;
mod banner;
mod echo;
pub mod listen;
mod reload;
mod signals;
pub mod telemetry;
mod upkeep;

use std::sync::Arc;
use std::time::Duration;

pub use app::App;
pub use echo::{EchoFlags, echo_agent};
use oacp_registry::Registrant;
pub use reload::ReloadMark;
use signals::{Signal, Signals};

use crate::http::{self, Front};
use crate::settings::{Config, Listeners, LogFormat, ServeFlags};

/// How long sends and turns get to finish.
const GRACE: Duration = Duration::from_secs(20);

pub async fn serve(flags: ServeFlags) -> Result<(), String> {
    telemetry::start_logging(&flags.log);
    let is_collected = flags.log.log_format == LogFormat::Json;
    match run(flags).await {
        // An empty error says that all has been said.
        Err(why) if is_collected => {
            tracing::error!("{why}");
            Err(String::new())
        }
        outcome => outcome,
    }
}

async fn run(flags: ServeFlags) -> Result<(), String> {
    crate::settings::sandbox::hide_secret_flags();
    let mut signals = Signals::listen()?;
    let config = if flags.demo { Config::demo() } else { Config::load(&flags.config)? };
    let gateway = &config.file.gateway;
    let main = listen::bind(flags.host.as_ref().unwrap_or(&gateway.host), flags.port.unwrap_or(gateway.port)).await?;
    let second = match config.file.a2a.server.listen {
        Some(address) => Some(listen::bind(&address.ip().to_string(), address.port()).await?),
        None => None,
    };
    let listeners = Listeners { main: main.address, second: second.as_ref().map(|second| second.address) };
    let (app, new_token) = App::open(flags, config, listeners).await?;

    let connections = listen::Connections::new();
    connections.accept(main, Front::main(&app, http::main_routes(&app)));
    if let Some(second) = second {
        connections.accept(second, Front::second(&app, http::a2a::routes(app.gateway.clone())));
    }
    if app.flags.demo {
        register_own_agents(&app).await?;
    }
    upkeep::start(&app);
    banner::print(&app, new_token.as_ref());

    while signals.next().await == Signal::Reload {
        reload::on_signal(&app).await;
    }
    tracing::info!("stopping; sends and turns have {} s to finish, or signal again", GRACE.as_secs());
    app.stopping.cancel();
    tokio::select! {
        () = app.ledger.stop(GRACE) => {}
        () = signals.stop() => app.ledger.stop(Duration::ZERO).await,
    }
    connections.close().await;
    // A database that is down must not hold up the exit.
    drop(tokio::time::timeout(Duration::from_secs(3), app.store.close()).await);
    app.temporary_folder.lock().await.take();
    Ok(())
}

async fn register_own_agents(app: &Arc<App>) -> Result<(), String> {
    for profile in app.gateway.publication().agents() {
        let url = format!("{}a2a/{}{}", app.fleet.own.listener, profile.alias, oacp_client::CARD_PATH);
        let registered = app.registry.register(&url, Registrant::Trusted).await;
        registered.map_err(|why| format!("cannot register the demo agent {}: {why}", profile.alias))?;
    }
    Ok(())
}
