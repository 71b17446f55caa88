//! The asynchronous runtime that this crate's futures need.

use crate::error::RunnerError;

/// Runs `future` to completion on the calling thread, inside a `LocalSet`. Does not wait for the blocking tasks that
/// `future` abandons. Panics if called from asynchronous code.
pub fn block_on<T>(future: impl Future<Output = T>) -> Result<T, RunnerError> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(RunnerError::Runtime)?;
    let output = tokio::task::LocalSet::new().block_on(&runtime, future);
    runtime.shutdown_background();
    Ok(output)
}
