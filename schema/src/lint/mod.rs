//! Finds what real hosts refuse or mangle in the tool definitions of any server.
//!
//! ```
//! let tool = serde_json::json!({
//!     "name": "cart.add",
//!     "inputSchema": { "type": "object", "properties": {} },
//! });
//! let findings = mcp_lathe_schema::lint::tools("shop", [&tool]);
//! assert_eq!(findings[0].rule, "name-characters");
//! ```

mod rules;

use std::collections::HashSet;
use std::fmt::{self, Write};

use serde::Serialize;
use serde_json::Value;

use crate::keywords::{self, Slot};
use crate::resolve::{Resolved, Resolver};

pub use rules::RULES;

/// How much a finding matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Some host refuses the tool or handles it badly.
    Warning,
    /// A widely used host loses the tool, or the whole server.
    Error,
}

/// One thing to avoid in a tool definition.
#[derive(Debug)]
pub struct Rule {
    /// The rule's stable name, such as `type-list`.
    pub id: &'static str,
    /// How much a finding matters.
    pub severity: Severity,
    /// What goes wrong, and where.
    pub explanation: &'static str,
    /// The report or specification behind it.
    pub link: &'static str,
    check: Check,
}

/// What a rule looks at. Its function returns the message of a finding, if there is one.
#[derive(Debug)]
enum Check {
    Tool(fn(&LintedTool<'_>) -> Option<String>),
    /// Sees each subschema of the input schema, with the keyword that holds it: "" at the root.
    InputSchemas(fn(&str, &Value) -> Option<String>),
    /// Sees each property of the input schema, with its references and unions resolved.
    InputProperties(fn(&Resolved) -> Option<String>),
    /// Sees the subschemas of the output schema too.
    AllSchemas(fn(&str, &Value) -> Option<String>),
}

struct LintedTool<'a> {
    server: &'a str,
    name: &'a str,
    definition: &'a Value,
    /// An earlier tool has the same name.
    repeated: bool,
}

/// One place where a tool breaks a rule.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Finding {
    /// The [`Rule::id`].
    pub rule: &'static str,
    /// How much it matters.
    pub severity: Severity,
    /// The tool's name.
    pub tool: String,
    /// The place in its definition, such as `inputSchema.properties.at`; empty for the whole.
    pub path: String,
    /// What is wrong, and the fix.
    pub message: String,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let severity = match self.severity {
            Severity::Error => "error",
            Severity::Warning => "warning",
        };
        let at = if self.path.is_empty() { "" } else { " at " };
        let (rule, tool, path, message) = (self.rule, &self.tool, &self.path, &self.message);
        write!(f, "{severity}[{rule}] tool {tool:?}{at}{path}: {message}")
    }
}

/// Checks the entries of a `tools/list` result from the server called `server_name`.
pub fn tools<'a>(server_name: &str, tools: impl IntoIterator<Item = &'a Value>) -> Vec<Finding> {
    let mut names = HashSet::new();
    let mut findings = Vec::new();
    for definition in tools {
        let name = definition["name"].as_str().unwrap_or_default();
        let tool = LintedTool {
            server: server_name,
            name,
            definition,
            repeated: !names.insert(name),
        };
        let first = findings.len();
        let mut report = |rule: &Rule, path: &str, message: Option<String>| {
            findings.extend(message.map(|message| Finding {
                rule: rule.id,
                severity: rule.severity,
                tool: name.to_owned(),
                path: path.to_owned(),
                message,
            }));
        };
        for rule in RULES {
            if let Check::Tool(check) = rule.check {
                report(rule, "", check(&tool));
            }
        }
        for member in ["inputSchema", "outputSchema"] {
            let (root, is_input) = (&definition[member], member == "inputSchema");
            if !is_input && root.is_null() {
                continue;
            }
            visit(
                root,
                "",
                &mut member.into(),
                &mut |keyword, schema, path| {
                    let is_property = keyword == "properties" && schema.is_object();
                    for rule in RULES {
                        let message = match rule.check {
                            Check::AllSchemas(check) => check(keyword, schema),
                            Check::InputSchemas(check) if is_input => check(keyword, schema),
                            Check::InputProperties(check) if is_input && is_property => {
                                let resolved = Resolver::new(root).resolve(schema);
                                resolved.ok().as_ref().and_then(check)
                            }
                            _ => None,
                        };
                        report(rule, path, message);
                    }
                },
            );
        }
        findings[first..].sort_by(|a, b| a.path.cmp(&b.path));
    }
    findings
}

fn visit(
    schema: &Value,
    keyword: &str,
    path: &mut String,
    callback: &mut dyn FnMut(&str, &Value, &str),
) {
    callback(keyword, schema, path);
    keywords::for_each_subschema(schema, &mut |keyword, slot, child| {
        let length = path.len();
        let _ = match slot {
            Slot::Only => write!(path, ".{keyword}"),
            Slot::Index(index) => write!(path, ".{keyword}[{index}]"),
            Slot::Name(name) => write!(path, ".{keyword}.{}", name.escape_debug()),
        };
        visit(child, keyword, path, callback);
        path.truncate(length);
    });
}

fn has_type(schema: &Value, name: &str) -> bool {
    keywords::strings(schema.get("type")).any(|listed| listed == name)
}
