//! Work that recurs for as long as the server runs.

use std::fs::Metadata;
use std::sync::Arc;
use std::time::Duration;

use oacp_protocol::Timestamp;
use tokio::time::sleep;

use super::{App, reload};
use crate::settings::DatabaseFolder;

const TIDY_EVERY: Duration = Duration::from_secs(600);
const REREAD_TOKEN_EVERY: Duration = Duration::from_secs(2);

pub(super) fn start(app: &Arc<App>) {
    let probes = app.flags.registry.probes();
    if probes {
        spawn(app, app.registry.clone().run_prober());
    }
    spawn(app, app.registry.clone().run_sources(probes));
    spawn(app, reload::follow_other_replicas(app.clone()));
    spawn(app, tidy(app.clone()));
    spawn(app, follow_stored_token(app.clone()));
    let metrics = app.metrics.clone();
    // The allocator gives memory back only while it is busy, so a burst would otherwise be paid for until the next.
    spawn(app, async {
        loop {
            mimalloc::collect(true);
            sleep(Duration::from_secs(5)).await;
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

/// `oacp token reset` may know only the database, and not where its server listens.
async fn follow_stored_token(app: Arc<App>) {
    while app.tokens.is_stored() {
        sleep(REREAD_TOKEN_EVERY).await;
        // A faulty file leaves the token as it is, and a reload reports it.
        drop(app.tokens.reread());
    }
}

async fn tidy(app: Arc<App>) {
    loop {
        if app.store.is_my_share("tidy")
            && let Err(error) = delete_what_is_old(&app).await
        {
            tracing::warn!(%error, "could not delete old records");
        }
        // Each replica may have a state folder of its own.
        if let Some(age) = retention(&app)
            && let folder = app.folder.clone()
            && let Ok(Err(error)) = tokio::task::spawn_blocking(move || delete_unused_contexts(&folder, age)).await
        {
            tracing::warn!(%error, "could not look for old folders of command agents");
        }
        sleep(TIDY_EVERY).await;
    }
}

fn retention(app: &App) -> Option<Duration> {
    app.flags.retain_days.map(|days| Duration::from_secs(86_400) * days.get())
}

fn delete_unused_contexts(folder: &DatabaseFolder, age: Duration) -> std::io::Result<()> {
    let root = folder.contexts().map_err(std::io::Error::other)?;
    if !root.exists() {
        return Ok(());
    }
    for entry in std::fs::read_dir(root)?.flatten() {
        let used_at = entry.metadata().ok().filter(Metadata::is_dir).and_then(|folder| folder.modified().ok());
        if used_at.and_then(|at| at.elapsed().ok()).is_some_and(|unused| unused > age)
            && let Err(error) = std::fs::remove_dir_all(entry.path())
        {
            tracing::warn!(%error, folder = %entry.path().display(), "could not delete an old folder");
        }
    }
    Ok(())
}

async fn delete_what_is_old(app: &App) -> oacp_ledger::Result<()> {
    app.store.sweep().await?;
    let Some(age) = retention(app) else { return Ok(()) };
    let tasks = app.ledger.prune(Timestamp::now() - age).await?;
    if tasks > 0 {
        tracing::info!(tasks, "deleted finished tasks older than --retain-days");
    }
    Ok(())
}
