//! The four lists. A cursor names the last item of its page, so any replica can go on from it.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine as _};

use super::call::Call;
use super::catalog::{Catalog, Section, sort_key};
use super::dispatch::{Received, Request};
use super::reply::{Fault, JsonBuffer, respond};
use super::{Engine, results};
use crate::item::Entry;
use crate::item::invocation::Invocation;
use crate::server::CacheHint;
use crate::sync::read;
use crate::{Context, Revision, ToolError};

#[derive(Clone, Copy)]
pub(super) enum List {
    Tools,
    Prompts,
    Resources,
    Templates,
}

impl List {
    fn member(self) -> &'static str {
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
        format!("1:{}:", self.member())
    }

    fn cursor_after(self, key: &str) -> String {
        BASE64_URL_SAFE_NO_PAD.encode(self.cursor_prefix() + key)
    }

    fn start(self, cursor: Option<&str>) -> Result<Bound<String>, Fault> {
        let Some(cursor) = cursor else {
            return Ok(Bound::Unbounded);
        };
        let text = BASE64_URL_SAFE_NO_PAD
            .decode(cursor)
            .ok()
            .and_then(|bytes| String::from_utf8(bytes).ok());
        text.and_then(|text| {
            Some(Bound::Excluded(
                text.strip_prefix(&self.cursor_prefix())?.to_owned(),
            ))
        })
        .ok_or_else(|| {
            Fault::invalid_params("the cursor is not one of this list's; list again without one")
        })
    }
}

impl Engine {
    fn hint_of(&self, section: &Section) -> CacheHint {
        section
            .hint()
            .or(self.layer.list_cache)
            .unwrap_or(CacheHint::LISTS)
    }

    /// `rest` holds the sort key and the JSON of each item from the start of the page on.
    fn write_page<'a>(
        &self,
        list: List,
        mut rest: impl Iterator<Item = (&'a str, &'a str)>,
        hint: CacheHint,
        revision: Revision,
        out: &mut Vec<u8>,
    ) {
        let page: Vec<_> = rest.by_ref().take(self.limits.page_size.max(1)).collect();
        crate::buffers::reserve(
            out,
            page.iter()
                .map(|(_, listing)| listing.len() + 1)
                .sum::<usize>()
                + 512,
        );
        self.open_result(revision, out)
            .put_string(list.member())
            .put(":[");
        page.iter()
            .fold(&mut *out, |out, (_, listing)| out.put(listing).put(","))
            .close(b']')
            .put(",");
        if let (Some((last, _)), Some(_)) = (page.last(), rest.next()) {
            out.put(r#""nextCursor":"#)
                .put_string(&list.cursor_after(last))
                .put(",");
        }
        hint.write(revision, out);
        out.close(b'}');
    }
}

/// Fixed resources and listed instances, by sort key, from the start of the page on.
struct Gathered {
    listings: BTreeMap<String, String>,
    hint: CacheHint,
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

    pub(super) fn list(&self, list: List, out: &mut Vec<u8>) -> Result<Received, Fault> {
        let start = list.start(self.params.cursor.as_deref())?;
        let catalog = read(&self.engine.catalog);
        let section = list.section(&catalog);
        let (engine, revision) = (self.engine, self.client.revision);
        let kept = section
            .first_page(revision)
            .filter(|_| start == Bound::Unbounded);
        Ok(Received::Replied(respond(self.id, out, |out| {
            if let Some(page) = kept.and_then(OnceLock::get) {
                // With room for what closes the message, which would otherwise move all of it.
                crate::buffers::reserve(out, page.len() + 8);
                out.extend_from_slice(page);
                return Ok(());
            }
            let (rest, begin) = (self.visible(section, start), out.len());
            engine.write_page(list, rest, engine.hint_of(section), revision, out);
            kept.inspect(|kept| drop(kept.set(out[begin..].into())));
            Ok(())
        })))
    }

    pub(super) fn list_resources(&self, out: &mut Vec<u8>) -> Result<Received, Fault> {
        let start = List::Resources.start(self.params.cursor.as_deref())?;
        let catalog = read(&self.engine.catalog);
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
            .fold(self.engine.hint_of(&catalog.resources), CacheHint::and);
        listers.retain(|entry| self.peer.may_use(&entry.item.scopes));
        let fixed = self.visible(&catalog.resources, start.clone());
        let listings = fixed
            .take(self.engine.limits.page_size.saturating_add(2))
            .map(|(key, listing)| (key.to_owned(), listing.to_owned()))
            .collect();
        drop(catalog);
        let call = Arc::new(Call::new(self, true)?);
        let work = gather(call.clone(), listers, start, Gathered { listings, hint });
        self.run(
            Context::new(call, None),
            |_| Ok(Box::pin(work)),
            render_gathered,
            out,
        )
    }
}

async fn gather(
    call: Arc<Call>,
    listers: Vec<Arc<Entry>>,
    start: Bound<String>,
    mut gathered: Gathered,
) -> Result<Gathered, ToolError> {
    let mut instances = BTreeMap::new();
    for entry in listers {
        let Some(list) = entry.definition().list else {
            continue;
        };
        let context = Context::new(call.clone(), Some(entry.clone()));
        let work = list(&Invocation::new(&context, &entry, "{}"))?;
        instances.extend(
            work.await?
                .into_iter()
                .map(|resource| (sort_key(&resource.name, Some(&resource.uri)), resource)),
        );
    }
    let page = instances
        .range((start, Bound::Unbounded))
        .take(call.engine.limits.page_size.saturating_add(2));
    gathered.listings.extend(page.map(|(key, resource)| {
        (
            key.clone(),
            Entry::instance_listing(resource, call.client.revision),
        )
    }));
    gathered.hint = gathered
        .hint
        .private_if(call.is_personal.load(Ordering::Relaxed));
    Ok(gathered)
}

fn render_gathered(
    context: &Context,
    outcome: Result<Gathered, ToolError>,
    out: &mut Vec<u8>,
) -> Result<(), Fault> {
    let Gathered { listings, hint } = outcome.map_err(|error| results::fault(context, error))?;
    let rest = listings
        .iter()
        .map(|(key, listing)| (key.as_str(), listing.as_str()));
    context
        .call
        .engine
        .write_page(List::Resources, rest, hint, context.revision(), out);
    Ok(())
}
