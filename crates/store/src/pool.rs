//! Connections to either database, and their transactions.

use std::sync::Arc;
use std::time::Duration;

use sqlx::pool::{PoolConnection, PoolOptions};
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{ConnectOptions, Database, Executor, PgPool, Postgres, Sqlite, SqlitePool};
use tokio::time::timeout;

use crate::files::Files;
use crate::postgres::Tunnel;
use crate::{Error, Result};

/// sqlx sets neither a read timeout nor TCP keepalive, so it would wait for ever on a host that has vanished.
const POSTGRES_DEADLINE: Duration = Duration::from_secs(20);
pub(crate) const ACQUIRE_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Backend {
    Sqlite,
    Postgres,
}

/// Not sqlx's `AnyPool`: that takes only a URL, which cannot turn off a start-up parameter that PgBouncer refuses.
#[derive(Clone)]
pub(crate) enum Pool {
    Sqlite { pool: SqlitePool, files: Option<Arc<Files>> },
    Postgres { pool: PgPool, _tunnel: Option<Arc<Tunnel>> },
}

/// A pool that keeps its connections, and runs `setup` on each new one.
pub(crate) fn pool_options<D: Database>(size: u32, setup: &'static str) -> PoolOptions<D>
where
    for<'a> &'a mut D::Connection: Executor<'a, Database = D>,
{
    PoolOptions::<D>::new()
        .max_connections(size)
        .acquire_timeout(ACQUIRE_TIMEOUT)
        .idle_timeout(None)
        .max_lifetime(None)
        .after_connect(move |connection, _| Box::pin(async move { connection.execute(setup).await.map(drop) }))
}

impl Pool {
    pub fn sqlite(options: SqliteConnectOptions, size: u32, setup: &'static str) -> Self {
        let options = options.disable_statement_logging();
        let pool = pool_options::<Sqlite>(size, setup).test_before_acquire(false).connect_lazy_with(options);
        Self::Sqlite { pool, files: None }
    }

    /// Gives connections only while these files are in place.
    pub fn watching(mut self, watched: Arc<Files>) -> Self {
        if let Self::Sqlite { files, .. } = &mut self {
            *files = Some(watched);
        }
        self
    }

    pub fn check_files(&self) -> Result<()> {
        if let Self::Sqlite { files: Some(files), .. } = self { files.check() } else { Ok(()) }
    }

    pub fn backend(&self) -> Backend {
        match self {
            Self::Sqlite { .. } => Backend::Sqlite,
            Self::Postgres { .. } => Backend::Postgres,
        }
    }

    pub async fn acquire(&self) -> Result<Connection> {
        // Readers too: a new connection would lay our log over whatever file now has the database's name.
        self.check_files()?;
        let link = match self {
            Self::Sqlite { pool, .. } => Link::Sqlite(pool.acquire().await?),
            Self::Postgres { pool, .. } => Link::Postgres(pool.acquire().await?),
        };
        let backend = self.backend();
        let deadline = (backend == Backend::Postgres).then_some(POSTGRES_DEADLINE);
        Ok(Connection { link, backend, deadline, is_lost: false })
    }

    pub async fn close(&self) {
        match self {
            Self::Sqlite { pool, .. } => pool.close().await,
            Self::Postgres { pool, .. } => pool.close().await,
        }
    }
}

pub(crate) enum Link {
    Sqlite(PoolConnection<Sqlite>),
    Postgres(PoolConnection<Postgres>),
}

pub(crate) struct Connection {
    link: Link,
    pub backend: Backend,
    /// How long one statement may take.
    pub deadline: Option<Duration>,
    is_lost: bool,
}

impl Drop for Connection {
    fn drop(&mut self) {
        let Link::Postgres(link) = &mut self.link else { return };
        if self.is_lost {
            link.close_on_drop();
        } else {
            // The pool pings a connection that comes back, and that too could wait for ever.
            tokio::spawn(timeout(POSTGRES_DEADLINE, link.return_to_pool()));
        }
    }
}

impl Connection {
    /// Runs statements that have no parameters.
    pub async fn script(&mut self, sql: &'static str) -> Result<()> {
        self.ask(|link| async move {
            match link {
                Link::Sqlite(link) => link.execute(sql).await.map(drop),
                Link::Postgres(link) => link.execute(sql).await.map(drop),
            }
        })
        .await
    }

    pub async fn ask<'a, T, F>(&'a mut self, statement: impl FnOnce(&'a mut Link) -> F) -> Result<T>
    where
        F: Future<Output = sqlx::Result<T>>,
    {
        let Some(deadline) = self.deadline else { return Ok(statement(&mut self.link).await?) };
        if !self.is_lost
            && let Ok(outcome) = timeout(deadline, statement(&mut self.link)).await
        {
            return Ok(outcome?);
        }
        self.is_lost = true;
        Err(Error::Unavailable(format!("no answer within {} s", deadline.as_secs())))
    }

    /// Begins a transaction once every other writer, in any process, has ended its own.
    pub async fn begin(&mut self) -> Result<()> {
        self.script(match self.backend {
            Backend::Sqlite => "BEGIN IMMEDIATE",
            Backend::Postgres => {
                "BEGIN ISOLATION LEVEL READ COMMITTED; DO 'BEGIN PERFORM pg_advisory_xact_lock(1868653424); END'"
            }
        })
        .await
    }

    /// Commits on success, and otherwise rolls back.
    pub async fn end<T>(&mut self, outcome: Result<T>) -> Result<T> {
        let outcome = match outcome {
            Ok(value) => self.script("COMMIT").await.map(|()| value),
            failure => failure,
        };
        // SQLite may have rolled back by itself, and closing its connection would lose a database in memory.
        if outcome.is_err() && self.script("ROLLBACK").await.is_err() && self.backend == Backend::Postgres {
            self.is_lost = true;
        }
        outcome
    }
}
