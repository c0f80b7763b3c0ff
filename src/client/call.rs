//! Calling a tool.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use mcp_lathe_schema::tasks;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::catalog::ToolInfo;
use super::error::{ClientError, Result, excerpt};
use super::handle::Client;
use super::reply::{self, Reply};
use super::request::{OnProgress, Param, Request, arguments_json};
use super::tasks::{OnStatus, Task};
use super::tool_result::ToolResultExt;
use crate::types::{CallToolResult, ProgressNotificationParams};
use crate::util::BoxFuture;
use crate::wire::object::call_tool_request_params::{ARGUMENTS, NAME};
use crate::wire::{Change, codes, method};

/// A tool call that starts when awaited, and is cancelled when dropped.
///
/// Awaiting it answers the server's questions and follows a task to its end. A tool's own error is
/// a result with `isError`, not an `Err`.
#[must_use = "a call does nothing until it is awaited"]
pub struct Call<'a> {
    client: &'a Client,
    name: Cow<'a, str>,
    arguments: Result<String>,
    meta: Option<Map<String, Value>>,
    repeatable: bool,
    validates: bool,
    timeout: Option<Duration>,
    on_progress: Option<Box<OnProgress<'a>>>,
    on_status: Option<Box<OnStatus<'a>>>,
}

/// What the server did with a call.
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
            arguments: arguments_json(arguments),
            meta: None,
            repeatable: false,
            validates: true,
            timeout: None,
            on_progress: None,
            on_status: None,
        }
    }
}

impl<'a> Call<'a> {
    /// Vouches that running the tool twice does no harm, so that a broken connection repeats it.
    pub fn idempotent(mut self) -> Self {
        self.repeatable = true;
        self
    }

    /// Replaces the client's [`timeout`](crate::client::ClientBuilder::timeout) for this call.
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
        let sole_member = content.as_object().filter(|members| members.len() == 1);
        let wrapped = sole_member.and_then(|members| members.get("result"));
        T::deserialize(content)
            .or_else(|error| wrapped.map_or(Err(error), T::deserialize))
            .map_err(|error| invalid(&excerpt(&error.to_string())))
    }

    /// Runs the call as far as its result or its task, which is left running.
    pub async fn start(self) -> Result<Started> {
        let info = self.client.tool_info(&self.name).await?;
        Ok(match self.begin(&info).await? {
            Reply::Task(id) => Started::Task(self.client.task(id)),
            reply => Started::Done(Box::new(self.validated(reply.complete()?, &info).await?)),
        })
    }

    async fn finish(self) -> Result<CallToolResult> {
        let info = self.client.tool_info(&self.name).await?;
        let result = match self.begin(&info).await? {
            Reply::Task(id) => {
                let task = self.client.task(id);
                Box::pin(task.follow(self.on_status.as_deref(), true)).await?
            }
            reply => reply.complete()?,
        };
        self.validated(result, &info).await
    }

    /// Sends the call and answers its questions, until there is a result or a task.
    async fn begin(&self, info: &ToolInfo) -> Result<Reply<CallToolResult>> {
        let client = self.client;
        let arguments = self.arguments.as_ref().map_err(Clone::clone)?;
        let trusted = client.0.shared.options.trust_hints && info.claims_repeatable;
        let mut request = Request {
            method: method::TOOLS_CALL,
            params: vec![
                (NAME.name, Param::Text(&self.name)),
                (ARGUMENTS.name, Param::Json(arguments)),
            ],
            param_headers: info.param_headers(arguments),
            meta: self.meta.as_ref(),
            repeatable: self.repeatable || trusted,
            timeout: self.timeout,
            on_progress: self.on_progress.as_deref(),
            listener: None,
        };
        let mut reply = match client.exchange(&request, reply::read).await {
            Err(error) if error.code() == Some(codes::HEADER_MISMATCH) => {
                let current = Box::pin(self.reload_info()).await?.param_headers(arguments);
                if current == request.param_headers {
                    return Err(error);
                }
                request.param_headers = current;
                Box::pin(client.exchange(&request, reply::read)).await?
            }
            reply => reply?,
        };
        if let Reply::InputRequired(_) = reply {
            reply = Box::pin(client.answer_input_rounds(&request, reply)).await?;
        }
        Ok(reply)
    }

    async fn reload_info(&self) -> Result<Arc<ToolInfo>> {
        self.client.0.shared.invalidate(&Change::Tools);
        self.client.tool_info(&self.name).await
    }

    async fn validated(&self, result: CallToolResult, known: &ToolInfo) -> Result<CallToolResult> {
        if !self.validates || known.check(&result).is_ok() {
            return Ok(result);
        }
        // The tool may have changed since it was listed.
        let current = Box::pin(self.reload_info()).await;
        let info = current.as_deref().unwrap_or(known);
        info.check(&result).map(|()| result).map_err(|reason| {
            ClientError::InvalidOutput(format!(
                "{} ran, but its result does not fit its output schema: {reason}",
                self.name
            ))
        })
    }
}

impl<'a> IntoFuture for Call<'a> {
    type Output = Result<CallToolResult>;
    type IntoFuture = BoxFuture<'a, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(self.finish())
    }
}
