//! Sampling, roots and logging, which 2026-07-28 deprecates.

use mcp_lathe_schema::canonical;
use serde::Serialize;
use serde_json::json;

use super::ask::Question;
use super::{Answer, Context, InputError};
use crate::engine::capabilities::Capability;
use crate::engine::reply::notification;
use crate::types::{
    CreateMessageRequestParams, CreateMessageResult, ListRootsResult, LoggingLevel, Root,
};

impl Context {
    /// Asks the client's model. It takes rounds as [`elicit`](Self::elicit) does.
    #[deprecated(
        note = "MCP 2026-07-28 deprecates sampling; call your model provider's API directly"
    )]
    pub fn sample(
        &self,
        key: &str,
        params: CreateMessageRequestParams,
    ) -> Answer<CreateMessageResult> {
        let params = json!(params);
        let wanted = [
            (Capability::Sampling, true),
            (
                Capability::SamplingTools,
                params.get("tools").or(params.get("toolChoice")).is_some(),
            ),
            (
                Capability::SamplingContext,
                params
                    .get("includeContext")
                    .is_some_and(|which| which != "none"),
            ),
        ];
        let needs = wanted
            .into_iter()
            .filter(|(_, is)| *is)
            .map(|(need, _)| need)
            .collect();
        let question = check_tool_turns(&params).map(|()| Question {
            method: "sampling/createMessage",
            params: canonical::to_string(&params),
            needs,
        });
        Box::pin(self.ask(key, question))
    }

    /// Asks for the client's roots. It takes rounds as [`elicit`](Self::elicit) does.
    #[deprecated(
        note = "MCP 2026-07-28 deprecates roots; take paths as tool parameters, resource URIs or configuration"
    )]
    pub fn roots(&self, key: &str) -> Answer<Vec<Root>> {
        let question = Question {
            method: "roots/list",
            params: "{}".into(),
            needs: vec![Capability::Roots],
        };
        let answer = self.ask::<ListRootsResult>(key, Ok(question));
        Box::pin(async { Ok(answer.await?.roots) })
    }

    /// Sends a log message to a client that wants this level. The server needs [`client_logging`](crate::Server::client_logging).
    #[deprecated(
        note = "MCP 2026-07-28 deprecates logging; use `tracing`, which goes to stderr or OpenTelemetry"
    )]
    pub fn log(&self, level: LoggingLevel, data: impl Serialize) {
        let call = &self.call;
        if !call.engine.client_logging {
            return tracing::warn!("`ctx.log` sends nothing without `Server::client_logging`");
        }
        let chosen = || {
            call.client
                .session
                .and_then(|session| call.engine.switchboard.log_level(session))
        };
        let least = if self.revision().is_modern() {
            call.log_level
        } else {
            chosen().or(Some(LoggingLevel::Info))
        };
        if call.peer.accepts_stream && least.is_some_and(|least| severity(level) >= severity(least))
        {
            let data = serde_json::to_value(data).unwrap_or_else(|error| error.to_string().into());
            let message = notification(
                "notifications/message",
                &json!({"level": level, "logger": self.name(), "data": data}),
            );
            call.unless_over(|outlet| outlet.offer(&message));
        }
    }
}

fn severity(level: LoggingLevel) -> Option<usize> {
    use LoggingLevel::{Alert, Critical, Debug, Emergency, Error, Info, Notice, Warning};
    [
        Debug, Info, Notice, Warning, Error, Critical, Alert, Emergency,
    ]
    .iter()
    .position(|other| *other == level)
}

/// After a message that uses tools, the next must hold their results and nothing else.
fn check_tool_turns(params: &serde_json::Value) -> Result<(), InputError> {
    let mut awaited = Vec::new();
    for message in params["messages"].as_array().into_iter().flatten() {
        let blocks = message["content"]
            .as_array()
            .map_or(std::slice::from_ref(&message["content"]), Vec::as_slice);
        let ids = |kind: &str, key: &str| {
            let mut ids: Vec<_> = blocks
                .iter()
                .filter(|block| block["type"] == kind)
                .map(|block| block[key].to_string())
                .collect();
            ids.sort();
            ids
        };
        let results = ids("tool_result", "toolUseId");
        if results != awaited || (!results.is_empty() && results.len() < blocks.len()) {
            awaited = vec![String::new()];
            break;
        }
        awaited = ids("tool_use", "id");
    }
    if awaited.is_empty() {
        return Ok(());
    }
    Err(InputError::Failed(
        "each use of tools must be followed by a message with their results alone".into(),
    ))
}
