//! The retry loop for turns and commands. The failure's class decides whether to retry, and the policy how often.

use dw_ir::{Failure, RetryAction, RetryPolicy};

/// The attempt that follows a failure. Each `number` counts from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum NextAttempt {
    Correction { number: u32 },
    Retry { number: u32, is_throttled: bool },
}

pub(super) trait RetryableOperation {
    type Output;

    async fn run_attempt(&mut self) -> Result<Self::Output, Failure>;

    /// Whether the last attempt failed only because the thread to continue was unavailable. Such an attempt is repeated
    /// on a new thread, and does not count as a retry.
    fn has_lost_thread(&self) -> bool {
        false
    }

    /// Runs between `failure` and the `next` attempt. An error ends the loop.
    async fn prepare_attempt(&mut self, _next: NextAttempt, _failure: Failure) -> Result<(), Failure> {
        Ok(())
    }
}

pub(super) async fn run_with_retries<O: RetryableOperation>(
    operation: &mut O,
    policy: RetryPolicy,
) -> Result<O::Output, Failure> {
    let (mut retry_count, mut correction_count) = (0, 0);
    loop {
        let failure = match operation.run_attempt().await {
            Ok(output) => return Ok(output),
            Err(failure) => failure,
        };
        let next = match failure.kind.classify().retry {
            RetryAction::Correct if correction_count < policy.corrections => {
                correction_count += 1;
                NextAttempt::Correction { number: correction_count }
            }
            RetryAction::Retry if operation.has_lost_thread() => continue,
            action @ (RetryAction::Retry | RetryAction::Throttle) if retry_count < policy.retries => {
                retry_count += 1;
                NextAttempt::Retry { number: retry_count, is_throttled: action == RetryAction::Throttle }
            }
            RetryAction::Retry | RetryAction::Throttle if retry_count > 0 => {
                return Err(failure.with_location(format_args!("gave up after {} tries", retry_count + 1)));
            }
            RetryAction::Fail | RetryAction::Correct | RetryAction::Retry | RetryAction::Throttle => {
                return Err(failure);
            }
        };
        operation.prepare_attempt(next, failure).await?;
    }
}
