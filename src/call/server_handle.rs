//! Reaches a server while it runs.

use std::fmt;
use std::sync::{Arc, Mutex, Weak};

use super::ServerState;
use super::item::{Entry, Properties};
use crate::backend::message::Event;
use crate::util::sync::{lock, write};
use crate::{Change, Item, ServeError};

type Edit = Box<dyn FnOnce(&ServerState) -> Result<(), String> + Send>;

enum Connection {
    /// Edits wait for the start, so that a task which races it loses none.
    Waiting(Vec<Edit>),
    Running(Weak<ServerState>),
}

/// Changes a running server. Get one from [`Server::handle`](crate::Server::handle) or [`Context::server`](crate::Context::server).
///
/// Adding and removing affect this process only, so each replica has to do the same.
#[derive(Clone)]
pub struct ServerHandle(Arc<Mutex<Connection>>);

impl ServerHandle {
    pub(crate) fn waiting() -> Self {
        Self(Arc::new(Mutex::new(Connection::Waiting(Vec::new()))))
    }

    pub(crate) fn running(server: &Arc<ServerState>) -> Self {
        let connection = Connection::Running(Arc::downgrade(server));
        Self(Arc::new(Mutex::new(connection)))
    }

    pub(crate) fn connect(&self, server: &Arc<ServerState>) -> Result<(), String> {
        let mut connection = lock(&self.0);
        let running = Connection::Running(Arc::downgrade(server));
        match std::mem::replace(&mut *connection, running) {
            Connection::Waiting(edits) => edits.into_iter().try_for_each(|edit| edit(server)),
            Connection::Running(_) => Ok(()),
        }
    }

    fn server(&self) -> Option<Arc<ServerState>> {
        match &*lock(&self.0) {
            Connection::Running(server) => server.upgrade(),
            Connection::Waiting(_) => None,
        }
    }

    fn edit(&self, edit: Edit) -> Result<(), String> {
        if let Connection::Waiting(edits) = &mut *lock(&self.0) {
            edits.push(edit);
            return Ok(());
        }
        self.server().map_or(Ok(()), |server| edit(&server))
    }

    /// Tells the clients that listen for it.
    pub fn notify(&self, change: Change) {
        if let Some(server) = self.server() {
            server.publish(Event::Changed(change));
        }
    }

    /// Offers more tools, prompts or resources, and announces it. It stops at the first that cannot be served.
    pub fn add(&self, items: impl IntoIterator<Item = impl Into<Item>>) -> Result<(), ServeError> {
        let items: Vec<Item> = items.into_iter().map(Into::into).collect();
        self.edit(Box::new(|server| add(server, items)))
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
        let _cannot_fail = self.edit(Box::new(move |server| {
            let mut catalog = write(&server.catalog);
            // A capability, once declared, stays.
            catalog.is_open = true;
            let was_there = match list {
                Change::Tools => catalog.tools.remove(&id),
                Change::Prompts => catalog.prompts.remove(&id),
                _ => catalog.resources.remove(&id) || catalog.templates.remove(&id),
            };
            if was_there {
                server.publish(Event::Changed(list));
            }
            Ok(())
        }));
    }

    /// Whether the server runs and has not begun to stop, for a readiness route beside `into_router`.
    pub fn is_ready(&self) -> bool {
        self.server().is_some_and(|server| server.is_ready())
    }

    /// Ends open streams and waits for accepted calls, within [`Limits::shutdown`](crate::Limits::shutdown).
    ///
    /// `serve` and `run` then return. With `into_router`, call it from your own shutdown signal,
    /// or open streams keep axum waiting.
    pub async fn shutdown(&self) {
        let _cannot_fail = self.edit(Box::new(|server| {
            let _ = server.stopping.set(());
            Ok(())
        }));
        if let Some(server) = self.server() {
            server.shut_down().await;
        }
    }
}

fn add(server: &ServerState, items: Vec<Item>) -> Result<(), String> {
    let mut properties = Properties::default();
    let mut changes = Vec::new();
    let outcome = items.into_iter().try_for_each(|mut item| {
        item.settings.push(server.item_settings.clone());
        let entry = Entry::new(item, &mut properties)?;
        let change = write(&server.catalog).insert(entry)?;
        changes.extend(change.filter(|it| !changes.contains(it)));
        Ok(())
    });
    for change in changes {
        server.publish(Event::Changed(change));
    }
    outcome
}

impl fmt::Debug for ServerHandle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ServerHandle").finish_non_exhaustive()
    }
}
