//! Stops a server when the operating system asks.

use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinSet;

use crate::ServeError;
use crate::call::ServerState;

/// Listens until the set is dropped. The server stops `drain` after the first signal, or at the second.
pub(super) fn stop_on_signal(
    server: &Arc<ServerState>,
    drain: Duration,
) -> Result<JoinSet<()>, ServeError> {
    #[cfg(unix)]
    let (first, second) = {
        use tokio::signal::unix::{SignalKind, signal};
        (
            signal(SignalKind::terminate()),
            signal(SignalKind::interrupt()),
        )
    };
    #[cfg(windows)]
    let (first, second) = (
        tokio::signal::windows::ctrl_break(),
        tokio::signal::windows::ctrl_c(),
    );
    let mut first = first.map_err(ServeError::io("listen for signals"))?;
    let mut second = second.map_err(ServeError::io("listen for signals"))?;
    let (server, mut listening) = (server.clone(), JoinSet::new());
    listening.spawn(async move {
        let mut signalled = async || {
            tokio::select! {
                _ = first.recv() => {}
                _ = second.recv() => {}
            }
        };
        signalled().await;
        let _ = server.draining.set(());
        let _ = tokio::time::timeout(drain, signalled()).await;
        let _ = server.stopping.set(());
    });
    Ok(listening)
}
