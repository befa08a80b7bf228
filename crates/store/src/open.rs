//! Opening a database: where it is, that it is ours, and that no second server has the file.

use std::fs::{File, OpenOptions, TryLockError};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use sqlx::any::{AnyConnectOptions, AnyPoolOptions};
use sqlx::{AnyConnection, ConnectOptions, Connection, Executor};
use tokio_util::sync::CancellationToken;
use url::Url;

use crate::secrets::{Key, Vault};
use crate::sql::{Backend, Pool};
use crate::{Error, Feed, Inner, ReplicaId, Result, Store, replicas, schema, writer};

/// `oacp` in the SQLite header's application id.
const APPLICATION_ID: &[u8] = b"oacp";
/// Without `fullfsync`, macOS leaves a commit in the drive's cache.
const SQLITE_WRITER: &str = "PRAGMA page_size = 8192; PRAGMA application_id = 1868653424; PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL; PRAGMA cache_size = -4000; PRAGMA wal_autocheckpoint = 2000; PRAGMA journal_size_limit = 67108864;
    PRAGMA temp_store = MEMORY; PRAGMA fullfsync = ON";
const SQLITE_READER: &str = "PRAGMA temp_store = MEMORY";
/// A replica that freezes inside a transaction would hold up every writer, whether the server waits to read or to
/// write. Every `synchronous_commit` but `off` is durable, and is the operator's choice. It is pinned, because
/// a session would follow a reload of the server to `off`.
const POSTGRES_WRITER: &str = "SET idle_in_transaction_session_timeout = '5s'; SET tcp_user_timeout = '5s';
    SELECT set_config('synchronous_commit', COALESCE(NULLIF(current_setting('synchronous_commit'), 'off'), 'on'), false)";
const POSTGRES_READER: &str = "SET statement_timeout = '20s'";

/// Where a database is. It displays without its password.
#[derive(Clone, PartialEq, Eq)]
pub enum Location {
    File(PathBuf),
    Postgres(Url),
    Memory,
}

impl FromStr for Location {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.split_once("://").map(|(scheme, _)| scheme.to_ascii_lowercase()).as_deref() {
            Some("postgres" | "postgresql") => {
                text.parse().map(Self::Postgres).map_err(|why| format!("bad URL: {why}"))
            }
            Some(_) => Err("give the path of an SQLite file, or a postgres:// URL".into()),
            None if text.is_empty() => Err("the path is empty".into()),
            None if text == ":memory:" => Ok(Self::Memory),
            None => Ok(Self::File(text.into())),
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(f),
            Self::Postgres(url) => {
                write!(f, "postgres://{}{}", &url[url::Position::BeforeHost..url::Position::AfterPort], url.path())
            }
            Self::Memory => f.write_str("memory"),
        }
    }
}

impl fmt::Debug for Location {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Store {
    /// Opens or creates the database, migrates it, and joins its replicas.
    pub async fn open(location: &Location, key: Key) -> Result<Self> {
        let store = Self::connect(location, key).await?;
        if let Err(error) = store.check_key().await {
            store.close().await;
            return Err(error);
        }
        replicas::join(&store).await?;
        Ok(store)
    }

    /// Opens the database for maintenance: without checking the key, and without taking a share of the work.
    pub async fn connect(location: &Location, key: Key) -> Result<Self> {
        let explained = |error| match error {
            Error::Unavailable(why) => Error::Refused(format!("cannot open the database {location}: {why}")),
            error => error,
        };
        let lock = if let Location::File(path) = location { Some(claim_file(path)?) } else { None };
        let (writes, reads) = pools(location).await.map_err(explained)?;
        let (id, stop) = (ReplicaId::random(), CancellationToken::new());
        let feed = Feed::start(location, reads.clone(), stop.clone()).await.map_err(explained)?;
        Ok(Self(Arc::new(Inner {
            reads,
            writer: writer::Writer::start(writes, feed.clone(), id),
            feed,
            vault: Vault::new(key),
            cache: Default::default(),
            membership: replicas::Membership::new(id),
            stop,
            lock: lock.into(),
        })))
    }

    /// Hands back this replica's leases and closes the database.
    pub async fn close(&self) {
        self.0.stop.cancel();
        if let Err(error) = replicas::leave(self).await {
            tracing::warn!(%error, "could not hand back this replica's work; it will be taken over shortly");
        }
        self.0.reads.inner.close().await;
        self.0.writer.close().await;
        self.0.lock.lock().take();
    }
}

async fn pools(location: &Location) -> Result<(Pool, Pool)> {
    let (url, writer, reader) = match location {
        Location::Postgres(url) => (url.clone(), POSTGRES_WRITER, POSTGRES_READER),
        Location::File(path) => (file_url(path, "mode=rw")?, SQLITE_WRITER, SQLITE_READER),
        Location::Memory => (Url::parse("sqlite::memory:").expect("a valid URL"), SQLITE_WRITER, SQLITE_READER),
    };
    if let Location::Postgres(url) = location {
        // A pool retries until its timeout, and then hides the cause.
        let first = async { AnyConnection::connect_with(&options(url)?).await?.close().await };
        let first = tokio::time::timeout(Duration::from_secs(10), first).await;
        first.map_err(|_| Error::Unavailable("no answer within 10 s".into()))??;
    }
    let writes = pool(&url, 1, writer)?;
    let reads = match location {
        Location::Memory => writes.clone(),
        Location::File(_) => pool(&url, 4, reader)?,
        Location::Postgres(_) => pool(&url, 8, reader)?,
    };
    if let Location::File(_) = location {
        // The writer's settings change the file, so a reader finds out first whether we may.
        schema::version(&mut reads.acquire().await?, location).await?;
    }
    schema::migrate(&writes, location).await?;
    Ok((writes, reads))
}

fn options(url: &Url) -> sqlx::Result<AnyConnectOptions> {
    sqlx::any::install_default_drivers();
    Ok(AnyConnectOptions::from_url(url)?.disable_statement_logging())
}

pub(crate) fn pool(url: &Url, size: u32, setup: &'static str) -> Result<Pool> {
    let backend = if url.scheme() == "sqlite" { Backend::Sqlite } else { Backend::Postgres };
    let inner = AnyPoolOptions::new()
        .max_connections(size)
        .acquire_timeout(Duration::from_secs(5))
        .idle_timeout(None)
        .max_lifetime(None)
        .test_before_acquire(backend == Backend::Postgres)
        .after_connect(move |connection, _| Box::pin(async move { connection.execute(setup).await.map(drop) }))
        .connect_lazy_with(options(url)?);
    Ok(Pool { inner, backend })
}

pub(crate) fn file_url(path: &Path, query: &str) -> Result<Url> {
    let absolute = std::path::absolute(path).map_err(|error| unusable(path, &error))?;
    let file = Url::from_file_path(&absolute).map_err(|()| Error::Refused(format!("bad path {}", path.display())))?;
    Url::parse(&format!("sqlite://{}?{query}", file.path())).map_err(|error| Error::Refused(error.to_string()))
}

pub(crate) fn unusable(path: &Path, error: &io::Error) -> Error {
    Error::Refused(format!("cannot open the database {}: {error}", path.display()))
}

/// Options for a file that only its owner may read. SQLite gives its side files the database's mode.
fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.read(true).write(true);
    options
}

#[derive(PartialEq, Eq)]
pub(crate) enum FileKind {
    Empty,
    Ours,
    OtherSqlite,
}

/// Goes by the header alone: SQLite itself might write to a file just to open it.
pub(crate) fn file_kind(path: &Path, file: File) -> Result<FileKind> {
    let mut header = Vec::new();
    file.take(100).read_to_end(&mut header).map_err(|error| unusable(path, &error))?;
    match header.get(68..72) {
        _ if header.is_empty() => Ok(FileKind::Empty),
        _ if !header.starts_with(b"SQLite format 3\0") => {
            Err(Error::Refused(format!("{} is not an SQLite database; choose another file", path.display())))
        }
        Some(APPLICATION_ID) => Ok(FileKind::Ours),
        _ => Ok(FileKind::OtherSqlite),
    }
}

fn claim_file(path: &Path) -> Result<File> {
    let open = |path: &Path| private_file().create(true).truncate(false).open(path);
    let failed = |error: io::Error| unusable(path, &error);
    let name = path.display();
    if path.exists() && file_kind(path, File::open(path).map_err(failed)?)? == FileKind::OtherSqlite {
        return Err(Error::Refused(format!(
            "{name} was made by another program, and is left as it is. If that was the Python control panel, run \
             `oacp db import {name} --db NEW.db` and serve with --db NEW.db"
        )));
    }
    open(path).map_err(failed)?;
    let mut lock_path = path.canonicalize().map_err(failed)?.into_os_string();
    lock_path.push(".lock");
    let lock = open(lock_path.as_ref()).map_err(failed)?;
    match lock.try_lock() {
        Ok(()) => Ok(lock),
        Err(TryLockError::Error(error)) => Err(failed(error)),
        Err(TryLockError::WouldBlock) => Err(Error::Refused(format!(
            "{name} is in use by another oacp; stop that one, or use PostgreSQL for replicas"
        ))),
    }
}
