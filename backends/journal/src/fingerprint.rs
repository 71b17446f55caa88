//! The hashes that decide whether a stored result belongs to a request.
//!
//! Stored runs depend on every field name and value layout in this file, and on the serialised form of the IR types
//! that it hashes. A change makes each resume pay for its calls again.

use std::collections::BTreeMap;

use dw_git::Id;
use dw_ir::{Call, Command, CommandMode, Permissions};
use dw_planner::canonical_hash;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Value, json};

/// The length of a field's hash, which only explains a change. The full hash decides reuse.
const FIELD_HASH_DIGITS: usize = 8;

/// The hash of everything that can change a call's answer.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint {
    /// BLAKE3, in hexadecimal.
    pub hash: String,
    /// A short hash of each field that is not null, by field name.
    #[serde(default)]
    pub fields: BTreeMap<String, String>,
}

/// The input of a [`Fingerprint`].
pub struct CallIdentity<'a> {
    /// The call's id.
    pub id: &'a str,
    /// The call's declaration.
    pub call: &'a Call,
    /// The rendered prompt.
    pub prompt: &'a str,
    /// The resolved input.
    pub input: Option<&'a Value>,
    /// The tree that the call reads. `None` for the user's checkout.
    pub checkout: Option<Id>,
    /// The fields that depend on the call's purpose.
    pub role: &'a CallRole<'a>,
}

/// A call's purpose, with the additional values that can change its answer.
pub enum CallRole<'a> {
    /// A read-only call.
    Reader,
    /// A call that edits files.
    Worker {
        /// The rendered ownership globs.
        ownership: &'a [String],
        /// The verifier's rendered prompt.
        verifier_prompt: &'a str,
        /// The verifier's output schema.
        verifier_schema: &'a Value,
        /// `None` in a dry run.
        workspace_key: Option<&'a str>,
        /// Set for a repair.
        rejected_round: Option<RejectedRound<'a>>,
    },
    /// A call that judges a candidate.
    Verifier {
        /// The worker's fingerprint.
        worker: &'a Fingerprint,
        /// The candidate's tree. `None` in a dry run.
        candidate: Option<Id>,
        /// The rendered `verification.commands`.
        checks: &'a [RenderedProgram],
    },
}

/// A setup command, a check or a mutating command, with its placeholders replaced.
#[derive(Clone, Debug)]
pub struct RenderedProgram {
    /// The program and its arguments.
    pub argv: Vec<String>,
    /// `None` if the program inherits its network access.
    pub network: Option<bool>,
    /// The names of the variables that are passed through. Their values are never hashed.
    pub env: Vec<String>,
}

/// A program that has only an argv serialises as that argv, as it does in the hashes of stored runs.
impl Serialize for RenderedProgram {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self { argv, network: None, env } if env.is_empty() => argv.serialize(serializer),
            Self { argv, network, env } => {
                json!({"run": argv, "networkAccess": network, "env": env}).serialize(serializer)
            }
        }
    }
}

/// The round that a repair follows.
#[derive(Clone, Copy)]
pub struct RejectedRound<'a> {
    /// When round 0 started. A restarted writer therefore gets new repairs, even after an identical rejection.
    pub writer_started_at: Option<&'a str>,
    /// The rejected candidate.
    pub tree: Id,
    /// The rejection's reason.
    pub reason: &'a str,
}

impl CallRole<'_> {
    fn list_fields(&self) -> Vec<(&'static str, Value)> {
        match self {
            Self::Reader => Vec::new(),
            Self::Worker { ownership, verifier_prompt, verifier_schema, workspace_key, rejected_round } => vec![
                ("ownership", json!(ownership)),
                ("verification", json!([verifier_prompt, verifier_schema])),
                ("workspaceKey", json!(workspace_key)),
                ("earlier rounds", json!(rejected_round.map(|it| (it.writer_started_at, it.tree, it.reason)))),
            ],
            Self::Verifier { worker, candidate, checks } => {
                vec![("worker", json!(worker.hash)), ("candidate", json!(candidate)), ("commands", json!(checks))]
            }
        }
    }
}

impl Fingerprint {
    /// Hashes `identity`. A null field equals an absent one, so a new optional field keeps stored fingerprints valid.
    pub fn new(identity: &CallIdentity) -> Self {
        let CallIdentity { id, call, prompt, input, checkout, role } = *identity;
        let Permissions { filesystem, network, tools, callees, callee_namespace: _ } = &call.permissions;
        let mut owned = role.list_fields();
        owned.extend([
            ("id", json!(id)),
            ("prompt", json!(prompt)),
            ("model", json!(call.model_selection.model)),
            ("reasoningEffort", json!(call.model_selection.effort)),
            ("mode", json!(filesystem)),
            ("networkAccess", json!(network)),
            ("tools", json!([tools, callees])),
            ("role", json!(call.role)),
            ("wrapper", json!(call.output_mapping)),
            ("checkout", json!(checkout)),
        ]);
        let borrowed = [("input", input.unwrap_or(&Value::Null)), ("outputSchema", call.output.json())];
        let values = owned.iter().map(|(name, value)| (*name, value)).chain(borrowed);
        let mut fields: BTreeMap<_, _> = values
            .filter(|(_, value)| !value.is_null())
            .map(|(name, value)| (name.to_owned(), canonical_hash(value)))
            .collect();
        let hash = canonical_hash(&fields.iter().map(|(name, hash)| (name.as_str(), hash.as_str())).collect());
        fields.values_mut().for_each(|hash| hash.truncate(FIELD_HASH_DIGITS));
        Self { hash, fields }
    }

    /// The names of the fields that differ from those of `earlier`, sorted.
    pub fn list_changed_fields(&self, earlier: &Self) -> Vec<String> {
        let names = self.fields.keys().chain(earlier.fields.keys());
        let mut changed: Vec<_> =
            names.filter(|name| self.fields.get(*name) != earlier.fields.get(*name)).cloned().collect();
        changed.sort_unstable();
        changed.dedup();
        changed
    }
}

/// Identifies a command step. `checkout` is the tree that it reads, or `None` for the user's checkout.
///
/// The options that release 0.3.0 lacked are hashed only if one of them is set.
pub fn hash_command_step(command: &Command, argv: &[String], stdin: Option<&str>, checkout: Option<Id>) -> String {
    let options = (stdin, command.mode == CommandMode::Build, command.program.network, &command.program.env[..]);
    let options = (options != (None, false, None, &[])).then(|| json!(options));
    canonical_hash(&[json!(argv), json!(command.allow_failure), json!(checkout)].into_iter().chain(options).collect())
}

/// Identifies one of `verification.commands`, run on the tree `candidate`.
pub fn hash_check(check: &RenderedProgram, candidate: Id) -> String {
    canonical_hash(&json!([check, candidate]))
}

/// The input of the hash of a mutating command. It omits the verification, so editing that does not repeat the command.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct MutatingCommandIdentity<'a> {
    /// What runs.
    pub program: &'a RenderedProgram,
    /// The rendered standard input.
    pub stdin: Option<&'a str>,
    /// Whether a non-zero exit code is an output.
    pub allow_failure: bool,
    /// The rendered ownership globs.
    pub ownership: &'a [String],
    /// `None` in a dry run.
    pub workspace_key: Option<&'a str>,
    /// The tree that the command starts from. `None` for the base.
    pub checkout: Option<Id>,
}

impl MutatingCommandIdentity<'_> {
    /// The fingerprint has no field hashes, because a command's record stores none.
    pub fn to_fingerprint(&self) -> Fingerprint {
        Fingerprint { hash: canonical_hash(&json!(self)), fields: BTreeMap::new() }
    }
}

/// Identifies a list of checks or setup commands. `None` stands for a command that cannot be rendered.
pub fn hash_command_list<'a>(commands: impl IntoIterator<Item = Option<&'a RenderedProgram>>) -> String {
    canonical_hash(&commands.into_iter().map(|program| json!(program)).collect())
}
