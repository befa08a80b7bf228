//! A program's private `TMPDIR`.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Once;
use std::time::Duration;

/// A younger folder may be one that another server has made and is about to lock.
const SETTLED: Duration = Duration::from_secs(60);

/// A folder that is removed when this is dropped.
pub struct Scratch {
    path: PathBuf,
    /// Tells servers that share the state folder that this one is in use.
    _lock: File,
}

impl Scratch {
    /// It lies in the state folder, where no other program can see it.
    pub fn new(state_folder: &Path) -> io::Result<Self> {
        static SWEEP: Once = Once::new();
        let root = state_folder.join("tmp");
        fs::create_dir_all(&root)?;
        let path = tempfile::Builder::new().prefix("").permissions(private()).tempdir_in(&root)?.keep();
        let lock = File::open(&path)?;
        lock.lock_shared()?;
        SWEEP.call_once(|| drop(std::thread::spawn(move || remove_abandoned(&root))));
        Ok(Self { path, _lock: lock })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if fs::remove_dir(&self.path).is_err() {
            let path = self.path.clone();
            // A large tree takes a while. What stays is swept after the next start.
            drop(std::thread::Builder::new().spawn(move || remove(&path)));
        }
    }
}

fn private() -> Permissions {
    Permissions::from_mode(0o700)
}

/// Removes the folders that a killed server left.
fn remove_abandoned(root: &Path) -> io::Result<()> {
    for entry in fs::read_dir(root)?.flatten() {
        let age = entry.metadata().and_then(|metadata| metadata.modified()).ok().and_then(|time| time.elapsed().ok());
        if age > Some(SETTLED) && File::open(entry.path()).is_ok_and(|folder| folder.try_lock().is_ok()) {
            drop(remove(&entry.path()));
        }
    }
    Ok(())
}

fn remove(folder: &Path) -> io::Result<()> {
    fs::remove_dir_all(folder).or_else(|_| {
        make_writable(folder)?;
        fs::remove_dir_all(folder)
    })
}

/// Some tools, such as Go, leave read-only folders.
fn make_writable(folder: &Path) -> io::Result<()> {
    fs::set_permissions(folder, private())?;
    let mut folders = fs::read_dir(folder)?.flatten().filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
    folders.try_for_each(|entry| make_writable(&entry.path()))
}
