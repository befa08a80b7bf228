//! The user's state folder: the secrets that are kept apart from the database.

use std::fs::{self, DirBuilder};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;
use oacp_store::Location;
use oacp_store::secrets::{ExposeSecret, Key, SecretString};
use tempfile::NamedTempFile;

const SECRET_KEY: &str = "secret-key";
const KEY_VARIABLE: &str = "OACP_SECRET_KEY";

pub fn folder() -> Result<PathBuf, String> {
    let base = etcetera::choose_base_strategy().map_err(|_| "there is no home folder; set HOME")?;
    Ok(base.state_dir().unwrap_or_else(|| base.data_dir()).join("oacp"))
}

/// The key for a database's secrets. Replicas must agree on theirs, so it is never made up for them.
pub fn key(database: &Location) -> Result<Key, String> {
    if let Some(text) = std::env::var(KEY_VARIABLE).ok().filter(|text| !text.is_empty()) {
        return text.parse().map_err(|why| format!("{KEY_VARIABLE} {why}"));
    }
    if matches!(database, Location::Postgres(_)) {
        return Err(format!(
            "PostgreSQL needs {KEY_VARIABLE}, the same on every replica; make one with `openssl rand -hex 32`"
        ));
    }
    let stored = folder().and_then(|folder| read_or_create(&folder.join(SECRET_KEY), Key::generate));
    let (text, _) = stored.map_err(|why| format!("{why}; or set {KEY_VARIABLE}"))?;
    text.expose_secret().parse().map_err(|why| format!("the file {SECRET_KEY} in the state folder {why}"))
}

pub(super) fn read(path: &Path) -> Result<Option<SecretString>, String> {
    match fs::read_to_string(path).as_ref().map(|text| text.trim_start_matches('\u{feff}').trim()) {
        Ok("") => Err(format!("{} is empty; delete it to have a new one made", path.display())),
        Ok(text) => Ok(Some(text.into())),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(format!("cannot read {}: {error}", path.display())),
    }
}

/// The secret, and whether it was made just now.
pub(super) fn read_or_create(path: &Path, make: impl FnOnce() -> SecretString) -> Result<(SecretString, bool), String> {
    if let Some(secret) = read(path)? {
        return Ok((secret, false));
    }
    let secret = make();
    let created = draft(path, &secret).and_then(|draft| Ok(draft.persist_noclobber(path)?));
    // Losing the key in a power cut would lose every secret under it.
    match created.and_then(|_| fs::File::open(path.with_file_name("."))?.sync_all()) {
        Ok(()) => Ok((secret, true)),
        // Another process made it first.
        Err(error) => read(path)?.map(|secret| (secret, false)).ok_or_else(|| unwritable(path, &error)),
    }
}

pub(super) fn replace(path: &Path, secret: &SecretString) -> Result<(), String> {
    let written = draft(path, secret).and_then(|draft| Ok(draft.persist(path)?));
    written.map(drop).map_err(|error| unwritable(path, &error))
}

pub(super) fn create_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// The secret in a private file beside `path`, so that no one ever reads half of it.
fn draft(path: &Path, secret: &SecretString) -> io::Result<NamedTempFile> {
    let folder = path.parent().unwrap_or(path);
    create_private_folder(folder)?;
    let mut file = NamedTempFile::new_in(folder)?;
    writeln!(file, "{}", secret.expose_secret())?;
    file.as_file().sync_all()?;
    Ok(file)
}

pub(super) fn unwritable(path: &Path, error: &io::Error) -> String {
    format!("cannot write {}: {error}", path.display())
}
