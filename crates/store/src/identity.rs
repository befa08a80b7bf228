//! What tells one database from another, wherever its file is moved, and which key it was last served with.

use std::fmt;

use hmac::{Hmac, KeyInit, Mac};
use oacp_protocol::Json;
use serde::{Deserialize, Serialize};
use sha2::Sha256;

use crate::open::reader;
use crate::secrets::{ExposeSecret, Key, KeyCheck, SecretString, TokenHash};
use crate::sql::{Connection, number, query};
use crate::{Document, Error, Location, Result, Store, next_seq, schema};

/// 32 hex digits, and so safe as the name of a folder.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct DatabaseId(String);

impl TryFrom<String> for DatabaseId {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let is_id = text.len() == 32 && text.bytes().all(|digit| digit.is_ascii_hexdigit());
        if is_id { Ok(Self(text)) } else { Err("a database's id is 32 hex digits") }
    }
}

impl fmt::Display for DatabaseId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A backup and an import carry it along: they are the same database.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Identity {
    pub id: DatabaseId,
    /// Set if 0.1.0 made the database: the sequence number up to which its tasks are from that time.
    pub last_old_task: Option<i64>,
}

impl Document for Identity {
    const KIND: &'static str = "identity";
    const WATCHED: bool = false;

    fn id(&self) -> String {
        String::new()
    }
}

impl Identity {
    /// Runs in the migration's transaction, so that a new database never passes for one from before identities.
    pub(crate) async fn assign(connection: &mut Connection, found_format: i64) -> Result<()> {
        let newest = number(&query("SELECT COALESCE(MAX(seq), 0) FROM tasks").rows_in(connection).await?)?;
        // A backup from before identities must come to the same one, or it would not find its folders again.
        let oldest = query("SELECT id FROM tasks ORDER BY seq LIMIT 1").rows_in(connection).await?;
        let id = DatabaseId(match oldest.first() {
            Some(task) => TokenHash::of(task.text(0)?).as_str()[..32].to_owned(),
            None => hex::encode(rand::random::<[u8; 16]>()),
        });
        let body = Json::of(&Self { id, last_old_task: (found_format > 0).then_some(newest) }).into_string();
        let insert = query("INSERT INTO documents VALUES (?, '', '', ?, NULL, ?) ON CONFLICT DO NOTHING");
        insert.bind(Self::KIND).bind(next_seq()).bind(body).run(connection).await.map(drop)
    }

    /// Reads it from a database that may be served meanwhile. One that only 0.1.0 has opened has none.
    pub async fn peek(location: &Location) -> Result<Option<Self>> {
        peek(location).await
    }
}

/// Tells keys apart, and nothing else of them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct KeyFingerprint(String);

impl Document for KeyFingerprint {
    const KIND: &'static str = "served-key";
    const WATCHED: bool = false;

    fn id(&self) -> String {
        String::new()
    }
}

impl Key {
    pub fn fingerprint(&self) -> KeyFingerprint {
        KeyFingerprint(self.derive("oacp key fingerprint").expose_secret()[..16].to_owned())
    }

    /// Whether this is the key of the database's server, if the database can tell.
    pub async fn serves(&self, location: &Location) -> Result<Option<bool>> {
        if let Some(check) = peek::<KeyCheck>(location).await? {
            return Ok(Some(check.verify(self).is_ok()));
        }
        Ok(peek::<KeyFingerprint>(location).await?.map(|last| last == self.fingerprint()))
    }
}

/// An HMAC-SHA-256, which only a holder of the token can make.
pub fn sign(token: &SecretString, message: &str) -> TokenHash {
    let key = token.expose_secret().trim().as_bytes();
    let mac = Hmac::<Sha256>::new_from_slice(key).expect("HMAC takes a key of any length");
    TokenHash::from_hex(&hex::encode(mac.chain_update(message).finalize().into_bytes()))
}

/// Reads the one document of a kind, without taking the database's lock or migrating it.
async fn peek<T: Document>(location: &Location) -> Result<Option<T>> {
    let explained = |error| match error {
        Error::Unavailable(why) => Error::Refused(format!("cannot read the database {location}: {why}")),
        error => error,
    };
    let pool = reader(location).await.map_err(explained)?;
    let read = async {
        let mut connection = pool.acquire().await?;
        if schema::version(&mut connection, location).await? == 0 {
            return Ok(None);
        }
        let rows = query("SELECT body FROM documents WHERE kind = ?").bind(T::KIND).rows_in(&mut connection).await?;
        rows.first().map(|row| row.json(0)).transpose()
    };
    let found = read.await;
    pool.close().await;
    found.map_err(explained)
}

/// A task that a caller sent.
pub struct InboundTask<T> {
    pub seq: i64,
    pub scope: String,
    pub body: T,
}

impl Store {
    pub async fn identity(&self) -> Result<Identity> {
        self.get("").await?.ok_or_else(|| Error::Corrupt("the database has no identity".into()))
    }

    /// The next few inbound tasks, from a sequence number downwards.
    pub async fn inbound_tasks<T: serde::de::DeserializeOwned>(&self, newest: i64) -> Result<Vec<InboundTask<T>>> {
        let select = query(
            "SELECT seq, COALESCE(scope, ''), body FROM tasks WHERE seq <= ? AND direction = 'inbound'
             ORDER BY seq DESC LIMIT 1000",
        );
        let rows = select.bind(newest).rows(&self.0.reads).await?;
        rows.iter().map(|row| Ok(InboundTask { seq: row.int(0)?, scope: row.text(1)?, body: row.json(2)? })).collect()
    }
}
