//! Everything that a server lists, exactly as it lists it.

use anyhow::{Context, Result};
use mcp_lathe::client::{Client, ListKind};
use mcp_lathe::protocol::codes;
use serde::Serialize;
use serde_json::{Value, json};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Catalogue {
    pub server_info: Value,
    pub protocol_version: &'static str,
    pub capabilities: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instructions: Option<String>,
    pub tools: Vec<Value>,
    pub prompts: Vec<Value>,
    pub resources: Vec<Value>,
    pub resource_templates: Vec<Value>,
}

impl Catalogue {
    pub async fn of(client: &Client) -> Result<Self> {
        let server = client.server();
        let capabilities = server.raw["capabilities"].clone();
        let list = async |kind: ListKind| {
            if capabilities.is_object() && capabilities[kind.capability()].is_null() {
                return Ok(Vec::new());
            }
            match client.list(kind).await {
                // Many servers declare resources and yet have no method for templates.
                Err(error) if error.code() == Some(codes::METHOD_NOT_FOUND) => Ok(Vec::new()),
                items => items.with_context(|| format!("{} failed", kind.method())),
            }
        };
        Ok(Self {
            tools: list(ListKind::Tools).await?,
            prompts: list(ListKind::Prompts).await?,
            resources: list(ListKind::Resources).await?,
            resource_templates: list(ListKind::ResourceTemplates).await?,
            server_info: json!(server.info),
            protocol_version: client.revision().as_str(),
            instructions: server.instructions,
            capabilities,
        })
    }

    pub fn items(&self, kind: ListKind) -> &[Value] {
        match kind {
            ListKind::Tools => &self.tools,
            ListKind::Prompts => &self.prompts,
            ListKind::Resources => &self.resources,
            ListKind::ResourceTemplates => &self.resource_templates,
        }
    }

    /// The lists that have any items.
    pub fn lists(&self) -> impl Iterator<Item = (ListKind, &[Value])> {
        let all = ListKind::ALL.map(|kind| (kind, self.items(kind)));
        all.into_iter().filter(|(_, items)| !items.is_empty())
    }

    /// The server's name and version.
    pub fn title(&self) -> String {
        let name = self.server_info["name"]
            .as_str()
            .unwrap_or("Unnamed server");
        format!("{name} {}", text(&self.server_info["version"]))
            .trim_end()
            .to_owned()
    }
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
