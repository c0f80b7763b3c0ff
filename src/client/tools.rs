//! Listing tools, which also fills the catalog that calls consult.

use std::collections::HashMap;
use std::sync::Arc;

use tokio::time::Instant;

use super::catalog::ToolInfo;
use super::error::{ClientError, Result};
use super::handle::Client;
use super::lists::ListKind;
use crate::types::Tool;
use crate::util::sync::lock;

impl Client {
    /// Every tool. On HTTP, those whose `x-mcp-header` breaks the spec's rules are left out.
    pub async fn list_tools(&self) -> Result<Vec<Tool>> {
        let catalog = &self.0.shared.catalog;
        let (epoch, credentials_id) = (lock(catalog).epoch, self.0.transport.credentials_id());
        let (mut tools, refusal) = match self.list::<Tool>(ListKind::Tools).await {
            Ok(tools) => (tools, None),
            // A server may take calls and yet refuse to list.
            Err(error @ ClientError::Rpc(_)) if !error.is_transient() => (Vec::new(), Some(error)),
            Err(error) => return Err(error),
        };
        let connection = self.current();
        let uses_headers = connection.channel.is_http() && connection.revision.is_modern();
        let mut definitions = HashMap::with_capacity(tools.len());
        tools.retain(|tool| match ToolInfo::of(tool, uses_headers) {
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
        catalog.listed = (catalog.epoch == epoch).then(|| (Instant::now(), credentials_id));
        refusal.map_or(Ok(tools), Err)
    }

    /// What the catalog knows of a tool. Lists the tools first if the catalog is stale.
    pub(super) async fn tool_info(&self, name: &str) -> Result<Arc<ToolInfo>> {
        let catalog = &self.0.shared.catalog;
        let fresh = || lock(catalog).get_fresh(name, self.0.transport.credentials_id());
        if let Some(info) = fresh() {
            return Ok(info);
        }
        let _guard = self.0.listing.lock().await;
        if let Some(info) = fresh() {
            return Ok(info);
        }
        match Box::pin(self.list_tools()).await {
            Ok(_) | Err(ClientError::Rpc(_)) => Ok(lock(catalog).get(name)),
            Err(error) => Err(error),
        }
    }
}
