//! The four lists. A cursor names the last item of its page, so any replica can go on from it.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine as _};
use mcp_lathe_schema::canonical;

use super::route::Request;
use crate::call::catalog::{Catalog, Section, sort_key};
use crate::call::item::Entry;
use crate::call::item::definition::Work;
use crate::call::item::invocation::Invocation;
use crate::call::item::output::Body;
use crate::call::{Call, ServerState, supervise};
use crate::util::buffers;
use crate::util::sync::read;
use crate::wire::json::{Array, Raw, ToJson};
use crate::wire::params::Params;
use crate::wire::projection::project;
use crate::wire::reply::{COMPLETE, Outcome, Received, json_result, respond};
use crate::wire::{CacheHint, RpcError, object};
use crate::{Context, Output, Revision, ToolError};

#[derive(Clone, Copy)]
pub(super) enum List {
    Tools,
    Prompts,
    Resources,
    Templates,
}

impl List {
    /// Cursors hold this, so it stays as it is whatever the schema calls the list.
    fn name(self) -> &'static str {
        match self {
            Self::Tools => "tools",
            Self::Prompts => "prompts",
            Self::Resources => "resources",
            Self::Templates => "resourceTemplates",
        }
    }

    fn section(self, catalog: &Catalog) -> &Section {
        match self {
            Self::Tools => &catalog.tools,
            Self::Prompts => &catalog.prompts,
            Self::Resources => &catalog.resources,
            Self::Templates => &catalog.templates,
        }
    }

    fn cursor_prefix(self) -> String {
        format!("1:{}:", self.name())
    }

    fn cursor_after(self, key: &str) -> String {
        BASE64_URL_SAFE_NO_PAD.encode(self.cursor_prefix() + key)
    }

    fn start(self, params: &Params) -> Result<Bound<String>, RpcError> {
        let cursor = params.get(object::paginated_request_params::CURSOR);
        let Some(cursor) = cursor.text()? else {
            return Ok(Bound::Unbounded);
        };
        let bytes = BASE64_URL_SAFE_NO_PAD.decode(&*cursor).unwrap_or_default();
        let text = String::from_utf8(bytes).unwrap_or_default();
        let key = text.strip_prefix(&self.cursor_prefix());
        key.map(|key| Bound::Excluded(key.into())).ok_or_else(|| {
            RpcError::invalid_params("the cursor is not one of this list's; list again without one")
        })
    }
}

fn hint_of(server: &ServerState, section: &Section) -> CacheHint {
    let hint = section.hint().or(server.item_settings.list_cache);
    hint.unwrap_or(CacheHint::LISTS)
}

/// `rest` holds the sort key and the JSON of each item from the start of the page on.
fn write_page<'a>(
    server: &ServerState,
    list: List,
    mut rest: impl Iterator<Item = (&'a str, &'a str)>,
    hint: CacheHint,
    revision: Revision,
    out: &mut Vec<u8>,
) {
    let page = Vec::from_iter(rest.by_ref().take(server.limits.page_size.max(1)));
    let bytes: usize = page.iter().map(|(_, listing)| listing.len() + 1).sum();
    buffers::reserve(out, bytes + 512);
    let last_before_more = rest.next().and(page.last());
    let cursor = last_before_more.map(|(key, _)| list.cursor_after(key));
    let items = Array(page.iter().map(|(_, listing)| Raw(listing)));
    macro_rules! write_as {
        ($result:ident, $items:ident) => {
            json_result!(
                server.results,
                COMPLETE,
                $result {
                    $items: items,
                    NEXT_CURSOR: cursor.as_deref(),
                    TTL_MS: hint.ttl_ms,
                    CACHE_SCOPE: hint.scope().as_str(),
                }
            )
            .write(out, revision)
        };
    }
    match list {
        List::Tools => write_as!(list_tools_result, TOOLS),
        List::Prompts => write_as!(list_prompts_result, PROMPTS),
        List::Resources => write_as!(list_resources_result, RESOURCES),
        List::Templates => write_as!(list_resource_templates_result, RESOURCE_TEMPLATES),
    }
}

impl Request<'_> {
    fn visible<'s>(
        &self,
        section: &'s Section,
        start: Bound<String>,
    ) -> impl Iterator<Item = (&'s str, &'s str)> {
        let (peer, revision) = (self.peer, self.client.revision);
        let entries = section
            .listed
            .range((start, Bound::Unbounded))
            .filter(move |(_, entry)| peer.sees_everything || peer.may_use(&entry.item.scopes));
        entries.map(move |(key, entry)| (key.as_str(), entry.listing(revision)))
    }

    pub(super) fn list(&self, list: List, out: &mut Vec<u8>) -> Result<Received, RpcError> {
        let start = list.start(self.params)?;
        let catalog = read(&self.server.catalog);
        let section = list.section(&catalog);
        let (server, revision) = (self.server, self.client.revision);
        let kept = section
            .first_page(revision)
            .filter(|_| start == Bound::Unbounded);
        Ok(Received::Replied(respond(self.id, out, |out| {
            if let Some(page) = kept.and_then(OnceLock::get) {
                // With room for what closes the message, which would otherwise move all of it.
                buffers::reserve(out, page.len() + 8);
                out.extend_from_slice(page);
                return Ok(Outcome::Success);
            }
            let (rest, begin) = (self.visible(section, start), out.len());
            write_page(server, list, rest, hint_of(server, section), revision, out);
            kept.inspect(|kept| drop(kept.set(out[begin..].into())));
            Ok(Outcome::Success)
        })))
    }

    pub(super) fn list_resources(&self, out: &mut Vec<u8>) -> Result<Received, RpcError> {
        let start = List::Resources.start(self.params)?;
        let catalog = read(&self.server.catalog);
        let mut listers: Vec<_> = catalog
            .templates
            .listed
            .values()
            .filter(|entry| entry.definition().list.is_some())
            .cloned()
            .collect();
        if listers.is_empty() {
            drop(catalog);
            return self.list(List::Resources, out);
        }
        // Instances come and go with the data, so the list is as fresh as a read of one.
        let hint = listers
            .iter()
            .map(|entry| entry.read_hint())
            .fold(hint_of(self.server, &catalog.resources), CacheHint::and);
        listers.retain(|entry| self.peer.may_use(&entry.item.scopes));
        let fixed = self.visible(&catalog.resources, start.clone());
        let listings = fixed
            .take(self.server.limits.page_size.saturating_add(2))
            .map(|(key, listing)| (key.to_owned(), listing.to_owned()))
            .collect();
        drop(catalog);
        let call = Arc::new(self.call(true)?);
        let work = gather(call.clone(), listers, start, listings, hint);
        let context = Context::new(call, None);
        supervise::run(context, |_| Ok(Work::Async(Box::pin(work))), out)
    }
}

/// Adds the instances that templates list to the `listings` of fixed resources, and writes the page.
async fn gather(
    call: Arc<Call>,
    listers: Vec<Arc<Entry>>,
    start: Bound<String>,
    mut listings: BTreeMap<String, String>,
    hint: CacheHint,
) -> Result<Output, ToolError> {
    let mut instances = BTreeMap::new();
    for entry in listers {
        let Some(list) = entry.definition().list else {
            continue;
        };
        let context = Context::new(call.clone(), Some(entry.clone()));
        let work = list(&Invocation::new(&context, &entry, "{}", None))?.into_future(&context);
        for resource in work.await? {
            instances.insert(sort_key(&resource.name, Some(&resource.uri)), resource);
        }
    }
    let server = &call.server;
    let page = instances
        .range((start, Bound::Unbounded))
        .take(server.limits.page_size.saturating_add(2));
    let (revision, mut out) = (call.client.revision, Vec::new());
    for (key, resource) in page {
        let mut listing = serde_json::json!(resource);
        project(&mut listing, &object::resource::DEFINITION, revision);
        listings.insert(key.clone(), canonical::to_string(&listing));
    }
    let hint = hint.private_if(call.is_personal.load(Ordering::Relaxed));
    let rest = listings.iter().map(|(key, it)| (&**key, &**it));
    write_page(server, List::Resources, rest, hint, revision, &mut out);
    Ok(Output(Body::Written(out)))
}
