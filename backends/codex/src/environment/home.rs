//! Gives tools writable caches and a writable home directory, inside the temporary directory.
//!
//! The private home is a mirror of the user's: each entry is a symlink, which the sandbox keeps read-only. Tools thus
//! find their configuration and toolchains, and can create new entries. The mirror lasts as long as the temporary
//! directory, so a later command finds what an earlier one downloaded.
//!
//! A command that receives variables through `env` may store them in a configuration file. It has a [`CommandHome`]
//! instead, which shares only the package caches with that mirror.

use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::{DirBuilderExt, symlink};
use std::path::{Path, PathBuf};

use dw_agent::CommandRequest;
use dw_ir::{Failure, Filesystem, Permissions};
use tempfile::TempDir;

use super::Variables;
use crate::CodexProcessConfig;
use crate::sandbox::format_path;

/// Paths are relative to the root of the mirror. A trailing `*` matches any suffix of the last component.
struct MirrorLayout {
    /// Directories that are mirrored entry by entry, so that they accept new entries.
    merged: &'static [&'static str],
    /// Entries that are omitted, because their tools must be able to modify them.
    omitted: &'static [&'static str],
    /// The directories that a [`CommandHome`] shares. They hold downloads and no credentials. `*` is not supported.
    caches: &'static [&'static str],
}

const HOME_LAYOUT: MirrorLayout = MirrorLayout {
    merged: &[
        ".cache",
        ".cache/node",
        ".cache/node/corepack",
        ".cache/node/corepack/v1",
        ".cache/node/corepack/v1/*",
        ".config",
        ".local",
        ".local/share",
        ".local/share/pnpm",
        ".local/state",
        "Library",
        "Library/Caches",
        "Library/pnpm",
    ],
    omitted: &[
        ".cache/node-gyp",
        ".cache/pip",
        ".cache/pnpm",
        ".local/share/pnpm/.tools",
        ".local/share/pnpm/package-manager-store",
        ".local/share/pnpm/store",
        ".local/state/pnpm",
        ".runtime/pnpm-*",
        "Library/Caches/node-gyp",
        "Library/Caches/pip",
        "Library/Caches/pnpm",
        "Library/pnpm/.tools",
        "Library/pnpm/package-manager-store",
        "Library/pnpm/store",
    ],
    caches: &[
        ".bun/install/cache",
        ".cache/Cypress",
        ".cache/composer",
        ".cache/deno",
        ".cache/huggingface/hub",
        ".cache/ms-playwright",
        ".cache/node-gyp",
        ".cache/node/corepack",
        ".cache/pip",
        ".cache/pnpm",
        ".cache/puppeteer",
        ".cache/pypoetry",
        ".cache/yarn",
        ".gradle/caches",
        ".gradle/wrapper",
        ".local/share/pnpm/.tools",
        ".local/share/pnpm/package-manager-store",
        ".local/share/pnpm/store",
        ".local/share/uv/python",
        ".local/share/virtualenvs",
        ".m2/repository",
        ".nuget/packages",
        ".yarn/berry",
        "Library/Caches",
        "Library/pnpm/.tools",
        "Library/pnpm/package-manager-store",
        "Library/pnpm/store",
        "go/pkg",
    ],
};

/// Crates that are already downloaded are shared. The index is fetched again, because Cargo updates it in place.
const CARGO_LAYOUT: MirrorLayout = MirrorLayout {
    merged: &["registry", "registry/cache", "registry/cache/*", "registry/src", "registry/src/*"],
    omitted: &[".global-cache*", ".package-cache*", "git", "registry/index"],
    caches: &["git", "registry"],
};

const HOME_DIRECTORY: &str = ".home";
const CARGO_HOME_DIRECTORY: &str = ".cargo-home";
const RUNTIME_DIRECTORY: &str = ".runtime";

/// A variable that moves a directory out of the home, and the path at which the private home mirrors that directory.
const RELOCATED_DIRECTORIES: [(&str, &str); 6] = [
    ("XDG_CACHE_HOME", ".cache"),
    ("XDG_DATA_HOME", ".local/share"),
    ("XDG_STATE_HOME", ".local/state"),
    ("XDG_RUNTIME_DIR", RUNTIME_DIRECTORY),
    ("COREPACK_HOME", ".cache/node/corepack"),
    ("PNPM_HOME", ".local/share/pnpm"),
];

/// Contains the home directories of one command. Dropping it removes them too, but ignores errors.
pub(crate) struct CommandHome(TempDir);

impl CommandHome {
    /// `None` if `command` has no `env`, or has no private home.
    pub fn create(command: &CommandRequest) -> Result<Option<Self>, Failure> {
        let is_needed = !command.env.is_empty() && command.permissions.filesystem != Filesystem::ReadOnly;
        let Some(parent) = command.directories.temporary_directory.as_ref().filter(|_| is_needed) else {
            return Ok(None);
        };
        let directory = TempDir::with_prefix_in(".command-", parent);
        directory.map(|directory| Some(Self(directory))).map_err(|error| build_creation_failure(parent, &error))
    }

    /// Replaces the home directories with symlinks to the shared ones, because installed files can contain the path of
    /// a cache. For example, a virtual environment links to the interpreter that uv downloaded.
    pub fn remove(self) -> Result<(), Failure> {
        let path = self.0.path().to_owned();
        let create_links = |()| {
            fs::create_dir(&path)?;
            let create_link = |name| symlink(Path::new("..").join(name), path.join(name));
            [HOME_DIRECTORY, CARGO_HOME_DIRECTORY].into_iter().try_for_each(create_link)
        };
        self.0.close().and_then(create_links).map_err(|error| {
            Failure::failed(format!(
                "cannot remove {}, the home directory of a command with `env`: {error}",
                path.display()
            ))
        })
    }
}

pub(super) fn build_creation_failure(temporary_directory: &Path, error: &io::Error) -> Failure {
    Failure::failed(format!("cannot create a private home directory in {}: {error}", temporary_directory.display()))
}

/// Returns the variables that point tools into `temporary_directory`. Only write access creates a private home.
///
/// Offline, a package manager keeps the user's cache, which is its only source of packages, unless an earlier command
/// has filled the private one.
pub(super) fn prepare_directories(
    config: &CodexProcessConfig,
    cwd: &Path,
    temporary_directory: &Path,
    permissions: &Permissions,
    command_home: Option<&CommandHome>,
) -> io::Result<Variables> {
    let mut paths =
        Vec::from(["GOCACHE", "UV_CACHE_DIR"].map(|name| (name, temporary_directory.join(name.to_lowercase()))));
    let npm_cache = temporary_directory.join("npm_config_cache");
    if permissions.network || npm_cache.join("_cacache").exists() {
        paths.push(("npm_config_cache", npm_cache));
    }
    let get_path = |name| config.get_variable(name).map(PathBuf::from).filter(|path| path.is_absolute());
    if let Some(user_home) = get_path("HOME").filter(|_| permissions.filesystem != Filesystem::ReadOnly) {
        let get_command_path = |name| command_home.map(|CommandHome(directory)| directory.path().join(name));
        let relocations: Vec<_> =
            RELOCATED_DIRECTORIES.iter().filter_map(|&(name, path)| Some((name, path, get_path(name)?))).collect();
        let mirror_home = |home: &Path| {
            // A nested directory is mirrored before its parent, whose entry of the same name is then skipped.
            for (_, path, source) in relocations.iter().rev() {
                HOME_LAYOUT.mirror_directory(source, home, Path::new(path))?;
            }
            HOME_LAYOUT.mirror_directory(&user_home, home, Path::new(""))?;
            create_directory(&home.join(RUNTIME_DIRECTORY)).map(drop)
        };
        let shared_home = temporary_directory.join(HOME_DIRECTORY);
        let home = HOME_LAYOUT.prepare_mirror(shared_home, get_command_path(HOME_DIRECTORY), mirror_home)?;
        // npm logs its arguments, by default in its cache.
        paths.extend(get_command_path("npm-logs").map(|path| ("npm_config_logs_dir", path)));
        paths.extend(relocations.iter().map(|&(name, path, _)| (name, home.join(path))));
        paths.extend([("XDG_RUNTIME_DIR", home.join(RUNTIME_DIRECTORY)), ("HOME", home)]);
        if permissions.network || temporary_directory.join(".pnpm-store").exists() {
            paths.push(("pnpm_config_store_dir", temporary_directory.join(".pnpm-store")));
        }

        let user_cargo_home = get_path("CARGO_HOME").unwrap_or_else(|| user_home.join(".cargo"));
        let mirror_cargo_home = |cargo_home: &Path| {
            CARGO_LAYOUT.mirror_directory(&user_cargo_home, cargo_home, Path::new(""))?;
            // Cargo also reads `.cargo` in each ancestor of `cwd`, and would repeat every array of a file read twice.
            if cwd.ancestors().any(|ancestor| ancestor.join(".cargo") == user_cargo_home) {
                let links = ["config", "config.toml"].map(|name| cargo_home.join(name));
                links.iter().filter(|link| link.is_symlink()).try_for_each(fs::remove_file)?;
            }
            Ok(())
        };
        let shared_cargo_home = temporary_directory.join(CARGO_HOME_DIRECTORY);
        let has_downloads = ["registry/index", "git/db"].iter().any(|path| shared_cargo_home.join(path).exists());
        let cargo_home = if permissions.network || has_downloads {
            CARGO_LAYOUT.prepare_mirror(shared_cargo_home, get_command_path(CARGO_HOME_DIRECTORY), mirror_cargo_home)?
        } else {
            // An unchanged `CARGO_HOME` keeps the paths of dependencies, on which Cargo's fingerprints depend.
            user_cargo_home
        };
        paths.push(("CARGO_HOME", cargo_home));
    }
    Ok(paths.into_iter().map(|(name, path)| (name.to_owned(), format_path(&path))).collect())
}

/// Returns false if `path` exists. A sandboxed process may have replaced it, so the runner must not write below it.
fn create_directory(path: &Path) -> io::Result<bool> {
    match DirBuilder::new().mode(0o700).create(path) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(false),
        result => result.map(|()| true),
    }
}

impl MirrorLayout {
    /// Returns `command_root` if it is set, and otherwise `shared_root`. `populate` fills each root that is new.
    fn prepare_mirror(
        &self,
        shared_root: PathBuf,
        command_root: Option<PathBuf>,
        populate: impl Fn(&Path) -> io::Result<()>,
    ) -> io::Result<PathBuf> {
        if create_directory(&shared_root)? {
            populate(&shared_root)?;
            self.list_writable_caches(&shared_root)
                .try_for_each(|cache| fs::create_dir_all(shared_root.join(cache)))?;
        }
        let Some(command_root) = command_root else { return Ok(shared_root) };
        populate(&command_root)?;
        for cache in self.list_writable_caches(&command_root) {
            // This creates the parents of `link`, and removes the mirror of a merged directory.
            let link = command_root.join(cache);
            fs::create_dir_all(&link).and_then(|()| fs::remove_dir_all(&link))?;
            symlink(shared_root.join(cache), link)?;
        }
        Ok(command_root)
    }

    /// Omits each cache that the mirror at `root` reaches through a symlink, because it is in the user's directory.
    fn list_writable_caches(&self, root: &Path) -> impl Iterator<Item = &Path> {
        self.caches.iter().map(Path::new).filter(|cache| !cache.ancestors().any(|path| root.join(path).is_symlink()))
    }

    /// Mirrors the entries of `source` at `relative_path` in `root`. A `source` that cannot be listed has no entries.
    fn mirror_directory(&self, source: &Path, root: &Path, relative_path: &Path) -> io::Result<()> {
        DirBuilder::new().mode(0o700).recursive(true).create(root.join(relative_path))?;
        for entry in fs::read_dir(source).into_iter().flatten().flatten() {
            let (source, relative_path) = (entry.path(), relative_path.join(entry.file_name()));
            let destination = root.join(&relative_path);
            if matches_any(self.omitted, &relative_path) || destination.is_symlink() {
                continue;
            }
            if matches_any(self.merged, &relative_path) && source.is_dir() {
                self.mirror_directory(&source, root, &relative_path)?;
            } else if !destination.exists() {
                symlink(source, destination)?;
            }
        }
        Ok(())
    }
}

fn matches_any(patterns: &[&str], path: &Path) -> bool {
    let path = path.to_string_lossy();
    patterns.iter().any(|pattern| match pattern.strip_suffix('*') {
        Some(prefix) => path.strip_prefix(prefix).is_some_and(|suffix| !suffix.contains('/')),
        None => path == *pattern,
    })
}
