//! The client's side of the tasks extension.

use std::collections::HashSet;
use std::time::Duration;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Map, Value};
use tokio::time::{Instant, sleep};

use super::Client;
use super::connection::Request;
use super::error::{ClientError, Result};
use super::exchange::backoff;
use super::reply;
use crate::types::CallToolResult;
use crate::wire::codes;
use mcp_lathe_schema::tasks::{self, GetTaskResult, TaskStatus};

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
        self.client
            .exchange(&self.request("tasks/get"), |text| reply::result(text))
            .await
    }

    /// Answers some of the task's `inputRequests`, by their keys.
    pub async fn update(&self, responses: &Map<String, Value>) -> Result<()> {
        // Servers ignore keys that are already answered, so this is safe to repeat.
        let mut request = self.request("tasks/update");
        request.params = request.params.with("inputResponses", responses);
        self.client.exchange(&request, acknowledgement).await
    }

    /// Asks the server to stop the task. It may still end another way.
    pub async fn cancel(&self) -> Result<()> {
        self.client
            .exchange(&self.request("tasks/cancel"), acknowledgement)
            .await
    }

    /// Polls until the task ends, and answers its questions through the client's handlers.
    ///
    /// It waits out a server that is away for less than the client's timeout.
    pub async fn wait(&self) -> Result<CallToolResult> {
        self.follow(None, &mut false).await
    }

    /// Like [`wait`](Self::wait), but a task that nobody waits for any longer is cancelled.
    pub(super) async fn follow_or_cancel(
        self,
        show: Option<&OnStatus<'_>>,
    ) -> Result<CallToolResult> {
        struct Abandon {
            task: Task,
            ended: bool,
        }

        impl Drop for Abandon {
            fn drop(&mut self) {
                if !self.ended {
                    let task = self.task.clone();
                    self.task
                        .client
                        .0
                        .hub
                        .farewells
                        .spawn(async move { drop(task.cancel().await) });
                }
            }
        }

        let mut guard = Abandon {
            task: self,
            ended: false,
        };
        guard.task.follow(show, &mut guard.ended).await
    }

    async fn follow(
        &self,
        show: Option<&OnStatus<'_>>,
        ended: &mut bool,
    ) -> Result<CallToolResult> {
        let options = &self.client.0.hub.options;
        let (mut answered, mut rounds, mut shown) = (HashSet::new(), 0, None);
        let request = self.request("tasks/get");
        loop {
            let poll = || {
                self.client
                    .exchange(&request, |text| reply::result::<Value>(text))
            };
            let mut state = self.patiently(poll).await?;
            let task = tasks::Task::deserialize(&state).map_err(|error| self.malformed(&error))?;
            let status = Some((task.status, task.status_message.clone()));
            if let Some(show) = show.filter(|_| status != shown) {
                show(&task);
                shown = status;
            }
            *ended = !matches!(task.status, TaskStatus::Working | TaskStatus::InputRequired);
            match task.status {
                TaskStatus::Working => {}
                TaskStatus::InputRequired => {
                    let questions = state["inputRequests"].as_object().into_iter().flatten();
                    let new = Vec::from_iter(
                        questions.filter(|(key, _)| answered.insert((*key).clone())),
                    );
                    if !new.is_empty() {
                        if rounds == options.max_rounds {
                            return Err(ClientError::TooManyRounds(rounds));
                        }
                        rounds += 1;
                        let answers = options.handlers.answer_all(new).await?;
                        self.patiently(|| self.update(&answers)).await?;
                    }
                }
                TaskStatus::Completed => {
                    return reply::completed(state["result"].take())
                        .map_err(|error| self.malformed(&error));
                }
                TaskStatus::Failed => {
                    let error = Deserialize::deserialize(&state["error"]);
                    return Err(error.map_or_else(|error| self.malformed(&error), ClientError::Rpc));
                }
                TaskStatus::Cancelled => return Err(ClientError::TaskCancelled(self.id.clone())),
            }
            let suggested = state["pollIntervalMs"].as_u64().map(Duration::from_millis);
            sleep(suggested.unwrap_or(POLL_INTERVAL).max(SHORTEST_INTERVAL)).await;
        }
    }

    /// A task outlives a replica, and an outage of the store behind it.
    async fn patiently<T, F: Future<Output = Result<T>>>(&self, ask: impl Fn() -> F) -> Result<T> {
        let (started, mut failures) = (Instant::now(), 0);
        loop {
            match ask().await {
                Err(error)
                    if (error.is_transient() || error.code() == Some(codes::INTERNAL_ERROR))
                        && started.elapsed() < self.client.0.hub.options.timeout =>
                {
                    sleep(backoff(failures.min(5))).await;
                    failures += 1;
                }
                outcome => return outcome,
            }
        }
    }

    fn request(&self, method: &'static str) -> Request<'_> {
        Request::about(method, "taskId", &self.id)
    }

    fn malformed(&self, error: &serde_json::Error) -> ClientError {
        ClientError::Protocol(format!(
            "the state of task {} is malformed: {error}",
            self.id
        ))
    }
}

fn acknowledgement(text: &str) -> Result<()> {
    reply::result::<IgnoredAny>(text).map(drop)
}
