//! Statements written once, with `?` for parameters, and run on either database.

use std::fmt::Write;

use futures_util::future::BoxFuture;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};
use sqlx::any::AnyRow;
use sqlx::{Any, AssertSqlSafe, Database, Encode, Postgres, Row as _, Sqlite, Type};

use crate::Result;
use crate::pool::Link;
pub(crate) use crate::pool::{Backend, Connection, Pool};

/// PostgreSQL refuses an index entry above about 2,700 bytes.
const MAX_KEY_BYTES: usize = 512;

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

type Prepared<D> = sqlx::query::Query<'static, D, <D as Database>::Arguments>;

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
        connection
            .ask(|link| async move {
                match link {
                    Link::Sqlite(link) => Ok(self.for_sqlite().execute(&mut **link).await?.rows_affected()),
                    Link::Postgres(link) => Ok(self.for_postgres().execute(&mut **link).await?.rows_affected()),
                }
            })
            .await
    }

    pub async fn rows_in(self, connection: &mut Connection) -> Result<Vec<Row>> {
        connection
            .ask(|link| async move {
                match link {
                    Link::Sqlite(link) => Row::all(self.for_sqlite().fetch_all(&mut **link).await?),
                    Link::Postgres(link) => Row::all(self.for_postgres().fetch_all(&mut **link).await?),
                }
            })
            .await
    }

    /// Boxed, or every future that might read would be kilobytes larger.
    pub fn rows(self, pool: &Pool) -> BoxFuture<'_, Result<Vec<Row>>> {
        Box::pin(async { self.rows_in(&mut pool.acquire().await?).await })
    }

    /// SQLite looks numbered parameters up one by one, which is quadratic in a statement of many rows.
    fn for_sqlite(self) -> Prepared<Sqlite> {
        self.prepared()
    }

    fn for_postgres(self) -> Prepared<Postgres> {
        let text = self.text.split('?').enumerate().fold(String::new(), |mut text, (number, piece)| {
            if number > 0 {
                write!(text, "${number}").expect("a string takes any text");
            }
            text + piece
        });
        Self { text, ..self }.prepared()
    }

    fn prepared<D: Database>(self) -> Prepared<D>
    where
        Option<i64>: Encode<'static, D> + Type<D>,
        Option<String>: Encode<'static, D> + Type<D>,
        String: Encode<'static, D> + Type<D>,
    {
        self.params.into_iter().fold(sqlx::query(AssertSqlSafe(self.text)), |query, param| match param {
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
    fn all<R>(rows: Vec<R>) -> sqlx::Result<Vec<Self>>
    where
        AnyRow: for<'a> TryFrom<&'a R, Error = sqlx::Error>,
    {
        rows.into_iter().map(|row| AnyRow::try_from(&row).map(Self)).collect()
    }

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
