//! What calls need to know of tools: header parameters, output schemas and hints.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::Instant;

use crate::types::{CallToolResult, Tool};
use crate::validate::ResultRules;
use crate::wire::headers::{self, HeaderParameter};

/// How long calls rely on the last list, so that a `ttlMs` of 0 does not cost a list per call.
/// A definition that turns out to be wrong is fetched again at once.
const LIFETIME: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(super) struct Catalog {
    pub tools: HashMap<String, Arc<ToolInfo>>,
    /// When it was listed, and with which credentials.
    pub listed: Option<(Instant, u64)>,
    /// Counts expiries, to detect one that happens while the list is being fetched.
    pub epoch: u64,
}

impl Catalog {
    /// A tool that is not listed, such as an alias, has an empty entry.
    pub fn get(&self, name: &str) -> Arc<ToolInfo> {
        self.tools.get(name).cloned().unwrap_or_default()
    }

    /// As [`get`](Self::get), if the list is recent and was made with these credentials.
    pub fn get_fresh(&self, name: &str, credentials_id: u64) -> Option<Arc<ToolInfo>> {
        let (at, owner) = self.listed?;
        (owner == credentials_id && at.elapsed() < LIFETIME).then(|| self.get(name))
    }

    pub fn expire(&mut self) {
        self.listed = None;
        self.epoch += 1;
    }
}

#[derive(Default)]
pub(super) struct ToolInfo {
    parameters: Vec<HeaderParameter>,
    output_schema: Option<Value>,
    rules: OnceLock<Result<ResultRules, String>>,
    /// Whether the server calls the tool read-only or idempotent.
    pub claims_repeatable: bool,
}

impl ToolInfo {
    pub fn of(tool: &Tool, uses_headers: bool) -> Result<Self, String> {
        let hints = tool.annotations.clone().unwrap_or_default();
        Ok(Self {
            parameters: match uses_headers {
                true => headers::header_parameters(&json!(tool.input_schema))?,
                false => Vec::new(),
            },
            output_schema: tool.output_schema.as_ref().map(|schema| json!(schema)),
            rules: OnceLock::new(),
            claims_repeatable: hints.read_only_hint == Some(true)
                || hints.idempotent_hint == Some(true),
        })
    }

    /// The `Mcp-Param-*` headers for a call's arguments.
    pub fn param_headers(&self, arguments: &str) -> Vec<(String, String)> {
        if self.parameters.is_empty() {
            return Vec::new();
        }
        let arguments: Value = serde_json::from_str(arguments).unwrap_or_default();
        let header = |parameter: &HeaderParameter| {
            let path = parameter.path.iter();
            let text = match path.fold(&arguments, |value, key| &value[key]) {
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
        let (Some(schema), None | Some(false)) = (&self.output_schema, result.is_error) else {
            return Ok(());
        };
        let rules = self.rules.get_or_init(|| ResultRules::new(schema.clone()));
        match (rules, &result.structured_content) {
            (Err(reason), _) => Err(format!("the schema is unusable: {reason}")),
            (_, None) => Err("it has no structuredContent".into()),
            (Ok(rules), Some(content)) => rules.check(content),
        }
    }
}
