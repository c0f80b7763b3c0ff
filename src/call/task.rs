//! What a call needs from the extension that lets it go on after its reply.

use std::sync::Arc;

use serde_json::Value;

use super::item::definition::Work;
use super::supervise::RunningCall;
use crate::util::BoxFuture;
use crate::util::sync::lock;
use crate::wire::codes;
use crate::{Context, InputError, Output, ToolError};

/// Takes a call over from its supervisor, and runs it to its end.
pub(crate) type Takeover = Box<dyn FnOnce(RunningCall) -> BoxFuture<'static, ()> + Send>;

/// A call has one if it may become a task.
pub(crate) trait Task: Send + Sync {
    /// `None` until the call has become a task.
    fn id(&self) -> Option<&str>;

    /// Asks to become a task. Resolves once the client has been told, or with the reason why not.
    fn start(&self) -> BoxFuture<'_, Result<(), &str>>;

    /// Resolves once the function has asked to start, and the task is stored.
    fn stored(self: Arc<Self>, context: Context) -> BoxFuture<'static, Takeover>;

    fn report(&self, message: String);

    /// Has the values of `once` stored now.
    fn checkpoint(&self);

    /// Shows the client a question until it answers, or until the future is dropped.
    fn ask(self: Arc<Self>, key: &str, digest: String, request: Value)
    -> BoxFuture<'static, Value>;
}

impl Context {
    /// Turns this call of a tool into a task: the client gets the task's id now, and the result when it polls.
    ///
    /// For a client that does not declare the extension, the call goes on as it is. An error means that
    /// the task could not be stored, or that a question has to be answered first; pass it on.
    ///
    /// ```
    /// use mcp_lathe::prelude::*;
    ///
    /// /// Exports a table.
    /// #[mcp_tool(idempotent)]
    /// async fn export(rows: u32, ctx: Context) -> Result<String, ToolError> {
    ///     if rows > 10_000 {
    ///         ctx.start_task().await?;
    ///     }
    ///     Ok(format!("Exported {rows} rows."))
    /// }
    /// ```
    pub async fn start_task(&self) -> Result<(), ToolError> {
        self.become_task(codes::INTERNAL_ERROR).await
    }

    /// Holds back the function of a tool that is declared a task until that task is stored.
    pub(crate) fn after_task_start(&self, work: Work<Output>) -> Work<Output> {
        if self.call.task.is_none() || self.called_entry().definition().task.is_none() {
            return work;
        }
        let (work, context) = (work.into_future(self), self.clone());
        Work::Async(Box::pin(async move {
            context.become_task(codes::BUSY).await?;
            work.await
        }))
    }

    async fn become_task(&self, failure_code: i64) -> Result<(), ToolError> {
        let Some(task) = &self.call.task else {
            return Ok(());
        };
        if lock(&self.call.rounds)
            .as_ref()
            .is_some_and(|rounds| rounds.has_open_questions())
        {
            return Err(InputError::Pending.into());
        }
        tokio::select! {
            biased;
            started = task.start() => started.map_err(|cause| ToolError::protocol(failure_code, cause)),
            () = self.cancelled() => Err(ToolError::new("The call was cancelled.")),
        }
    }

    /// The id of the task that this call has become, if it has.
    pub fn task_id(&self) -> Option<&str> {
        self.call.task.as_ref()?.id()
    }

    /// The call's task, once it has become one.
    pub(crate) fn running_task(&self) -> Option<&Arc<dyn Task>> {
        self.call.task.as_ref().filter(|task| task.id().is_some())
    }
}
