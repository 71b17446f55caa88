//! A timeout that cancels cooperatively, so that the work can terminate its processes.

use std::pin::pin;
use std::time::Duration;

use dw_ir::{Failure, FailureKind};

use crate::CancellationToken;

/// Runs `work`. After `timeout`, fires `cancel` and waits for `work`, which must observe `cancel`, to return.
///
/// A `Cancelled` failure after the timeout becomes a `Timeout` failure. Any other result is returned unchanged.
pub async fn run_with_timeout<T>(
    timeout: Duration,
    cancel: &CancellationToken,
    work: impl Future<Output = Result<T, Failure>>,
) -> Result<T, Failure> {
    let mut work = pin!(work);
    if let Ok(outcome) = tokio::time::timeout(timeout, &mut work).await {
        return outcome;
    }
    cancel.cancel();
    let timeout_failure = Failure::new(FailureKind::Timeout, format!("timed out after {} ms", timeout.as_millis()));
    work.await.map_err(|failure| if failure.kind == FailureKind::Cancelled { timeout_failure } else { failure })
}
