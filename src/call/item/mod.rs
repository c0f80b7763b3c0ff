//! Tools, prompts and resources: from the descriptor of a function to an entry in the catalogue.

#[allow(missing_docs, reason = "public only for macro output")]
pub(crate) mod asyncness;
#[allow(missing_docs, reason = "public only for macro output")]
pub(crate) mod conversion;
#[allow(missing_docs, reason = "public only for macro output")]
pub(crate) mod declared;
#[allow(missing_docs, reason = "public only for macro output")]
pub(crate) mod definition;
mod description;
mod entry;
mod input;
#[allow(missing_docs, reason = "public only for macro output")]
pub(crate) mod invocation;
mod listing;
#[allow(missing_docs, reason = "public only for macro output")]
pub(crate) mod named;
pub(crate) mod output;
#[allow(missing_docs, reason = "public only for macro output")]
pub(crate) mod registry;
mod review;
pub(crate) mod runtime;
mod template;

use std::any::Any;
use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use self::definition::{Definition, ItemKind};
use self::description::Description;
pub(crate) use self::entry::Entry;
pub(crate) use self::input::{Properties, enforced_object};
pub(crate) use self::review::review;
use super::state::ItemSettings;

/// A tool, prompt or resource to give to a server.
///
/// [`tools!`](crate::tools), [`prompts!`](crate::prompts), [`resources!`](crate::resources) make them from annotated functions.
/// [`Tool`](crate::Tool), [`Prompt`](crate::Prompt) and [`Resource`](crate::Resource) build them at run time.
pub struct Item {
    pub(crate) definition: &'static Definition,
    pub(crate) name: String,
    pub(crate) aliases: Vec<String>,
    pub(crate) scopes: Vec<String>,
    uri: Option<Cow<'static, str>>,
    hints: Hints,
    /// For an item that was built at run time, until it becomes an entry.
    pub(crate) supplied: Option<Box<Result<Description, String>>>,
    /// The value that a method is called on, or the closure of an item that was built at run time.
    pub(crate) receiver: Option<Arc<dyn Any + Send + Sync>>,
    /// The settings of each server that it has passed through, innermost first.
    pub(crate) settings: Vec<Arc<ItemSettings>>,
    /// Why it cannot be served. Builders do not fail, so this waits for the start.
    pub(crate) fault: Option<String>,
}

/// A tool's behaviour hints, as its author gave them.
#[derive(Clone, Copy)]
struct Hints {
    read_only: Option<bool>,
    destructive: Option<bool>,
    idempotent: Option<bool>,
    open_world: Option<bool>,
}

impl Item {
    /// Its name, with any prefix from a merge.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its `group` option. Clients do not see it.
    pub fn group(&self) -> Option<&str> {
        self.definition.group
    }

    /// The URI or URI template of a resource.
    pub fn uri(&self) -> Option<&str> {
        self.uri.as_deref()
    }

    /// Whether it is a tool, and not a prompt, resource or method.
    pub fn is_tool(&self) -> bool {
        self.definition.kind == ItemKind::Tool
    }

    /// Whether it changes nothing: a prompt, a resource, or a tool with that hint.
    pub fn is_read_only(&self) -> bool {
        matches!(self.definition.kind, ItemKind::Prompt | ItemKind::Resource)
            || self.hints.read_only == Some(true)
    }

    /// Whether it may destroy data. As in the spec, that holds unless a hint says otherwise.
    pub fn is_destructive(&self) -> bool {
        !self.is_read_only() && self.hints.destructive != Some(false)
    }

    /// Whether it is a tool with the hint that a repeated call has no further effect.
    pub fn is_idempotent(&self) -> bool {
        self.hints.idempotent == Some(true)
    }

    /// Whether it may reach beyond the server. As in the spec, that holds unless a hint says otherwise.
    pub fn is_open_world(&self) -> bool {
        self.hints.open_world != Some(false)
    }

    /// The value from the innermost server that has one.
    pub(crate) fn setting<'a, T>(
        &'a self,
        read: impl Fn(&'a ItemSettings) -> Option<T>,
    ) -> Option<T> {
        self.settings.iter().find_map(|settings| read(settings))
    }

    pub(crate) fn with_receiver(
        definition: &'static Definition,
        receiver: Arc<dyn Any + Send + Sync>,
    ) -> Self {
        Self {
            receiver: Some(receiver),
            ..Self::new(definition)
        }
    }

    pub(crate) fn new(definition: &'static Definition) -> Self {
        let owned = |names: &[&str]| names.iter().map(|&name| name.to_owned()).collect();
        Self {
            definition,
            name: definition.name.to_owned(),
            aliases: owned(definition.aliases),
            scopes: owned(definition.scopes),
            uri: definition.uri.map(Cow::from),
            hints: Hints {
                read_only: definition.read_only,
                destructive: definition.destructive,
                idempotent: definition.idempotent,
                open_world: definition.open_world,
            },
            supplied: None,
            receiver: None,
            settings: Vec::new(),
            fault: None,
        }
    }

    pub(crate) fn faulty(fault: String) -> Self {
        Self {
            fault: Some(fault),
            ..Self::new(&Definition::BLANK)
        }
    }

    pub(crate) fn add_prefix(&mut self, prefix: &str) {
        if self.definition.kind == ItemKind::Method {
            return;
        }
        for name in self.aliases.iter_mut().chain([&mut self.name]) {
            *name = format!("{prefix}_{name}");
        }
        let rename = |described: Box<Result<Description, _>>| {
            Box::new(described.and_then(|it| it.renamed(&self.name)))
        };
        self.supplied = self.supplied.take().map(rename);
    }
}

/// Names the item and where it was declared.
impl fmt::Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (kind, name) = (self.definition.kind.noun(), self.name.escape_debug());
        write!(f, "the {kind} `{name}` ")?;
        match self.definition.place {
            ("", _) => write!(f, "(built at run time)"),
            (file, line) => write!(f, "({file}:{line})"),
        }
    }
}

impl fmt::Debug for Item {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
