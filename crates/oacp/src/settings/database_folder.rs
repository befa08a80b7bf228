//! One database's part of the state folder: its panel token, and the folders of its contexts.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use oacp_store::DatabaseId;
use oacp_store::secrets::{SecretString, new_token};

use super::state;

pub const PANEL_TOKEN: &str = "panel-token";
pub const CONTEXTS: &str = "contexts";
/// Marks the folder of a database in memory. Its server holds a lock on this file.
const TEMPORARY: &str = "temporary";

#[derive(Clone, Debug)]
pub struct DatabaseFolder {
    pub id: DatabaseId,
}

fn root() -> Result<PathBuf, String> {
    Ok(state::folder()?.join("databases"))
}

impl DatabaseFolder {
    /// The folders of all databases that have a stored token.
    pub fn with_tokens() -> Result<Vec<Self>, String> {
        let entries = fs::read_dir(root()?).into_iter().flatten().flatten();
        let with_tokens = entries.filter(|entry| entry.path().join(PANEL_TOKEN).exists());
        let ids = with_tokens.filter_map(|entry| entry.file_name().into_string().ok()?.try_into().ok());
        Ok(ids.map(|id| Self { id }).collect())
    }

    pub fn path(&self) -> Result<PathBuf, String> {
        Ok(root()?.join(self.id.to_string()))
    }

    /// Where command agents have a folder for each context.
    pub fn contexts(&self) -> Result<PathBuf, String> {
        Ok(self.path()?.join(CONTEXTS))
    }

    fn token_file(&self) -> Result<PathBuf, String> {
        Ok(self.path()?.join(PANEL_TOKEN))
    }

    pub fn token(&self) -> Result<Option<SecretString>, String> {
        state::read(&self.token_file()?)
    }

    /// The stored token, and whether it was made just now.
    pub fn token_or(&self, make: impl FnOnce() -> SecretString) -> Result<(SecretString, bool), String> {
        let stored = self.token_file().and_then(|file| state::read_or_create(&file, make));
        stored.map_err(|why| format!("{why}; or set OACP_PANEL_TOKEN"))
    }

    pub fn reset_token(&self) -> Result<SecretString, String> {
        let token = new_token();
        state::replace(&self.token_file()?, &token)?;
        Ok(token)
    }

    /// Makes the folder last only as long as the result, and deletes those that killed servers left.
    pub fn make_temporary(&self) -> io::Result<Temporary> {
        let root = root().map_err(io::Error::other)?;
        state::create_private_folder(&root)?;
        // Servers take turns, so that none finds another's mark before it is locked.
        let turn = File::open(&root)?;
        turn.lock()?;
        for entry in fs::read_dir(&root)?.flatten().filter(|entry| is_abandoned(&entry.path())) {
            drop(fs::remove_dir_all(entry.path()));
        }
        let path = root.join(self.id.to_string());
        state::create_private_folder(&path)?;
        let mark = File::create(path.join(TEMPORARY))?;
        mark.lock()?;
        Ok(Temporary { path, _mark: mark })
    }
}

fn is_abandoned(folder: &Path) -> bool {
    File::open(folder.join(TEMPORARY)).is_ok_and(|mark| mark.try_lock().is_ok())
}

/// The folder of a database in memory.
pub struct Temporary {
    path: PathBuf,
    _mark: File,
}

impl Drop for Temporary {
    fn drop(&mut self) {
        drop(fs::remove_dir_all(&self.path));
    }
}
