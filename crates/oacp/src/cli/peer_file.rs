//! The `[[a2a.client.peers]]` of the configuration file. Edits keep the rest of it as it was written.

use std::io::Write;
use std::path::Path;

use oacp_agents::settings::ClientSettings;
use toml_edit::visit_mut::{VisitMut, visit_table_mut};
use toml_edit::{Array, ArrayOfTables, DocumentMut, Item, Table, TableLike};

use super::Result;
use crate::settings::{Config, read_text};

/// The file's text and its `[a2a.client]`. There may be no file yet.
pub fn read(path: &Path) -> Result<(String, ClientSettings)> {
    let text = if path.exists() { read_text(path)? } else { String::new() };
    let client = Config::tables(path, &text)?.a2a.client;
    Ok((text, client))
}

pub struct Editor {
    path: std::path::PathBuf,
    original: String,
    document: DocumentMut,
    pub known: ClientSettings,
    draft: tempfile::NamedTempFile,
}

impl Editor {
    pub fn open(path: &Path) -> Result<Self> {
        let (original, known) = read(path)?;
        let document = original
            .trim_start_matches('\u{feff}')
            .replace("\r\n", "\n")
            .parse()
            .map_err(|_| "the file is not TOML".to_owned())?;
        let path = path.canonicalize().or_else(|_| std::path::absolute(path)).map_err(|error| error.to_string())?;
        let draft = tempfile::NamedTempFile::new_in(path.with_file_name("."))
            .map_err(|error| format!("cannot write beside {}: {error}", path.display()))?;
        Ok(Self { path, original, document, known, draft })
    }

    pub fn peers(&mut self) -> Result<&mut ArrayOfTables> {
        let unusual = || "a2a.client.peers is written in a form that cannot be edited; change it by hand".to_owned();
        let mut table = self.document.as_table_mut();
        for name in ["a2a", "client"] {
            let mut unwritten = Table::new();
            unwritten.set_implicit(true);
            table = table.entry(name).or_insert(Item::Table(unwritten)).as_table_mut().ok_or_else(unusual)?;
        }
        let peers = TableLike::entry(table, "peers").or_insert(Item::ArrayOfTables(ArrayOfTables::new()));
        let is_empty_list = peers.as_array().is_some_and(Array::is_empty);
        let tables = if is_empty_list {
            ArrayOfTables::new()
        } else {
            std::mem::take(peers).into_array_of_tables().map_err(|_| unusual())?
        };
        *peers = Item::ArrayOfTables(tables);
        Ok(peers.as_array_of_tables_mut().ok_or_else(unusual)?)
    }

    /// Adds a peer at the very end, since comments belong to the table above them.
    pub fn append(&mut self, mut peer: Table) -> Result {
        let mut above = self.document.trailing().as_str().unwrap_or_default().to_owned();
        if !above.is_empty() && !above.ends_with('\n') {
            above.push('\n');
        }
        if !self.original.is_empty() {
            above.push('\n');
        }
        self.document.set_trailing("");
        peer.decor_mut().set_prefix(above);
        peer.set_position(Some(isize::MAX));
        self.peers()?.push(peer);
        Ok(())
    }

    /// Removes a peer with its own comment. What a blank line parts from it stays.
    pub fn remove(&mut self, index: usize) -> Result {
        let peer = self.peers()?.remove(index);
        let above = text_above(&peer);
        let kept = above.rfind("\n\n").map(|end| above[..=end].to_owned());
        let mut heir = Heir { position: peer.position().map(|position| position + 1), kept };
        heir.visit_document_mut(&mut self.document);
        if let Some(kept) = heir.kept {
            let trailing = kept + self.document.trailing().as_str().unwrap_or_default();
            self.document.set_trailing(trailing);
        }
        Ok(())
    }

    pub fn save(mut self) -> Result {
        let text = self.document.to_string();
        let text = if self.original.contains("\r\n") { text.replace('\n', "\r\n") } else { text };
        let write = || {
            if let Ok(metadata) = self.path.metadata() {
                self.draft.as_file().set_permissions(metadata.permissions())?;
            }
            write!(self.draft, "{}{text}", if self.original.starts_with('\u{feff}') { "\u{feff}" } else { "" })?;
            self.draft.as_file().sync_all()?;
            Ok(self.draft.persist(&self.path)?)
        };
        write()
            .map(drop)
            .map_err(|error: std::io::Error| format!("cannot write {}: {error}", self.path.display()).into())
    }
}

fn text_above(table: &Table) -> &str {
    table.decor().prefix().and_then(|prefix| prefix.as_str()).unwrap_or_default()
}

/// Hands comments on to the table at a position in the file, if there is one.
struct Heir {
    position: Option<isize>,
    kept: Option<String>,
}

impl VisitMut for Heir {
    fn visit_table_mut(&mut self, table: &mut Table) {
        if let Some(kept) = self.kept.take_if(|_| table.position() == self.position) {
            let above = kept + text_above(table);
            table.decor_mut().set_prefix(above);
        }
        visit_table_mut(self, table);
    }
}
