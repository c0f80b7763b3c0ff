//! Compares two JSON Schemas by what they accept, through `$ref`, `allOf` and unions.
//!
//! [`schemas`] compares two schemas of one value, and [`revisions`] two sets of definitions such as
//! revisions of the protocol. What cannot be classified counts as breaking both sides.
//!
//! ```
//! use mcp_lathe_schema::diff::{self, Impact};
//! use serde_json::json;
//!
//! let old = json!({ "properties": { "limit": { "type": "integer", "maximum": 100 } } });
//! let new = json!({ "properties": { "limit": { "type": "integer", "maximum": 50 } } });
//! let changes = diff::schemas(&old, &new);
//! assert_eq!(changes[0].to_string(), "limit: `maximum` changed from 100 to 50");
//! assert_eq!(changes[0].impact, Impact::Senders);
//! ```

mod compare;
mod guide;
mod members;
mod revisions;
mod view;

use std::fmt;

use serde::Serialize;
use serde_json::Value;

pub use revisions::{Entry, Guide, NotASchema, Section, revisions};

/// Whom a change breaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Impact {
    /// Both sides, or it is not known.
    Both,
    /// Those who write such values: some that were valid no longer are.
    Senders,
    /// Those who read such values: some may now come that could not before.
    Receivers,
    /// Neither side.
    Neither,
    /// Only prose has changed.
    Wording,
}

impl Impact {
    /// Whether code that writes values by the old schema may fail.
    pub fn breaks_senders(self) -> bool {
        matches!(self, Self::Both | Self::Senders)
    }

    /// Whether code that reads values by the old schema may fail.
    pub fn breaks_receivers(self) -> bool {
        matches!(self, Self::Both | Self::Receivers)
    }

    /// A change to the whole value that has this impact.
    fn change(self, message: impl Into<String>) -> Change {
        Change {
            path: String::new(),
            message: message.into(),
            impact: self,
        }
    }

    fn of(senders: bool, receivers: bool) -> Self {
        match (senders, receivers) {
            (true, true) => Self::Both,
            (true, false) => Self::Senders,
            (false, true) => Self::Receivers,
            (false, false) => Self::Neither,
        }
    }
}

/// One difference between two schemas.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Change {
    /// Its place in a value, such as `rows[].label`; empty for the whole value.
    pub path: String,
    /// What has changed.
    pub message: String,
    /// Whom it breaks.
    pub impact: Impact,
}

impl Change {
    /// The same change, with `step` prepended to its path.
    fn under(mut self, step: &str) -> Self {
        self.path = join(step, &self.path);
        self
    }
}

/// Joins two parts of a path, either of which may be empty.
pub(crate) fn join(outer: &str, inner: &str) -> String {
    let dot = !outer.is_empty() && !inner.is_empty() && !inner.starts_with(['[', '(']);
    format!("{outer}{}{inner}", if dot { "." } else { "" })
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let separator = if self.path.is_empty() { "" } else { ": " };
        write!(f, "{}{separator}{}", self.path, self.message)
    }
}

/// The differences between two root schemas.
pub fn schemas(old: &Value, new: &Value) -> Vec<Change> {
    compare::SchemaComparer::new(old, new, false).compare(old, new)
}

/// Says that `name` was added, removed or changed, with short values.
pub(crate) fn transition(name: &str, old: Option<&Value>, new: Option<&Value>) -> String {
    let brief = |value: Option<&Value>| {
        value
            .map(crate::canonical::to_string)
            .filter(|text| text.len() <= 60)
    };
    match (old, new, brief(old), brief(new)) {
        (.., Some(old), Some(new)) => format!("`{name}` changed from {old} to {new}"),
        (None, .., Some(new)) => format!("`{name}` added: {new}"),
        (None, ..) => format!("`{name}` added"),
        (_, None, ..) => format!("`{name}` removed"),
        _ => format!("`{name}` changed"),
    }
}
