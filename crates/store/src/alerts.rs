//! Alerts that are raised and not yet in a message. Each is committed with the change that raises it.

use std::sync::Arc;

use oacp_protocol::Timestamp;
use oacp_protocol::text::excerpt;
use parking_lot::RwLock;
use serde::{Deserialize, Serialize};

use crate::sql::{Query, query};
use crate::{Document, Result, Store, Tx, seq_at};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AlertEvent {
    AgentDown,
    AgentRecovered,
    BreakingChange,
    SourceFailing,
    InputRequired,
    ApprovalWaiting,
}

impl AlertEvent {
    pub const ALL: [Self; 6] = [
        Self::AgentDown,
        Self::AgentRecovered,
        Self::BreakingChange,
        Self::SourceFailing,
        Self::InputRequired,
        Self::ApprovalWaiting,
    ];

    fn as_str(self) -> &'static str {
        match self {
            Self::AgentDown => "agent_down",
            Self::AgentRecovered => "agent_recovered",
            Self::BreakingChange => "breaking_change",
            Self::SourceFailing => "source_failing",
            Self::InputRequired => "input_required",
            Self::ApprovalWaiting => "approval_waiting",
        }
    }

    fn opposite(self) -> Option<Self> {
        match self {
            Self::AgentDown => Some(Self::AgentRecovered),
            Self::AgentRecovered => Some(Self::AgentDown),
            _ => None,
        }
    }

    fn document_id(self, subject: &str) -> String {
        format!("{} {subject}", self.as_str())
    }

    /// A statement about the raised alerts of this kind.
    fn statement(self, verb: &str) -> Query {
        query(verb).push(" FROM documents WHERE kind = ? AND parent = ?").bind(Alert::KIND).bind(self.as_str())
    }
}

/// The agent, source, task or approval that an alert is about.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AlertItem {
    pub id: String,
    pub name: String,
    pub detail: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Alert {
    event: AlertEvent,
    item: AlertItem,
}

impl Alert {
    pub fn new(event: AlertEvent, id: &str, name: &str, detail: &str) -> Self {
        Self { event, item: AlertItem { id: id.to_owned(), name: excerpt(name, 100), detail: excerpt(detail, 200) } }
    }
}

impl Document for Alert {
    const KIND: &'static str = "alert";
    const WATCHED: bool = false;

    fn id(&self) -> String {
        self.event.document_id(&self.item.id)
    }

    fn parent(&self) -> &str {
        self.event.as_str()
    }
}

/// The events that this replica's settings send somewhere. No others are stored.
pub(crate) type WantedAlerts = Arc<RwLock<Vec<AlertEvent>>>;

impl Store {
    pub fn want_alerts(&self, events: Vec<AlertEvent>) {
        *self.0.writer.wanted_alerts.write() = events;
    }

    /// The events with an alert that was raised before this time.
    pub async fn alerts_raised_before(&self, time: Timestamp) -> Result<Vec<AlertEvent>> {
        let select = query("SELECT DISTINCT parent FROM documents WHERE kind = ? AND seq < ?");
        let rows = select.bind(Alert::KIND).bind(seq_at(time)).rows(&self.0.reads).await?;
        let names = rows.iter().map(|row| row.text(0)).collect::<Result<Vec<_>>>()?;
        Ok(AlertEvent::ALL.into_iter().filter(|event| names.iter().any(|name| name == event.as_str())).collect())
    }
}

/// All the alerts of one kind: how many there were, and the first few.
pub struct Gathered {
    pub count: u64,
    pub items: Vec<AlertItem>,
}

impl Tx {
    /// Raises an alert if this transaction commits. One that no one wants costs no statement.
    pub async fn raise(&mut self, alert: Alert) -> Result<()> {
        // The two kinds are gathered apart, so sending both could leave the stale one as the last word.
        if let Some(opposite) = alert.event.opposite().filter(|opposite| self.wants(*opposite))
            && self.delete::<Alert>(&opposite.document_id(&alert.item.id)).await?
        {
            return Ok(());
        }
        if self.wants(alert.event) { self.put(&alert).await } else { Ok(()) }
    }

    fn wants(&self, event: AlertEvent) -> bool {
        self.wanted_alerts.read().contains(&event)
    }

    /// Removes the alerts of one kind, and lists up to `listed` of them.
    pub async fn take_alerts(&mut self, event: AlertEvent, listed: u16) -> Result<Gathered> {
        let first = event.statement("SELECT body").push(" ORDER BY seq LIMIT ?").bind(i64::from(listed));
        let rows = first.rows_in(&mut self.connection).await?;
        let items = rows.iter().map(|row| Ok(row.json::<Alert>(0)?.item)).collect::<Result<_>>()?;
        let count = event.statement("DELETE").run(&mut self.connection).await?;
        Ok(Gathered { count, items })
    }
}
