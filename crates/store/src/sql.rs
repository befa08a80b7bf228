//! Statements written once, with `?` for parameters, and run on either database.

use std::fmt::Write;
use std::time::Duration;

use futures_util::future::BoxFuture;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};
use sqlx::any::{AnyArguments, AnyRow};
use sqlx::pool::PoolConnection;
use sqlx::{Any, AnyConnection, AnyPool, AssertSqlSafe, Executor, Row as _};
use tokio::time::timeout;

use crate::{Error, Result};

/// sqlx sets neither a read timeout nor TCP keepalive, so it would wait for ever on a host that has vanished.
const POSTGRES_DEADLINE: Duration = Duration::from_secs(20);
/// PostgreSQL refuses an index entry above about 2,700 bytes.
const MAX_KEY_BYTES: usize = 512;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Backend {
    Sqlite,
    Postgres,
}

#[derive(Clone)]
pub(crate) struct Pool {
    pub inner: AnyPool,
    pub backend: Backend,
}

impl Pool {
    pub async fn acquire(&self) -> Result<Connection> {
        let deadline = (self.backend == Backend::Postgres).then_some(POSTGRES_DEADLINE);
        Ok(Connection { inner: self.inner.acquire().await?, backend: self.backend, deadline, is_lost: false })
    }
}

pub(crate) struct Connection {
    inner: PoolConnection<Any>,
    pub backend: Backend,
    /// How long one statement may take.
    pub deadline: Option<Duration>,
    is_lost: bool,
}

impl Drop for Connection {
    fn drop(&mut self) {
        if self.is_lost {
            self.inner.close_on_drop();
        } else if self.backend == Backend::Postgres {
            // The pool pings a connection that comes back, and that too could wait for ever.
            tokio::spawn(timeout(POSTGRES_DEADLINE, self.inner.return_to_pool()));
        }
    }
}

impl Connection {
    /// Runs statements that have no parameters.
    pub async fn script(&mut self, sql: &'static str) -> Result<()> {
        self.ask(|connection| connection.execute(sql)).await.map(drop)
    }

    async fn ask<'a, T, F>(&'a mut self, statement: impl FnOnce(&'a mut AnyConnection) -> F) -> Result<T>
    where
        F: Future<Output = sqlx::Result<T>>,
    {
        let Some(deadline) = self.deadline else { return Ok(statement(&mut self.inner).await?) };
        if !self.is_lost
            && let Ok(outcome) = timeout(deadline, statement(&mut self.inner)).await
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

#[derive(Clone, Debug)]
pub(crate) enum Param {
    Int(Option<i64>),
    Text(Option<String>),
}

impl From<i64> for Param {
    fn from(number: i64) -> Self {
        Self::Int(Some(number))
    }
}

impl From<Option<i64>> for Param {
    fn from(number: Option<i64>) -> Self {
        Self::Int(number)
    }
}

impl From<Option<String>> for Param {
    /// PostgreSQL's text holds no NUL. Bodies are JSON, which escapes it, so only keys can have one.
    fn from(text: Option<String>) -> Self {
        Self::Text(text.map(|text| {
            if memchr::memchr(0, text.as_bytes()).is_some() { text.replace('\0', "\u{fffd}") } else { text }
        }))
    }
}

impl From<String> for Param {
    fn from(text: String) -> Self {
        Some(text).into()
    }
}

impl From<&str> for Param {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

/// Someone else's id as an indexed column holds it: itself, or its hash if it is long.
pub(crate) fn key(id: &Option<String>) -> Option<String> {
    id.as_ref().map(|id| if id.len() > MAX_KEY_BYTES { hex::encode(Sha256::digest(id)) } else { id.clone() })
}

/// A statement and its parameters. The text is always ours; values only ever travel as parameters.
#[derive(Clone, Default)]
pub(crate) struct Query {
    text: String,
    params: Vec<Param>,
}

pub(crate) fn query(text: &str) -> Query {
    Query::default().push(text)
}

impl Query {
    pub fn push(mut self, text: &str) -> Self {
        self.text.push_str(text);
        self
    }

    pub fn bind(mut self, param: impl Into<Param>) -> Self {
        self.params.push(param.into());
        self
    }

    pub fn append(mut self, other: Self) -> Self {
        self.params.extend(other.params);
        self.push(&other.text)
    }

    /// Adds a clause with one parameter, if there is a value for it.
    pub fn when(self, clause: &str, param: Option<impl Into<Param>>) -> Self {
        match param {
            Some(param) => self.push(clause).bind(param),
            None => self,
        }
    }

    /// Adds `(?, ?, …)`.
    pub fn list(mut self, params: impl IntoIterator<Item = impl Into<Param>>) -> Self {
        self.text.push('(');
        for (position, param) in params.into_iter().enumerate() {
            self = self.push(if position == 0 { "?" } else { ",?" }).bind(param);
        }
        self.push(")")
    }

    pub async fn run(self, connection: &mut Connection) -> Result<u64> {
        let statement = self.prepared(connection.backend);
        Ok(connection.ask(|connection| statement.execute(connection)).await?.rows_affected())
    }

    pub async fn rows_in(self, connection: &mut Connection) -> Result<Vec<Row>> {
        let statement = self.prepared(connection.backend);
        let rows = connection.ask(|connection| statement.fetch_all(connection)).await?;
        Ok(rows.into_iter().map(Row).collect())
    }

    /// Boxed, or every future that might read would be kilobytes larger.
    pub fn rows(self, pool: &Pool) -> BoxFuture<'_, Result<Vec<Row>>> {
        Box::pin(async { self.rows_in(&mut pool.acquire().await?).await })
    }

    /// SQLite looks numbered parameters up one by one, which is quadratic in a statement of many rows.
    fn prepared(self, backend: Backend) -> sqlx::query::Query<'static, Any, AnyArguments> {
        let text = match backend {
            Backend::Sqlite => self.text,
            Backend::Postgres => self.text.split('?').enumerate().fold(String::new(), |mut text, (number, piece)| {
                if number > 0 {
                    write!(text, "${number}").expect("a string takes any text");
                }
                text + piece
            }),
        };
        self.params.into_iter().fold(sqlx::query(AssertSqlSafe(text)), |query, param| match param {
            Param::Int(number) => query.bind(number),
            // sqlx copies a text that is inside an `Option`.
            Param::Text(Some(text)) => query.bind(text),
            Param::Text(null) => query.bind(null),
        })
    }
}

/// Runs `head (…), (…) tail` over all rows, and gives the number of rows that it touched.
pub(crate) async fn run_rows(
    connection: &mut Connection,
    head: &str,
    rows: Vec<Vec<Param>>,
    tail: &str,
) -> Result<u64> {
    let (mut rows, mut touched) = (rows.into_iter(), 0);
    while rows.len() > 0 {
        // Few distinct sizes, so that the statements stay prepared.
        let size = if rows.len() < 8 { rows.len() } else { rows.len().min(64) / 8 * 8 };
        let mut statement = query(head);
        for (position, row) in rows.by_ref().take(size).enumerate() {
            statement = statement.push(if position == 0 { " " } else { "," }).list(row);
        }
        touched += statement.push(tail).run(connection).await?;
    }
    Ok(touched)
}

pub(crate) struct Row(AnyRow);

impl Row {
    pub fn get<'a, T: sqlx::Decode<'a, Any> + sqlx::Type<Any>>(&'a self, column: usize) -> Result<T> {
        Ok(self.0.try_get(column)?)
    }

    pub fn int(&self, column: usize) -> Result<i64> {
        self.get(column)
    }

    pub fn maybe_int(&self, column: usize) -> Result<Option<i64>> {
        self.get(column)
    }

    pub fn text(&self, column: usize) -> Result<String> {
        self.get(column)
    }

    pub fn maybe_text(&self, column: usize) -> Result<Option<String>> {
        self.get(column)
    }

    pub fn json<T: DeserializeOwned>(&self, column: usize) -> Result<T> {
        Ok(serde_json::from_str(self.0.try_get(column)?)?)
    }

    /// Every column, to be written elsewhere. `integers` tells the type of each, which a null does not.
    pub fn params(&self, integers: &[bool]) -> Result<Vec<Param>> {
        let read = |(column, integer): (usize, &bool)| {
            Ok(if *integer { Param::Int(self.maybe_int(column)?) } else { Param::Text(self.maybe_text(column)?) })
        };
        integers.iter().enumerate().map(read).collect()
    }
}

/// The first column of the first row as a number, or zero.
pub(crate) fn number(rows: &[Row]) -> Result<i64> {
    Ok(rows.first().map(|row| row.maybe_int(0)).transpose()?.flatten().unwrap_or(0))
}
