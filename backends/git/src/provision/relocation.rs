//! Rewrites absolute paths into the checkout as paths into a worktree.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use gix::bstr::{BStr, ByteSlice};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};

use crate::paths::join_path;

/// A larger file is a compiled or bundled program, which an installer does not generate.
const MAX_RELOCATABLE_BYTES: u64 = 4 << 20;
/// Linux before 5.1 truncates a longer `#!` line.
const MAX_SHEBANG_BYTES: usize = 127;
/// The characters that Python's `Path.as_uri` escapes.
const URL_ESCAPES: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'_').remove(b'.').remove(b'~');

pub(super) struct Relocation {
    /// Canonical, unless it is from [`Self::new_verbatim`].
    checkout_root: PathBuf,
    worktree_root: PathBuf,
}

impl Relocation {
    pub fn new(checkout_root: &Path, worktree_root: &Path) -> Self {
        let checkout_root = checkout_root.canonicalize().unwrap_or_else(|_| checkout_root.to_owned());
        Self::new_verbatim(&checkout_root, worktree_root)
    }

    /// Does not resolve symlinks, so [`Self::relocate_text`] matches `checkout_root` as it is written.
    pub fn new_verbatim(checkout_root: &Path, worktree_root: &Path) -> Self {
        Self { checkout_root: checkout_root.to_owned(), worktree_root: worktree_root.to_owned() }
    }

    pub fn checkout_root(&self) -> &Path {
        &self.checkout_root
    }

    pub fn worktree_root(&self) -> &Path {
        &self.worktree_root
    }

    /// The counterpart of `path` in the worktree. `None` unless `path` is absolute and in the checkout, to which it may
    /// refer through a symbolic link.
    pub fn relocate_path(&self, path: &Path) -> Option<PathBuf> {
        let path =
            Some(normalize_path(path)).filter(|path| path.is_absolute() && !path.starts_with(&self.worktree_root))?;
        let is_checkout = |ancestor: &&Path| ancestor.canonicalize().is_ok_and(|real| real == self.checkout_root);
        let root = if path.starts_with(&self.checkout_root) {
            &*self.checkout_root
        } else {
            path.ancestors().find(is_checkout)?
        };
        Some(self.worktree_root.components().chain(path.strip_prefix(root).ok()?.components()).collect())
    }

    /// The target for the copy of the link at the relative `path`. A relative target that leaves the checkout becomes
    /// absolute, because the worktree has other siblings.
    pub fn relocate_symlink(&self, path: &BStr, target: &Path) -> PathBuf {
        let parent = join_path(Path::new(""), path).parent().map_or_default(Path::to_owned);
        if target.is_relative() && !normalize_path(&parent.join(target)).starts_with("..") {
            return target.to_owned();
        }
        let absolute = self.checkout_root.join(parent).join(target);
        self.relocate_path(&absolute).unwrap_or(absolute)
    }

    /// `None` if `text` is binary or has no path into the checkout.
    pub fn relocate_text(&self, text: &[u8]) -> Option<Vec<u8>> {
        if text.contains(&0) {
            return None;
        }
        let roots = [&self.checkout_root, &self.worktree_root].map(|root| root.as_os_str().as_bytes());
        let urls = roots.map(|root| format!("file://{}", percent_encode(root, URL_ESCAPES)));
        let replacements = [(urls[0].as_bytes(), urls[1].as_bytes()), (roots[0], roots[1])];
        let relocated = replace_paths(text, &replacements);
        (relocated != text).then(|| wrap_shebang(&relocated, roots[1]).unwrap_or(relocated))
    }
}

/// Replaces whole path components only, so `/repo` matches neither `/repo-old` nor `/old/repo`.
fn replace_paths(text: &[u8], replacements: &[(&[u8], &[u8])]) -> Vec<u8> {
    let is_name_byte = |byte: &u8| byte.is_ascii_alphanumeric() || !byte.is_ascii() || b"._-+@~%".contains(byte);
    let (mut output, mut offset) = (Vec::with_capacity(text.len()), 0);
    while let Some(byte) = text.get(offset) {
        let matched = replacements.iter().find(|(old, _)| {
            text[offset..].starts_with(old)
                && !text[..offset].last().is_some_and(is_name_byte)
                && !text.get(offset + old.len()).is_some_and(is_name_byte)
        });
        let (old, new) = matched.copied().unwrap_or((std::slice::from_ref(byte), std::slice::from_ref(byte)));
        output.extend_from_slice(new);
        offset += old.len();
    }
    output
}

/// Starts a Python script through `/bin/sh`, as pip does, if the kernel cannot parse its `#!` line.
fn wrap_shebang(script: &[u8], root: &[u8]) -> Option<Vec<u8>> {
    let (line, body) = script.split_once_str("\n")?;
    let suffix = line.strip_prefix(b"#!")?.strip_prefix(root)?;
    if !suffix.contains_str("/python") || line.len() <= MAX_SHEBANG_BYTES && root.find_byteset(b" \t").is_none() {
        return None;
    }
    Some(
        [b"#!/bin/sh\n'''exec' '", &*root.replace("'", r#"'"'"'"#), b"'", suffix, b" \"$0\" \"$@\"\n' '''\n", body]
            .concat(),
    )
}

/// Resolves `.` and `..` without accessing the file system.
fn normalize_path(path: &Path) -> PathBuf {
    let mut normalized = PathBuf::new();
    for component in path.components().filter(|component| *component != Component::CurDir) {
        if component == Component::ParentDir && normalized.file_name().is_some() {
            normalized.pop();
        } else {
            normalized.push(component);
        }
    }
    normalized
}

fn split_file_name(path: &Path) -> (&[u8], &[u8]) {
    let get_name = |path| Path::file_name(path).map_or_default(OsStr::as_bytes);
    (path.parent().map_or_default(get_name), get_name(path))
}

/// Whether an installer may have written an absolute path in the file at `path`, which has `size` bytes.
pub(super) fn is_relocatable(path: &Path, size: u64) -> bool {
    size <= MAX_RELOCATABLE_BYTES
        && match split_file_name(path) {
            // Entry points, activation scripts and pnpm's shims.
            (b"bin" | b".bin", _) => true,
            // Path configuration files, and the finders of editable installs.
            (b"site-packages", name) => [".pth", ".egg-link", ".py"].iter().any(|suffix| name.ends_with_str(suffix)),
            // pnpm's state files.
            (b"node_modules", name) => name.starts_with(b"."),
            (_, name) => matches!(name, b"direct_url.json" | b"pyvenv.cfg"),
        }
}

/// Python validates bytecode by the mtime and size of its source, and relocation may change neither.
pub(super) fn is_relocatable_bytecode(path: &Path) -> bool {
    path.parent().is_some_and(|parent| matches!(split_file_name(parent), (b"site-packages" | b"bin", b"__pycache__")))
}
