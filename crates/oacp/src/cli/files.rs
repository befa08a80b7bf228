//! The files in a task's answer.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use oacp_protocol::json::Object;
use oacp_protocol::text::{clip, excerpt};
use oacp_protocol::{Content, Part};

use super::panel::{objects, text};
use super::{Result, terminal};

fn parts(task: &Object) -> Vec<Part> {
    let parts = objects(task, "artifacts").flat_map(|artifact| artifact.items("parts"));
    let files = parts.filter(|part| part.object().is_some_and(|part| part.has("raw") || part.has("url")));
    files.filter_map(|part| serde_json::from_str(part.source()).ok()).collect()
}

/// The agent chose the name, so it is cut down to one that stays in the folder and is not hidden.
fn name(part: &Part) -> String {
    let given = part.filename.as_deref().and_then(|name| name.rsplit(['/', '\\']).next()).unwrap_or_default();
    let name = clip(given.trim_start_matches(['.', '-']), 60)
        .replace(|c: char| !c.is_alphanumeric() && !".-".contains(c), "_");
    if name.is_empty() { "file".into() } else { name }
}

/// Says which files there are, since the answer's text leaves them out.
pub fn mention(task: &Object) {
    for part in parts(task) {
        let place = match &part.content {
            Content::Url(url) => format!("at {}", excerpt(url, 2000)),
            _ => format!("save it with `oacp task save {}`", text(task, "id")),
        };
        terminal::note(&format!("[file {}: {place}]", name(&part)));
    }
}

/// Writes each file that came with its bytes, and prints where. It replaces no file.
pub fn save(task: &Object, folder: &Path) -> Result {
    let files: Vec<_> = parts(task).iter().filter_map(|part| Some((name(part), part.bytes()?))).collect();
    if files.is_empty() {
        mention(task);
        return Err("the task's answer holds no file to save".to_owned().into());
    }
    for (name, bytes) in files {
        let numbered = (2..).map(|number| folder.join(format!("{number}-{name}")));
        let is_free = |path: &std::path::PathBuf| path.symlink_metadata().is_err();
        let path = std::iter::once(folder.join(&name)).chain(numbered).find(is_free).unwrap_or_default();
        let written = fs::create_dir_all(folder).and_then(|()| File::create_new(&path)?.write_all(&bytes));
        written.map_err(|error| format!("cannot write {}: {error}", path.display()))?;
        terminal::lines(&path.display().to_string())?;
    }
    Ok(())
}
