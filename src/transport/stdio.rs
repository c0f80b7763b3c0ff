//! The line transport on this process's standard streams.
//!
//! Reading and writing each have a thread and block. That works on pipes, files and terminals alike,
//! and a fast call costs no hand-over between threads.

use std::fs::File;
use std::io::{self, Write};
use std::pin::Pin;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::runtime::Handle;
use tokio::sync::oneshot;

use super::{lines, os, signals};
use crate::ServeError;
use crate::call::ServerState;
use crate::dispatch::Dispatcher;
use crate::util::sync::lock;

/// On an author's runtime, plain functions keep to its pool: it may set their stack size, and waits for them.
pub(crate) async fn serve(
    dispatcher: Arc<Dispatcher>,
    owns_runtime: bool,
) -> Result<(), ServeError> {
    let _signals = signals::stop_on_signal(&dispatcher.server, std::time::Duration::ZERO)?;
    let (input, output) =
        os::take_standard_streams().map_err(ServeError::io("take over the standard streams"))?;
    let output = Arc::new(output);
    let direct = output.clone();
    let peer = Arc::new(lines::new_peer(Some(Box::new(move |bytes| {
        os::write_if_ready(&direct, bytes)
    }))));

    let (ended, end) = oneshot::channel();
    let reader = InputThread {
        input: lines::Input::new(&dispatcher, &peer, Blocking(Arc::new(input))),
        ended: Some(ended),
        server: dispatcher.server.clone(),
        runs_functions: owns_runtime,
    };
    InputThread::start(Arc::new(Mutex::new(reader)), Handle::current());
    let reading = async { end.await.map_err(io::Error::other)? };

    let writing = async {
        let (runtime, peer, (ended, end)) = (Handle::current(), peer.clone(), oneshot::channel());
        on_thread("mcp-write", move || {
            let _ = ended.send(runtime.block_on(lines::write(&peer, Blocking(output))));
        })?;
        end.await.map_err(io::Error::other)?
    };
    lines::run_connection(&dispatcher.server, &peer, reading, writing).await
}

/// Not one of the runtime's blocking threads, which it would wait for when it is dropped.
fn on_thread(name: &str, work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    let thread = std::thread::Builder::new().name(name.into());
    thread.spawn(work).map(drop)
}

/// Its thread may also run fast plain functions. If one blocks, a new thread reads on.
struct InputThread {
    input: lines::Input<Blocking>,
    ended: Option<oneshot::Sender<io::Result<()>>>,
    server: Arc<ServerState>,
    runs_functions: bool,
}

impl InputThread {
    fn start(reader: Arc<Mutex<Self>>, runtime: Handle) {
        let shared = reader.clone();
        if let Err(error) = on_thread("mcp-read", move || Self::read(&shared, &runtime)) {
            lock(&reader).end(Err(error));
        }
    }

    fn read(reader: &Arc<Mutex<Self>>, runtime: &Handle) {
        let (server, runs_functions) = {
            let reader = lock(reader);
            (reader.server.clone(), reader.runs_functions)
        };
        server.scheduler.is_manual.store(true, Ordering::Relaxed);
        loop {
            let received = runtime.block_on(lock(reader).input.receive());
            if !matches!(received, Ok(true)) {
                return lock(reader).end(received.map(drop));
            }
            let Some(batch) = server.scheduler.take() else {
                continue;
            };
            if !runs_functions {
                batch.split_up();
            } else {
                let (reader, runtime) = (reader.clone(), runtime.clone());
                if !batch.run_here(Box::new(|| Self::start(reader, runtime))) {
                    return;
                }
            }
        }
    }

    fn end(&mut self, outcome: io::Result<()>) {
        if let Some(ended) = self.ended.take() {
            let _ = ended.send(outcome);
        }
    }
}

/// Blocks instead of returning `Pending`, so only for a future that has its thread to itself.
struct Blocking(Arc<File>);

fn uninterrupted<T>(
    mut call: impl FnMut() -> io::Result<T>,
    wait: impl Fn(),
) -> Poll<io::Result<T>> {
    loop {
        match call() {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            // The parent may hand us a descriptor that it has made non-blocking.
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => wait(),
            result => return Poll::Ready(result),
        }
    }
}

impl AsyncRead for Blocking {
    fn poll_read(
        self: Pin<&mut Self>,
        _: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        let file = &*self.0;
        uninterrupted(|| os::read(file, buffer), || os::wait_readable(file))
    }
}

impl AsyncWrite for Blocking {
    fn poll_write(self: Pin<&mut Self>, _: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let mut file = &*self.0;
        uninterrupted(|| file.write(bytes), || os::wait_writable(&self.0))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
