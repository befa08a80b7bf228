//! Noticing that an SQLite database was deleted or replaced. SQLite itself goes on writing to a file that has no name.

use std::fs::File;
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use crate::{Error, Result};

/// The start of the header: the format, the page size and the journal mode, which stay the same while it is served.
type Header = [u8; 20];

/// A database and its write-ahead log, as they were when it was opened.
pub(crate) struct Files {
    database: Named,
    log: Named,
    /// Kept open, since closing any descriptor of a file drops the locks that SQLite holds on it.
    content: File,
    header: Header,
    is_reported: AtomicBool,
}

impl Files {
    pub fn note(path: &Path) -> io::Result<Self> {
        // SQLite keeps the log beside the target of a link.
        let mut log = path.canonicalize()?.into_os_string();
        log.push("-wal");
        let content = File::open(path)?;
        Ok(Self {
            database: Named::at(std::path::absolute(path)?)?,
            log: Named::at(log.into())?,
            header: header(&content)?,
            content,
            is_reported: AtomicBool::new(false),
        })
    }

    /// Fails unless a restart would find what is written now. It takes three system calls.
    pub fn check(&self) -> Result<()> {
        let Some(fault) = self.fault() else { return Ok(()) };
        if !self.is_reported.swap(true, Ordering::Relaxed) {
            tracing::error!("{fault}, so nothing can be stored; stop the server, and restore a backup if need be");
        }
        Err(Error::Unavailable(fault))
    }

    fn fault(&self) -> Option<String> {
        // A copy over the file keeps its inode. A backup's header names another journal mode.
        let overwritten = || {
            let is_intact = header(&self.content).is_ok_and(|header| header == self.header);
            (!is_intact).then(|| format!("the database file {} was overwritten", self.database.path.display()))
        };
        self.database.fault().or_else(|| self.log.fault()).or_else(overwritten)
    }
}

fn header(file: &File) -> io::Result<Header> {
    let mut header = Header::default();
    file.read_exact_at(&mut header, 0)?;
    Ok(header)
}

/// A path, and the file that it led to. No other file can get its inode while SQLite has it open.
struct Named {
    path: PathBuf,
    device: u64,
    inode: u64,
}

impl Named {
    fn at(path: PathBuf) -> io::Result<Self> {
        let metadata = path.metadata()?;
        Ok(Self { path, device: metadata.dev(), inode: metadata.ino() })
    }

    fn fault(&self) -> Option<String> {
        let what = match self.path.metadata() {
            Ok(now) if now.dev() == self.device && now.ino() == self.inode => return None,
            Ok(_) => "was replaced".to_owned(),
            Err(error) if error.kind() == io::ErrorKind::NotFound => "was deleted or moved".to_owned(),
            Err(error) => format!("cannot be reached: {error}"),
        };
        Some(format!("the database file {} {what}", self.path.display()))
    }
}
