//! The user's state folder: the secrets that are kept apart from the database.

use std::fs::{self, DirBuilder};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;
use oacp_store::Location;
use oacp_store::secrets::{ExposeSecret, Key, SecretString, new_token};
use tempfile::NamedTempFile;

const PANEL_TOKEN: &str = "panel-token";
const SECRET_KEY: &str = "secret-key";
const KEY_VARIABLE: &str = "OACP_SECRET_KEY";

pub fn folder() -> Result<PathBuf, String> {
    let base = etcetera::choose_base_strategy().map_err(|_| "there is no home folder; set HOME")?;
    Ok(base.state_dir().unwrap_or_else(|| base.data_dir()).join("oacp"))
}

/// Where command agents have a folder for each context.
pub fn contexts() -> Result<PathBuf, String> {
    Ok(folder()?.join("contexts"))
}

pub fn panel_token() -> Result<Option<SecretString>, String> {
    read(PANEL_TOKEN)
}

/// The stored token, and whether it was made just now.
pub fn panel_token_or_new() -> Result<(SecretString, bool), String> {
    read_or_create(PANEL_TOKEN, new_token).map_err(|why| format!("{why}; or set OACP_PANEL_TOKEN"))
}

pub fn reset_panel_token() -> Result<SecretString, String> {
    let (path, token) = (folder()?.join(PANEL_TOKEN), new_token());
    draft(&path, &token).and_then(|draft| Ok(draft.persist(&path)?)).map_err(|error| unwritable(&path, &error))?;
    Ok(token)
}

/// The key for a database's secrets. Replicas must agree on theirs, so it is never made up for them.
pub fn key(database: Option<&Location>) -> Result<Key, String> {
    if let Some(text) = std::env::var(KEY_VARIABLE).ok().filter(|text| !text.is_empty()) {
        return text.parse().map_err(|why| format!("{KEY_VARIABLE} {why}"));
    }
    if matches!(database, Some(Location::Postgres(_))) {
        return Err(format!(
            "PostgreSQL needs {KEY_VARIABLE}, the same on every replica; make one with `openssl rand -hex 32`"
        ));
    }
    let (text, _) = read_or_create(SECRET_KEY, Key::generate).map_err(|why| format!("{why}; or set {KEY_VARIABLE}"))?;
    text.expose_secret().parse().map_err(|why| format!("the file {SECRET_KEY} in the state folder {why}"))
}

fn read(name: &str) -> Result<Option<SecretString>, String> {
    let path = folder()?.join(name);
    match fs::read_to_string(&path).as_ref().map(|text| text.trim_start_matches('\u{feff}').trim()) {
        Ok("") => Err(format!("{} is empty; delete it to have a new one made", path.display())),
        Ok(text) => Ok(Some(text.into())),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(format!("cannot read {}: {error}", path.display())),
    }
}

fn read_or_create(name: &str, make: fn() -> SecretString) -> Result<(SecretString, bool), String> {
    if let Some(secret) = read(name)? {
        return Ok((secret, false));
    }
    let (path, secret) = (folder()?.join(name), make());
    let created = draft(&path, &secret).and_then(|draft| Ok(draft.persist_noclobber(&path)?));
    // Losing the key in a power cut would lose every secret under it.
    match created.and_then(|_| fs::File::open(path.with_file_name("."))?.sync_all()) {
        Ok(()) => Ok((secret, true)),
        // Another process made it first.
        Err(error) => read(name)?.map(|secret| (secret, false)).ok_or_else(|| unwritable(&path, &error)),
    }
}

/// The secret in a private file beside `path`, so that no one ever reads half of it.
fn draft(path: &Path, secret: &SecretString) -> io::Result<NamedTempFile> {
    let folder = path.parent().unwrap_or(path);
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let mut file = NamedTempFile::new_in(folder)?;
    writeln!(file, "{}", secret.expose_secret())?;
    file.as_file().sync_all()?;
    Ok(file)
}

fn unwritable(path: &Path, error: &io::Error) -> String {
    format!("cannot write {}: {error}", path.display())
}
