//! A server as a child process, which never outlives its client.

use std::io;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use process_wrap::tokio::{ChildWrapper, CommandWrap};
use tokio::process::ChildStderr;
use tokio::time::timeout;

use super::pipe::Pipe;
use crate::client::channel::Channel;
use crate::client::error::{ClientError, Result};
use crate::client::shared::Shared;
use crate::util::lines::{Line, LineReader};
use crate::util::sync::lock;

/// How long a server has to exit after its input ends, and again after SIGTERM.
const EXIT_TIMEOUT: Duration = Duration::from_secs(2);
const MAX_LOG_LINE: usize = 1 << 20;

pub(super) struct Program {
    name: String,
    command: Mutex<CommandWrap>,
}

impl Program {
    pub fn new(mut command: Command) -> Self {
        let name = command.get_program().to_string_lossy().into_owned();
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        // Launchers such as npx and uvx leave the real server a grandchild.
        let mut command = CommandWrap::from(tokio::process::Command::from(command));
        #[cfg(unix)]
        command.wrap(process_wrap::tokio::ProcessGroup::leader());
        #[cfg(windows)]
        command
            .wrap(process_wrap::tokio::KillOnDrop)
            .wrap(process_wrap::tokio::JobObject);
        Self {
            name,
            command: Mutex::new(command),
        }
    }

    pub fn start(&self, shared: &Arc<Shared>) -> Result<Arc<Pipe>> {
        let name = self.name.clone();
        let spawned = lock(&self.command).spawn();
        let child = spawned
            .map_err(|error| ClientError::Unreachable(format!("cannot start `{name}`: {error}")))?;
        let mut group = ChildGroup(child);
        let piped = "all three streams are piped";
        let stdin = group.0.stdin().take().expect(piped);
        let stdout = group.0.stdout().take().expect(piped);
        let stderr = group.0.stderr().take().expect(piped);
        Ok(Pipe::open(stdout, stdin, shared, |pipe| async move {
            let mut logging = tokio::spawn(log_stderr(stderr, pipe.clone()));
            let status = group.exit(&pipe).await;
            drop(group);
            let _ = timeout(EXIT_TIMEOUT / 4, &mut logging).await;
            logging.abort();
            match status {
                Ok(status) => format!("`{name}` ended ({status})"),
                Err(error) => format!("`{name}` ended: {error}"),
            }
        }))
    }
}

/// A child with all that it started. Dropping it kills them, as when the runtime shuts down.
struct ChildGroup(Box<dyn ChildWrapper>);

impl ChildGroup {
    /// Waits for the child to exit, and once the pipe is closed, terminates it if it does not.
    async fn exit(&mut self, pipe: &Arc<Pipe>) -> io::Result<ExitStatus> {
        tokio::select! {
            status = self.leader_exit() => return status,
            () = pipe.closed() => {}
        }
        if let Ok(status) = timeout(EXIT_TIMEOUT, self.leader_exit()).await {
            return status;
        }
        #[cfg(unix)]
        {
            const SIGTERM: i32 = 15;
            self.0.signal(SIGTERM)?;
            if let Ok(status) = timeout(EXIT_TIMEOUT, self.leader_exit()).await {
                return status;
            }
        }
        self.0.start_kill()?;
        self.leader_exit().await
    }

    async fn leader_exit(&mut self) -> io::Result<ExitStatus> {
        self.0.inner_mut().wait().await
    }
}

impl Drop for ChildGroup {
    fn drop(&mut self) {
        // Fails when nothing is left to kill.
        let _ = self.0.start_kill();
    }
}

async fn log_stderr(stderr: ChildStderr, pipe: Arc<Pipe>) {
    let mut lines = LineReader::new(stderr, MAX_LOG_LINE);
    while lines.fill().await.unwrap_or(false) {
        while let Some(line) = lines.next() {
            if let Line::Message(line) = line {
                tracing::debug!(line = ?String::from_utf8_lossy(line), "server stderr");
                lock(&pipe.stderr).push(line);
            }
        }
    }
}
