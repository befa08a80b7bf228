//! Small records that are read whole, by id or by parent: callers, approvals, connections, sources and the like.

use std::any::Any;
use std::sync::Arc;

use oacp_protocol::{Json, Timestamp};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::sql::{Query, Row, number, query};
use crate::{Change, Result, Store, Tx, next_seq};

/// A kind of record. Its JSON is a stored format: new fields need defaults, and old ones keep their meaning.
pub trait Document: Serialize + DeserializeOwned + Clone + Send + Sync + 'static {
    const KIND: &'static str;
    /// Whether writes go on the change feed. Only such documents can be cached.
    const WATCHED: bool = true;

    fn id(&self) -> String;

    /// What the document is listed under.
    fn parent(&self) -> &str {
        ""
    }

    /// After this time the document reads as absent, and is deleted in due course.
    fn expires_at(&self) -> Option<Timestamp> {
        None
    }
}

/// A listed document, with its place in the list.
#[derive(Debug)]
pub struct Stored<T> {
    pub seq: i64,
    pub document: T,
}

type Cached = (u64, Option<Arc<dyn Any + Send + Sync>>);

pub(crate) struct Cache(moka::sync::Cache<(&'static str, String), Cached>);

impl Default for Cache {
    fn default() -> Self {
        Self(moka::sync::Cache::new(20_000))
    }
}

fn select<T: Document>() -> Query {
    of_kind::<T>("SELECT seq, body")
}

fn of_kind<T: Document>(select: &str) -> Query {
    let live = query(select).push(" FROM documents WHERE kind = ? AND (expires_at IS NULL OR expires_at > ?)");
    live.bind(T::KIND).bind(Timestamp::now().0)
}

fn by_id<T: Document>(id: &str) -> Query {
    select::<T>().push(" AND id = ?").bind(id)
}

fn by_parent<T: Document>(parent: &str, before: Option<i64>, limit: usize) -> Query {
    let children = select::<T>().push(" AND parent = ?").bind(parent).when(" AND seq < ?", before);
    children.push(" ORDER BY seq DESC LIMIT ?").bind(i64::try_from(limit).unwrap_or(i64::MAX))
}

fn documents<T: Document>(rows: &[Row]) -> Result<Vec<T>> {
    rows.iter().map(|row| row.json(1)).collect()
}

impl Store {
    pub async fn get<T: Document>(&self, id: &str) -> Result<Option<T>> {
        Ok(documents(&by_id::<T>(id).rows(&self.0.reads).await?)?.pop())
    }

    /// As [`Self::get`], and as current, but from memory where no other replica can have written.
    pub async fn cached<T: Document>(&self, id: &str) -> Result<Option<Arc<T>>> {
        const { assert!(T::WATCHED) };
        if self.is_shared() {
            return Ok(self.get(id).await?.map(Arc::new));
        }
        let (key, commits) = ((T::KIND, id.to_owned()), self.feed().document_commits());
        if let Some((_, found)) = self.0.cache.0.get(&key).filter(|(as_of, _)| *as_of == commits) {
            let found = found.and_then(|document| document.downcast::<T>().ok());
            return Ok(found.filter(|document| document.expires_at().is_none_or(|end| end > Timestamp::now())));
        }
        let found: Option<Arc<T>> = self.get(id).await?.map(Arc::new);
        self.0.cache.0.insert(key, (commits, found.clone().map(|document| document as _)));
        Ok(found)
    }

    /// A parent's documents, newest first.
    pub async fn list<T: Document>(&self, parent: &str, limit: usize) -> Result<Vec<T>> {
        documents(&by_parent::<T>(parent, None, limit).rows(&self.0.reads).await?)
    }

    pub async fn count<T: Document>(&self) -> Result<usize> {
        Ok(number(&of_kind::<T>("SELECT COUNT(*)").rows(&self.0.reads).await?)? as usize)
    }

    /// As [`Self::list`], from a place in the list on.
    pub async fn page<T: Document>(&self, parent: &str, before: Option<i64>, limit: usize) -> Result<Vec<Stored<T>>> {
        let rows = by_parent::<T>(parent, before, limit).rows(&self.0.reads).await?;
        rows.iter().map(|row| Ok(Stored { seq: row.int(0)?, document: row.json(1)? })).collect()
    }

    pub async fn put<T: Document>(&self, document: T) -> Result<()> {
        self.write(|tx| Box::pin(async move { tx.put(&document).await })).await
    }

    /// Changes a document atomically, and gives what `change` returned. Leaving `None` in its place deletes it.
    pub async fn modify<T: Document, R: Send + 'static>(
        &self,
        id: &str,
        change: impl FnOnce(&mut Option<T>) -> R + Send + 'static,
    ) -> Result<R> {
        let id = id.to_owned();
        self.write(|tx| {
            Box::pin(async move {
                let mut document = tx.get::<T>(&id).await?;
                let before = Json::of(&document);
                let outcome = change(&mut document);
                match document {
                    _ if Json::of(&document) == before => {}
                    Some(document) => tx.put(&document).await?,
                    None => drop(tx.delete::<T>(&id).await?),
                }
                Ok(outcome)
            })
        })
        .await
    }

    /// Deletes a document, and gives it if it was there.
    pub async fn take<T: Document>(&self, id: &str) -> Result<Option<T>> {
        self.modify(id, Option::take).await
    }

    /// Deletes expired documents, and statistics past their use.
    pub async fn sweep(&self) -> Result<()> {
        let now = Timestamp::now();
        self.execute(query("DELETE FROM documents WHERE expires_at <= ?").bind(now.0)).await?;
        self.execute(query("DELETE FROM task_outcomes WHERE hour < ?").bind(now.seconds() / 3600 - 32 * 24))
            .await
            .map(drop)
    }
}

impl Tx {
    pub async fn get<T: Document>(&mut self, id: &str) -> Result<Option<T>> {
        Ok(documents(&by_id::<T>(id).rows_in(&mut self.connection).await?)?.pop())
    }

    pub async fn list<T: Document>(&mut self, parent: &str) -> Result<Vec<T>> {
        documents(&by_parent::<T>(parent, None, usize::MAX).rows_in(&mut self.connection).await?)
    }

    /// How many documents of a kind there are, and their bytes together.
    pub async fn measure<T: Document>(&mut self) -> Result<(usize, usize)> {
        let totals = of_kind::<T>("SELECT COUNT(*), COALESCE(SUM(OCTET_LENGTH(body)), 0)");
        let rows = totals.rows_in(&mut self.connection).await?;
        rows.first().map_or(Ok((0, 0)), |row| Ok((row.int(0)? as usize, row.int(1)? as usize)))
    }

    pub async fn put<T: Document>(&mut self, document: &T) -> Result<()> {
        let upsert = query(
            "INSERT INTO documents VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (kind, id)
             DO UPDATE SET parent = excluded.parent, expires_at = excluded.expires_at, body = excluded.body",
        );
        let upsert = upsert.bind(T::KIND).bind(document.id()).bind(document.parent()).bind(next_seq());
        let upsert = upsert.bind(document.expires_at().map(|time| time.0)).bind(Json::of(document).into_string());
        upsert.run(&mut self.connection).await?;
        self.note::<T>(document.id());
        Ok(())
    }

    /// Deletes a document, and tells whether it was there.
    pub async fn delete<T: Document>(&mut self, id: &str) -> Result<bool> {
        let delete = query("DELETE FROM documents WHERE kind = ? AND id = ?").bind(T::KIND).bind(id);
        let found = delete.run(&mut self.connection).await? > 0;
        if found {
            self.note::<T>(id.to_owned());
        }
        Ok(found)
    }

    /// Deletes all but a parent's newest `keep` documents.
    pub async fn trim<T: Document>(&mut self, parent: &str, keep: usize) -> Result<()> {
        for old in self.list::<T>(parent).await?.iter().skip(keep) {
            self.delete::<T>(&old.id()).await?;
        }
        Ok(())
    }

    fn note<T: Document>(&mut self, id: String) {
        self.changes.extend(T::WATCHED.then(|| Change::Document { kind: T::KIND.into(), id }));
    }
}
