//! Why a server does not serve.

use std::{fmt, io};

/// Why a server could not start, or had to stop.
#[derive(Debug)]
#[non_exhaustive]
pub enum ServeError {
    /// What it offers, or how it is set up, is wrong. Each line names one cause.
    Setup(String),
    /// The operating system refused.
    Io {
        /// What was being done.
        action: String,
        /// The refusal.
        source: io::Error,
    },
}

impl ServeError {
    pub(crate) fn io(action: impl Into<String>) -> impl FnOnce(io::Error) -> Self {
        |source| Self::Io {
            action: action.into(),
            source,
        }
    }
}

impl fmt::Display for ServeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Setup(causes) => f.write_str(causes),
            Self::Io { action, source } => write!(f, "could not {action}: {source}"),
        }
    }
}

impl std::error::Error for ServeError {}
