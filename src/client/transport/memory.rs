//! A server that runs in the same process as its client.

use super::connector::Transport;
use super::pipe::Pipe;
use crate::{Caller, Server};

impl From<Server> for Transport {
    fn from(server: Server) -> Self {
        Self::in_memory(server, None)
    }
}

impl Transport {
    pub(crate) fn in_memory(server: Server, caller: Option<Caller>) -> Self {
        const BUFFER: usize = 256 * 1024;
        Self::once(|shared| {
            let (writer, input) = tokio::io::duplex(BUFFER);
            let (output, reader) = tokio::io::duplex(BUFFER);
            let serving = tokio::spawn(server.serve_io_as(caller, input, output));
            Pipe::open(reader, writer, shared, |_| async move {
                match serving.await {
                    Ok(Ok(())) => "the server stopped".to_owned(),
                    Ok(Err(error)) => format!("the server stopped: {error}"),
                    Err(error) => format!("the server stopped: {error}"),
                }
            })
        })
    }
}
