//! Opening a database: where it is, that it is ours, and that no second server has the file.

use std::fs::{File, OpenOptions, TryLockError};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;
use std::{fmt, io};

use sqlx::sqlite::SqliteConnectOptions;
use tokio_util::sync::CancellationToken;
use url::Url;

use crate::files::Files;
use crate::postgres::{self, Server};
use crate::secrets::{Key, Vault};
use crate::sql::Pool;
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

impl Location {
    /// The files that hold a password or a private key for it.
    pub fn login_files(&self) -> Vec<PathBuf> {
        match self {
            Self::Postgres(url) => postgres::login_files(url, |name| std::env::var(name).ok()),
            Self::File(_) | Self::Memory => Vec::new(),
        }
    }
}

impl FromStr for Location {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.split_once("://").map(|(scheme, _)| scheme.to_ascii_lowercase()).as_deref() {
            Some("postgres" | "postgresql") => postgres::parse_url(text).map(Self::Postgres),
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
        let feed = Feed::start(reads.clone(), stop.clone()).await.map_err(explained)?;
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
        self.0.reads.close().await;
        self.0.writer.close().await;
        self.0.lock.lock().take();
    }
}

/// The pool of the writer, and that of the readers.
async fn pools(location: &Location) -> Result<(Pool, Pool)> {
    match location {
        Location::Postgres(url) => {
            let server = Server::reach(url).await?;
            let writes = server.pool(1, POSTGRES_WRITER);
            schema::migrate(&writes, location).await?;
            Ok((writes, server.pool(8, POSTGRES_READER)))
        }
        Location::File(path) => {
            let writes = Pool::sqlite(file_options(path)?, 1, SQLITE_WRITER);
            let reads = Pool::sqlite(file_options(path)?, 4, SQLITE_READER);
            // The writer's settings change the file, so a reader finds out first whether we may.
            schema::version(&mut reads.acquire().await?, location).await?;
            schema::migrate(&writes, location).await?;
            let files = Arc::new(Files::note(path).map_err(|error| unusable(path, &error))?);
            Ok((writes.watching(files.clone()), reads.watching(files)))
        }
        Location::Memory => {
            let pool = Pool::sqlite("sqlite::memory:".parse()?, 1, SQLITE_WRITER);
            schema::migrate(&pool, location).await?;
            Ok((pool.clone(), pool))
        }
    }
}

/// One connection, which takes no lock and migrates nothing.
pub(crate) async fn reader(location: &Location) -> Result<Pool> {
    Ok(match location {
        Location::Postgres(url) => Server::reach(url).await?.pool(1, ""),
        Location::File(path) => Pool::sqlite(file_options(path)?.read_only(true), 1, ""),
        Location::Memory => Pool::sqlite("sqlite::memory:".parse()?, 1, ""),
    })
}

fn file_options(path: &Path) -> Result<SqliteConnectOptions> {
    // SQLite would take a relative path that starts with `file:` for a URI.
    let absolute = std::path::absolute(path).map_err(|error| unusable(path, &error))?;
    Ok(SqliteConnectOptions::new().filename(absolute))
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
