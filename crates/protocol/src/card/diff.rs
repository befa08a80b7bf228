//! What changed between two versions of a card, and whether callers may break.

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use super::Card;
use crate::text::excerpt;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Difference {
    pub text: String,
    pub breaking: bool,
}

/// The most differences listed for one version; breaking ones come first.
const MAX_LISTED: usize = 50;

pub fn diff(old: &Card, new: &Card) -> Vec<Difference> {
    let mut found = Vec::new();
    let mut add = |breaking, text: String| found.push(Difference { text: excerpt(&text, 300), breaking });
    for (what, before, after) in [("Name", &old.name, &new.name), ("Version", &old.version, &new.version)] {
        if before != after {
            add(false, format!("{what} changed from “{before}” to “{after}”"));
        }
    }
    if old.description != new.description {
        add(false, "Description changed".into());
    }
    if old.streaming != new.streaming {
        add(false, format!("Streaming turned {}", if new.streaming { "on" } else { "off" }));
    }
    if let Some((before, after)) = old.interfaces.first().zip(new.interfaces.first()).filter(|(a, b)| a.url != b.url) {
        add(origin(&before.url) != origin(&after.url), format!("Endpoint moved from {} to {}", before.url, after.url));
    }
    for ((what, before, adding_breaks), (_, after, _)) in features(old).into_iter().zip(features(new)) {
        before.difference(&after).for_each(|name| add(!adding_breaks, format!("{what} removed: {name}")));
        after.difference(&before).for_each(|name| add(adding_breaks, format!("{what} added: {name}")));
    }
    if found.is_empty() {
        found.push(Difference { text: "Other details changed".into(), breaking: false });
    }
    found.sort_by_key(|difference| !difference.breaking);
    found.truncate(MAX_LISTED);
    found
}

/// Each set of things that a card offers or demands, and whether it is adding one that breaks callers.
fn features(card: &Card) -> [(&'static str, IndexSet<String>, bool); 6] {
    let interfaces = card.interfaces.iter().map(|interface| {
        interface.style().map_or_else(|| interface.protocol_binding.clone(), |style| style.to_string())
    });
    [
        ("Skill", card.skills.iter().map(|skill| skill.id.clone()).collect(), false),
        ("Interface", interfaces.collect(), false),
        ("Input mode", card.input_modes.iter().cloned().collect(), false),
        ("Output mode", card.output_modes.iter().cloned().collect(), false),
        ("Authentication", card.security.iter().map(|scheme| scheme.kind.clone()).collect(), true),
        ("Required extension", card.required_extensions.iter().cloned().collect(), true),
    ]
}

fn origin(url: &str) -> Option<url::Origin> {
    url::Url::parse(url).ok().map(|url| url.origin())
}
