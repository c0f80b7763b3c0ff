//! Reaches a server while it runs.

use std::fmt;
use std::sync::{Arc, Mutex, Weak};

use super::ServeError;
use crate::Item;
use crate::engine::Engine;
use crate::engine::events::Event;
use crate::item::{Entry, Properties};
use crate::sync::{lock, write};

/// Something that clients may have cached, or be watching.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Change {
    /// The list of tools.
    Tools,
    /// The list of prompts.
    Prompts,
    /// The list of resources, or of their templates.
    Resources,
    /// The contents at this URI.
    Resource(String),
    /// Any of these. A client gets it when its stream was broken for a while, or it fell behind.
    Missed,
}

type Edit = Box<dyn FnOnce(&Engine) -> Result<(), String> + Send>;

enum Link {
    /// Edits wait for the start, so that a task which races it loses none.
    Waiting(Vec<Edit>),
    Running(Weak<Engine>),
}

/// Changes a running server. Get one from [`Server::handle`](crate::Server::handle) or [`Context::server`](crate::Context::server).
///
/// Adding and removing affect this process only, so each replica has to do the same.
#[derive(Clone)]
pub struct ServerHandle(Arc<Mutex<Link>>);

impl ServerHandle {
    pub(super) fn waiting() -> Self {
        Self(Arc::new(Mutex::new(Link::Waiting(Vec::new()))))
    }

    pub(crate) fn running(engine: &Arc<Engine>) -> Self {
        Self(Arc::new(Mutex::new(Link::Running(Arc::downgrade(engine)))))
    }

    pub(super) fn connect(&self, engine: &Arc<Engine>) -> Result<(), String> {
        let mut link = lock(&self.0);
        match std::mem::replace(&mut *link, Link::Running(Arc::downgrade(engine))) {
            Link::Waiting(edits) => edits.into_iter().try_for_each(|edit| edit(engine)),
            Link::Running(_) => Ok(()),
        }
    }

    fn engine(&self) -> Option<Arc<Engine>> {
        match &*lock(&self.0) {
            Link::Running(engine) => engine.upgrade(),
            Link::Waiting(_) => None,
        }
    }

    fn edit(&self, edit: Edit) -> Result<(), String> {
        if let Link::Waiting(edits) = &mut *lock(&self.0) {
            edits.push(edit);
            return Ok(());
        }
        self.engine().map_or(Ok(()), |engine| edit(&engine))
    }

    /// Tells the clients that listen for it.
    pub fn notify(&self, change: Change) {
        if let Some(engine) = self.engine() {
            engine.publish(Event::Changed(change));
        }
    }

    /// Offers more tools, prompts or resources, and announces it. It stops at the first that cannot be served.
    pub fn add(&self, items: impl IntoIterator<Item = impl Into<Item>>) -> Result<(), ServeError> {
        let items: Vec<Item> = items.into_iter().map(Into::into).collect();
        self.edit(Box::new(|engine| add(engine, items)))
            .map_err(ServeError::Setup)
    }

    /// Withdraws a tool if there is one, and announces it. Its running calls finish.
    pub fn remove_tool(&self, name: &str) {
        self.remove(Change::Tools, name.to_owned());
    }

    /// Withdraws a prompt if there is one, and announces it.
    pub fn remove_prompt(&self, name: &str) {
        self.remove(Change::Prompts, name.to_owned());
    }

    /// Withdraws the resource with this URI or URI template if there is one, and announces it.
    pub fn remove_resource(&self, uri: &str) {
        self.remove(Change::Resources, uri.to_owned());
    }

    fn remove(&self, list: Change, id: String) {
        let _cannot_fail = self.edit(Box::new(move |engine| {
            let mut catalog = write(&engine.catalog);
            // A capability, once declared, stays.
            catalog.is_open = true;
            let was_there = match list {
                Change::Tools => catalog.tools.remove(&id),
                Change::Prompts => catalog.prompts.remove(&id),
                _ => catalog.resources.remove(&id) || catalog.templates.remove(&id),
            };
            if was_there {
                engine.publish(Event::Changed(list));
            }
            Ok(())
        }));
    }

    /// Whether the server runs and has not begun to stop, for a readiness route beside `into_router`.
    pub fn is_ready(&self) -> bool {
        self.engine().is_some_and(|engine| engine.is_ready())
    }

    /// Ends open streams and waits for accepted calls, within [`Limits::shutdown`](crate::Limits::shutdown).
    ///
    /// `serve` and `run` then return. With `into_router`, call it from your own shutdown signal,
    /// or open streams keep axum waiting.
    pub async fn shutdown(&self) {
        let _cannot_fail = self.edit(Box::new(|engine| {
            let _ = engine.stopping.set(());
            Ok(())
        }));
        if let Some(engine) = self.engine() {
            engine.shut_down().await;
        }
    }
}

fn add(engine: &Engine, items: Vec<Item>) -> Result<(), String> {
    let mut properties = Properties::default();
    let mut changes = Vec::new();
    let outcome = items.into_iter().try_for_each(|mut item| {
        item.layers.push(engine.layer.clone());
        let entry = Entry::new(item, &mut properties)?;
        let change = write(&engine.catalog).insert(entry)?;
        changes.extend((!changes.contains(&change)).then_some(change));
        Ok(())
    });
    for change in changes {
        engine.publish(Event::Changed(change));
    }
    outcome
}

impl fmt::Debug for ServerHandle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ServerHandle").finish_non_exhaustive()
    }
}
