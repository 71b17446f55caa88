//! Git object ids. Journals store them as lowercase hexadecimal strings.

use std::fmt;

use gix::ObjectId;
use serde::{Deserialize, Serialize};

use crate::Error;

/// Worktree paths and recovery refs contain ids of this length.
const SHORT_HEX_DIGITS: usize = 12;

/// A SHA-1 or SHA-256 object id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Id(pub(crate) ObjectId);

/// A commit and its tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Revision {
    /// Depends on the commit time, so it differs between runs that produce the same files.
    pub commit: Id,
    /// Equal for two revisions exactly if they contain the same files.
    pub tree: Id,
}

impl Id {
    pub(crate) fn from_hex(hex: &str) -> Result<Self, Error> {
        let id = ObjectId::from_hex(hex.as_bytes());
        id.map(Self).map_err(|source| Error::InvalidObjectId { hex: hex.to_owned(), source })
    }

    /// The first 12 hexadecimal digits.
    pub fn to_short_hex(self) -> String {
        self.0.to_hex_with_len(SHORT_HEX_DIGITS).to_string()
    }
}

impl TryFrom<String> for Id {
    type Error = Error;

    fn try_from(hex: String) -> Result<Self, Error> {
        Self::from_hex(&hex)
    }
}

impl From<Id> for String {
    fn from(id: Id) -> Self {
        id.to_string()
    }
}

impl fmt::Display for Id {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}
