//! Sending the user to the authorization server, and receiving the redirect that follows.

use std::net::Ipv4Addr;
use std::time::Duration;

use reqwest::Url;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::timeout;

use super::settings::{OAuth, UserAgent, failed};
use crate::client::error::Result;

const LOGIN_TIMEOUT: Duration = Duration::from_secs(10 * 60);
const MAX_REQUEST: u64 = 64 * 1024;

pub(super) struct Redirect {
    pub uri: String,
    agent: UserAgent,
    listener: Option<TcpListener>,
}

impl Redirect {
    /// Reuses the port of the `earlier` redirect URI if it is free, since that URI is registered.
    pub async fn prepare(settings: &OAuth, earlier: Option<&str>) -> Result<Self> {
        let agent = settings.agent.clone();
        if let UserAgent::Custom { redirect_uri, .. } = &agent {
            return Ok(Self {
                uri: redirect_uri.clone(),
                agent,
                listener: None,
            });
        }
        let earlier = earlier.and_then(|uri| Url::parse(uri).ok()?.port());
        let ports = [earlier.unwrap_or(settings.port), settings.port]
            .map(|port| (Ipv4Addr::LOCALHOST, port).into());
        let no_port = |error| failed(format!("cannot listen for the browser: {error}"));
        let listener = TcpListener::bind::<&[std::net::SocketAddr]>(&ports)
            .await
            .map_err(no_port)?;
        let address = listener.local_addr().map_err(no_port)?;
        let uri = format!("http://{address}/callback");
        Ok(Self {
            uri,
            agent,
            listener: Some(listener),
        })
    }

    /// Sends the user to `url`, and returns the URL with this `state` at which they come back.
    pub async fn follow(self, url: &str, state: &str) -> Result<Url> {
        match (self.agent, self.listener) {
            (UserAgent::Browser(open), Some(listener)) => {
                open(url);
                let arrival = timeout(LOGIN_TIMEOUT, wait_for_callback(listener, state)).await;
                arrival.map_err(|_| failed("the browser did not come back within ten minutes"))?
            }
            (UserAgent::Custom { visit, .. }, _) => {
                let back =
                    Url::parse(&visit(url.to_owned()).await.map_err(failed)?).map_err(failed)?;
                let ours = parameter(&back, "state").as_deref() == Some(state);
                ours.then_some(back)
                    .ok_or_else(|| failed("the response belongs to another login"))
            }
            _ => Err(failed("there is no way to reach the user")),
        }
    }
}

pub(super) fn parameter(url: &Url, name: &str) -> Option<String> {
    url.query_pairs()
        .find(|(key, _)| key == name)
        .map(|(_, value)| value.into_owned())
}

/// Serves connections concurrently, since browsers also open unused ones and ask for icons.
async fn wait_for_callback(listener: TcpListener, state: &str) -> Result<Url> {
    let mut visits = JoinSet::new();
    loop {
        tokio::select! {
            accepted = listener.accept() => {
                visits.spawn(serve_callback(accepted.map_err(failed)?.0, state.to_owned()));
            }
            Some(visited) = visits.join_next() => if let Ok(Some(url)) = visited {
                return Ok(url);
            },
        }
    }
}

async fn serve_callback(mut stream: TcpStream, state: String) -> Option<Url> {
    let mut lines = BufReader::new((&mut stream).take(MAX_REQUEST)).lines();
    let request_line = lines.next_line().await.ok()??;
    while !lines.next_line().await.ok()??.is_empty() {}
    let target = request_line.split(' ').nth(1)?;
    let url = Url::parse(&format!("http://127.0.0.1{target}")).ok();
    let url = url.filter(|url| parameter(url, "state").as_ref() == Some(&state));
    let (status, text) = match url {
        Some(_) => (
            "200 OK",
            "You can close this tab and return to the application.",
        ),
        None => (
            "404 Not Found",
            "This is not the login that the application is waiting for.",
        ),
    };
    let length = text.len();
    let response = format!(
        "HTTP/1.1 {status}\r\ncontent-type: text/plain\r\ncontent-length: {length}\r\n\
         cache-control: no-store\r\nconnection: close\r\n\r\n{text}"
    );
    let _ = stream.write_all(response.as_bytes()).await;
    url
}
