//! Runs a command's asynchronous part, and converts termination signals to a cancellation.

use std::mem::MaybeUninit;

use dw_runner::CancellationToken;
use futures::future::select_all;
use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::error::{Context, Exit, Result};

/// Runs `future` to completion on the calling thread.
pub fn block_on<T>(future: impl Future<Output = Result<T>>) -> Result<T> {
    dw_runner::block_on(future)?
}

/// The first SIGINT, SIGTERM or SIGHUP fires the token. The second exits the process immediately, which loses no
/// journal record. Must be called inside [`block_on`].
pub fn cancel_on_signals() -> Result<CancellationToken> {
    let mut kinds = vec![SignalKind::interrupt(), SignalKind::terminate()];
    if !is_hangup_ignored() {
        kinds.push(SignalKind::hangup());
    }
    let mut signals: Vec<Signal> =
        kinds.into_iter().map(signal).collect::<Result<_, _>>().context("cannot listen for signals")?;
    let cancel = CancellationToken::new();
    let trigger = cancel.clone();
    tokio::spawn(async move {
        select_all(signals.iter_mut().map(|signal| Box::pin(signal.recv()))).await;
        trigger.cancel();
        select_all(signals.iter_mut().map(|signal| Box::pin(signal.recv()))).await;
        std::process::exit(Exit::Failed as i32);
    });
    Ok(cancel)
}

/// `nohup` sets SIGHUP to be ignored, and installing a handler would override that.
#[expect(unsafe_code, reason = "no safe wrapper reads a signal's disposition")]
fn is_hangup_ignored() -> bool {
    let mut current = MaybeUninit::<libc::sigaction>::zeroed();
    // SAFETY: with no new action, the call only fills in `current`, for which all zeroes are valid too.
    unsafe {
        libc::sigaction(libc::SIGHUP, std::ptr::null(), current.as_mut_ptr());
        current.assume_init().sa_sigaction == libc::SIG_IGN
    }
}
