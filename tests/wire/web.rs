//! Streamable HTTP, through the router and with no socket.

use http_body_util::BodyExt;
use mcp_lathe::axum::Router;
use mcp_lathe::axum::body::Body;
use mcp_lathe::axum::http::{HeaderMap, HeaderName, HeaderValue, Request};
use mcp_lathe::{Caller, Server};
use serde_json::{Value, json};
use tokio::time::timeout;
use tower::ServiceExt;

use super::{FOR_EVER, MOMENT, VERSION, initialize};

#[derive(Clone)]
pub struct Web {
    router: Router,
    session: Option<HeaderValue>,
}

/// The headers that a client mirrors from a 2026-07-28 request.
pub fn mirrored(message: &Value) -> Vec<(&'static str, &str)> {
    let params = &message["params"];
    let Some(version) = params["_meta"][VERSION].as_str() else {
        return Vec::new();
    };
    let values = [
        ("mcp-protocol-version", Some(version)),
        ("mcp-method", message["method"].as_str()),
        (
            "mcp-name",
            ["name", "uri", "taskId"]
                .iter()
                .find_map(|key| params[key].as_str()),
        ),
    ];
    values
        .into_iter()
        .filter_map(|(name, value)| Some((name, value?)))
        .collect()
}

impl Web {
    pub fn new(server: Server) -> Self {
        Self {
            router: server.into_router(),
            session: None,
        }
    }

    /// A new client of the same server, after the handshake of a revision before 2026-07-28.
    pub async fn older(&self, revision: &str, capabilities: Value) -> Self {
        let response = self.post(&initialize(revision, capabilities)).send().await;
        Self {
            router: self.router.clone(),
            session: Some(response.headers["mcp-session-id"].clone()),
        }
    }

    /// The same client, led to another replica.
    pub fn at(&self, replica: &Self) -> Self {
        Self {
            router: replica.router.clone(),
            session: self.session.clone(),
        }
    }

    pub fn request(&self, method: &str) -> Outgoing {
        let request = Request::builder()
            .method(method)
            .uri("/mcp")
            .header("host", "localhost:8080")
            .header("content-type", "application/json")
            .header("accept", "application/json, text/event-stream");
        let mut request = request.body(Body::empty()).unwrap();
        let session = self
            .session
            .clone()
            .map(|id| (HeaderName::from_static("mcp-session-id"), id));
        request.headers_mut().extend(session);
        Outgoing {
            router: self.router.clone(),
            request,
        }
    }

    pub fn post(&self, message: &Value) -> Outgoing {
        let request = self.request("POST").body(message.to_string());
        mirrored(message)
            .into_iter()
            .fold(request, |request, (name, value)| {
                request.header(name, value)
            })
    }

    pub async fn ask(&self, message: &Value) -> Value {
        self.post(message).json(200).await
    }

    pub async fn list(&self, method: &str) -> Value {
        self.ask(&super::modern(method, json!({}))).await["result"].take()
    }
}

pub struct Outgoing {
    router: Router,
    request: Request<Body>,
}

impl Outgoing {
    pub fn header(self, name: &str, value: impl AsRef<[u8]>) -> Self {
        self.without(name).also(name, value)
    }

    /// Adds a header beside those of the same name.
    pub fn also(mut self, name: &str, value: impl AsRef<[u8]>) -> Self {
        let value = HeaderValue::from_bytes(value.as_ref()).unwrap();
        self.request
            .headers_mut()
            .append(name.parse::<HeaderName>().unwrap(), value);
        self
    }

    pub fn without(mut self, name: &str) -> Self {
        self.request.headers_mut().remove(name);
        self
    }

    pub fn body(mut self, body: impl Into<Body>) -> Self {
        *self.request.body_mut() = body.into();
        self
    }

    /// Names the caller, as an author's middleware does.
    pub fn by(mut self, caller: &Caller) -> Self {
        self.request.extensions_mut().insert(caller.clone());
        self
    }

    pub async fn send(self) -> Incoming {
        let response = timeout(FOR_EVER, self.router.oneshot(self.request)).await;
        let (head, body) = response
            .expect("the server is silent")
            .unwrap()
            .into_parts();
        Incoming {
            status: head.status.as_u16(),
            headers: head.headers,
            body,
            unread: String::new(),
        }
    }

    /// The body of a response that must be plain JSON, with this status.
    pub async fn json(self, status: u16) -> Value {
        let response = self.send().await;
        let (actual, kind) = (response.status, response.header("content-type").to_owned());
        let body = response.text().await;
        assert_eq!(
            (actual, kind.as_str()),
            (status, "application/json"),
            "{body}"
        );
        serde_json::from_str(&body).unwrap()
    }

    /// A response that must be an event stream.
    pub async fn stream(self) -> Incoming {
        let response = self.send().await;
        assert_eq!(
            (response.status, response.header("content-type")),
            (200, "text/event-stream")
        );
        response
    }
}

/// Dropping it disconnects.
pub struct Incoming {
    pub status: u16,
    pub headers: HeaderMap,
    body: Body,
    unread: String,
}

impl Incoming {
    /// Empty if there is none.
    pub fn header(&self, name: &str) -> &str {
        self.headers
            .get(name)
            .map_or("", |value| value.to_str().unwrap())
    }

    pub async fn text(self) -> String {
        let body = timeout(FOR_EVER, self.body.collect())
            .await
            .expect("the body never ends");
        String::from_utf8(body.unwrap().to_bytes().into()).unwrap()
    }

    /// The next event or comment as it was written. `None` is the end of the stream.
    pub async fn event(&mut self) -> Option<String> {
        loop {
            if let Some(end) = self.unread.find("\n\n") {
                return Some(self.unread.drain(..end + 2).collect());
            }
            let bytes = self.body.frame().await?.unwrap().into_data().unwrap();
            self.unread.push_str(str::from_utf8(&bytes).unwrap());
        }
    }

    async fn message(&mut self) -> Option<Value> {
        loop {
            if let Some((_, data)) = self.event().await?.split_once("data: ") {
                return Some(serde_json::from_str(data).unwrap());
            }
        }
    }

    pub async fn next(&mut self) -> Value {
        let message = timeout(FOR_EVER, self.message()).await;
        message
            .expect("the stream is silent")
            .expect("the stream has ended")
    }

    /// The messages that come without time passing.
    pub async fn pending(&mut self) -> Vec<Value> {
        let mut messages = Vec::new();
        while let Ok(Some(message)) = timeout(MOMENT, self.message()).await {
            messages.push(message);
        }
        messages
    }

    /// All messages until the stream ends, which it must.
    pub async fn rest(mut self) -> Vec<Value> {
        let mut messages = Vec::new();
        while let Some(message) = timeout(FOR_EVER, self.message())
            .await
            .expect("the stream never ends")
        {
            messages.push(message);
        }
        messages
    }
}
