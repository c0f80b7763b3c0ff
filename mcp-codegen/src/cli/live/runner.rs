//! Runs the async client from synchronous code, until it finishes or a signal arrives.

use anyhow::{Result, bail};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::mpsc;

/// A child process has a process group of its own, so no signal meant for this program reaches it.
/// Signals therefore become errors, and the child is stopped as the error unwinds the command.
pub struct Runner {
    runtime: Option<Runtime>,
    signals: std::cell::RefCell<mpsc::UnboundedReceiver<()>>,
}

impl Runner {
    pub fn new() -> Result<Self> {
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let (sender, signals) = mpsc::unbounded_channel();
        let context = runtime.enter();
        #[cfg(unix)]
        let listeners = {
            use tokio::signal::unix::{SignalKind, signal};
            [
                SignalKind::interrupt(),
                SignalKind::terminate(),
                SignalKind::hangup(),
            ]
            .map(signal)
        };
        #[cfg(windows)]
        let listeners = [tokio::signal::windows::ctrl_c()];
        for listener in listeners {
            let (mut listener, sender) = (listener?, sender.clone());
            runtime.spawn(async move {
                while listener.recv().await.is_some() && sender.send(()).is_ok() {}
            });
        }
        drop(context);
        Ok(Self {
            runtime: Some(runtime),
            signals: signals.into(),
        })
    }

    pub fn wait<T>(&self, work: impl IntoFuture<Output = T>) -> Result<T> {
        let mut signals = self.signals.borrow_mut();
        self.runtime
            .as_ref()
            .expect("only dropping takes the runtime")
            .block_on(async {
                tokio::select! {
                    outcome = work.into_future() => Ok(outcome),
                    _ = signals.recv() => bail!("interrupted"),
                }
            })
    }
}

impl Drop for Runner {
    fn drop(&mut self) {
        // A thread may still be waiting for the user to answer a question.
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}
