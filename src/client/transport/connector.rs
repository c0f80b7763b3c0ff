//! The public [`Transport`], which opens a channel for each connection.

use std::sync::{Arc, Mutex};

use tokio::io::{AsyncRead, AsyncWrite};

use super::pipe::Pipe;
#[cfg(feature = "client")]
use super::{endpoint::Endpoint, endpoint::Http, process::Program, session::Session};
use crate::client::channel::{Channel, OpenChannel};
use crate::client::error::{ClientError, Result};
use crate::client::shared::Shared;
use crate::util::sync::lock;

type Opener = Box<dyn FnOnce(&Arc<Shared>) -> Arc<Pipe> + Send>;

/// How to reach a server.
///
/// A [`Server`](crate::Server) converts into one that runs it in memory. With feature `client`, so do a
/// `std::process::Command`, an `Http` and a URL. Clones share their credentials.
#[derive(Clone)]
pub struct Transport(Arc<Target>);

enum Target {
    /// Streams, which can be connected only once.
    Once(Mutex<Option<Opener>>),
    #[cfg(feature = "client")]
    Command(Box<Program>),
    #[cfg(feature = "client")]
    Http(Result<Arc<Endpoint>>),
}

impl Transport {
    /// Newline-delimited messages over any pair of streams, such as the halves of a socket.
    pub fn streams(
        reader: impl AsyncRead + Send + 'static,
        writer: impl AsyncWrite + Send + 'static,
    ) -> Self {
        Self::once(move |shared| {
            Pipe::open(reader, writer, shared, |pipe| async move {
                pipe.closed().await;
                "the connection was closed".to_owned()
            })
        })
    }

    pub(super) fn once(open: impl FnOnce(&Arc<Shared>) -> Arc<Pipe> + Send + 'static) -> Self {
        Self(Arc::new(Target::Once(Mutex::new(Some(Box::new(open))))))
    }

    pub(in crate::client) fn open(&self, shared: &Arc<Shared>) -> Result<Arc<OpenChannel>> {
        let channel: Box<dyn Channel> = match &*self.0 {
            Target::Once(opener) => {
                let used = || ClientError::Usage("this transport connects only once".into());
                Box::new(lock(opener).take().ok_or_else(used)?(shared))
            }
            #[cfg(feature = "client")]
            Target::Command(program) => Box::new(program.start(shared)?),
            #[cfg(feature = "client")]
            Target::Http(endpoint) => Box::new(Session::open(endpoint.clone()?, shared)?),
        };
        Ok(Arc::new(OpenChannel(channel)))
    }

    /// Whether a connection that has ended can be replaced.
    pub(in crate::client) fn reopens(&self) -> bool {
        !matches!(*self.0, Target::Once(_))
    }

    /// A number that changes whenever the credentials do.
    pub(in crate::client) fn credentials_id(&self) -> u64 {
        #[cfg(feature = "client")]
        if let Target::Http(Ok(endpoint)) = &*self.0 {
            return endpoint.credentials_id();
        }
        0
    }

    #[cfg(feature = "client")]
    pub(in crate::client) fn set_bearer(&self, token: &str) -> Result<()> {
        match &*self.0 {
            Target::Http(Ok(endpoint)) => endpoint.set_bearer(token),
            _ => Err(ClientError::Usage(
                "only HTTP carries a bearer token".into(),
            )),
        }
    }
}

#[cfg(feature = "client")]
impl From<std::process::Command> for Transport {
    /// Runs the command with its standard streams piped, and again if it exits.
    fn from(command: std::process::Command) -> Self {
        let program = Box::new(Program::new(command));
        Self(Arc::new(Target::Command(program)))
    }
}

#[cfg(feature = "client")]
impl From<Http> for Transport {
    fn from(http: Http) -> Self {
        Self(Arc::new(Target::Http(http.into_endpoint())))
    }
}

#[cfg(feature = "client")]
impl From<&str> for Transport {
    fn from(url: &str) -> Self {
        Http::new(url).into()
    }
}
