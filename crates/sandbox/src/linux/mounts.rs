//! Hides what is protected behind mounts, so that the folders above it can stay writable.
//!
//! Only folders are hidden. A mount on a file falls off when an editor or SQLite replaces the file.

use std::fs::{self, File};
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};

use rustix::fs::CWD;
use rustix::mount::{
    MountFlags, MountPropagationFlags, MoveMountFlags, OpenTreeFlags, mount, mount_change, mount_remount, move_mount,
    open_tree,
};
use rustix::process::{getegid, geteuid};
use rustix::thread::UnshareFlags;

use super::at;
use super::fence::{Fence, entries};

/// Tries each kind of step that [`hide`] takes.
pub fn probe() -> io::Result<()> {
    enter_namespaces()?;
    let devices = Path::new("/dev");
    replace(devices, &open(devices)?, &[devices.join("null")])?;
    fs::write("/dev/null", "")
}

pub fn hide(fence: &Fence, own_folders: &[PathBuf]) -> io::Result<()> {
    enter_namespaces()?;
    let own = own_folders.iter().map(|folder| folder.canonicalize().map_err(at(folder)));
    let mut own = own.collect::<io::Result<Vec<_>>>()?;
    own.retain(|folder| fence.hides(folder));
    let state_folder = open(&fence.state_folder)?;
    pin(fence)?;
    replace(&fence.state_folder, &state_folder, &own)?;
    for folder in fence.holders() {
        let others: Vec<_> = entries(folder).filter(|entry| !fence.files.contains(entry)).collect();
        replace(folder, &open(folder)?, &others)?;
    }
    Ok(())
}

fn enter_namespaces() -> io::Result<()> {
    let user = geteuid().as_raw();
    let group = getegid().as_raw();
    unshare(UnshareFlags::NEWUSER | UnshareFlags::NEWNS)?;
    fs::write("/proc/self/setgroups", "deny")?;
    fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
    fs::write("/proc/self/gid_map", format!("{group} {group} 1"))?;
    Ok(mount_change("/", MountPropagationFlags::DOWNSTREAM | MountPropagationFlags::REC)?)
}

pub fn unshare(namespaces: UnshareFlags) -> io::Result<()> {
    #[expect(deprecated, reason = "it is unsound only with the flag FILES")]
    Ok(rustix::thread::unshare(namespaces)?)
}

/// Keeps the trail from being renamed or removed, which the kernel refuses for a mount point.
///
/// The mounts go on a second view of the tree, which is hidden next. On the tree itself, they would make each of
/// these folders a file system of its own, and no file could be renamed from one to another.
fn pin(fence: &Fence) -> io::Result<()> {
    attach(copy_of(Path::new("/"))?, &fence.state_folder)?;
    // What lies deepest goes first, since a mount hides what is beneath it.
    for step in fence.trail.iter().rev().filter(|step| !fence.hides(step)) {
        let twin = fence.state_folder.join(step.strip_prefix("/").unwrap_or(step));
        if step.is_symlink() {
            attach(copy_of(Path::new("/dev/null"))?, &twin)?;
        } else if step.is_dir() {
            mount_empty(&twin)?;
        }
    }
    Ok(())
}

/// Puts in a folder's place a read-only one that holds only the `kept` paths.
fn replace(folder: &Path, original: &File, kept: &[PathBuf]) -> io::Result<()> {
    let original = PathBuf::from(format!("/proc/self/fd/{}", original.as_raw_fd()));
    mount_empty(folder)?;
    for path in kept {
        let source = original.join(path.strip_prefix(folder).map_err(at(path))?);
        if let Ok(target) = fs::read_link(&source) {
            symlink(target, path)?;
        // Someone may have removed it since it was listed.
        } else if let Ok(tree) = copy_of(&source) {
            if File::from(tree.try_clone()?).metadata()?.is_dir() {
                fs::create_dir_all(path)?;
            } else {
                File::create(path)?;
            }
            // If this fails for that reason, an empty stand-in is all that shows.
            drop(attach(tree, path));
        }
    }
    mount_remount(folder, MountFlags::BIND | MountFlags::RDONLY, "").map_err(at(folder))
}

fn open(folder: &Path) -> io::Result<File> {
    File::options().read(true).custom_flags(libc::O_PATH).open(folder).map_err(at(folder))
}

fn mount_empty(folder: &Path) -> io::Result<()> {
    mount("tmpfs", folder, "tmpfs", MountFlags::empty(), c"mode=700").map_err(at(folder))
}

fn copy_of(path: &Path) -> io::Result<OwnedFd> {
    let copy = OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::OPEN_TREE_CLOEXEC | OpenTreeFlags::AT_RECURSIVE;
    open_tree(CWD, path, copy | OpenTreeFlags::AT_SYMLINK_NOFOLLOW).map_err(at(path))
}

/// Unlike `mount`, this does not follow a link.
fn attach(tree: OwnedFd, path: &Path) -> io::Result<()> {
    move_mount(tree, "", CWD, path, MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH).map_err(at(path))
}
