//! The client's side of the tasks extension.

use std::collections::HashSet;
use std::time::Duration;

use mcp_lathe_schema::tasks::{self, GetTaskResult, TaskStatus};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use tokio::time::{Instant, sleep};

use super::async_util::{DropGuard, backoff};
use super::error::{ClientError, Result};
use super::handle::Client;
use super::reply;
use super::request::{Param, Request};
use crate::types::CallToolResult;
use crate::wire::object::input_required_task::{INPUT_REQUESTS, POLL_INTERVAL_MS};
use crate::wire::object::update_task_request_params::{INPUT_RESPONSES, TASK_ID};
use crate::wire::object::{completed_task::RESULT, failed_task::ERROR};
use crate::wire::{codes, method};

/// The pause between polls when the server suggests none.
const POLL_INTERVAL: Duration = Duration::from_millis(500);
/// Keeps a suggestion of zero from becoming a busy loop.
const SHORTEST_INTERVAL: Duration = Duration::from_millis(10);

pub(super) type OnStatus<'a> = dyn Fn(&tasks::Task) + Send + Sync + 'a;

/// A task on the server. Dropping this leaves it running.
#[derive(Clone, Debug)]
pub struct Task {
    client: Client,
    id: String,
}

impl Client {
    /// The task with this id, perhaps from an earlier run of the program.
    pub fn task(&self, id: impl Into<String>) -> Task {
        Task {
            client: self.clone(),
            id: id.into(),
        }
    }
}

impl Task {
    /// The id, with which any client of the same caller can pick the task up.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Polls once.
    pub async fn get(&self) -> Result<GetTaskResult> {
        self.poll().await
    }

    async fn poll<T: DeserializeOwned>(&self) -> Result<T> {
        let request = self.request(method::TASKS_GET);
        self.client
            .exchange(&request, |text| reply::result(text))
            .await
    }

    /// Answers some of the task's `inputRequests`, by their keys.
    pub async fn update(&self, responses: &Map<String, Value>) -> Result<()> {
        // Servers ignore keys that are already answered, so this is safe to repeat.
        let (request, responses) = (self.request(method::TASKS_UPDATE), json!(responses));
        let request = request.with(INPUT_RESPONSES, Param::Value(&responses));
        self.client.exchange(&request, reply::success).await
    }

    /// Asks the server to stop the task. It may still end another way.
    pub async fn cancel(&self) -> Result<()> {
        let request = self.request(method::TASKS_CANCEL);
        self.client.exchange(&request, reply::success).await
    }

    /// Polls until the task ends, and answers its questions through the client's handlers.
    ///
    /// It waits out a server that is away for less than the client's timeout.
    pub async fn wait(&self) -> Result<CallToolResult> {
        self.follow(None, false).await
    }

    /// As [`wait`](Self::wait). With `cancel_on_drop`, a wait that fails or is dropped cancels the task.
    pub(super) async fn follow(
        &self,
        show: Option<&OnStatus<'_>>,
        cancel_on_drop: bool,
    ) -> Result<CallToolResult> {
        let cancel = || {
            let task = self.clone();
            let cancel = async move { drop(task.cancel().await) };
            self.client.0.shared.pending_sends.spawn(cancel);
        };
        let mut guard = DropGuard(cancel_on_drop.then_some(cancel));
        let options = &self.client.0.shared.options;
        let (mut answered, mut rounds, mut shown) = (HashSet::new(), 0, None);
        loop {
            let mut state: Value = self.with_retries(|| self.poll()).await?;
            let task = tasks::Task::deserialize(&state).map_err(|error| self.malformed(&error))?;
            let status = Some((task.status, task.status_message.clone()));
            if let Some(show) = show.filter(|_| status != shown) {
                show(&task);
                shown = status;
            }
            if !matches!(task.status, TaskStatus::Working | TaskStatus::InputRequired) {
                guard.disarm();
            }
            match task.status {
                TaskStatus::Working => {}
                TaskStatus::InputRequired => {
                    let questions = state[INPUT_REQUESTS.name].as_object().into_iter().flatten();
                    let new = Vec::from_iter(
                        questions.filter(|(key, _)| answered.insert((*key).clone())),
                    );
                    if !new.is_empty() {
                        if rounds == options.max_rounds {
                            return Err(ClientError::TooManyRounds(rounds));
                        }
                        rounds += 1;
                        let answers = options.handlers.answer_all(new).await?;
                        self.with_retries(|| self.update(&answers)).await?;
                    }
                }
                TaskStatus::Completed => {
                    return reply::completed(state[RESULT.name].take())
                        .map_err(|error| self.malformed(&error));
                }
                TaskStatus::Failed => {
                    let error = Deserialize::deserialize(&state[ERROR.name]);
                    return Err(error.map_or_else(|error| self.malformed(&error), ClientError::Rpc));
                }
                TaskStatus::Cancelled => return Err(ClientError::TaskCancelled(self.id.clone())),
            }
            let suggested = state[POLL_INTERVAL_MS.name].as_u64();
            let interval = suggested.map_or(POLL_INTERVAL, Duration::from_millis);
            sleep(interval.max(SHORTEST_INTERVAL)).await;
        }
    }

    /// Retries until the client's timeout, since a task survives an outage of a replica or store.
    async fn with_retries<T, F: Future<Output = Result<T>>>(
        &self,
        ask: impl Fn() -> F,
    ) -> Result<T> {
        let (started, mut failures) = (Instant::now(), 0);
        loop {
            match ask().await {
                Err(error)
                    if (error.is_transient() || error.code() == Some(codes::INTERNAL_ERROR))
                        && started.elapsed() < self.client.0.shared.options.timeout =>
                {
                    sleep(backoff(failures.min(5))).await;
                    failures += 1;
                }
                outcome => return outcome,
            }
        }
    }

    fn request(&self, method: &'static str) -> Request<'_> {
        Request::repeatable(method).with_text(TASK_ID, &self.id)
    }

    fn malformed(&self, error: &serde_json::Error) -> ClientError {
        let id = &self.id;
        ClientError::Protocol(format!("the state of task {id} is malformed: {error}"))
    }
}
