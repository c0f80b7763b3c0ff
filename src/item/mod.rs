//! Tools, prompts and resources: from the descriptor of a function to an entry in the catalogue.

#[allow(missing_docs, reason = "public only for macro output")]
pub(crate) mod declared;
#[allow(missing_docs, reason = "public only for macro output")]
pub(crate) mod definition;
mod description;
mod entry;
pub(crate) mod finite;
mod input;
#[allow(missing_docs, reason = "public only for macro output")]
pub(crate) mod invocation;
mod listing;
#[allow(missing_docs, reason = "public only for macro output")]
pub(crate) mod named;
pub(crate) mod output;
#[allow(missing_docs, reason = "public only for macro output")]
pub(crate) mod pace;
#[allow(missing_docs, reason = "public only for macro output")]
pub(crate) mod probes;
#[allow(missing_docs, reason = "public only for macro output")]
pub(crate) mod registry;
mod review;
#[allow(missing_docs, reason = "public only for macro output")]
pub(crate) mod template;
mod tool;

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use self::definition::Definition;
use self::description::Description;
pub(crate) use self::entry::Entry;
pub(crate) use self::input::{Properties, enforced_object};
pub(crate) use self::review::review;
pub use self::tool::Tool;
use crate::server::Layer;

/// A tool, prompt or resource to give to a server.
///
/// [`tools!`](crate::tools), [`prompts!`](crate::prompts), [`resources!`](crate::resources) and [`Tool`] make them.
pub struct Item {
    pub(crate) definition: &'static Definition,
    pub(crate) name: String,
    pub(crate) aliases: Vec<String>,
    pub(crate) scopes: Vec<String>,
    /// For a tool that was built at run time, until it becomes an entry.
    pub(crate) supplied: Option<Box<Result<Description, String>>>,
    /// The value that a method is called on, or the closure of a run-time tool.
    pub(crate) receiver: Option<Arc<dyn Any + Send + Sync>>,
    /// The settings of each server that it has passed through, innermost first.
    pub(crate) layers: Vec<Arc<Layer>>,
    /// Why it cannot be served. Builders do not fail, so this waits for the start.
    pub(crate) fault: Option<String>,
}

impl Item {
    pub(crate) fn new(definition: &'static Definition) -> Self {
        let owned = |names: &[&str]| names.iter().map(|&name| name.to_owned()).collect();
        Self {
            definition,
            name: definition.name.to_owned(),
            aliases: owned(definition.aliases),
            scopes: owned(definition.scopes),
            supplied: None,
            receiver: None,
            layers: Vec::new(),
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
        write!(
            f,
            "the {} `{}` ",
            self.definition.kind.noun(),
            self.name.escape_debug()
        )?;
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
