//! A client for tests, which panics where a real one returns errors.

use std::collections::VecDeque;
use std::ops::Deref;
use std::sync::{Arc, Mutex};

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::client::{
    Answer, Client, ClientBuilder, ClientError, HandlerError, ToolResultExt, Transport,
};
use crate::types::CallToolResult;
use crate::util::sync::lock;
use crate::wire::object::elicit_request_form_params::MESSAGE;
use crate::{Caller, Revision, Server};

/// Calls a server in memory, with no process or socket, and answers its questions from a script.
///
/// It dereferences to a [`Client`], whose methods return errors instead of panicking.
///
/// ```
/// use mcp_lathe::prelude::*;
/// use mcp_lathe::testing::TestClient;
/// use serde_json::json;
///
/// /// Adds two integers.
/// #[mcp_tool]
/// fn add(a: i64, b: i64) -> i64 {
///     a + b
/// }
///
/// # #[tokio::main] async fn main() {
/// let client = TestClient::new(Server::new("sums", "1").tools(tools![add])).await;
/// assert_eq!(client.text("add", json!({"a": 1, "b": 2})).await, "3");
/// assert!(client.error("add", json!({"a": 1})).await.contains('b'));
/// # }
/// ```
pub struct TestClient {
    client: Client,
    script: Arc<Mutex<Script>>,
}

#[derive(Default)]
struct Script {
    answers: VecDeque<Answer>,
    questions: Vec<Value>,
    /// The message of a question for which there was no answer.
    unanswered: Option<String>,
}

impl Script {
    fn answer(&mut self, question: Value) -> Result<Answer, HandlerError> {
        let message = question[MESSAGE.name].to_string();
        self.questions.push(question);
        self.answers.pop_front().ok_or_else(|| {
            let error = format!("no answer is scripted for {message}");
            self.unanswered = Some(message);
            error.into()
        })
    }
}

impl TestClient {
    /// Connects in the latest revision that the server speaks. `server` is a
    /// [`Server`], or any other [`Transport`].
    pub async fn new(server: impl Into<Transport>) -> Self {
        Self::with(Client::builder(), server).await
    }

    /// Poses as a client of this revision.
    pub async fn speaking(revision: Revision, server: impl Into<Transport>) -> Self {
        Self::with(Client::builder().revision(revision), server).await
    }

    /// Calls as if this caller had signed in: functions get it from their context, and scopes apply.
    pub async fn signed_in(caller: Caller, server: Server) -> Self {
        Self::new(Transport::in_memory(server, Some(caller))).await
    }

    /// Connects with these settings, but for elicitation, which follows the script. Nothing is
    /// cached or repeated, so that each request reaches the server exactly once.
    pub async fn with(settings: ClientBuilder, server: impl Into<Transport>) -> Self {
        let script = Arc::<Mutex<Script>>::default();
        let (forms, urls) = (script.clone(), script.clone());
        let settings = settings
            .cache_size(0)
            .retries(0)
            .on_form(move |form| std::future::ready(lock(&forms).answer(json!(form))))
            .on_url(move |url| std::future::ready(lock(&urls).answer(json!(url))));
        match settings.connect(server).await {
            Ok(client) => Self { client, script },
            Err(error) => panic!("cannot connect to the server: {error}"),
        }
    }

    /// Scripts the next question's answer: these fields for a form, or `()` for a URL.
    ///
    /// Answers are used in order, and the questions of one round in the order of their keys.
    pub fn accept(&self, fields: impl Serialize) -> &Self {
        self.answer(Answer::Accept(json!(fields)))
    }

    /// Scripts that the next question is declined.
    pub fn decline(&self) -> &Self {
        self.answer(Answer::Decline)
    }

    /// Scripts that the next question is dismissed.
    pub fn dismiss(&self) -> &Self {
        self.answer(Answer::Cancel)
    }

    fn answer(&self, answer: Answer) -> &Self {
        lock(&self.script).answers.push_back(answer);
        self
    }

    /// The params of each elicitation so far, with its `message` and `requestedSchema` or `url`.
    pub fn questions(&self) -> Vec<Value> {
        lock(&self.script).questions.clone()
    }

    /// Calls a tool and returns its result, successful or not. Panics if there is none.
    pub async fn result(&self, tool: &str, arguments: impl Serialize) -> CallToolResult {
        self.expect(tool, self.client.call(tool, arguments).await)
    }

    /// Calls a tool and returns its text. Panics unless it succeeds.
    pub async fn text(&self, tool: &str, arguments: impl Serialize) -> String {
        let result = self.result(tool, arguments).await;
        assert!(!result.failed(), "{tool} failed: {}", result.text());
        result.text()
    }

    /// Calls a tool and returns its structured result. Panics unless it succeeds.
    pub async fn output<T: DeserializeOwned>(&self, tool: &str, arguments: impl Serialize) -> T {
        self.expect(tool, self.client.call(tool, arguments).output().await)
    }

    /// Calls a tool and returns the text of its error. Panics unless the result has `isError`.
    pub async fn error(&self, tool: &str, arguments: impl Serialize) -> String {
        let result = self.result(tool, arguments).await;
        assert!(result.failed(), "{tool} succeeded: {}", result.text());
        result.text()
    }

    fn expect<T>(&self, tool: &str, outcome: Result<T, ClientError>) -> T {
        // On an older revision the tool only sees a failed request, and may ignore it.
        let unanswered = lock(&self.script).unanswered.take();
        if let Some(message) = unanswered {
            panic!("{tool} asked {message}, for which no answer is scripted");
        }
        outcome.unwrap_or_else(|error| panic!("cannot call {tool}: {error}"))
    }
}

impl Deref for TestClient {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}
