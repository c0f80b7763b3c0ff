use std::fmt;
use std::time::Duration;

use super::tool_result::ToolResultExt;
use crate::types::{self, CallToolResult};

pub(super) type Result<T, E = ClientError> = std::result::Result<T, E>;

/// Why a request has no result.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum ClientError {
    /// The server answered with a JSON-RPC error.
    Rpc(Box<types::Error>),
    /// The tool ran and reported an error. Only [`Call::output`](super::Call::output) returns this.
    Tool(Box<CallToolResult>),
    /// The server answered with an HTTP error that holds no JSON-RPC error.
    Http {
        /// The status code.
        status: u16,
        /// The start of the body.
        body: String,
    },
    /// The server wants credentials, or better ones.
    Unauthorized {
        /// 401 or 403.
        status: u16,
        /// The `WWW-Authenticate` header.
        challenge: String,
    },
    /// OAuth did not yield a token.
    Login(String),
    /// The request did not reach the server, so nothing ran.
    Unreachable(String),
    /// The connection broke during a request that is safe to repeat, and went on breaking.
    Disconnected(String),
    /// The connection broke during a request that is not safe to repeat. It may have taken effect.
    OutcomeUnknown(String),
    /// No answer came in time. The request was cancelled, but may have taken effect.
    TimedOut {
        /// The request's method.
        method: String,
        /// How long the client waited.
        after: Duration,
        /// The end of what a child process printed, on lines of its own.
        output: String,
    },
    /// The server sent something that the protocol does not allow, or that is over a limit.
    Protocol(String),
    /// A tool ran, but its structured result fits neither its output schema nor the type asked for.
    InvalidOutput(String),
    /// The server asked for input that the client could not give.
    Input(String),
    /// The server still asked for input after this many rounds.
    TooManyRounds(u32),
    /// The task with this id was cancelled.
    TaskCancelled(String),
    /// The client was used wrongly: a bad URL, header or argument, or a closed client.
    Usage(String),
}

impl ClientError {
    /// The code of a JSON-RPC error.
    pub fn code(&self) -> Option<i64> {
        match self {
            Self::Rpc(error) => error.code.try_into().ok(),
            _ => None,
        }
    }

    /// Whether the same request may well succeed a little later.
    pub(super) fn is_transient(&self) -> bool {
        match self {
            Self::Unreachable(_) | Self::Disconnected(_) | Self::TimedOut { .. } => true,
            Self::Http { status, .. } => matches!(status, 408 | 429 | 502..=504),
            _ => self.code() == Some(crate::wire::codes::BUSY),
        }
    }
}

impl fmt::Display for ClientError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Rpc(error) => write!(f, "the server answered {}: {}", error.code, error.message),
            Self::Tool(result) => write!(f, "the tool failed: {}", result.text()),
            Self::Http { status, body } if body.is_empty() => {
                write!(f, "the server answered HTTP {status}")
            }
            Self::Http { status, body } => write!(f, "the server answered HTTP {status}: {body}"),
            Self::Unauthorized { status, challenge } => {
                let answer = format!("HTTP {status} {challenge}");
                write!(f, "the server wants authorisation ({})", answer.trim_end())
            }
            Self::Login(reason) => write!(f, "cannot log in: {reason}"),
            Self::OutcomeUnknown(reason) => {
                write!(f, "the request may or may not have taken effect: {reason}")
            }
            Self::TimedOut {
                method,
                after,
                output,
            } => write!(f, "no answer to {method} within {after:?}{output}"),
            Self::TooManyRounds(rounds) => {
                write!(f, "the server still asks for input after {rounds} rounds")
            }
            Self::TaskCancelled(id) => write!(f, "task {id} was cancelled"),
            Self::Unreachable(reason)
            | Self::Disconnected(reason)
            | Self::Protocol(reason)
            | Self::InvalidOutput(reason)
            | Self::Input(reason)
            | Self::Usage(reason) => f.write_str(reason),
        }
    }
}

impl std::error::Error for ClientError {}

pub(super) fn too_large(limit: usize) -> String {
    format!("the server sent a message of more than {limit} bytes")
}

/// Shortens text from the server, to quote it in an error message.
pub(super) fn excerpt(text: &str) -> String {
    const LENGTH: usize = 400;
    let text = text.trim();
    if text.len() <= LENGTH {
        return text.to_owned();
    }
    format!("{}…", &text[..text.floor_char_boundary(LENGTH)])
}
