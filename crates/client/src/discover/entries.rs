//! The entries of one AI Catalog document. Each is taken, reported, of a type that is no agent, or an earlier version.

use std::collections::{HashMap, HashSet};

use oacp_protocol::json::{Object, Value};
use oacp_protocol::text::excerpt;
use url::Url;

use super::release::Release;
use super::{AI_CATALOG_TYPE, CARD_TYPE, Failure, embedded};

pub(super) const MAX_DEPTH: usize = 4;

/// How the types begin that catalogs give to tools, skills, plugins, registries and data.
const OTHER_TYPES: [&str; 16] = [
    "application/mcp",
    "application/agentskill",
    "application/agent-skill",
    "application/agent-plugin",
    "application/ai-skill",
    "application/ai-registry",
    "application/openapi",
    "application/vnd.",
    "application/parquet",
    "application/pdf",
    "application/zip",
    "application/gzip",
    "text/",
    "image/",
    "audio/",
    "video/",
];

pub(super) enum Content<'a> {
    Card,
    EmbeddedCard(Value<'a>),
    Catalog {
        depth: usize,
    },
    /// [`read`] gives its entries in its place.
    EmbeddedCatalog(Object<'a>),
}

pub(super) struct Entry<'a> {
    pub url: Url,
    pub name: Option<String>,
    pub content: Content<'a>,
    /// The URLs of its lower versions.
    pub replaces: Vec<Url>,
    identifier: Option<String>,
    release: Release,
}

pub(super) fn too_deep() -> String {
    format!("catalogs nest more than {MAX_DEPTH} deep")
}

/// The entries of the catalog at `url`, which is nested `depth` deep.
pub(super) fn read<'a>(url: &Url, catalog: &Object<'a>, depth: usize, fail: &mut dyn FnMut(Failure)) -> Vec<Entry<'a>> {
    let Some(items) = catalog.get("entries").and_then(Value::array) else {
        fail(Failure::new(url.as_str(), &"the catalog's entries are not a list"));
        return Vec::new();
    };
    let mut own = Vec::new();
    for (index, item) in items.into_iter().enumerate() {
        match parse(url, item, depth) {
            Ok(entry) => own.extend(entry),
            Err(fault) => fail(failure(url, item, index, &fault)),
        }
    }
    let mut entries = Vec::new();
    for entry in keep_latest(own) {
        match &entry.content {
            Content::EmbeddedCatalog(_) if depth >= MAX_DEPTH => fail(Failure::new(entry.url.as_str(), &too_deep())),
            Content::EmbeddedCatalog(inner) => entries.extend(read(url, inner, depth + 1, fail)),
            _ => entries.push(entry),
        }
    }
    let mut entries = keep_latest(entries);
    let mut embedded = HashSet::new();
    entries.retain(|entry| {
        let is_repeat = matches!(entry.content, Content::EmbeddedCard(_)) && !embedded.insert(entry.url.clone());
        if is_repeat {
            fail(Failure::new(entry.url.as_str(), &"an earlier entry has the same identifier and version"));
        }
        !is_repeat
    });
    entries
}

/// Gives nothing for an entry of another known type, and otherwise what is wrong with it.
fn parse<'a>(base: &Url, item: Value<'a>, depth: usize) -> Result<Option<Entry<'a>>, String> {
    let fields = item.object().ok_or("is not an object")?;
    let declared = fields.text("type").or_else(|| fields.text("mediaType")).ok_or("has no type")?;
    let kind = declared.split(';').next().unwrap_or_default().trim().to_ascii_lowercase();
    if kind != CARD_TYPE && kind != AI_CATALOG_TYPE {
        let is_known = OTHER_TYPES.iter().any(|start| kind.starts_with(start)) && !kind.contains("a2a");
        let fault = format!("has the unknown type {:?}; an agent's is {CARD_TYPE}", excerpt(&declared, 100));
        return if is_known { Ok(None) } else { Err(fault) };
    }
    let identifier = fields.text("identifier");
    let mut name = fields.text("displayName");
    let (url, content) = match (link(&fields), fields.get("data")) {
        (Some(link), _) => {
            let url = base.join(&link).map_err(|error| format!("has a url that is not a URL: {error}"))?;
            (url, if kind == CARD_TYPE { Content::Card } else { Content::Catalog { depth: depth + 1 } })
        }
        (None, Some(data)) => {
            let inner = data.object().ok_or("has data that is not an object")?;
            name = name.or_else(|| inner.text("name"));
            let key = identifier.as_deref().or(name.as_deref());
            if kind == CARD_TYPE {
                (embedded::url(base, key.ok_or("has no identifier")?), Content::EmbeddedCard(data))
            } else if inner.has("entries") {
                (embedded::url(base, key.unwrap_or_default()), Content::EmbeddedCatalog(inner))
            } else {
                return Err("has data that is not a catalog".into());
            }
        }
        (None, None) => return Err("has neither a url nor data".into()),
    };
    Ok(Some(Entry { url, name, content, replaces: Vec::new(), identifier, release: Release::of(&fields) }))
}

fn link(entry: &Object) -> Option<String> {
    let link = entry.get("url")?.string()?;
    (!link.trim().is_empty()).then(|| link.into_owned())
}

/// Names a bad entry by whatever it has.
fn failure(catalog: &Url, item: Value, index: usize, fault: &str) -> Failure {
    let fields = item.object().unwrap_or_default();
    let bare = item.string().filter(|text| !text.trim().is_empty()).map(Into::into);
    let name = fields.text("identifier").or_else(|| fields.text("displayName")).or(bare);
    let reason = match &name {
        Some(name) => format!("the entry {:?} {fault}", excerpt(name, 200)),
        None => format!("entry {} {fault}", index + 1),
    };
    Failure::new(&link(&fields).or(name).unwrap_or_else(|| catalog.to_string()), &reason)
}

/// Of the entries that share an identifier, keeps those that none is later than.
fn keep_latest(mut entries: Vec<Entry>) -> Vec<Entry> {
    let mut latest: HashMap<String, Release> = HashMap::new();
    for entry in &entries {
        let Some(identifier) = &entry.identifier else { continue };
        if latest.get(identifier).is_none_or(|known| *known < entry.release) {
            latest.insert(identifier.clone(), entry.release.clone());
        }
    }
    let is_earlier = |entry: &mut Entry| entry.identifier.as_ref().is_some_and(|id| entry.release < latest[id]);
    let mut earlier: HashMap<Option<String>, Vec<Url>> = HashMap::new();
    for entry in entries.extract_if(.., is_earlier) {
        earlier.entry(entry.identifier).or_default().extend(entry.replaces.into_iter().chain([entry.url]));
    }
    for entry in &mut entries {
        entry.replaces.extend(earlier.remove(&entry.identifier).unwrap_or_default());
    }
    entries
}
