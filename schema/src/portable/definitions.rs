//! Decides which definitions are inlined and which stay in `$defs`.

use serde_json::Value;

use super::PortableError;
use crate::keywords::{self, Keywords};
use crate::resolve;

/// Types that each use the next twice double in size at every level. Once inlining everything
/// would make more subschemas than this, large shared definitions stay references.
const INLINE_LIMIT: usize = 2_000;
/// A shared definition of at most this many subschemas is inlined even then.
const SMALL: usize = 32;

pub(super) struct LocalDefinition {
    pub name: String,
    pub schema: Value,
    /// Whether it is left in `$defs`, because it is recursive or too large to repeat.
    pub keep_ref: bool,
}

/// The definitions of one root schema, sorted by name.
#[derive(Default)]
pub(super) struct DefinitionTable {
    pub list: Vec<LocalDefinition>,
    /// The name of the definition that holds a copy of the root, if anything refers to the root.
    root_name: Option<String>,
}

/// The number of subschemas in a schema, and its local references.
#[derive(Default)]
struct SchemaStats<'a> {
    size: usize,
    references: Vec<&'a str>,
}

impl<'a> SchemaStats<'a> {
    fn of(schema: &'a Value) -> Self {
        let mut stats = Self::default();
        stats.add(schema);
        stats
    }

    fn add(&mut self, schema: &'a Value) {
        self.size += 1;
        let reference = schema.get("$ref").and_then(Value::as_str);
        self.references
            .extend(reference.filter(|r| r.starts_with('#')));
        keywords::for_each_subschema(schema, &mut |_, _, child| self.add(child));
    }
}

struct Vertex {
    size: usize,
    targets: Vec<usize>,
}

impl DefinitionTable {
    /// Takes `$defs`, and the root's name and dialect, out of `root`.
    pub fn take(root: &mut Value) -> Result<Self, PortableError> {
        let Some(members) = root.as_object_mut() else {
            return Ok(Self::default());
        };
        let title = members.remove("title");
        let mut named = match members.remove("$defs") {
            Some(Value::Object(named)) => named,
            _ => Keywords::new(),
        };

        let mut root_name = None;
        let refers_to_root = |schema| SchemaStats::of(schema).references.contains(&"#");
        if refers_to_root(root) || named.values().any(refers_to_root) {
            let title = title.as_ref().and_then(Value::as_str).unwrap_or_default();
            let mut name = title.replace(|c: char| !c.is_ascii_alphanumeric(), "");
            while name.is_empty() || named.contains_key(&name) {
                name.push_str("Root");
            }
            named.insert(name.clone(), root.clone());
            root_name = Some(name);
        }

        let definition = |(name, schema)| LocalDefinition {
            name,
            schema,
            keep_ref: false,
        };
        let mut list: Vec<_> = named.into_iter().map(definition).collect();
        list.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        let mut definitions = Self { list, root_name };
        if !definitions.list.is_empty() {
            definitions.choose(root)?;
        }
        Ok(definitions)
    }

    /// The index of the definition that a local reference names.
    pub fn find(&self, reference: &str) -> Result<usize, PortableError> {
        let name = match reference {
            "#" => self.root_name.clone(),
            _ => resolve::fragment(reference).and_then(|pointer| {
                let escaped = pointer.strip_prefix("/$defs/")?;
                Some(escaped.replace("~1", "/").replace("~0", "~"))
            }),
        };
        name.and_then(|name| self.list.binary_search_by(|d| d.name.cmp(&name)).ok())
            .ok_or_else(|| PortableError::DanglingReference(reference.to_owned()))
    }

    /// How to write `reference` in the rewritten schema, whose root may be a wrapper.
    pub fn rewrite_reference(&self, reference: String) -> String {
        match &self.root_name {
            Some(name) if reference == "#" => format!("#/$defs/{name}"),
            _ => reference,
        }
    }

    fn choose(&mut self, root: &Value) -> Result<(), PortableError> {
        let vertex = |schema| {
            let SchemaStats { size, references } = SchemaStats::of(schema);
            let targets = references
                .iter()
                .map(|r| self.find(r))
                .collect::<Result<_, _>>()?;
            Ok(Vertex { size, targets })
        };
        let schemas = self.list.iter().map(|d| &d.schema).chain([root]);
        let graph: Vec<Vertex> = schemas.map(vertex).collect::<Result<_, PortableError>>()?;

        let mut keep_ref: Vec<_> = (0..graph.len())
            .map(|i| reaches_itself(&graph, i))
            .collect();
        if inlined_size(&graph, &mut keep_ref, &|_, _| false) > INLINE_LIMIT {
            let mut uses = vec![0; graph.len()];
            for &target in graph.iter().flat_map(|vertex| &vertex.targets) {
                uses[target] += 1;
            }
            inlined_size(&graph, &mut keep_ref, &|index, size| {
                uses[index] > 1 && size > SMALL
            });
        }
        for (definition, keep_ref) in self.list.iter_mut().zip(keep_ref) {
            definition.keep_ref = keep_ref;
        }
        Ok(())
    }
}

fn reaches_itself(graph: &[Vertex], start: usize) -> bool {
    let mut pending = graph[start].targets.clone();
    let mut seen = std::collections::BTreeSet::new();
    while let Some(index) = pending.pop() {
        if index == start {
            return true;
        }
        if seen.insert(index) {
            pending.extend(&graph[index].targets);
        }
    }
    false
}

/// The size of the largest schema after inlining, leaving in place those that `keep` picks by
/// index and size.
fn inlined_size(
    graph: &[Vertex],
    keep_ref: &mut [bool],
    keep: &dyn Fn(usize, usize) -> bool,
) -> usize {
    let recursive = keep_ref.to_vec();
    let mut sizes = vec![None::<usize>; graph.len()];
    let mut pending: Vec<usize> = (0..graph.len()).collect();
    while let Some(&index) = pending.last() {
        let targets = graph[index].targets.iter().copied();
        let targets = targets.filter(|&target| !recursive[target]);
        let before = pending.len();
        pending.extend(targets.clone().filter(|&t| sizes[t].is_none()));
        if pending.len() == before {
            let inlined = targets.filter(|&t| !keep_ref[t]).filter_map(|t| sizes[t]);
            let size = inlined.fold(graph[index].size, usize::saturating_add);
            sizes[index] = Some(size);
            keep_ref[index] |= keep(index, size);
            pending.pop();
        }
    }
    sizes.into_iter().flatten().max().unwrap_or(0)
}
