//! Calling a tool.

use std::borrow::Cow;
use std::pin::Pin;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::catalog::{self, Definition};
use super::connection::{OnProgress, Request};
use super::error::{ClientError, Result, excerpt};
use super::reply::{self, Reply};
use super::tasks::{OnStatus, Task};
use super::wire::Members;
use super::{Change, Client};
use crate::types::{CallToolResult, ContentBlock, ProgressNotificationParams};
use crate::wire::codes;
use mcp_lathe_schema::tasks;

/// Shorthands for reading a [`CallToolResult`].
pub trait ToolResultExt {
    /// The text blocks, joined by line breaks.
    fn text(&self) -> String;
    /// Whether the tool reported an error.
    fn failed(&self) -> bool;
}

impl ToolResultExt for CallToolResult {
    fn text(&self) -> String {
        let texts = self.content.iter().filter_map(|block| match block {
            ContentBlock::TextContent(block) => Some(block.text.as_str()),
            _ => None,
        });
        Vec::from_iter(texts).join("\n")
    }

    fn failed(&self) -> bool {
        self.is_error == Some(true)
    }
}

/// A tool call that starts when awaited, and is cancelled when dropped.
///
/// Awaiting it answers the server's questions and follows a task to its end. A tool's own error is
/// a result with `isError`, not an `Err`.
#[must_use = "a call does nothing until it is awaited"]
pub struct Call<'a> {
    client: &'a Client,
    name: Cow<'a, str>,
    arguments: Result<Vec<u8>>,
    meta: Option<Map<String, Value>>,
    repeatable: bool,
    validates: bool,
    timeout: Option<Duration>,
    on_progress: Option<Box<OnProgress<'a>>>,
    on_status: Option<Box<OnStatus<'a>>>,
}

/// How a server took up a call.
#[derive(Debug)]
pub enum Started {
    /// It answered directly.
    Done(Box<CallToolResult>),
    /// It made a task.
    Task(Task),
}

impl Client {
    /// Calls a tool. `arguments` is anything that serialises to an object, or `()` for none.
    pub fn call<'a>(
        &'a self,
        name: impl Into<Cow<'a, str>>,
        arguments: impl Serialize,
    ) -> Call<'a> {
        Call {
            client: self,
            name: name.into(),
            arguments: as_object(serde_json::to_vec(&arguments)),
            meta: None,
            repeatable: false,
            validates: true,
            timeout: None,
            on_progress: None,
            on_status: None,
        }
    }
}

pub(super) fn as_object(json: serde_json::Result<Vec<u8>>) -> Result<Vec<u8>> {
    let mut json = json.map_err(|error| ClientError::Usage(format!("bad arguments: {error}")))?;
    // Only a raw value brings line breaks, which stand between its tokens and would split the message.
    if memchr::memchr2(b'\n', b'\r', &json).is_some() {
        json.retain(|byte| !matches!(byte, b'\n' | b'\r'));
    }
    match json.as_slice() {
        b"null" => Ok(b"{}".to_vec()),
        [b'{', ..] => Ok(json),
        _ => Err(ClientError::Usage(
            "arguments must serialise to a JSON object".into(),
        )),
    }
}

impl<'a> Call<'a> {
    /// Vouches that running the tool twice does no harm, so that a broken connection repeats it.
    pub fn idempotent(mut self) -> Self {
        self.repeatable = true;
        self
    }

    /// Replaces the client's [`timeout`](super::ClientBuilder::timeout) for this call.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = Some(timeout);
        self
    }

    /// Adds a member to the request's `_meta`, such as `traceparent`.
    pub fn meta(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.meta
            .get_or_insert_default()
            .insert(key.to_owned(), value.into());
        self
    }

    /// Takes the result without checking it against the tool's output schema.
    pub fn unvalidated(mut self) -> Self {
        self.validates = false;
        self
    }

    /// Asks for progress. Each report restarts the timeout.
    pub fn on_progress(
        mut self,
        show: impl Fn(ProgressNotificationParams) + Send + Sync + 'a,
    ) -> Self {
        self.on_progress = Some(Box::new(show));
        self
    }

    /// Sees each new status or status message, if the call becomes a task.
    pub fn on_task_status(mut self, show: impl Fn(&tasks::Task) + Send + Sync + 'a) -> Self {
        self.on_status = Some(Box::new(show));
        self
    }

    /// Runs the call and reads its structured content as `T`, or as `{"result": T}`, the form in
    /// which servers wrap what is no object. A tool's own error is [`ClientError::Tool`].
    pub async fn output<T: DeserializeOwned>(self) -> Result<T> {
        let name = self.name.clone();
        let result = self.await?;
        if result.failed() {
            return Err(ClientError::Tool(Box::new(result)));
        }
        let invalid = |reason: &str| {
            ClientError::InvalidOutput(format!("cannot read the result of {name}: {reason}"))
        };
        let content = result.structured_content.as_ref();
        let content = content.ok_or_else(|| invalid("it has no structuredContent"))?;
        let wrapped = content.as_object().filter(|members| members.len() == 1);
        T::deserialize(content)
            .or_else(|error| {
                wrapped
                    .and_then(|only| only.get("result"))
                    .map_or(Err(error), T::deserialize)
            })
            .map_err(|error| invalid(&excerpt(&error.to_string())))
    }

    /// Runs the call as far as its result or its task, which is left running.
    pub async fn start(self) -> Result<Started> {
        let definition = catalog::definition(self.client, &self.name).await?;
        Ok(match self.begin(&definition).await? {
            Ok(result) => Started::Done(Box::new(self.validated(result, &definition).await?)),
            Err(id) => Started::Task(self.client.task(id)),
        })
    }

    async fn finish(self) -> Result<CallToolResult> {
        let definition = catalog::definition(self.client, &self.name).await?;
        let result = match self.begin(&definition).await? {
            Ok(result) => result,
            Err(id) => {
                let task = self.client.task(id);
                Box::pin(task.follow_or_cancel(self.on_status.as_deref())).await?
            }
        };
        self.validated(result, &definition).await
    }

    /// The inner `Err` is the id of a task, in place of the result.
    async fn begin(&self, definition: &Definition) -> Result<Result<CallToolResult, String>> {
        let client = self.client;
        let arguments = self.arguments.as_ref().map_err(Clone::clone)?;
        let trusted = client.0.hub.options.trust_hints && definition.claims_repeatable;
        let mut request = Request {
            method: "tools/call",
            params: Members::default()
                .with("name", &self.name)
                .with_json("arguments", arguments),
            name: Some(&self.name),
            mirrored: definition.mirror(arguments),
            meta: self.meta.as_ref(),
            repeatable: self.repeatable || trusted,
            timeout: self.timeout,
            on_progress: self.on_progress.as_deref(),
            feed: None,
        };
        let mut reply = match client.exchange(&request, reply::read).await {
            Err(error) if error.code() == Some(codes::HEADER_MISMATCH) => {
                let current = Box::pin(self.redefine()).await?.mirror(arguments);
                if current == request.mirrored {
                    return Err(error);
                }
                request.mirrored = current;
                Box::pin(client.exchange(&request, reply::read)).await?
            }
            reply => reply?,
        };
        if let Reply::InputRequired(_) = reply {
            reply = Box::pin(client.converse(&request, reply)).await?;
        }
        match reply {
            Reply::Task(task) => Ok(Err(task)),
            reply => reply.complete().map(Ok),
        }
    }

    async fn redefine(&self) -> Result<std::sync::Arc<Definition>> {
        self.client.0.hub.forget(&Change::Tools);
        catalog::definition(self.client, &self.name).await
    }

    async fn validated(
        &self,
        result: CallToolResult,
        known: &Definition,
    ) -> Result<CallToolResult> {
        if self.validates
            && let Err(mut reason) = known.check(&result)
        {
            // The tool may have changed since it was listed.
            if let Ok(current) = Box::pin(self.redefine()).await {
                match current.check(&result) {
                    Ok(()) => return Ok(result),
                    Err(still) => reason = still,
                }
            }
            return Err(ClientError::InvalidOutput(format!(
                "{} ran, but its result does not fit its output schema: {reason}",
                self.name
            )));
        }
        Ok(result)
    }
}

impl<'a> IntoFuture for Call<'a> {
    type Output = Result<CallToolResult>;
    type IntoFuture = Pin<Box<dyn Future<Output = Self::Output> + Send + 'a>>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(self.finish())
    }
}
