//! Whether work has effects: an execution, or a preview that only finds out which work a resume would run.

use std::cell::{Cell, RefCell};
use std::fmt::Display;

use dw_ir::Failure;
use futures::FutureExt;
use futures::future::{LocalBoxFuture, ready};
use indexmap::IndexMap;

use crate::error::ExecutionError;

type RefUpdate<'a> = LocalBoxFuture<'a, Result<(), Failure>>;

pub(crate) trait EffectPolicy {
    /// Precedes every call, command and approval that is not reused. `reason` says why a stored result is not reused.
    fn begin_work(&self, id: &str, reason: Option<&dyn Display>) -> Result<(), Failure>;

    /// As `begin_work`, for a writer.
    fn begin_writer(&self, id: &str, reason: Option<&dyn Display>) -> Result<(), Failure>;

    /// Precedes the reuse of a stale paid result about which the user has not chosen.
    fn report_stale_result(&self, id: &str, reason: &dyn Display) -> Result<(), Failure>;

    /// Fails if the tree that later work would read cannot be determined.
    fn check_tree_is_known(&self) -> Result<(), Failure>;

    /// Whether a failure keeps the independent phases and items after it from starting.
    fn stops_after_failure(&self) -> bool;

    /// Wraps `update`, which moves a Git ref when it is awaited.
    fn wrap_ref_update<'a>(&self, update: RefUpdate<'a>) -> RefUpdate<'a>;
}

/// All work runs.
pub(crate) struct RealEffects;

impl EffectPolicy for RealEffects {
    fn begin_work(&self, _: &str, _: Option<&dyn Display>) -> Result<(), Failure> {
        Ok(())
    }

    fn begin_writer(&self, _: &str, _: Option<&dyn Display>) -> Result<(), Failure> {
        Ok(())
    }

    fn report_stale_result(&self, id: &str, reason: &dyn Display) -> Result<(), Failure> {
        Err(ExecutionError::StaleResults([(id.to_owned(), reason.to_string())].into()).into())
    }

    fn check_tree_is_known(&self) -> Result<(), Failure> {
        Ok(())
    }

    fn stops_after_failure(&self) -> bool {
        true
    }

    fn wrap_ref_update<'a>(&self, update: RefUpdate<'a>) -> RefUpdate<'a> {
        update
    }
}

/// Work that is not reused is listed and then fails as cancelled, which also ends the work that depends on it.
#[derive(Default)]
pub(crate) struct PreviewEffects {
    /// The reason why each piece of work would run, by id.
    pub pending_work: RefCell<IndexMap<String, String>>,
    /// The reason why each reused paid result is stale, by id.
    pub stale_results: RefCell<IndexMap<String, String>>,
    has_pending_writer: Cell<bool>,
}

impl EffectPolicy for PreviewEffects {
    fn begin_work(&self, id: &str, reason: Option<&dyn Display>) -> Result<(), Failure> {
        let reason = reason.unwrap_or(&"it has not run yet").to_string();
        self.pending_work.borrow_mut().insert(id.to_owned(), reason);
        Err(Failure::cancelled())
    }

    fn begin_writer(&self, id: &str, reason: Option<&dyn Display>) -> Result<(), Failure> {
        self.has_pending_writer.set(true);
        self.begin_work(id, reason)
    }

    fn report_stale_result(&self, id: &str, reason: &dyn Display) -> Result<(), Failure> {
        self.stale_results.borrow_mut().insert(id.to_owned(), reason.to_string());
        Ok(())
    }

    fn check_tree_is_known(&self) -> Result<(), Failure> {
        if self.has_pending_writer.get() { Err(Failure::cancelled()) } else { Ok(()) }
    }

    fn stops_after_failure(&self) -> bool {
        false
    }

    /// The preview continues as if the ref had moved, because the move costs no call.
    fn wrap_ref_update<'a>(&self, _: RefUpdate<'a>) -> RefUpdate<'a> {
        ready(Ok(())).boxed_local()
    }
}
