//! Builds an overlay of a virtual environment that is outside the worktree, so that its interpreter always runs the
//! Python hook. `PYTHONPATH` is not sufficient, because a command can replace it and `python -I` ignores it.
//!
//! An overlay is a virtual environment of symlinks to the original. Its scripts start its own interpreter, and its
//! `site-packages` contains only a path configuration file.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::relocation::{Relocation, is_relocatable};
use crate::Result;
use crate::error::IoResultExt;
use crate::paths::remove_path;

/// A symlink in the overlay, through which `sitecustomize.py` finds the original environment.
const ORIGINAL_LINK_NAME: &str = "codex-dw-original";

/// Returns the overlay of `environment` in `overlays_directory`. It is built again only if a script is added or removed.
pub(super) fn prepare_overlay(environment: &Path, overlays_directory: &Path, hook_directory: &Path) -> Result<PathBuf> {
    let scripts_mtime = fs::metadata(environment.join("bin")).map_or_default(|it| (it.mtime(), it.mtime_nsec()));
    let key = format!("{:?} {scripts_mtime:?}", environment.components());
    let root = overlays_directory.join(&blake3::hash(key.as_bytes()).to_hex()[..16]);
    if !root.exists() {
        let staging_path = root.with_added_extension("staging");
        remove_path(&staging_path)?;
        let overlay = Overlay { environment, root: &root, hook_directory };
        overlay.write_files(&staging_path).and_then(|()| fs::rename(&staging_path, &root)).with_path(environment)?;
    }
    Ok(root)
}

struct Overlay<'a> {
    environment: &'a Path,
    root: &'a Path,
    hook_directory: &'a Path,
}

impl Overlay<'_> {
    fn write_files(&self, staging_path: &Path) -> io::Result<()> {
        mirror_entries(self.environment, staging_path, |source, destination| match get_file_name(source) {
            b"bin" => mirror_entries(source, destination, |source, destination| self.write_script(source, destination)),
            b"lib" | b"lib64" if source.is_dir() => {
                mirror_entries(source, destination, |source, destination| self.write_library(source, destination))
            }
            // `environment` is itself an overlay if this run is nested in a worktree.
            name if name == ORIGINAL_LINK_NAME.as_bytes() => Ok(()),
            _ => symlink(source, destination),
        })?;
        symlink(self.environment, staging_path.join(ORIGINAL_LINK_NAME))
    }

    /// An activation script refers to the root of the environment, and an entry point to the interpreter in `bin`.
    fn write_script(&self, source: &Path, destination: &Path) -> io::Result<()> {
        let metadata = fs::symlink_metadata(source)?;
        let is_script = metadata.is_file() && is_relocatable(source, metadata.len());
        let contents = is_script.then(|| fs::read(source).ok()).flatten();
        let is_activation_script = get_file_name(source).to_ascii_lowercase().starts_with(b"activate");
        let [original, overlay] = [self.environment, self.root]
            .map(|root| if is_activation_script { root.components().collect() } else { root.join("bin") });
        let relocated = contents.and_then(|text| {
            let relocate_canonical_path = || Relocation::new(&original, &overlay).relocate_text(&text);
            Relocation::new_verbatim(&original, &overlay).relocate_text(&text).or_else(relocate_canonical_path)
        });
        let Some(text) = relocated else { return symlink(source, destination) };
        fs::write(destination, text).and_then(|()| fs::set_permissions(destination, metadata.permissions()))
    }

    /// Python imports `sitecustomize` after the last path configuration file, from the first directory that has it.
    fn write_library(&self, source: &Path, destination: &Path) -> io::Result<()> {
        let original_packages = source.join("site-packages");
        if !original_packages.is_dir() {
            return symlink(source, destination);
        }
        let [packages, hook] = [&original_packages, self.hook_directory].map(format_python_path);
        let statement = format!("import os, site, sys; site.addsitedir({packages}); sys.path.insert(0, {hook})\n");
        fs::create_dir_all(destination.join("site-packages"))?;
        fs::write(destination.join("site-packages/codex-dw.pth"), statement)
    }
}

/// Creates `destination`, and calls `write_entry` with each entry of `source` and its counterpart in `destination`.
fn mirror_entries(
    source: &Path,
    destination: &Path,
    write_entry: impl Fn(&Path, &Path) -> io::Result<()>,
) -> io::Result<()> {
    fs::create_dir_all(destination)?;
    fs::read_dir(source)?
        .try_for_each(|entry| entry.and_then(|entry| write_entry(&entry.path(), &destination.join(entry.file_name()))))
}

fn get_file_name(path: &Path) -> &[u8] {
    path.file_name().map_or_default(OsStr::as_bytes)
}

/// A Python expression in ASCII, because the encoding of a path configuration file can depend on the locale.
fn format_python_path(path: &Path) -> String {
    format!("os.fsdecode(b'{}')", path.as_os_str().as_bytes().escape_ascii())
}
