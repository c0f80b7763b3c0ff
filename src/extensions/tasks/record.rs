//! What is stored about a task, and how clients see it.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use mcp_lathe_schema::tasks::{Task, TaskStatus};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use crate::call::context::rounds::RequestState;
use crate::util::random;
use crate::wire::json::{JsonBuffer, Raw, write_member};
use crate::wire::object::{
    completed_task, error, failed_task, input_required_task::INPUT_REQUESTS,
};
use crate::wire::{RpcError, codes};
use crate::{Limits, Revision, seal};

/// Clients are asked to poll a tenth of a task's age apart, within these bounds.
const POLL_MS: (u64, u64) = (100, 5_000);

/// Times are Unix milliseconds.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Record {
    pub id: String,
    /// A random version for compare-and-set, new with each write. `None` until the first.
    pub stamp: Option<u64>,
    pub owner: String,
    pub scopes: Vec<String>,
    pub created: u64,
    pub updated: u64,
    pub expires: u64,
    /// The one run of the function that may write to it. `None` while it waits to be taken over.
    pub run: Option<u64>,
    /// How many replicas have died while they ran it.
    pub deaths: u8,
    /// Whether any stream has subscribed to it.
    pub is_followed: bool,
    pub message: Option<String>,
    /// By the key that the client sees. None is removed, so that no key is used twice.
    pub questions: BTreeMap<String, Question>,
    /// What a run on another replica starts with.
    pub memory: Option<RequestState>,
    pub ending: Option<TaskEnd>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Question {
    pub digest: String,
    pub request: Value,
    /// Whether the function waits for the answer.
    pub is_awaited: bool,
    pub answer: Option<Value>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum TaskEnd {
    /// The result as a plain call would have sent it.
    Completed(Box<RawValue>),
    Failed(Value),
    Cancelled,
}

impl TaskEnd {
    pub fn failure(message: impl std::fmt::Display) -> Self {
        Self::Failed(RpcError::new(codes::INTERNAL_ERROR, message).to_json())
    }
}

pub(super) fn now() -> u64 {
    seal::now().as_millis() as u64
}

fn timestamp(time: u64) -> String {
    humantime::format_rfc3339_millis(SystemTime::UNIX_EPOCH + Duration::from_millis(time))
        .to_string()
}

impl Record {
    pub fn new(owner: String, scopes: Vec<String>, limits: &Limits) -> Self {
        let created = now();
        Self {
            id: random::id(),
            stamp: None,
            owner,
            scopes,
            created,
            updated: created,
            expires: created + limits.task_lifetime.as_millis() as u64,
            run: Some(random::number()),
            deaths: 0,
            is_followed: false,
            message: None,
            questions: BTreeMap::new(),
            memory: None,
            ending: None,
        }
    }

    pub fn time_left(&self) -> Duration {
        Duration::from_millis(self.expires.saturating_sub(now()))
    }

    /// Notes a change that clients can see. Another replica's clock may be ahead.
    pub fn touch(&mut self) {
        self.updated = now().max(self.updated);
    }

    /// Returns false if it had ended already, since an ending is final.
    pub fn end(&mut self, ending: &TaskEnd, limits: &Limits) -> bool {
        if self.ending.is_some() {
            return false;
        }
        self.touch();
        self.expires = self.updated + limits.task_retention.as_millis() as u64;
        self.message = match ending {
            TaskEnd::Failed(error) => error[error::MESSAGE.name].as_str().map(str::to_owned),
            _ => None,
        };
        self.questions.clear();
        self.memory = None;
        self.ending = Some(ending.clone());
        true
    }

    pub fn open_questions(&self) -> impl Iterator<Item = (&String, &Question)> {
        let questions = self.questions.iter();
        questions.filter(|(_, question)| question.is_awaited && question.answer.is_none())
    }

    pub fn task(&self) -> Task {
        let status = match self.ending {
            Some(TaskEnd::Completed(_)) => TaskStatus::Completed,
            Some(TaskEnd::Failed(_)) => TaskStatus::Failed,
            Some(TaskEnd::Cancelled) => TaskStatus::Cancelled,
            None if self.open_questions().next().is_some() => TaskStatus::InputRequired,
            None => TaskStatus::Working,
        };
        let tenth = now().saturating_sub(self.created) / 10;
        let ttl = self.expires.saturating_sub(self.created) as i64;
        let poll_interval = tenth.clamp(POLL_MS.0, POLL_MS.1) as i64;
        let (created, updated) = (timestamp(self.created), timestamp(self.updated));
        Task {
            status_message: self.message.clone(),
            poll_interval_ms: self.ending.is_none().then_some(poll_interval),
            ..Task::new(&self.id, status, created, updated, Some(ttl))
        }
    }

    /// Writes the members of its `DetailedTask` into an open object, and closes that.
    pub fn write_details(&self, out: &mut Vec<u8>) {
        for (key, value) in json!(self.task()).as_object().into_iter().flatten() {
            out.put_string(key).put(":").put_value(value).put(",");
        }
        let requests: Map<_, _> = self
            .open_questions()
            .map(|(key, question)| (key.clone(), question.request.clone()))
            .collect();
        let revision = Revision::LATEST;
        match &self.ending {
            Some(TaskEnd::Completed(result)) => {
                write_member(out, revision, completed_task::RESULT, Raw(result.get()))
            }
            Some(TaskEnd::Failed(error)) => write_member(out, revision, failed_task::ERROR, error),
            _ if requests.is_empty() => {}
            _ => write_member(out, revision, INPUT_REQUESTS, Value::from(requests)),
        }
        out.close(b'}');
    }
}
