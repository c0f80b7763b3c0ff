//! Accepts connections. It drives hyper itself, since `axum::serve` has no limit on slow or many clients.

use std::convert::Infallible;
use std::net::{Ipv4Addr, SocketAddr};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::http::{HeaderValue, Request, StatusCode, header};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpStream, lookup_host};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout_at};

use super::endpoint::Endpoint;
use super::response::refusal;
use super::socket::Socket;
use super::{PATH, health};
use crate::ServeError;
use crate::call::FLUSH_TIMEOUT;
use crate::transport::signals;
use crate::util::sync::read;
use crate::wire::RpcError;

/// The pause after a failed accept, which usually means that file descriptors ran out.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// A proxy may be sending on an idle connection just as the server stops, and cannot safely send a POST again.
const LINGER: Duration = Duration::from_millis(250);

#[derive(Debug)]
pub(crate) enum Place {
    Address(String),
    Listener(std::net::TcpListener),
}

impl Place {
    /// An address beyond loopback is refused before its port is opened, unless `may_be_public`.
    async fn bind(self, may_be_public: bool) -> Result<TcpListener, ServeError> {
        let check = |address: &SocketAddr| {
            if may_be_public || address.ip().to_canonical().is_loopback() {
                return Ok(());
            }
            Err(ServeError::Setup(format!(
                "anyone who reaches {address} could call every tool; set up authorisation, bind a loopback address, or pass --no-auth"
            )))
        };
        match self {
            Self::Address(text) => {
                let refused = || ServeError::io(format!("listen on {text:?}"));
                let addresses: Vec<_> = match text.parse::<u16>() {
                    Ok(port) => vec![(Ipv4Addr::LOCALHOST, port).into()],
                    Err(_) => lookup_host(&text).await.map_err(refused())?.collect(),
                };
                addresses.iter().try_for_each(check)?;
                TcpListener::bind(&addresses[..]).await.map_err(refused())
            }
            Self::Listener(listener) => {
                let refused = || ServeError::io("use the listener");
                check(&listener.local_addr().map_err(refused())?)?;
                listener.set_nonblocking(true).map_err(refused())?;
                TcpListener::from_std(listener).map_err(refused())
            }
        }
    }
}

/// `drain` is the time between a signal and the stop.
pub(crate) async fn serve(
    endpoint: Endpoint,
    place: Place,
    no_auth: bool,
    drain: Duration,
) -> Result<(), ServeError> {
    let (authorises, endpoint) = (endpoint.authenticator.is_some(), Arc::new(endpoint));
    let server = endpoint.server();
    let _signals = signals::stop_on_signal(server, drain)?;
    let listener = place.bind(no_auth || authorises).await?;
    let address = listener
        .local_addr()
        .map_err(ServeError::io("read the listening address"))?;
    tracing::info!("listening on http://{address}{PATH}");

    if !authorises && read(&server.catalog).scopes().next().is_some() {
        tracing::warn!(
            "with no authorisation, nobody can see or use the items that have scopes; see --auth-issuer, of the feature `auth`"
        );
    }

    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            biased;
            _ = server.stopping.wait() => break,
            Some(_) = connections.join_next() => {}
            accepted = listener.accept(), if connections.len() < server.limits.connections => match accepted {
                Ok((stream, _)) => drop(connections.spawn(serve_connection(endpoint.clone(), stream))),
                Err(error) => {
                    tracing::warn!("could not accept a connection: {error}");
                    sleep(ACCEPT_PAUSE).await;
                }
            },
        }
    }
    for stream in close(listener) {
        connections.spawn(serve_connection(endpoint.clone(), stream));
    }
    // Requests that are still arriving count as accepted, so the connections go first.
    let deadline = Instant::now() + server.limits.shutdown;
    let mut closed = pin!(async { while connections.join_next().await.is_some() {} });
    let all_closed = timeout_at(deadline, &mut closed).await.is_ok();
    server.shut_down_by(deadline).await;
    if !all_closed {
        let _ = timeout_at(Instant::now() + FLUSH_TIMEOUT, closed).await;
    }
    Ok(())
}

/// Returns the connections that the system has accepted already, which closing would reset.
fn close(listener: TcpListener) -> Vec<TcpStream> {
    const BACKLOG: usize = 4096;
    let Ok(listener) = listener.into_std() else {
        return Vec::new();
    };
    let waiting = Vec::from_iter(listener.incoming().map_while(Result::ok).take(BACKLOG));
    drop(listener);
    let register = |stream: std::net::TcpStream| {
        stream.set_nonblocking(true).ok()?;
        TcpStream::from_std(stream).ok()
    };
    waiting.into_iter().filter_map(register).collect()
}

async fn serve_connection(endpoint: Arc<Endpoint>, stream: TcpStream) {
    let _ = stream.set_nodelay(true);
    let endpoint = &*endpoint;
    let service = service_fn(|request: Request<Incoming>| async move {
        let mut response = match request.uri().path() {
            PATH | "/mcp/" => endpoint.answer(request.map(Body::new)).await,
            path if let Some(metadata) = endpoint.describe(request.method(), path) => metadata,
            path @ (health::LIVE | health::READY) => health::probe(endpoint.server(), path),
            _ => refusal(
                RpcError::invalid_request(format!("the MCP endpoint is {PATH}"))
                    .with_status(StatusCode::NOT_FOUND.as_u16()),
            ),
        };
        if !endpoint.server().is_ready() {
            let close = HeaderValue::from_static("close");
            response.headers_mut().insert(header::CONNECTION, close);
        }
        Ok::<_, Infallible>(response)
    });
    let mut builder = http1::Builder::new();
    builder
        .timer(TokioTimer::new())
        .header_read_timeout(endpoint.server().limits.slow_sender);
    let mut connection = pin!(builder.serve_connection(TokioIo::new(Socket(stream)), service));
    let lingered = async {
        endpoint.server().stopping.wait().await;
        sleep(LINGER).await;
    };
    let ended = tokio::select! {
        biased;
        ended = &mut connection => ended,
        () = lingered => {
            connection.as_mut().graceful_shutdown();
            connection.await
        }
    };
    if let Err(error) = ended {
        tracing::debug!("a connection ended: {error}");
    }
}
