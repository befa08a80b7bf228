//! Work that recurs for as long as the server runs.

use std::sync::Arc;
use std::time::Duration;

use oacp_protocol::Timestamp;
use tokio::time::sleep;

use super::{App, reload};

const TIDY_EVERY: Duration = Duration::from_secs(600);

pub(super) fn start(app: &Arc<App>) {
    let probes = app.flags.registry.probes();
    if probes {
        spawn(app, app.registry.clone().run_prober());
    }
    spawn(app, app.registry.clone().run_sources(probes));
    spawn(app, reload::follow_other_replicas(app.clone()));
    spawn(app, tidy(app.clone()));
    let metrics = app.metrics.clone();
    // The allocator gives memory back only while it is busy, so a burst would otherwise be paid for until the next.
    spawn(app, async {
        loop {
            sleep(Duration::from_secs(5)).await;
            mimalloc::collect(true);
        }
    });
    // Samples pile up until they are scraped or folded.
    spawn(app, async move {
        loop {
            sleep(Duration::from_secs(2)).await;
            metrics.run_upkeep();
        }
    });
}

fn spawn(app: &App, work: impl Future<Output = ()> + Send + 'static) {
    tokio::spawn(app.stopping.clone().run_until_cancelled_owned(work));
}

async fn tidy(app: Arc<App>) {
    loop {
        if app.store.is_my_share("tidy")
            && let Err(error) = delete_what_is_old(&app).await
        {
            tracing::warn!(%error, "could not delete old records");
        }
        sleep(TIDY_EVERY).await;
    }
}

async fn delete_what_is_old(app: &App) -> oacp_ledger::Result<()> {
    app.store.sweep().await?;
    let Some(days) = app.flags.retain_days else { return Ok(()) };
    let tasks = app.ledger.prune(Timestamp::now() - Duration::from_secs(86_400) * days.get()).await?;
    if tasks > 0 {
        tracing::info!(tasks, "deleted finished tasks older than --retain-days");
    }
    Ok(())
}
