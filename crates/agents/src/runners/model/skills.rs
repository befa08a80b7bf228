//! `read_skill`: a skill's instructions, and the files in its folder.

use std::fs::File;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path};

use oacp_gateway::read_open_text;
use oacp_protocol::Json;
use oacp_sandbox::Protected;
use rustix::fs::{Dir, Mode, OFlags};
use serde::Deserialize;
use serde_json::json;

use super::ModelSettings;
use super::chat::Offer;

pub(super) const READ_SKILL: &str = "read_skill";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Arguments {
    name: String,
    path: Option<String>,
}

pub(super) fn offer() -> Offer {
    let path = "A file in the skill's folder, such as references/api.md, or \".\" to list the folder. \
                Leave it out for the instructions.";
    let properties = json!({
        "name": {"type": "string", "description": "The skill's id."},
        "path": {"type": "string", "description": path},
    });
    Offer {
        name: READ_SKILL.to_owned(),
        description: "Read the instructions of one of your skills, or a file that they refer to.".to_owned(),
        schema: json!({"type": "object", "properties": properties, "required": ["name"]}),
    }
}

pub(super) async fn read(settings: &ModelSettings, arguments: &Json) -> Result<String, String> {
    let Arguments { name, path } =
        serde_json::from_str(arguments.get()).map_err(|error| format!("bad arguments for {READ_SKILL}: {error}"))?;
    let found = settings.skills.iter().find(|file| file.skill.id == name || file.skill.name == name);
    let skill = found.ok_or_else(|| format!("you have no skill named {name:?}"))?;
    let Some(path) = path.filter(|path| !path.is_empty()) else { return Ok(skill.body.clone()) };
    let folder = skill.folder.clone();
    let protected = settings.protected.clone();
    let reading = tokio::task::spawn_blocking(move || read_within(&folder, Path::new(&path), &protected));
    reading.await.map_err(|error| error.to_string())?
}

fn read_within(folder: &Path, path: &Path, protected: &Protected) -> Result<String, String> {
    // A path that leads out gets the same answer whether or not something is there.
    let missing = || format!("the skill's folder has no file {path:?}; the path \".\" lists what it has");
    let is_allowed = |part| match part {
        Component::Normal(name) => !is_hidden(name.as_bytes()),
        other => other == Component::CurDir,
    };
    if !path.components().all(is_allowed) {
        return Err(missing());
    }
    let real = folder.join(path).canonicalize().ok().filter(|real| !is_protected(real, folder, protected));
    let inside = real.as_deref().and_then(|real| real.strip_prefix(folder).ok()).ok_or_else(missing)?;
    let unreadable = |error: io::Error| format!("cannot read {}: {error}", path.display());
    let file = open_without_links(folder, inside).map_err(unreadable)?;
    match file.metadata().map_err(unreadable)? {
        kind if kind.is_dir() => list(file).map_err(unreadable),
        kind if kind.is_file() => Ok(read_open_text(file, path)?.trim_start_matches('\u{feff}').to_owned()),
        _ => Err(missing()),
    }
}

/// Such as `.env` and `.git`, which hold keys.
fn is_hidden(name: &[u8]) -> bool {
    name.starts_with(b".")
}

/// The server's own files may lie in a skill's folder. A database's companions begin with its name.
fn is_protected(real: &Path, folder: &Path, protected: &Protected) -> bool {
    let Protected { state_folder, settings, database, logins } = protected;
    let mut files = settings.iter().chain(database).chain(logins).flat_map(|file| file.canonicalize());
    files.any(|file| real.as_os_str().as_bytes().starts_with(file.as_os_str().as_bytes()))
        || state_folder.canonicalize().is_ok_and(|state| real.starts_with(&state) && !folder.starts_with(&state))
}

/// A program that may write in the folder could put a link there after the path was checked.
fn open_without_links(folder: &Path, inside: &Path) -> io::Result<File> {
    // Without NONBLOCK, opening a pipe would wait for a writer.
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let mut opened = rustix::fs::open(folder, flags, Mode::empty())?;
    for name in inside {
        opened = rustix::fs::openat(&opened, name, flags, Mode::empty())?;
    }
    Ok(opened.into())
}

fn list(folder: File) -> io::Result<String> {
    let mut names = Vec::new();
    for entry in Dir::new(folder)? {
        let entry = entry?;
        if !is_hidden(entry.file_name().to_bytes()) {
            let slash = if entry.file_type().is_dir() { "/" } else { "" };
            names.push(format!("{}{slash}", entry.file_name().to_string_lossy()));
        }
    }
    names.sort();
    Ok(names.join("\n"))
}
