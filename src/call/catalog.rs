//! Everything that a server offers, in listing order.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, OnceLock};

use crate::call::item::Entry;
use crate::call::item::definition::ItemKind;
use crate::wire::CacheHint;
use crate::wire::uri;
use crate::{Change, Revision};

#[derive(Default)]
pub(crate) struct Catalog {
    pub tools: Section,
    pub prompts: Section,
    pub resources: Section,
    pub templates: Section,
    /// Requests outside the core protocol, by method.
    pub methods: Section,
    /// Whether items of any kind may come later.
    pub is_open: bool,
    /// Whether any tool, now or before, may run as a task.
    pub has_tasks: bool,
}

#[derive(Default)]
pub(crate) struct Section {
    /// By [`sort_key`].
    pub listed: BTreeMap<String, Arc<Entry>>,
    /// By name and alias, or by URI.
    by_id: HashMap<String, Arc<Entry>>,
    derived: Derived,
}

/// What follows from a section's entries, and is forgotten when they change.
#[derive(Default)]
struct Derived {
    hint: OnceLock<Option<CacheHint>>,
    has_scopes: OnceLock<bool>,
    /// By [`uri::key`].
    by_normal_uri: OnceLock<HashMap<String, Arc<Entry>>>,
    first_pages: [OnceLock<Box<[u8]>>; Revision::ALL.len()],
}

/// Lists go by name. Resources may share one, so the URI settles a tie.
pub(crate) fn sort_key(name: &str, uri: Option<&str>) -> String {
    uri.map_or_else(|| name.to_owned(), |uri| format!("{name}\0{uri}"))
}

fn ids(entry: &Entry) -> Vec<&str> {
    let item = &entry.item;
    let names = item.aliases.iter().chain([&item.name]).map(String::as_str);
    item.uri().map_or_else(|| names.collect(), |uri| vec![uri])
}

impl Section {
    pub fn get(&self, id: &str) -> Option<&Arc<Entry>> {
        self.by_id.get(id)
    }

    /// The resource whose URI is another spelling of this one.
    fn equivalent(&self, uri: &str) -> Option<&Arc<Entry>> {
        let keyed = |entry: &Arc<Entry>| Some((uri::key(entry.item.uri()?), entry.clone()));
        let index = || self.listed.values().filter_map(keyed).collect();
        let known = self.derived.by_normal_uri.get_or_init(index);
        Some(known)
            .filter(|known| !known.is_empty())?
            .get(&uri::key(uri))
    }

    /// What the hints of all its entries allow, the same on every page.
    pub fn hint(&self) -> Option<CacheHint> {
        *self.derived.hint.get_or_init(|| {
            self.listed
                .values()
                .map(|entry| entry.list_hint())
                .reduce(CacheHint::and)
        })
    }

    /// Where the result of listing it from the start is kept, if that is the same for every caller.
    pub fn first_page(&self, revision: Revision) -> Option<&OnceLock<Box<[u8]>>> {
        let any_has_scopes = || self.listed.values().any(|it| !it.item.scopes.is_empty());
        let has_scopes = *self.derived.has_scopes.get_or_init(any_has_scopes);
        (!has_scopes).then_some(&self.derived.first_pages[revision as usize])
    }

    fn insert(&mut self, entry: Arc<Entry>) -> Result<(), String> {
        let ids = ids(&entry);
        if let Some((id, other)) = ids.iter().find_map(|id| Some((id, self.by_id.get(*id)?))) {
            return Err(format!(
                "`{id}` names both {} and {}; rename one",
                other.item, entry.item
            ));
        }
        self.by_id
            .extend(ids.into_iter().map(|id| (id.to_owned(), entry.clone())));
        self.listed
            .insert(sort_key(&entry.item.name, entry.item.uri()), entry);
        self.derived = Derived::default();
        Ok(())
    }

    pub fn remove(&mut self, id: &str) -> bool {
        let Some(entry) = self.by_id.get(id).cloned() else {
            return false;
        };
        for id in ids(&entry) {
            self.by_id.remove(id);
        }
        self.listed
            .remove(&sort_key(&entry.item.name, entry.item.uri()));
        self.derived = Derived::default();
        true
    }
}

impl Catalog {
    /// Adds an entry, and says which list has changed, if any.
    pub fn insert(&mut self, entry: Arc<Entry>) -> Result<Option<Change>, String> {
        self.has_tasks |= entry.may_be_task;
        let (section, change) = match entry.definition().kind {
            ItemKind::Tool => (&mut self.tools, Some(Change::Tools)),
            ItemKind::Prompt => (&mut self.prompts, Some(Change::Prompts)),
            ItemKind::Resource if entry.template.is_some() => {
                (&mut self.templates, Some(Change::Resources))
            }
            ItemKind::Resource => (&mut self.resources, Some(Change::Resources)),
            ItemKind::Method => (&mut self.methods, None),
        };
        section.insert(entry).map(|()| change)
    }

    /// The scopes of every item, with repeats.
    #[cfg(feature = "http")]
    pub fn scopes(&self) -> impl Iterator<Item = &String> {
        [&self.tools, &self.prompts, &self.resources, &self.templates]
            .into_iter()
            .flat_map(|section| section.listed.values())
            .flat_map(|entry| &entry.item.scopes)
    }

    pub fn offers(&self, kind: ItemKind) -> bool {
        let sections: &[&Section] = match kind {
            ItemKind::Tool => &[&self.tools],
            ItemKind::Prompt => &[&self.prompts],
            ItemKind::Resource => &[&self.resources, &self.templates],
            ItemKind::Method => &[&self.methods],
        };
        self.is_open || sections.iter().any(|section| !section.listed.is_empty())
    }

    /// The resource at a URI, with the arguments in it as JSON text. Among templates, the one with the most fixed text wins.
    pub fn resource(&self, uri: &str) -> Option<(Arc<Entry>, String)> {
        let fixed = &self.resources;
        if let Some(entry) = fixed.get(uri).or_else(|| fixed.equivalent(uri)) {
            return Some((entry.clone(), "{}".into()));
        }
        let uri = &*uri::normalise(uri);
        let fixed_text = |entry: &Entry| -> usize {
            let pieces = entry.item.uri().unwrap_or_default().split(['{', '}']);
            pieces.step_by(2).map(str::len).sum()
        };
        let matches = self
            .templates
            .listed
            .values()
            .filter_map(|entry| Some((entry, entry.template.as_ref()?.read(uri)?)));
        matches
            .max_by(|a, b| fixed_text(a.0).cmp(&fixed_text(b.0)))
            .map(|(entry, arguments)| (entry.clone(), arguments))
    }
}
