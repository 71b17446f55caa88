//! Serializes a coordinator and its transitive imports as one text.
//!
//! The bundle contains the original sources, so diagnostics can quote them and a stored bundle gets the same checks.
//! Runs store and hash the text, so its format must not change.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::imports::SourceFiles;

const BUNDLE_PREFIX: &str = "// codex-dw bundle 1: the sources of a coordinator, entry first.\nexport default ";
const BUNDLE_SUFFIX: &str = ";\n";

/// The files, keyed by their path from the entry's directory. The entry is first.
#[derive(Default, Serialize, Deserialize)]
pub struct Bundle(pub IndexMap<String, BundledFile>);

#[derive(Serialize, Deserialize)]
pub struct BundledFile {
    /// Maps each import specifier to the name of the module that it resolved to.
    pub imports: BTreeMap<String, String>,
    pub source: String,
}

/// Returns whether `text` starts with the bundle header.
pub fn is_bundle(text: &str) -> bool {
    text.starts_with(BUNDLE_PREFIX)
}

impl Bundle {
    pub fn from_text(text: &str) -> std::io::Result<Self> {
        let json = text.strip_circumfix(BUNDLE_PREFIX, BUNDLE_SUFFIX).unwrap_or_default();
        let bundle = serde_json::from_str(json).ok().filter(|bundle: &Self| !bundle.0.is_empty());
        bundle.ok_or_else(|| std::io::Error::other("the coordinator's snapshot is not a valid bundle"))
    }

    pub fn to_text(&self) -> String {
        format!("{BUNDLE_PREFIX}{:#}{BUNDLE_SUFFIX}", serde_json::json!(self))
    }
}

impl SourceFiles for Bundle {
    fn read_entry(&self) -> (String, String) {
        self.0.first().map_or_default(|(name, file)| (name.clone(), file.source.clone()))
    }

    fn resolve_path(&self, importer: &str, specifier: &str) -> Result<String, String> {
        let name = self.0.get(importer).and_then(|file| file.imports.get(specifier));
        name.cloned().ok_or_else(|| "it is not in the snapshot".to_owned())
    }

    fn read_file(&self, name: &str) -> Result<String, String> {
        self.0.get(name).map(|file| file.source.clone()).ok_or_else(|| "it is not in the snapshot".to_owned())
    }

    fn get_display_name(&self, name: &str) -> String {
        name.to_owned()
    }
}
