//! What the references of a schema can lead to. Where that depends on URLs, it errs towards more.

use std::collections::HashMap;

use mcp_lathe_schema::keywords;
use serde_json::Value;

use super::validator::LOCATION;

pub(super) struct Targets<'s> {
    /// The root and each schema with an id, by the end of that id if it is a plain name.
    resources: Vec<(Option<&'s str>, &'s Value)>,
    anchors: HashMap<&'s str, Vec<&'s Value>>,
}

/// Shows `visitor` a value and everything in it.
pub(super) fn visit<'v>(value: &'v Value, visitor: &mut dyn FnMut(&'v Value)) {
    visitor(value);
    match value {
        Value::Array(items) => items.iter().for_each(|item| visit(item, visitor)),
        Value::Object(members) => members.values().for_each(|member| visit(member, visitor)),
        _ => {}
    }
}

fn plain_name(url: &str) -> Option<&str> {
    let name = url
        .rsplit('/')
        .next()
        .filter(|name| !name.starts_with('.'))?;
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
    // A host that ends a URL has other spellings, as an address does.
    let is_host = url.strip_suffix(name)?.ends_with("//");
    (!name.is_empty() && !is_host && name.bytes().all(is_plain)).then_some(name)
}

impl<'s> Targets<'s> {
    pub fn of(root: &'s Value) -> Self {
        let mut resources = vec![(plain_name(LOCATION), root)];
        let mut anchors = HashMap::<_, Vec<_>>::new();
        visit(root, &mut |part| {
            let text = |keyword| part.get(keyword).and_then(Value::as_str);
            let ids = ["$id", "id"].into_iter().filter_map(text);
            resources.extend(ids.clone().map(|id| (plain_name(id), part)));
            let named = ["$anchor", "$dynamicAnchor"].into_iter().filter_map(text);
            for anchor in named.chain(ids.filter_map(|id| Some(id.split_once('#')?.1))) {
                anchors.entry(anchor).or_default().push(part);
            }
        });
        Self { resources, anchors }
    }

    /// How many each search goes through.
    pub fn resource_count(&self) -> usize {
        self.resources.len()
    }

    /// Empty for a reference that leaves the schema, or that only the validator can read.
    pub fn find(&self, reference: &str) -> Vec<&'s Value> {
        let (url, fragment) = reference.split_at(reference.find('#').unwrap_or(reference.len()));
        let fragment = keywords::local_pointer(fragment).unwrap_or_default();
        if !fragment.is_empty() && !fragment.starts_with('/') {
            return self.anchors.get(&*fragment).cloned().unwrap_or_default();
        }
        let is_odd_index = |step: &str| step.parse().is_ok_and(|n: usize| n.to_string() != step);
        if fragment.split('/').any(is_odd_index) {
            return Vec::new();
        }
        let wanted = plain_name(url);
        let may_be_meant = |name: Option<&str>| {
            name.zip(wanted)
                .is_none_or(|(a, b)| a.eq_ignore_ascii_case(b))
        };
        let resources = self
            .resources
            .iter()
            .filter(|(name, _)| may_be_meant(*name));
        let mut found: Vec<_> = resources
            .filter_map(|(_, resource)| resource.pointer(&fragment))
            .collect();
        // A root with an id is listed twice.
        found.dedup_by(|a, b| std::ptr::eq(*a, *b));
        found
    }
}
