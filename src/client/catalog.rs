//! What calls need to know of tools: header parameters, output schemas and hints.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::Instant;

use super::error::{ClientError, Result};
use super::{Client, ListKind};
use crate::types::{CallToolResult, Tool};
use crate::util::sync::lock;
use crate::validate::ResultRules;
use crate::wire::headers::{self, HeaderParameter};

/// Calls go by the last list for this long, so that a `ttlMs` of 0 does not double their number.
/// A definition that turns out to be wrong is fetched again at once.
const LIFETIME: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(super) struct Catalog {
    tools: HashMap<String, Arc<Definition>>,
    /// When it was listed, and in which authorisation context.
    listed: Option<(Instant, u64)>,
    /// Counts expiries, to notice one that came while the list was on its way.
    epoch: u64,
}

impl Catalog {
    pub fn expire(&mut self) {
        self.listed = None;
        self.epoch += 1;
    }
}

#[derive(Default)]
pub(super) struct Definition {
    parameters: Vec<HeaderParameter>,
    output_schema: Option<Value>,
    rules: OnceLock<Result<ResultRules, String>>,
    /// Whether the server calls the tool read-only or idempotent.
    pub claims_repeatable: bool,
}

impl Definition {
    fn of(tool: &Tool, mirrors: bool) -> Result<Self, String> {
        let hints = json!(tool.annotations);
        Ok(Self {
            parameters: match mirrors {
                true => headers::header_parameters(&json!(tool.input_schema))?,
                false => Vec::new(),
            },
            output_schema: tool.output_schema.as_ref().map(|schema| json!(schema)),
            rules: OnceLock::new(),
            claims_repeatable: hints["readOnlyHint"] == true || hints["idempotentHint"] == true,
        })
    }

    /// The `Mcp-Param-*` headers for a call's arguments.
    pub fn mirror(&self, arguments: &[u8]) -> Vec<(String, String)> {
        if self.parameters.is_empty() {
            return Vec::new();
        }
        let arguments: Value = serde_json::from_slice(arguments).unwrap_or_default();
        let header = |parameter: &HeaderParameter| {
            let text = match parameter
                .path
                .iter()
                .fold(&arguments, |value, key| &value[key])
            {
                Value::String(text) => headers::encode(text).into_owned(),
                value @ (Value::Number(_) | Value::Bool(_)) => value.to_string(),
                _ => return None,
            };
            Some((parameter.header.clone(), text))
        };
        self.parameters.iter().filter_map(header).collect()
    }

    /// Says how a successful result breaks the output schema.
    pub fn check(&self, result: &CallToolResult) -> Result<(), String> {
        let Some(schema) = self
            .output_schema
            .as_ref()
            .filter(|_| result.is_error != Some(true))
        else {
            return Ok(());
        };
        let rules = self.rules.get_or_init(|| ResultRules::new(schema.clone()));
        let rules = rules
            .as_ref()
            .map_err(|reason| format!("the schema is unusable: {reason}"))?;
        let content = result
            .structured_content
            .as_ref()
            .ok_or("it has no structuredContent")?;
        rules.check(content)
    }
}

/// Lists the tools, and keeps their definitions for later calls.
pub(super) async fn refresh(client: &Client) -> Result<Vec<Tool>> {
    let catalog = &client.0.hub.catalog;
    let (epoch, context) = (lock(catalog).epoch, client.0.transport.context());
    let (mut tools, refusal) = match client.list::<Tool>(ListKind::Tools).await {
        Ok(tools) => (tools, None),
        // A server may take calls and yet refuse to list.
        Err(error @ ClientError::Rpc(_)) if !error.is_transient() => (Vec::new(), Some(error)),
        Err(error) => return Err(error),
    };
    let connection = client.current();
    let mirrors = connection.link.is_http() && connection.revision.is_modern();
    let mut definitions = HashMap::with_capacity(tools.len());
    tools.retain(|tool| match Definition::of(tool, mirrors) {
        Ok(definition) => {
            definitions.insert(tool.name.clone(), Arc::new(definition));
            true
        }
        Err(reason) => {
            tracing::warn!(tool = ?tool.name, ?reason, "left a tool out of the list");
            false
        }
    });
    let mut catalog = lock(catalog);
    catalog.tools = definitions;
    catalog.listed = (catalog.epoch == epoch).then(|| (Instant::now(), context));
    refusal.map_or(Ok(tools), Err)
}

/// The definition of a tool. One that is not listed, such as an alias, has an empty one.
pub(super) async fn definition(client: &Client, name: &str) -> Result<Arc<Definition>> {
    let catalog = &client.0.hub.catalog;
    let find = |catalog: &Catalog| catalog.tools.get(name).cloned().unwrap_or_default();
    let fresh = || {
        let catalog = lock(catalog);
        let (at, context) = catalog.listed?;
        (context == client.0.transport.context() && at.elapsed() < LIFETIME).then(|| find(&catalog))
    };
    if let Some(definition) = fresh() {
        return Ok(definition);
    }
    let _alone = client.0.listing.lock().await;
    if let Some(definition) = fresh() {
        return Ok(definition);
    }
    match Box::pin(refresh(client)).await {
        Ok(_) | Err(ClientError::Rpc(_)) => Ok(find(&lock(catalog))),
        Err(error) => Err(error),
    }
}
