//! Versioned migrations.

use crate::sql::{Backend, Connection, Pool, number, query};
use crate::{Error, Location, Result};

/// A released migration never changes; a new format is a new entry.
const MIGRATIONS: [&str; 2] =
    [include_str!("../migrations/001_initial.sql"), include_str!("../migrations/002_sources.sql")];

const VERSION: i64 = MIGRATIONS.len() as i64;

/// Migrates in one transaction under the writers' lock, so replicas that start together do it once.
pub(crate) async fn migrate(pool: &Pool, location: &Location) -> Result<()> {
    let mut connection = pool.acquire().await?;
    // A migration of a large table takes as long as it takes, and other replicas wait for it.
    connection.deadline = None;
    connection.begin().await?;
    let outcome = apply_missing(&mut connection, location).await;
    connection.end(outcome).await
}

async fn apply_missing(connection: &mut Connection, location: &Location) -> Result<()> {
    let version = version(connection, location).await?;
    if version == 0 {
        require_unicode(connection, location).await?;
        connection
            .script("CREATE TABLE oacp_format (version BIGINT NOT NULL); INSERT INTO oacp_format VALUES (0)")
            .await?;
    }
    for migration in &MIGRATIONS[version as usize..] {
        connection.script(migration).await?;
    }
    crate::Identity::assign(connection, version).await?;
    // Written even when unchanged, so that a database we cannot write to is found out now.
    query("UPDATE oacp_format SET version = ?").bind(VERSION).run(connection).await.map(drop)
}

/// PostgreSQL refuses text that the database's encoding cannot hold. `SQL_ASCII` takes any bytes.
async fn require_unicode(connection: &mut Connection, location: &Location) -> Result<()> {
    if connection.backend == Backend::Postgres
        && let Some(row) = query("SELECT current_setting('server_encoding')").rows_in(connection).await?.pop()
        && let encoding = row.text(0)?
        && !matches!(encoding.as_str(), "UTF8" | "SQL_ASCII")
    {
        return Err(Error::Refused(format!(
            "{location} is encoded in {encoding}, which cannot hold every agent's text; create it with ENCODING 'UTF8'"
        )));
    }
    Ok(())
}

/// The format of a database of ours, or 0 for an empty one.
pub(crate) async fn version(connection: &mut Connection, location: &Location) -> Result<i64> {
    let tables = query(match connection.backend {
        Backend::Sqlite => "SELECT name FROM sqlite_master WHERE type = 'table'",
        Backend::Postgres => "SELECT CAST(tablename AS TEXT) FROM pg_tables WHERE schemaname = current_schema()",
    });
    let tables = tables.rows_in(connection).await?.iter().map(|row| row.text(0)).collect::<Result<Vec<_>>>()?;
    if tables.is_empty() {
        return Ok(0);
    }
    if !tables.iter().any(|table| table == "oacp_format") {
        return Err(Error::Refused(format!("{location} holds another program's tables; give oacp an empty database")));
    }
    let version = number(&query("SELECT version FROM oacp_format").rows_in(connection).await?)?;
    if !(1..=VERSION).contains(&version) {
        return Err(Error::Refused(format!(
            "{location} has format {version} from a newer oacp, and this one reads up to {VERSION}; upgrade oacp"
        )));
    }
    Ok(version)
}
