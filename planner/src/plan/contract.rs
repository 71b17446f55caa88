//! The output contracts of a plan.
//!
//! The planner decides which contract each call has. The validator is compiled on first use, so that `validate` and
//! `plan` compile none, and calls with equal schemas share one.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use dw_ir::Schema;
use serde_json::Value;

use crate::schema::OutputContract;

type CompiledContract = Result<Arc<OutputContract>, String>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum ContractKind {
    Answer,
    Verdict,
}

/// The compiled contracts of one plan, by kind and schema text.
#[derive(Clone, Default)]
pub(crate) struct ContractCache(Arc<Mutex<HashMap<(ContractKind, String), CompiledContract>>>);

/// An [`OutputContract`] that is compiled on first use.
pub struct LazyContract {
    kind: ContractKind,
    schema: Schema,
    cache: ContractCache,
    compiled: OnceLock<CompiledContract>,
}

impl ContractCache {
    pub fn declare_contract(&self, kind: ContractKind, schema: &Schema) -> LazyContract {
        LazyContract { kind, schema: schema.clone(), cache: self.clone(), compiled: OnceLock::new() }
    }

    fn compile_contract(&self, kind: ContractKind, schema: &Value) -> CompiledContract {
        let compile = match kind {
            ContractKind::Answer => OutputContract::new,
            ContractKind::Verdict => OutputContract::for_verifier,
        };
        let mut contracts = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        contracts.entry((kind, schema.to_string())).or_insert_with(|| compile(schema).map(Arc::new)).clone()
    }
}

impl LazyContract {
    /// The schema as its author wrote it.
    pub fn schema(&self) -> &Value {
        self.schema.json()
    }

    /// The compiled contract, or the reason why the schema does not compile.
    pub fn get(&self) -> Result<&OutputContract, &str> {
        let compiled = self.compiled.get_or_init(|| self.cache.compile_contract(self.kind, self.schema()));
        compiled.as_deref().map_err(String::as_str)
    }
}

impl fmt::Debug for ContractCache {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("ContractCache").finish_non_exhaustive()
    }
}

impl fmt::Debug for LazyContract {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("LazyContract").field("kind", &self.kind).field("schema", self.schema()).finish()
    }
}
