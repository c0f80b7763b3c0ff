//! The ways to reach a server. Transports frame messages and match replies, and know no more.

#[cfg(feature = "client")]
mod endpoint;
#[cfg(feature = "client")]
mod http;
mod link;
mod pipe;
#[cfg(feature = "client")]
mod process;
#[cfg(feature = "client")]
pub(super) mod web;

use std::pin::Pin;
use std::sync::{Arc, Mutex};

use tokio::io::{AsyncRead, AsyncWrite};

#[cfg(feature = "client")]
pub use self::endpoint::Http;
pub(super) use self::link::{Link, OpenLink, Outgoing};
use self::pipe::Pipe;
use super::error::{ClientError, Result};
use super::hub::Hub;
use crate::Server;
use crate::util::sync::lock;

type Reader = Pin<Box<dyn AsyncRead + Send>>;
type Writer = Pin<Box<dyn AsyncWrite + Send>>;
type Opener = Box<dyn FnOnce(&Arc<Hub>) -> Arc<Pipe> + Send>;

/// How to reach a server.
///
/// A [`Server`] converts into one that runs it in memory. With feature `client`, so do a
/// `std::process::Command`, an `Http` and a URL. Clones share their credentials.
#[derive(Clone)]
pub struct Transport(Arc<Kind>);

enum Kind {
    /// Streams, which can be connected only once.
    Once(Mutex<Option<Opener>>),
    #[cfg(feature = "client")]
    Command(Box<process::Program>),
    #[cfg(feature = "client")]
    Http(Result<Arc<endpoint::Endpoint>>),
}

impl Transport {
    /// Newline-delimited messages over any pair of streams, such as the halves of a socket.
    pub fn streams(
        reader: impl AsyncRead + Send + 'static,
        writer: impl AsyncWrite + Send + 'static,
    ) -> Self {
        Self::once(move |hub| {
            Pipe::open(Box::pin(reader), Box::pin(writer), hub, |pipe| async move {
                pipe.closed().await;
                "the connection was closed".to_owned()
            })
        })
    }

    fn once(open: impl FnOnce(&Arc<Hub>) -> Arc<Pipe> + Send + 'static) -> Self {
        Self(Arc::new(Kind::Once(Mutex::new(Some(Box::new(open))))))
    }

    pub(super) fn open(&self, hub: &Arc<Hub>) -> Result<Arc<OpenLink>> {
        let link = match &*self.0 {
            Kind::Once(opener) => {
                let used = || ClientError::Usage("this transport connects only once".into());
                Link::Pipe(lock(opener).take().ok_or_else(used)?(hub))
            }
            #[cfg(feature = "client")]
            Kind::Command(program) => Link::Pipe(program.start(hub)?),
            #[cfg(feature = "client")]
            Kind::Http(endpoint) => Link::Http(http::Session::open(endpoint.clone()?, hub)?),
        };
        Ok(Arc::new(OpenLink(link)))
    }

    /// Whether a connection that has ended can be replaced.
    pub(super) fn reopens(&self) -> bool {
        !matches!(*self.0, Kind::Once(_))
    }

    /// Counts the credentials that have been in use, so that each has a number of its own.
    pub(super) fn context(&self) -> u64 {
        #[cfg(feature = "client")]
        if let Kind::Http(Ok(endpoint)) = &*self.0 {
            return endpoint.context();
        }
        0
    }
}

impl From<Server> for Transport {
    fn from(server: Server) -> Self {
        Self::in_memory(server, None)
    }
}

impl Transport {
    pub(crate) fn in_memory(server: Server, caller: Option<crate::Caller>) -> Self {
        const BUFFER: usize = 256 * 1024;
        Self::once(|hub| {
            let (writer, input) = tokio::io::duplex(BUFFER);
            let (output, reader) = tokio::io::duplex(BUFFER);
            let serving = tokio::spawn(server.serve_io_as(caller, input, output));
            Pipe::open(Box::pin(reader), Box::pin(writer), hub, |_| async move {
                match serving.await {
                    Ok(Ok(())) => "the server stopped".to_owned(),
                    Ok(Err(error)) => format!("the server stopped: {error}"),
                    Err(error) => format!("the server stopped: {error}"),
                }
            })
        })
    }
}

#[cfg(feature = "client")]
impl From<std::process::Command> for Transport {
    /// Runs the command with its standard streams piped, and again if it exits.
    fn from(command: std::process::Command) -> Self {
        Self(Arc::new(Kind::Command(Box::new(process::Program::new(
            command,
        )))))
    }
}

#[cfg(feature = "client")]
impl From<Http> for Transport {
    fn from(http: Http) -> Self {
        Self(Arc::new(Kind::Http(http.into_endpoint())))
    }
}

#[cfg(feature = "client")]
impl From<&str> for Transport {
    fn from(url: &str) -> Self {
        Http::new(url).into()
    }
}

#[cfg(feature = "client")]
impl super::Client {
    /// Sends this bearer token from now on. What was cached as private under the last one is not reused.
    pub fn set_bearer(&self, token: &str) -> Result<()> {
        match &*self.0.transport.0 {
            Kind::Http(Ok(endpoint)) => endpoint.set_bearer(token),
            _ => Err(ClientError::Usage(
                "only HTTP carries a bearer token".into(),
            )),
        }
    }
}
