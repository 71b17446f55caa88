//! Runs Git operations, which block, outside the executor's thread.

use dw_ir::Failure;

use crate::error::ExecutionError;

pub(crate) async fn run_blocking<T: Send + 'static, E: Into<Failure> + Send + 'static>(
    operation: impl FnOnce() -> Result<T, E> + Send + 'static,
) -> Result<T, Failure> {
    tokio::task::spawn_blocking(operation).await.map_err(ExecutionError::GitTaskFailed)?.map_err(Into::into)
}
