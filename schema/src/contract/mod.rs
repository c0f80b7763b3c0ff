//! Everything that a server lists, as a file to commit and compare.
//!
//! ```
//! use mcp_lathe_schema::contract::{Contract, Severity};
//! use serde_json::json;
//!
//! let mut old = Contract::new(&json!({ "serverInfo": { "name": "shop" } }));
//! let new = old.clone();
//! old.add_page(&json!({ "tools": [{ "name": "order", "inputSchema": { "type": "object" } }] }));
//!
//! let report = old.compare(&new);
//! assert_eq!(report.differences[0].severity, Severity::Breaking);
//! assert_eq!(Contract::parse(&old.to_string()), Ok(old));
//! ```

mod compare;
mod report;

use std::fmt;

use serde_json::{Map, Value, json};

use crate::keywords::{elements, entries};
use crate::{canonical, lint};

pub use report::{Difference, Report, Severity};

/// The usual name of a contract file.
pub const FILE_NAME: &str = "mcp-contract.json";

/// The member that marks a file as a contract, and holds the version of its format.
const VERSION_KEY: &str = "contractVersion";
const VERSION: u64 = 1;

/// One of the lists that a server has.
struct ListSpec {
    /// Its member, in results and in the file.
    member: &'static str,
    /// The member that identifies an item.
    key: &'static str,
    noun: &'static str,
}

const LISTS: [ListSpec; 4] = [
    ListSpec {
        member: "tools",
        key: "name",
        noun: "tool",
    },
    ListSpec {
        member: "prompts",
        key: "name",
        noun: "prompt",
    },
    ListSpec {
        member: "resources",
        key: "uri",
        noun: "resource",
    },
    ListSpec {
        member: "resourceTemplates",
        key: "uriTemplate",
        noun: "resource template",
    },
];

/// What a server offers its callers. It displays as the text of its file.
///
/// The server's version is left out, so that a release alone changes nothing.
#[derive(Clone, Debug, PartialEq)]
pub struct Contract(Value);

/// Why a file is not a usable contract.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ContractError(String);

impl fmt::Display for ContractError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for ContractError {}

impl Contract {
    /// Starts a contract from the result of `server/discover` or `initialize`.
    pub fn new(discovery: &Value) -> Self {
        let info = discovery.get("serverInfo");
        let info = info.unwrap_or(&discovery["_meta"]["io.modelcontextprotocol/serverInfo"]);
        let mut server = info.as_object().cloned().unwrap_or_default();
        server.remove("version");
        let members = ["capabilities", "instructions", "supportedVersions"];
        server.extend(pick(discovery, &members));
        Self(json!({ VERSION_KEY: VERSION, "server": server }))
    }

    /// Adds the result of `tools/list`, `prompts/list`, `resources/list` or
    /// `resources/templates/list`.
    pub fn add_page(&mut self, result: &Value) {
        for list in &LISTS {
            for item in elements(&result[list.member]) {
                let mut item = item.as_object().cloned().unwrap_or_default();
                let key = item.remove(list.key).unwrap_or_default();
                self.0[list.member][key.as_str().unwrap_or_default()] = item.into();
            }
            let hints = pick(result, &["cacheScope", "ttlMs"]);
            if result.get(list.member).is_some()
                && self.0.get(list.member).is_some()
                && !hints.is_empty()
            {
                self.0["cacheHints"][list.member] = hints.into();
            }
        }
    }

    /// Whether a JSON document says that it is a contract.
    pub fn is_contract(document: &Value) -> bool {
        document.get(VERSION_KEY).is_some()
    }

    /// Reads the text of a contract file.
    pub fn parse(text: &str) -> Result<Self, ContractError> {
        let document = serde_json::from_str(text.trim_start_matches('\u{feff}'));
        Self::from_value(
            document.map_err(|error| ContractError(format!("it is not JSON: {error}")))?,
        )
    }

    /// Reads a contract file that is already parsed.
    pub fn from_value(document: Value) -> Result<Self, ContractError> {
        match document.get(VERSION_KEY) {
            Some(version) if version.as_f64() == Some(VERSION as f64) => {}
            Some(version) => {
                return Err(ContractError(format!(
                    "its `{VERSION_KEY}` is {version}, and this release of mcp-lathe reads {VERSION}"
                )));
            }
            None => return Err(ContractError(format!("it has no `{VERSION_KEY}`"))),
        }
        for (member, value) in entries(&document) {
            let holds_objects = value
                .as_object()
                .is_some_and(|m| m.values().all(Value::is_object));
            let is_list = LISTS.iter().any(|list| list.member == member);
            match member.as_str() {
                VERSION_KEY => {}
                "server" if value.is_object() => {}
                _ if holds_objects && (is_list || member == "cacheHints") => {}
                _ => {
                    return Err(ContractError(format!(
                        "its member {member:?} is unknown or malformed"
                    )));
                }
            }
        }
        Ok(Self(document))
    }

    /// What changes for callers when `new` replaces this contract.
    pub fn compare(&self, new: &Self) -> Report {
        Report::new(compare::contracts(&self.0, &new.0))
    }

    /// The tools, as `tools/list` gives them.
    pub fn tools(&self) -> Vec<Value> {
        let named = |(name, tool): (&String, &Value)| {
            let mut tool = tool.clone();
            tool["name"] = name.as_str().into();
            tool
        };
        entries(&self.0["tools"]).map(named).collect()
    }

    /// The portability problems of the tools.
    pub fn lint(&self) -> Vec<lint::Finding> {
        let server = self.0["server"]["name"].as_str().unwrap_or_default();
        lint::tools(server, &self.tools())
    }
}

impl fmt::Display for Contract {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", canonical::to_string_pretty(&self.0))
    }
}

fn pick(object: &Value, members: &[&str]) -> Map<String, Value> {
    members
        .iter()
        .filter_map(|&member| Some((member.into(), object.get(member)?.clone())))
        .collect()
}
