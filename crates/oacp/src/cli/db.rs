//! Backing up, moving and rekeying a database.

use std::path::{Path, PathBuf};

use indicatif::{ProgressBar, ProgressStyle};
use oacp_store::{ImportFile, Location, Store, legacy};

use super::terminal::{self, Spinner, counted};
use super::{Exit, Result};
use crate::settings::{DatabaseFlags, state};

#[derive(clap::Subcommand)]
pub enum Action {
    /// Copy an SQLite database to a new file, while it is served
    Backup {
        file: PathBuf,
        #[command(flatten)]
        database: DatabaseFlags,
    },
    /// Copy an SQLite file, ours or the Python control panel's, into the empty database --db
    Import {
        file: PathBuf,
        #[command(flatten)]
        database: DatabaseFlags,
    },
    /// Let a database whose key is lost take a new one; its secrets must be entered again
    ResetKey(DatabaseFlags),
}

impl Action {
    pub async fn run(self) -> Result {
        match self {
            Self::Backup { file, database } => back_up(&database.db, &file).await,
            Self::Import { file, database } => import(&file, &database.db).await,
            Self::ResetKey(DatabaseFlags { db }) => {
                if matches!(&db, Location::File(path) if !path.exists()) {
                    return Err(format!("there is no database {db}").into());
                }
                let store = Store::connect(&db, state::key(&db)?).await?;
                let outcome = store.reset_key().await;
                store.close().await;
                outcome?;
                terminal::note(
                    "The database will take the next key that it is served with. Enter agents' credentials again.",
                );
                Ok(())
            }
        }
    }
}

async fn back_up(database: &Location, file: &Path) -> Result {
    let Location::File(path) = database else {
        return Err(Exit::Usage.because("only an SQLite file is backed up here; for PostgreSQL, use pg_dump"));
    };
    let ImportFile::Ours(source) = ImportFile::open(path).await? else {
        return Err(format!("{database} is the Python control panel's; see `oacp db import`").into());
    };
    let spinner = Spinner::new("Copying");
    source.back_up(file).await?;
    drop(spinner);
    terminal::note(&format!(
        "Wrote {}. The secret key is kept apart, and is not in it: also keep OACP_SECRET_KEY, or the file secret-key in {}.",
        file.display(),
        state::folder().map_or_else(|_| "the state folder".into(), |folder| folder.display().to_string()),
    ));
    Ok(())
}

async fn import(file: &Path, target: &Location) -> Result {
    let source = ImportFile::open(file).await?;
    if matches!(target, Location::File(path) if path.canonicalize().ok() == file.canonicalize().ok()) {
        return Err(Exit::Usage.because("name a new database to import into, with --db NEW.db"));
    }
    let store = Store::connect(target, state::key(target)?).await?;
    let bar = ProgressBar::no_length().with_style(ProgressStyle::default_bar());
    let shown = bar.clone();
    let progress = move |done, total| {
        shown.set_length(total);
        shown.set_position(done);
    };
    let outcome = match source {
        ImportFile::Ours(source) => source.copy_into(&store, progress).await,
        ImportFile::Python(source) => convert(source, &store, progress).await,
    };
    bar.finish_and_clear();
    let tasks =
        store.task_counts(&[""]).await.unwrap_or_default().values().map(|counts| counts.sum(|_| true)).sum::<i64>();
    let agents = store.agent_count().await.unwrap_or_default();
    store.close().await;
    outcome.map_err(|why| format!("nothing was imported: {why}"))?;
    let (agents, tasks) = (counted(agents as usize, "agent"), counted(tasks as usize, "task"));
    terminal::note(&format!("Imported {agents} and {tasks} from {} into {target}.", file.display()));
    Ok(())
}

/// Writes the Python program's records as ours, in one transaction.
async fn convert(
    source: legacy::Database,
    store: &Store,
    progress: impl Fn(u64, u64) + Send + Sync + 'static,
) -> oacp_store::Result<()> {
    let total = source.size().await?;
    let write = store.write(move |tx| {
        Box::pin(async move {
            tx.require_empty().await?;
            let (mut done, mut last_id, mut last_row) = (0, String::new(), 0);
            while let agents = source.agents_after(&last_id).await?
                && let Some(last) = agents.last()
            {
                (last_id, done) = (last.id.clone(), done + agents.len() as u64);
                for agent in agents {
                    oacp_registry::import_agent(tx, agent).await?;
                }
                progress(done, total);
            }
            while let tasks = source.tasks_after(last_row).await?
                && let Some(last) = tasks.last()
            {
                (last_row, done) = (last.row, done + tasks.len() as u64);
                tx.write_tasks(&tasks.into_iter().map(oacp_ledger::import_task).collect::<Vec<_>>()).await?;
                progress(done, total);
            }
            Ok(())
        })
    });
    write.await
}
