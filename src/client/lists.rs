//! Listing what a server offers, page by page. Listing tools also fills the catalog.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use mcp_lathe_schema::contract::Contract;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::time::Instant;

use super::catalog::ToolInfo;
use super::error::{ClientError, Result, excerpt};
use super::handle::Client;
use super::reply::{self, Reply};
use super::request::Request;
use crate::types::{Prompt, Resource, ResourceTemplate, Tool};
use crate::util::sync::lock;
use crate::wire::object::{self, paginated_request_params::CURSOR, paginated_result::NEXT_CURSOR};
use crate::wire::{codes, method};

/// Ends a list whose cursors never repeat and never stop.
const MAX_PAGES: usize = 10_000;

/// One of the things that a server lists.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ListKind {
    /// `tools/list`.
    Tools,
    /// `prompts/list`.
    Prompts,
    /// `resources/list`.
    Resources,
    /// `resources/templates/list`.
    ResourceTemplates,
}

impl ListKind {
    /// Every kind.
    pub const ALL: [Self; 4] = [
        Self::Tools,
        Self::Prompts,
        Self::Resources,
        Self::ResourceTemplates,
    ];

    /// The method that lists it.
    pub fn method(self) -> &'static str {
        match self {
            Self::Tools => method::TOOLS_LIST,
            Self::Prompts => method::PROMPTS_LIST,
            Self::Resources => method::RESOURCES_LIST,
            Self::ResourceTemplates => method::RESOURCES_TEMPLATES_LIST,
        }
    }

    /// The member of the result that holds the items.
    pub fn member(self) -> &'static str {
        match self {
            Self::Tools => object::list_tools_result::TOOLS.name,
            Self::Prompts => object::list_prompts_result::PROMPTS.name,
            Self::Resources => object::list_resources_result::RESOURCES.name,
            Self::ResourceTemplates => {
                object::list_resource_templates_result::RESOURCE_TEMPLATES.name
            }
        }
    }

    /// The server capability that offers it.
    pub fn capability(self) -> &'static str {
        match self {
            Self::ResourceTemplates => object::server_capabilities::RESOURCES.name,
            kind => kind.member(),
        }
    }
}

/// Any list's page, with the items still as text so that a malformed one can be skipped.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page<'a> {
    #[serde(
        borrow,
        alias = "prompts",
        alias = "resources",
        alias = "resourceTemplates",
        rename = "tools"
    )]
    items: Vec<&'a RawValue>,
    next_cursor: Option<String>,
}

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
        let mut infos = HashMap::with_capacity(tools.len());
        tools.retain(|tool| match ToolInfo::of(tool, uses_headers) {
            Ok(info) => {
                infos.insert(tool.name.clone(), Arc::new(info));
                true
            }
            Err(reason) => {
                tracing::warn!(tool = ?tool.name, ?reason, "left a tool out of the list");
                false
            }
        });
        let mut catalog = lock(catalog);
        catalog.tools = infos;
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

    /// Every prompt.
    pub async fn list_prompts(&self) -> Result<Vec<Prompt>> {
        self.list(ListKind::Prompts).await
    }

    /// Every resource.
    pub async fn list_resources(&self) -> Result<Vec<Resource>> {
        self.list(ListKind::Resources).await
    }

    /// Every resource template.
    pub async fn list_resource_templates(&self) -> Result<Vec<ResourceTemplate>> {
        self.list(ListKind::ResourceTemplates).await
    }

    /// The items of all pages as any type, such as `serde_json::Value`.
    ///
    /// An item that is no `T` is left out, with a warning in the log.
    pub async fn list<T: DeserializeOwned>(&self, kind: ListKind) -> Result<Vec<T>> {
        let mut cursors = HashSet::new();
        match self.pages(kind, &mut cursors).await {
            // A cursor has gone stale, perhaps in the cache.
            Err(error) if error.code() == Some(codes::INVALID_PARAMS) && !cursors.is_empty() => {
                lock(&self.0.shared.cache).invalidate(|key| key.method == kind.method());
                self.pages(kind, &mut HashSet::new()).await
            }
            outcome => outcome,
        }
    }

    /// What the server said on connecting and everything that it lists, as a contract file holds it.
    pub async fn contract(&self) -> Result<Contract> {
        let server = self.server();
        let mut contract = Contract::new(&server.raw);
        for kind in ListKind::ALL {
            if server.capability(kind.capability()).is_null() {
                continue;
            }
            // The first page carries the cache hints, which a list of items lacks.
            let mut page = match self.request(kind.method(), Value::Null).await {
                // Many servers declare resources and yet have no method for templates.
                Err(error) if error.code() == Some(codes::METHOD_NOT_FOUND) => continue,
                page => page?,
            };
            if page[NEXT_CURSOR.name].is_string() {
                page[kind.member()] = self.list::<Value>(kind).await?.into();
            }
            contract.add_page(&page);
        }
        Ok(contract)
    }

    async fn pages<T: DeserializeOwned>(
        &self,
        kind: ListKind,
        cursors: &mut HashSet<String>,
    ) -> Result<Vec<T>> {
        let method = kind.method();
        let limit = self.0.shared.options.max_message_size;
        let (mut items, mut cursor, mut size) = (Vec::new(), None::<String>, 0);
        loop {
            let mut request = Request::repeatable(method);
            if let Some(cursor) = &cursor {
                request = request.with_text(CURSOR, cursor);
            }
            let read = |text: &str| {
                let page: Page = reply::result(text)?;
                let items = page.items.iter().filter_map(|item| read_item(method, item));
                let items = Vec::<T>::from_iter(items);
                Ok(Reply::Complete((items, page.next_cursor, text.len())))
            };
            let reply = self.cached(&request, cursor.as_deref(), read).await?;
            let (page, next, length) = reply.complete()?;
            items.extend(page);
            size += length;
            let Some(next) = next else {
                return Ok(items);
            };
            let fault = if !cursors.insert(next.clone()) {
                format!("its pages loop at the cursor {:?}", excerpt(&next))
            } else if cursors.len() >= MAX_PAGES {
                format!("it has more than {MAX_PAGES} pages")
            } else if size > limit {
                format!("its pages come to more than {limit} bytes")
            } else {
                cursor = Some(next);
                continue;
            };
            return Err(ClientError::Protocol(format!(
                "{method} does not end: {fault}"
            )));
        }
    }
}

fn read_item<T: DeserializeOwned>(method: &str, item: &RawValue) -> Option<T> {
    serde_json::from_str(item.get())
        .or_else(|_| reply::leniently(serde_json::from_str(item.get())?))
        .inspect_err(|error| {
            tracing::warn!(item = ?excerpt(item.get()), "left a malformed item out of {method}: {error}");
        })
        .ok()
}
