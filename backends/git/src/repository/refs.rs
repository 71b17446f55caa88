//! Reads refs, and updates or deletes them by compare-and-swap. Ref names are full names, such as `refs/heads/main`.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use gix::bstr::ByteSlice;

use super::run_git;
use crate::snapshot::SnapshotError;
use crate::{Error, Id, Repository, Result, Revision};

pub(crate) struct Ref {
    pub name: String,
    pub target: Id,
    /// The root of the worktree that has this branch checked out, if any.
    pub worktree: Option<PathBuf>,
}

#[derive(PartialEq, Eq)]
pub(crate) struct Head {
    pub commit: Id,
    /// `None` if `HEAD` is detached.
    pub branch: Option<String>,
}

impl Head {
    /// Fails if the current branch has no commit.
    pub fn read(git_dir: &Path) -> Result<Self> {
        let output = run_git(git_dir, &[&"rev-parse", &"HEAD", &"--symbolic-full-name", &"HEAD", &"--"])?;
        let output = output.to_str_lossy();
        let mut lines = output.lines();
        let commit = Id::from_hex(lines.next().unwrap_or_default())?;
        Ok(Self { commit, branch: lines.next().filter(|name| name.starts_with("refs/")).map(str::to_owned) })
    }
}

/// The `HEAD` of a checkout whose branch may have no commit.
#[derive(Clone, Default)]
pub(crate) struct HeadState {
    /// `None` if the branch has no commit.
    pub revision: Option<Revision>,
    /// `None` if `HEAD` is detached.
    pub branch: Option<String>,
}

pub(crate) fn shorten_ref_name(name: &str) -> &str {
    name.trim_prefix("refs/heads/")
}

impl Ref {
    /// Fails if a worktree other than `allowed_worktree` has this branch checked out. Moving the branch would make the
    /// files of that worktree appear modified.
    pub fn require_not_checked_out(&self, allowed_worktree: Option<&Path>) -> Result<()> {
        match self.worktree.as_deref().filter(|worktree| Some(*worktree) != allowed_worktree) {
            Some(worktree) => Err(Error::BranchCheckedOut {
                branch: shorten_ref_name(&self.name).to_owned(),
                worktree: worktree.to_owned(),
            }),
            None => Ok(()),
        }
    }
}

impl Repository {
    /// Resolves `text`, which may be any revision that `git rev-parse` accepts, to a commit. `text` is never an option.
    pub fn resolve_revision(&self, text: &str) -> Result<Revision> {
        let parse = |text: &str| {
            let output = run_git(self.git_dir(), &[&"rev-parse", &"--verify", &"--quiet", &"--end-of-options", &text])?;
            // The output for a negated revision such as `^main` is not an object id.
            Id::from_hex(output.to_str_lossy().trim_end())
        };
        // A suffix on `text` itself would become part of a pattern such as `:/fix`.
        match parse(text).and_then(|object| parse(&format!("{object}^{{commit}}"))) {
            Ok(commit) => self.find_revision(commit),
            // A process argument cannot contain a NUL character.
            Err(error @ Error::SpawnGit(_)) if !text.contains('\0') => Err(error),
            Err(_) => {
                Err(SnapshotError::UnknownRevision { text: text.to_owned(), root: self.root().to_owned() }.into())
            }
        }
    }

    pub(crate) fn read_head_state(&self) -> Result<HeadState> {
        match Head::read(self.git_dir()) {
            Ok(Head { commit, branch }) => Ok(HeadState { revision: Some(self.find_revision(commit)?), branch }),
            Err(error) => {
                let branch = run_git(self.git_dir(), &[&"symbolic-ref", &"HEAD"]).map_err(|_| error)?;
                Ok(HeadState { revision: None, branch: Some(branch.to_str_lossy().trim_end().to_owned()) })
            }
        }
    }

    /// The ref named `prefix` and the refs below `prefix/`.
    pub(crate) fn list_refs(&self, prefix: &str) -> Result<Vec<Ref>> {
        let format = "--format=%(objectname) %(refname) %(worktreepath)%00";
        let output = run_git(self.git_dir(), &[&"for-each-ref", &format, &prefix])?;
        let parse_line = |line: &[u8]| {
            let mut fields = line.splitn_str(3, " ");
            let [target, name, worktree] = std::array::from_fn(|_| fields.next().unwrap_or_default());
            Ok(Ref {
                name: name.to_str_lossy().into_owned(),
                target: Id::from_hex(&target.to_str_lossy())?,
                worktree: (!worktree.is_empty()).then(|| OsStr::from_bytes(worktree).into()),
            })
        };
        output.split_str("\0\n").filter(|line| !line.is_empty()).map(parse_line).collect()
    }

    pub(crate) fn find_ref(&self, name: &str) -> Result<Option<Ref>> {
        Ok(self.list_refs(name)?.into_iter().find(|reference| reference.name == name))
    }

    /// Fails unless the ref points to `expected`. If `expected` is `None`, the ref must not exist.
    pub(crate) fn update_ref(&self, name: &str, expected: Option<Id>, target: Id) -> Result<()> {
        let expected = expected.map_or_default(String::from);
        run_git(self.git_dir(), &[&"update-ref", &"--no-deref", &name, &target.to_string(), &expected]).map(drop)
    }

    /// Fails if the ref has moved since `reference` was read.
    pub(crate) fn delete_ref(&self, reference: &Ref) -> Result<()> {
        let expected = reference.target.to_string();
        run_git(self.git_dir(), &[&"update-ref", &"--no-deref", &"-d", &reference.name, &expected]).map(drop)
    }
}
