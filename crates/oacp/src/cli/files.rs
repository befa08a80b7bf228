//! The files in a task's answer.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use oacp_protocol::json::Object;
use oacp_protocol::text::{clip, excerpt};

use super::panel::{Panel, text};
use super::{Result, terminal};
use crate::http::shapes::AnswerFile;

fn files(task: &Object) -> Vec<AnswerFile> {
    task.items("files").into_iter().filter_map(|file| serde_json::from_str(file.source()).ok()).collect()
}

/// The agent chose the name, so it is cut down to one that stays in the folder and is not hidden.
fn name(file: &AnswerFile) -> String {
    let given = file.name.as_deref().and_then(|name| name.rsplit(['/', '\\']).next()).unwrap_or_default();
    let name = clip(given.trim_start_matches(['.', '-']), 60)
        .replace(|c: char| !c.is_alphanumeric() && !".-".contains(c), "_");
    if name.is_empty() { "file".into() } else { name }
}

/// Says which files there are, since the answer's text leaves them out.
pub fn mention(task: &Object) {
    for file in files(task) {
        let place = match &file.url {
            Some(url) => format!("at {}", excerpt(url, 2000)),
            None => format!("save it with `oacp task save {}`", text(task, "id")),
        };
        terminal::note(&format!("[file {}: {place}]", name(&file)));
    }
}

/// Writes each file that came with its bytes, and prints where. It replaces no file.
pub async fn save(panel: &Panel, task: &Object<'_>, folder: &Path) -> Result {
    let files: Vec<_> = files(task).into_iter().enumerate().filter(|(_, file)| file.href.is_some()).collect();
    if files.is_empty() {
        mention(task);
        return Err("the task's answer holds no file to save".to_owned().into());
    }
    for (number, file) in files {
        let name = name(&file);
        let bytes = panel.download(&["tasks", &text(task, "id"), "files", &number.to_string()]).await?;
        let numbered = (2..).map(|number| folder.join(format!("{number}-{name}")));
        let is_free = |path: &std::path::PathBuf| path.symlink_metadata().is_err();
        let path = std::iter::once(folder.join(&name)).chain(numbered).find(is_free).unwrap_or_default();
        let written = fs::create_dir_all(folder).and_then(|()| File::create_new(&path)?.write_all(&bytes));
        written.map_err(|error| format!("cannot write {}: {error}", path.display()))?;
        terminal::lines(&path.display().to_string())?;
    }
    Ok(())
}
