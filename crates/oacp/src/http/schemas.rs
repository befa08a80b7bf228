//! For the OpenAPI document alone: bodies that are built as text, or whose types live in crates that know no HTTP.

use std::collections::BTreeMap;

use serde::Serialize;
use utoipa::ToSchema;

use super::output::Time;
use super::panel::connection::{Connection, SetBy};
use super::shapes;

/// Declares objects with camelCase members. An `Option` may be null or absent.
macro_rules! objects {
    ($($(#[$about:meta])* $name:ident { $($members:tt)* })*) => {$(
        #[derive(Serialize, ToSchema)]
        #[serde(rename_all = "camelCase")]
        $(#[$about])*
        pub struct $name { $($members)* }
    )*};
}

objects! {
    #[serde(deny_unknown_fields)]
    Flags { managed: Option<bool>, listed: Option<bool> }

    #[serde(deny_unknown_fields)]
    NewSource {
        url: String,
        listed: Option<bool>,
        managed: Option<bool>,
        endpoint: Option<String>,
        auth: Option<Auth>,
        /// Sent beside `auth`, and never read back. They replace all that are stored.
        #[schema(write_only)]
        headers: Option<BTreeMap<String, String>>,
    }

    /// A member that is left out keeps what is stored; null removes it.
    #[serde(deny_unknown_fields)]
    SourceChange {
        url: Option<String>,
        listed: Option<bool>,
        managed: Option<bool>,
        endpoint: Option<String>,
        auth: Option<Auth>,
        /// Sent beside `auth`, and never read back. They replace all that are stored.
        #[schema(write_only)]
        headers: Option<BTreeMap<String, String>>,
    }

    /// A member that is left out keeps what is stored; null removes it.
    #[serde(deny_unknown_fields)]
    ConnectionChange {
        endpoint: Option<String>,
        extensions: Option<Vec<String>>,
        auth: Option<Auth>,
        /// Sent beside `auth`, and never read back. They replace all that are stored.
        #[schema(write_only)]
        headers: Option<BTreeMap<String, String>>,
    }

    AgentWithCard {
        #[serde(flatten)]
        agent: shapes::Agent,
        #[schema(value_type = Object)]
        card: (),
    }
    AgentDetail {
        agent: AgentWithCard,
        /// The card, for readers that would round its numbers.
        card_text: String,
        skills: Vec<Skill>,
        interfaces: Vec<Interface>,
        endpoint: Option<Endpoint>,
        endpoint_error: Option<String>,
        security: Vec<Security>,
        required_extensions: Vec<String>,
        connection: Connection,
        managed_set_by: Option<SetBy>,
        listed_set_by: Option<SetBy>,
        listed_only_locally: bool,
        last_call: Option<LastCall>,
        findings: Vec<Finding>,
        probes: Vec<Probe>,
        stats: Stats,
        tasks: Vec<shapes::Task>,
    }
    Skill { id: String, name: String, description: String, tags: Vec<String>, examples: Option<Vec<String>> }
    Interface { url: String, protocol_binding: String, protocol_version: Option<String>, tenant: Option<String> }
    Endpoint {
        #[serde(flatten)]
        interface: Interface,
        /// `v1` or `v03`.
        style: String,
        streaming: bool,
    }
    Security { name: String, r#type: String, header: Option<String>, token_url: Option<String>, scopes: Vec<String> }
    LastCall { worked: bool, error: Option<String> }
    Finding { code: String, message: String, fix: String }
    Probe { at: Time, ms: u64, ok: bool }
    Stats { task_count: i64, active_task_count: i64, last_task_at: Option<Time> }
    Difference { text: String, breaking: bool }

    SourceFailure { url: String, reason: String }
    LeftOff { name: String, reason: String }
    Replica { id: i64, current: bool, host: String, version: String, started_at: Time, config_hash: Option<String> }

    Outcomes { hours: Vec<Hour>, median_ms: Option<u64>, p95_ms: Option<u64>, failing: Vec<Failing> }
    Hour { at: Time, succeeded: i64, failed: i64, canceled: i64 }
    Failing { agent_id: String, agent_name: String, failed: i64 }
}

#[derive(Serialize, ToSchema)]
#[serde(tag = "type", rename_all = "lowercase")]
#[expect(dead_code, reason = "only its schema is used")]
pub enum Auth {
    Bearer {
        token: String,
    },
    Header {
        name: String,
        value: String,
    },
    Basic {
        username: String,
        password: String,
    },
    #[serde(rename_all = "camelCase")]
    Oauth2 {
        token_url: String,
        client_id: String,
        client_secret: String,
        #[serde(default)]
        scopes: Vec<String>,
        audience: Option<String>,
        resource: Option<String>,
    },
}

/// A summary, or with `full` a record.
#[derive(Serialize, ToSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "only its schema is used")]
pub enum Listed {
    Summary(shapes::Summary),
    Record(shapes::Record),
}
