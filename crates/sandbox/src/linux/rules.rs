//! The Landlock rules. Landlock can only allow a whole tree, so "all but this" means allowing each of its neighbours.

use std::fs::File;
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use landlock::{
    ABI, Access, AccessFs, BitFlags, PathBeneath, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr,
    RulesetError, Scope,
};

use super::fence::{Fence, entries};
use super::handover::{Mechanism, Order};
use super::{at, check_system};
use crate::{Sandbox, Strict};

/// Reading, writing, creating, removing, renaming and truncating.
const FILE_RIGHTS: ABI = ABI::V3;

/// The devices that a strict program may write to.
const SINKS: [&str; 3] = ["/dev/null", "/dev/zero", "/dev/full"];

/// A right or scope that the kernel does not know, or that a file cannot have, is left out.
fn ruleset_for(sandbox: &Sandbox) -> Result<RulesetCreated, RulesetError> {
    let mut ruleset = Ruleset::default().scope(Scope::Signal)?;
    if sandbox.is_offline() {
        ruleset = ruleset.scope(Scope::AbstractUnixSocket)?;
    }
    ruleset.handle_access(all_rights(sandbox))?.create()
}

/// A socket such as Docker's would write for a strict program, so connecting counts as writing.
fn all_rights(sandbox: &Sandbox) -> BitFlags<AccessFs> {
    let rights = AccessFs::from_all(FILE_RIGHTS);
    if sandbox.strict().is_some() { rights | AccessFs::ResolveUnix } else { rights }
}

pub fn enforce(order: &Order, fence: &Fence) -> io::Result<()> {
    // With no Landlock at all, everything would be left out.
    check_system().map_err(io::Error::other)?;
    let ruleset = ruleset_for(&order.sandbox).map_err(io::Error::other)?;
    let mut rules = Rules { ruleset, fence, mechanism: order.mechanism, all: all_rights(&order.sandbox) };
    match &order.sandbox {
        Sandbox::Default => rules.write(Path::new("/"))?,
        Sandbox::Strict(strict) => rules.strict(strict, order)?,
    }
    // Python lists a script's folder to find its modules.
    if !fence.hides(&order.invocation.cwd) {
        rules.allow(&order.invocation.cwd, AccessFs::ReadDir.into())?;
    }
    for folder in &order.invocation.own_folders {
        rules.allow(&folder.canonicalize().map_err(at(folder))?, rules.all)?;
    }
    rules.ruleset.restrict_self().map(drop).map_err(io::Error::other)
}

struct Rules<'a> {
    ruleset: RulesetCreated,
    fence: &'a Fence,
    mechanism: Mechanism,
    all: BitFlags<AccessFs>,
}

impl Rules<'_> {
    fn strict(&mut self, strict: &Strict, order: &Order) -> io::Result<()> {
        // A user with no home is often given the root.
        let home = order.home.as_ref().and_then(|home| home.canonicalize().ok()).filter(|home| home.parent().is_some());
        let read = AccessFs::from_read(FILE_RIGHTS);
        self.allow_around(Path::new("/"), read, home.as_deref())?;
        for path in strict.readable.iter().chain([&order.invocation.cwd]) {
            self.allow_around(&path.canonicalize().map_err(at(path))?, read, None)?;
        }
        for path in &strict.writable {
            self.write(&path.canonicalize().map_err(at(path))?)?;
        }
        SINKS.iter().try_for_each(|sink| self.allow(Path::new(sink), self.all))
    }

    fn write(&mut self, path: &Path) -> io::Result<()> {
        match self.mechanism {
            Mechanism::Namespaces => self.allow(path, self.all),
            Mechanism::LandlockAlone => self.allow_around(path, self.all, None),
        }
    }

    /// Allows a tree, except for what is protected and for one more folder.
    fn allow_around(&mut self, path: &Path, rights: BitFlags<AccessFs>, closed: Option<&Path>) -> io::Result<()> {
        if self.fence.hides(path) || closed == Some(path) {
            return Ok(());
        }
        let holds_closed = closed.is_some_and(|closed| closed.starts_with(path));
        if !holds_closed && !self.fence.passes_through(path) {
            return self.allow(path, rights);
        }
        // The right to list passes down too, and names in a context's folder are private.
        let shows_state = self.mechanism == Mechanism::LandlockAlone && self.fence.state_folder.starts_with(path);
        if !holds_closed && !shows_state {
            self.allow(path, AccessFs::ReadDir.into())?;
        }
        entries(path).try_for_each(|entry| self.allow_around(&entry, rights, closed))
    }

    /// What has gone, or is closed to our user, needs no rule. A link is judged by where it leads.
    fn allow(&mut self, path: &Path, rights: BitFlags<AccessFs>) -> io::Result<()> {
        let Ok(file) = File::options().read(true).custom_flags(libc::O_PATH | libc::O_NOFOLLOW).open(path) else {
            return Ok(());
        };
        if !file.metadata()?.is_symlink() {
            (&mut self.ruleset).add_rule(PathBeneath::new(file, rights)).map_err(at(path))?;
        }
        Ok(())
    }
}
