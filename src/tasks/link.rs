//! What a function and the runner of its task tell each other.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use serde_json::Value;
use tokio::sync::{Notify, SetOnce, watch};

use super::record::{Question, Record};
use crate::protocol::codes;
use crate::sync::lock;
use crate::text::clip;
use crate::{Context, InputError, ToolError};

/// Every write of the record carries the message, and a user has to read it.
const MESSAGE_CHARS: usize = 1_000;

/// A call has one if it may become a task.
#[derive(Default)]
pub(crate) struct TaskLink {
    pub(super) wanted: SetOnce<()>,
    /// The task's id, or why there is no task.
    pub(super) settled: SetOnce<Result<String, String>>,
    notes: Mutex<Notes>,
    /// The notes have changed in a way that has to be stored at once.
    pub(super) urgent: Notify,
    pub(super) progressed: Notify,
    /// By the digest of their questions.
    answers: watch::Sender<BTreeMap<String, Value>>,
}

#[derive(Default)]
struct Notes {
    message: Option<String>,
    /// The key and request of each question that is waited for, by its digest.
    awaited: BTreeMap<String, (String, Value)>,
}

/// A question that stays before the client until it is answered or dropped.
pub(crate) struct Awaited {
    link: Arc<TaskLink>,
    digest: String,
}

impl TaskLink {
    pub fn id(&self) -> Option<&str> {
        self.settled.get()?.as_deref().ok()
    }

    pub fn report(&self, message: String) {
        lock(&self.notes).message = Some(clip(&message, MESSAGE_CHARS).into());
        self.progressed.notify_one();
    }

    pub fn checkpoint(&self) {
        self.urgent.notify_one();
    }

    pub fn ask(self: &Arc<Self>, key: &str, digest: String, request: Value) -> Awaited {
        let question = (key.to_owned(), request);
        lock(&self.notes).awaited.insert(digest.clone(), question);
        self.urgent.notify_one();
        let link = self.clone();
        Awaited { link, digest }
    }

    /// Copies the notes into the record, and returns whether that changed it.
    pub(super) fn write_into(&self, record: &mut Record) -> bool {
        let notes = lock(&self.notes);
        let mut has_changed = notes.message.is_some() && notes.message != record.message;
        if has_changed {
            record.message.clone_from(&notes.message);
        }
        let mut unasked: BTreeMap<_, _> = notes.awaited.iter().collect();
        for question in record.questions.values_mut() {
            let is_awaited = unasked.remove(&question.digest).is_some();
            has_changed |= question.answer.is_none() && question.is_awaited != is_awaited;
            question.is_awaited = is_awaited;
        }
        for (digest, (key, request)) in unasked {
            let mut free = key.clone();
            for number in record.questions.len() + 1.. {
                if !record.questions.contains_key(&free) {
                    break;
                }
                free = format!("{key}-{number}");
            }
            let question = Question {
                digest: digest.clone(),
                request: request.clone(),
                is_awaited: true,
                answer: None,
            };
            record.questions.insert(free, question);
            has_changed = true;
        }
        has_changed
    }

    /// Hands the record's answers to the function.
    pub(super) fn read_from(&self, record: &Record) {
        let answered =
            |question: &Question| Some((question.digest.clone(), question.answer.clone()?));
        let answers = record.questions.values().filter_map(answered);
        self.answers.send_modify(|known| known.extend(answers));
    }
}

impl Awaited {
    pub async fn answer(self, context: &Context) -> Result<Value, InputError> {
        let mut answers = self.link.answers.subscribe();
        tokio::select! {
            biased;
            Ok(answers) = answers.wait_for(|answers| answers.contains_key(&self.digest)) => Ok(answers[&self.digest].clone()),
            () = context.cancelled() => Err(InputError::Failed("the task was cancelled".into())),
        }
    }
}

impl Drop for Awaited {
    fn drop(&mut self) {
        lock(&self.link.notes).awaited.remove(&self.digest);
        self.link.urgent.notify_one();
    }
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

    pub(super) async fn become_task(&self, failure_code: i64) -> Result<(), ToolError> {
        let Some(link) = &self.call.task else {
            return Ok(());
        };
        if lock(&self.call.rounds)
            .as_ref()
            .is_some_and(|rounds| rounds.has_open_questions())
        {
            return Err(InputError::Pending.into());
        }
        let _ = link.wanted.set(());
        tokio::select! {
            biased;
            settled = link.settled.wait() => settled.as_ref().map(drop).map_err(|cause| ToolError::protocol(failure_code, cause)),
            () = self.cancelled() => Err(ToolError::new("The call was cancelled.")),
        }
    }

    /// The id of the task that this call has become, if it has.
    pub fn task_id(&self) -> Option<&str> {
        self.call.task.as_ref()?.id()
    }

    /// The link to this call's runner, once it is a task.
    pub(crate) fn running_task(&self) -> Option<&Arc<TaskLink>> {
        self.call.task.as_ref().filter(|link| link.id().is_some())
    }
}
