//! What a function and the runner of its task tell each other.

use std::collections::BTreeMap;
use std::future::pending;
use std::sync::{Arc, Mutex};

use serde_json::Value;
use tokio::sync::{Notify, SetOnce, watch};

use super::Tasks;
use super::record::{Question, Record};
use crate::Context;
use crate::call::task::{Takeover, Task};
use crate::util::BoxFuture;
use crate::util::sync::lock;
use crate::util::text::clip;

/// Every write of the record carries the message, and a user has to read it.
const MESSAGE_CHARS: usize = 1_000;

pub(super) struct TaskHandle {
    pub tasks: Arc<Tasks>,
    /// Set when the function asks to become a task.
    wanted: SetOnce<()>,
    /// The task's id, or why there is no task.
    pub(super) settled: SetOnce<Result<String, String>>,
    notes: Mutex<Notes>,
    /// The notes have changed in a way that has to be stored at once.
    pub(super) urgent: Notify,
    pub(super) progressed: Notify,
    /// The client's answers, by the digest of their questions.
    answers: watch::Sender<BTreeMap<String, Value>>,
}

#[derive(Default)]
struct Notes {
    message: Option<String>,
    /// The key and request of each question that is waited for, by its digest.
    awaited: BTreeMap<String, (String, Value)>,
}

/// Withdraws a question when it is dropped.
struct OpenQuestion(Arc<TaskHandle>, String);

impl Drop for OpenQuestion {
    fn drop(&mut self) {
        lock(&self.0.notes).awaited.remove(&self.1);
        self.0.urgent.notify_one();
    }
}

impl Task for TaskHandle {
    fn id(&self) -> Option<&str> {
        self.settled.get()?.as_deref().ok()
    }

    fn start(&self) -> BoxFuture<'_, Result<(), &str>> {
        let _ = self.wanted.set(());
        Box::pin(async {
            let settled = self.settled.wait().await;
            settled.as_ref().map(drop).map_err(String::as_str)
        })
    }

    fn stored(self: Arc<Self>, context: Context) -> BoxFuture<'static, Takeover> {
        Box::pin(async move {
            self.wanted.wait().await;
            match Box::pin(super::start::store(&self, &context)).await {
                Ok(runner) => return runner.into_takeover(),
                Err(error) => drop(self.settled.set(Err(error.message))),
            }
            pending().await
        })
    }

    fn report(&self, message: String) {
        lock(&self.notes).message = Some(clip(&message, MESSAGE_CHARS).into());
        self.progressed.notify_one();
    }

    fn checkpoint(&self) {
        self.urgent.notify_one();
    }

    fn ask(
        self: Arc<Self>,
        key: &str,
        digest: String,
        request: Value,
    ) -> BoxFuture<'static, Value> {
        lock(&self.notes)
            .awaited
            .insert(digest.clone(), (key.to_owned(), request));
        self.urgent.notify_one();
        let (mut answers, question) = (self.answers.subscribe(), OpenQuestion(self, digest));
        Box::pin(async move {
            let OpenQuestion(_, digest) = &question;
            let answers = answers
                .wait_for(|answers| answers.contains_key(digest))
                .await;
            answers.expect("the question keeps the sender alive")[digest].clone()
        })
    }
}

impl TaskHandle {
    pub fn new(tasks: Arc<Tasks>) -> Arc<Self> {
        Arc::new(Self {
            tasks,
            wanted: SetOnce::new(),
            settled: SetOnce::new(),
            notes: Mutex::default(),
            urgent: Notify::new(),
            progressed: Notify::new(),
            answers: watch::Sender::default(),
        })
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
