//! Where the protected files really are, once symbolic links have been followed.

use std::collections::BTreeSet;
use std::fs;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use super::at;
use crate::Protected;

/// As many as the kernel follows.
const MAX_LINKS: usize = 40;

#[derive(Default)]
pub struct Fence {
    pub state_folder: PathBuf,
    /// The names of protected files, whether they exist or not.
    pub files: BTreeSet<PathBuf>,
    /// Every folder and link on the way to something protected. Replacing one would lead the server elsewhere.
    pub trail: BTreeSet<PathBuf>,
}

impl Fence {
    pub fn around(protected: &Protected) -> io::Result<Self> {
        let mut fence = Self::default();
        fence.state_folder = fence.follow(&protected.state_folder)?;
        if let Some(settings) = &protected.settings {
            let folder = fence.follow(settings.parent().unwrap_or(settings))?;
            // An editor may replace a link, as well as what it leads to.
            for file in [folder.join(settings.file_name().unwrap_or_default()), fence.follow(settings)?] {
                fence.files.extend(editors_copies(&file).filter(|copy| copy.is_file()));
                fence.files.insert(file);
            }
        }
        if let Some(database) = &protected.database {
            let file = fence.follow(database)?;
            fence.files.extend(["", "-wal", "-shm", "-journal", ".lock"].map(|suffix| suffixed(&file, suffix)));
        }
        for login in &protected.logins {
            let file = fence.follow(login)?;
            fence.files.insert(file);
        }
        fence.files.extend(fence.hard_links());
        fence.files.retain(|file| !file.starts_with(&fence.state_folder));
        Ok(fence)
    }

    pub fn hides(&self, path: &Path) -> bool {
        path.starts_with(&self.state_folder) || self.files.contains(path)
    }

    /// The folders that hold protected files, each before those beneath it.
    pub fn holders(&self) -> BTreeSet<&Path> {
        self.files.iter().filter_map(|file| file.parent()).collect()
    }

    /// Whether something protected is reached through this folder.
    pub fn passes_through(&self, folder: &Path) -> bool {
        self.trail.iter().any(|step| step.parent() == Some(folder))
    }

    /// Resolves a path as the kernel would, and notes each step. Its end need not exist.
    fn follow(&mut self, path: &Path) -> io::Result<PathBuf> {
        let mut reached = PathBuf::new();
        let mut rest = path.to_owned();
        let mut links = 0;
        while let Some(component) = rest.components().next() {
            let mut next: PathBuf = rest.components().skip(1).collect();
            match component {
                Component::RootDir => reached = "/".into(),
                Component::ParentDir => drop(reached.pop()),
                Component::CurDir | Component::Prefix(_) => {}
                Component::Normal(name) => {
                    reached.push(name);
                    self.trail.insert(reached.clone());
                    if let Ok(target) = fs::read_link(&reached) {
                        reached.pop();
                        next = target.join(next);
                        links += 1;
                    }
                }
            }
            if links > MAX_LINKS {
                return Err(at(path)("too many symbolic links"));
            }
            rest = next;
        }
        Ok(reached)
    }

    /// Other names of the files along the trail. Landlock's rule for one name would open them all.
    fn hard_links(&self) -> Vec<PathBuf> {
        let identity = |path: &PathBuf| {
            let metadata = fs::symlink_metadata(path).ok().filter(|file| file.is_file() && file.nlink() > 1)?;
            Some((metadata.dev(), metadata.ino()))
        };
        let linked: Vec<_> = self.files.iter().filter_map(identity).collect();
        if linked.is_empty() {
            return Vec::new();
        }
        let folders: BTreeSet<_> = self.trail.iter().filter_map(|step| step.parent()).collect();
        let neighbours = folders.into_iter().flat_map(entries);
        neighbours.filter(|path| identity(path).is_some_and(|file| linked.contains(&file))).collect()
    }
}

/// What a folder holds, as far as it can be listed.
pub fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn suffixed(file: &Path, suffix: &str) -> PathBuf {
    let mut name = file.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// The backups and swap files of Vim, Emacs and nano.
fn editors_copies(file: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    [format!("{name}~"), format!(".{name}.swp"), format!("#{name}#")].map(|copy| file.with_file_name(copy)).into_iter()
}
