//! Backing up a file while it is served, and copying one into another database.

use std::fs::File;
use std::path::Path;

use crate::open::{FileKind, file_kind, reader, unusable};
use crate::secrets::KeyCheck;
use crate::sql::{Connection, Pool, number, query, run_rows};
use crate::{Document, Error, Identity, KeyFingerprint, Location, Result, Store, legacy, schema};

/// The tables that hold users' data. Replicas and the feed belong to running processes, and stay behind.
const TABLES: [&str; 8] =
    ["documents", "agents", "cards", "tasks", "task_log", "task_counts", "task_outcomes", "deliveries"];

/// An SQLite file, opened to be read.
pub enum ImportFile {
    Ours(OurFile),
    Python(legacy::Database),
}

/// A file of any format up to ours. They all have the same tables.
pub struct OurFile {
    pool: Pool,
    format: i64,
}

impl ImportFile {
    pub async fn open(path: &Path) -> Result<Self> {
        let kind = file_kind(path, File::open(path).map_err(|error| unusable(path, &error))?)?;
        let location = Location::File(path.into());
        let pool = reader(&location).await?;
        match kind {
            FileKind::Empty => Err(Error::Refused(format!("{} is empty", path.display()))),
            FileKind::OtherSqlite => Ok(Self::Python(legacy::Database::open(pool, path).await?)),
            FileKind::Ours => {
                let format = schema::version(&mut pool.acquire().await?, &location).await?;
                Ok(Self::Ours(OurFile { pool, format }))
            }
        }
    }
}

impl OurFile {
    /// Writes a consistent copy to a new file. Writers carry on meanwhile.
    pub async fn back_up(&self, target: &Path) -> Result<()> {
        let failed = |error: std::io::Error| Error::Refused(format!("cannot create {}: {error}", target.display()));
        if target.exists() {
            return Err(failed(std::io::ErrorKind::AlreadyExists.into()));
        }
        let absolute = std::path::absolute(target).map_err(failed)?;
        let folder = absolute.parent().unwrap_or(&absolute);
        // SQLite leaves half a file if it is interrupted, and that must not pass for a backup.
        let draft = tempfile::Builder::new().prefix("oacp-").suffix(".partial").tempfile_in(folder).map_err(failed)?;
        query("VACUUM INTO ?").bind(&*draft.path().to_string_lossy()).run(&mut self.pool.acquire().await?).await?;
        draft.as_file().sync_all().map_err(failed)?;
        draft.persist_noclobber(target).map_err(|error| failed(error.error))?;
        File::open(folder).and_then(|folder| folder.sync_all()).map_err(failed)
    }

    /// Copies everything into an empty database, or nothing. `progress` gets the rows done and the rows in all.
    pub async fn copy_into(&self, target: &Store, progress: impl Fn(u64, u64) + Send + Sync + 'static) -> Result<()> {
        let format = self.format;
        let mut source = self.pool.acquire().await?;
        source.script("BEGIN").await?;
        let check =
            query("SELECT body FROM documents WHERE kind = ?").bind(KeyCheck::KIND).rows_in(&mut source).await?;
        check.iter().try_for_each(|row| row.json::<KeyCheck>(0)?.verify(target.key()))?;
        let mut total = 0;
        for table in TABLES {
            total += number(&query("SELECT COUNT(*) FROM ").push(table).rows_in(&mut source).await?)? as u64;
        }
        target
            .write(move |tx| {
                Box::pin(async move {
                    tx.require_empty().await?;
                    // A target that was once served may be bound to another key than the source's.
                    tx.delete::<KeyCheck>("").await?;
                    // The target becomes the source, with its token and its contexts' folders.
                    tx.delete::<Identity>("").await?;
                    tx.delete::<KeyFingerprint>("").await?;
                    let mut done = 0;
                    for table in TABLES {
                        copy_table(&mut source, &mut tx.connection, table, |rows| {
                            done += rows;
                            progress(done, total);
                        })
                        .await?;
                    }
                    Identity::assign(&mut tx.connection, format).await
                })
            })
            .await
    }
}

impl crate::Tx {
    /// Refuses a database that holds agents or tasks, or that a replica is serving.
    pub async fn require_empty(&mut self) -> Result<()> {
        for table in ["agents", "tasks", "replicas"] {
            if !query("SELECT 1 FROM ").push(table).push(" LIMIT 1").rows_in(&mut self.connection).await?.is_empty() {
                return Err(Error::Refused(format!("the target already holds {table}; import into a new database")));
            }
        }
        // Deleted tasks leave rows behind, which would shadow the imported ones.
        self.connection.script("DELETE FROM task_counts; DELETE FROM task_outcomes").await?;
        if self.connection.backend == crate::sql::Backend::Postgres {
            self.connection.script("SET LOCAL idle_in_transaction_session_timeout = 0").await?;
        }
        Ok(())
    }
}

async fn copy_table(
    source: &mut Connection,
    target: &mut Connection,
    table: &str,
    mut copied: impl FnMut(u64),
) -> Result<()> {
    let types = query("SELECT type FROM pragma_table_info(?)").bind(table).rows_in(source).await?;
    let integers = types.iter().map(|row| Ok(row.text(0)? == "BIGINT")).collect::<Result<Vec<bool>>>()?;
    let columns = integers.len();
    let mut last = i64::MIN;
    loop {
        let page =
            query("SELECT *, rowid FROM ").push(table).push(" WHERE rowid > ? ORDER BY rowid LIMIT 64").bind(last);
        let rows = page.rows_in(source).await?;
        let Some(row) = rows.last() else { return Ok(()) };
        last = row.int(columns)?;
        let values = rows.iter().map(|row| row.params(&integers)).collect::<Result<_>>()?;
        // A target that was once served may hold the same source or caller.
        run_rows(target, &format!("INSERT INTO {table} VALUES"), values, " ON CONFLICT DO NOTHING").await?;
        copied(rows.len() as u64);
    }
}
