//! A message as it is queued, which is also the format `json`.

use oacp_protocol::Timestamp;
use oacp_store::{AlertEvent, AlertItem, Delivery, Gathered};
use serde::{Deserialize, Serialize};

pub(super) const ITEMS_IN_TEXT: usize = 5;

#[derive(Serialize, Deserialize)]
pub(super) struct Message {
    text: String,
    pub event: AlertEvent,
    count: u64,
    items: Vec<AlertItem>,
    at: String,
}

impl Message {
    pub fn new(event: AlertEvent, Gathered { count, items }: Gathered, panel_url: &str) -> Self {
        let mut message = Self { text: String::new(), event, count, items, at: Timestamp::now().to_string() };
        let inert = |words: &str| with_entities(words).replace('@', "@\u{200b}");
        message.text = message.sentence(ITEMS_IN_TEXT, inert, panel_url);
        message
    }

    pub fn read(delivery: &Delivery) -> Option<Self> {
        serde_json::from_str(&delivery.body).ok()
    }

    pub fn headline(&self) -> String {
        let (one, many) = match self.event {
            AlertEvent::AgentDown => ("agent is down", "agents are down"),
            AlertEvent::AgentRecovered => ("agent has recovered", "agents have recovered"),
            AlertEvent::BreakingChange => ("card has a breaking change", "cards have breaking changes"),
            AlertEvent::SourceFailing => ("source is failing", "sources are failing"),
            AlertEvent::InputRequired => ("task waits for input", "tasks wait for input"),
            AlertEvent::ApprovalWaiting => ("call waits for approval", "calls wait for approval"),
        };
        format!("{} {}", self.count, if self.count == 1 { one } else { many })
    }

    /// The first `named` items, each passed through `quote` since it is in an agent's words, and how many are left.
    pub fn lines(&self, named: usize, quote: impl Fn(&str) -> String) -> Vec<String> {
        let describe = |AlertItem { name, detail, .. }: &AlertItem| {
            if detail.is_empty() { quote(name) } else { quote(&format!("{name} ({detail})")) }
        };
        let mut lines: Vec<String> = self.items.iter().take(named).map(describe).collect();
        let rest = self.count.saturating_sub(lines.len() as u64);
        lines.extend((rest > 0).then(|| format!("and {rest} more")));
        lines
    }

    /// The message on one line. Each item is inline code, in which chat tools apply no markup.
    pub fn sentence(&self, named: usize, escape: impl Fn(&str) -> String, panel_url: &str) -> String {
        let lines = self.lines(named, |words| format!("`{}`", escape(words).replace('`', "'")));
        format!("{}: {}. {panel_url}", self.headline(), lines.join(", "))
    }
}

/// Escapes the three characters that Slack, and the tools that imitate it, read as commands.
pub(super) fn with_entities(words: &str) -> String {
    words.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
