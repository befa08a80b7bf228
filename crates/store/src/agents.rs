//! Registry entries and their cards. The registry owns the shape of an entry's body.

use oacp_protocol::Json;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::sql::{Query, Row, number, query};
use crate::{Change, Result, Store, Tx};

pub struct AgentRow<T> {
    pub entry: T,
    pub card: String,
}

fn with_cards() -> Query {
    query("SELECT agents.body, cards.body FROM agents JOIN cards ON agent_id = id WHERE ")
}

fn agent_rows<T: DeserializeOwned>(rows: &[Row]) -> Result<Vec<AgentRow<T>>> {
    rows.iter().map(|row| Ok(AgentRow { entry: row.json(0)?, card: row.text(1)? })).collect()
}

impl Store {
    pub async fn agent_count(&self) -> Result<i64> {
        number(&query("SELECT COUNT(*) FROM agents").rows(&self.0.reads).await?)
    }

    /// Entries in the order of their ids, for reading them all a page at a time.
    pub async fn agents_after<T: DeserializeOwned>(&self, id: &str, limit: i64) -> Result<Vec<AgentRow<T>>> {
        agent_rows(&with_cards().push("id > ? ORDER BY id LIMIT ?").bind(id).bind(limit).rows(&self.0.reads).await?)
    }

    /// The entries that exist among these ids, which must not be empty, with their cards.
    pub async fn agents<T: DeserializeOwned>(&self, ids: &[&str]) -> Result<Vec<AgentRow<T>>> {
        agent_rows(&with_cards().push("id IN ").list(ids.iter().copied()).rows(&self.0.reads).await?)
    }

    /// As [`Self::agents`], without the cards.
    pub async fn agent_entries<T: DeserializeOwned>(&self, ids: &[&str]) -> Result<Vec<T>> {
        let rows = query("SELECT body FROM agents WHERE id IN ").list(ids.iter().copied()).rows(&self.0.reads).await?;
        rows.iter().map(|row| row.json(0)).collect()
    }
}

impl Tx {
    pub async fn agent<T: DeserializeOwned>(&mut self, id: &str) -> Result<Option<T>> {
        let rows = query("SELECT body FROM agents WHERE id = ?").bind(id).rows_in(&mut self.connection).await?;
        rows.first().map(|row| row.json(0)).transpose()
    }

    pub async fn card(&mut self, id: &str) -> Result<Option<String>> {
        let rows = query("SELECT body FROM cards WHERE agent_id = ?").bind(id).rows_in(&mut self.connection).await?;
        rows.first().map(|row| row.text(0)).transpose()
    }

    /// How many entries a host has, counted no further than `limit`.
    pub async fn agents_on_host(&mut self, host: &str, limit: i64) -> Result<i64> {
        let count = query("SELECT COUNT(*) FROM (SELECT 1 FROM agents WHERE host = ? LIMIT ?) some_agents");
        number(&count.bind(host).bind(limit).rows_in(&mut self.connection).await?)
    }

    /// Inserts or replaces an entry. `quiet` tells the feed that only its probe times moved.
    pub async fn put_agent(
        &mut self,
        id: &str,
        host: &str,
        entry: &(impl Serialize + Sync),
        quiet: bool,
    ) -> Result<()> {
        let upsert = query("INSERT INTO agents VALUES (?, ?, ?) ON CONFLICT (id) DO UPDATE SET body = excluded.body");
        upsert.bind(id).bind(host).bind(Json::of(entry).into_string()).run(&mut self.connection).await?;
        self.changes.push(Change::Agent { id: id.to_owned(), quiet });
        Ok(())
    }

    pub async fn put_card(&mut self, id: &str, card: &str) -> Result<()> {
        let upsert = query("INSERT INTO cards VALUES (?, ?) ON CONFLICT (agent_id) DO UPDATE SET body = excluded.body");
        upsert.bind(id).bind(card).run(&mut self.connection).await.map(drop)
    }

    pub async fn delete_agent(&mut self, id: &str) -> Result<()> {
        query("DELETE FROM agents WHERE id = ?").bind(id).run(&mut self.connection).await?;
        query("DELETE FROM cards WHERE agent_id = ?").bind(id).run(&mut self.connection).await?;
        self.changes.push(Change::Agent { id: id.to_owned(), quiet: false });
        Ok(())
    }
}
