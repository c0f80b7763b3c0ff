//! Sampling, roots and logging, which 2026-07-28 deprecates.

use mcp_lathe_schema::canonical;
use serde::Serialize;
use serde_json::json;

use super::ask::Question;
use super::{Answer, Context, InputError};
use crate::types::{
    self, CreateMessageRequestParams, CreateMessageResult, ListRootsResult, LoggingLevel, Root,
};
use crate::wire::capabilities::Capability;
use crate::wire::json::json_object;
use crate::wire::object::{
    create_message_request_params, sampling_message, tool_result_content, tool_use_content,
};
use crate::wire::reply::notification;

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
        let uses_tools = params.tools.is_some() || params.tool_choice.is_some();
        let uses_context = params
            .include_context
            .is_some_and(|it| it.as_str() != "none");
        let mut needs = vec![Capability::Sampling];
        needs.extend(uses_tools.then_some(Capability::SamplingTools));
        needs.extend(uses_context.then_some(Capability::SamplingContext));
        let params = json!(params);
        let question = check_tool_results(&params).map(|()| Question {
            method: types::CreateMessageRequest::METHOD,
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
            method: types::ListRootsRequest::METHOD,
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
        if !call.server.client_logging {
            return tracing::warn!("`ctx.log` sends nothing without `Server::client_logging`");
        }
        let chosen = || call.server.events.log_level(call.client.session?);
        let least = if self.revision().is_modern() {
            call.log_level
        } else {
            chosen().or(Some(LoggingLevel::Info))
        };
        if call.peer.accepts_stream && least.is_some_and(|least| severity(level) >= severity(least))
        {
            let data = serde_json::to_value(data).unwrap_or_else(|error| error.to_string().into());
            let params = json_object!(logging_message_notification_params {
                LEVEL: level.as_str(),
                LOGGER: self.name(),
                DATA: data
            });
            let message = notification(
                types::LoggingMessageNotification::METHOD,
                params,
                self.revision(),
            );
            call.send_before_reply(|queue| queue.offer(&message));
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
fn check_tool_results(params: &serde_json::Value) -> Result<(), InputError> {
    let mut awaited = Vec::new();
    let messages = params[create_message_request_params::MESSAGES.name].as_array();
    for message in messages.into_iter().flatten() {
        let content = &message[sampling_message::CONTENT.name];
        let blocks = content
            .as_array()
            .map_or(std::slice::from_ref(content), Vec::as_slice);
        let ids = |kind: &str, key: &str| {
            let mut ids: Vec<_> = blocks
                .iter()
                .filter(|block| block[tool_use_content::TYPE.name] == kind)
                .map(|block| block[key].to_string())
                .collect();
            ids.sort();
            ids
        };
        let results = ids(
            types::ToolResultContent::TYPE,
            tool_result_content::TOOL_USE_ID.name,
        );
        if results != awaited || (!results.is_empty() && results.len() < blocks.len()) {
            awaited = vec![String::new()];
            break;
        }
        awaited = ids(types::ToolUseContent::TYPE, tool_use_content::ID.name);
    }
    if awaited.is_empty() {
        return Ok(());
    }
    Err(InputError::Failed(
        "each use of tools must be followed by a message with their results alone".into(),
    ))
}
