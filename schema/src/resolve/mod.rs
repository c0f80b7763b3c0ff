//! What `$ref`, `allOf` and unions mean. All code that reads a schema's structure uses this.
//!
//! ```
//! use mcp_lathe_schema::resolve::Resolver;
//! use serde_json::json;
//!
//! let schema = json!({
//!     "allOf": [{ "$ref": "#/$defs/Amount" }, { "type": ["integer", "string"] }],
//!     "$defs": { "Amount": { "type": "number", "minimum": 0 } },
//! });
//! let resolved = Resolver::new(&schema).resolve(&schema)?;
//! assert_eq!(json!(resolved.forms[0].keywords), json!({ "type": "integer", "minimum": 0 }));
//! # Ok::<(), mcp_lathe_schema::resolve::ResolveError>(())
//! ```

mod disjoint;
mod intersect;

use std::borrow::Cow;
use std::fmt;

use serde_json::Value;

use crate::keywords::{self, Keywords, Slot, is_assertion};

pub(crate) use disjoint::disjoint;
pub(crate) use intersect::{intersect, of_type, simplify_unevaluated, tighten};

/// How deep references and combinators may lead without passing through an object or array.
const MAX_DEPTH: usize = 64;
/// Unions inside `allOf` multiply, and so do references that are shared.
const MAX_STEPS: usize = 50_000;

/// Why a schema cannot be resolved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ResolveError {
    /// Its references form a loop, or a very long chain.
    TooDeep,
    /// Its parts multiply into too many combinations.
    TooManyForms,
}

impl fmt::Display for ResolveError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TooDeep => write!(
                f,
                "its references form a loop, or nest more than {MAX_DEPTH} deep, without passing \
                 through an object or array"
            ),
            Self::TooManyForms => f.write_str("its parts multiply into too many combinations"),
        }
    }
}

impl std::error::Error for ResolveError {}

/// One level of a schema, with its references followed and its `allOf` intersected.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Resolved {
    /// The keywords that limit no value, such as `description`.
    pub annotations: Keywords,
    /// What a value may be, in the schema's order. With none, no value is valid.
    pub forms: Vec<Form>,
    /// Whether it has a `oneOf`, if it is a union.
    pub exclusive: Option<bool>,
    /// Whether a value may fit a form and still be invalid: a `oneOf` has branches that overlap.
    pub is_too_wide: bool,
    /// Whether a valid value may fit no form: an `unevaluated…` keyword is beside branches that
    /// overlap, and so takes the keys of several at once.
    pub is_too_narrow: bool,
}

/// One branch of a union, or the whole of a schema that is not a union.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Form {
    /// The reference whose target this is, if nothing has narrowed it.
    pub reference: Option<String>,
    /// Has at most one `type`, and no union. A `$ref` is left if it leads out of the document, and
    /// an `allOf` holds what no single set of keywords can say.
    pub keywords: Keywords,
}

/// Reads the subschemas of one document. It never fetches another.
#[derive(Clone, Copy, Debug)]
pub struct Resolver<'a> {
    root: &'a Value,
}

/// The JSON pointer in a reference that is only a fragment.
pub(crate) fn fragment(reference: &str) -> Option<Cow<'_, str>> {
    percent_encoding::percent_decode_str(reference.strip_prefix('#')?)
        .decode_utf8()
        .ok()
}

impl<'a> Resolver<'a> {
    /// A resolver for the document `root`.
    pub fn new(root: &'a Value) -> Self {
        Self { root }
    }

    /// Whether the document is of draft 7 or earlier, where `$ref` hides the keywords beside it.
    pub fn is_old_dialect(&self) -> bool {
        let dialect = self.root["$schema"].as_str();
        dialect.is_some_and(|dialect| dialect.contains("json-schema.org/draft-0"))
    }

    /// The JSON pointer of what `reference` names, if that is in this document.
    pub fn pointer(&self, reference: &str) -> Option<String> {
        let id = self.root["$id"].as_str().unwrap_or_default();
        let local = reference.strip_prefix(id.trim_end_matches('#'));
        let fragment = match local.unwrap_or(reference) {
            "" => "".into(),
            local => fragment(local)?,
        };
        if fragment.is_empty() || fragment.starts_with('/') {
            return self.root.pointer(&fragment).map(|_| fragment.into());
        }
        find_anchor(self.root, &fragment)
    }

    /// The schema that `reference` names, if it is in this document.
    pub fn target(&self, reference: &str) -> Option<&'a Value> {
        self.root.pointer(&self.pointer(reference)?)
    }

    /// Resolves one level of `schema`, which is the document or a subschema of it.
    pub fn resolve(&self, schema: &Value) -> Result<Resolved, ResolveError> {
        self.resolve_within(schema, 0, &mut 0)
    }

    fn resolve_within(
        &self,
        schema: &Value,
        depth: usize,
        steps: &mut usize,
    ) -> Result<Resolved, ResolveError> {
        count_steps(steps, 1)?;
        if depth > MAX_DEPTH {
            return Err(ResolveError::TooDeep);
        }
        let mut resolved = Resolved::default();
        let Value::Object(members) = schema else {
            resolved
                .forms
                .extend((*schema != false).then(Form::default));
            return Ok(resolved);
        };
        let reference = members.get("$ref").and_then(Value::as_str);
        let target = reference.and_then(|reference| self.target(reference));
        let hides_siblings = reference.is_some() && self.is_old_dialect();
        let (mut own, mut unevaluated) = (Keywords::new(), Keywords::new());
        for (keyword, value) in members {
            let into = match keyword.as_str() {
                "$defs" | "definitions" | "allOf" | "anyOf" | "oneOf" => continue,
                "$ref" if target.is_some() => continue,
                "$ref" => &mut own,
                _ if !is_assertion(keyword) => &mut resolved.annotations,
                _ if hides_siblings => continue,
                "unevaluatedProperties" | "unevaluatedItems" => &mut unevaluated,
                _ => &mut own,
            };
            into.insert(keyword.clone(), value.clone());
        }

        resolved.forms.push(Form::default());
        if let Some(target) = target {
            let mut part = self.resolve_within(target, depth + 1, steps)?;
            if let [only] = &mut part.forms[..] {
                only.reference = reference.map(str::to_owned);
            }
            resolved.narrow(part, steps)?;
        }
        resolved.narrow(by_type(own), steps)?;
        for keyword in ["allOf", "anyOf", "oneOf"] {
            let listed = schema[keyword].as_array().filter(|_| !hides_siblings);
            let Some(listed) = listed else { continue };
            let parts = listed
                .iter()
                .map(|part| self.resolve_within(part, depth + 1, steps));
            let mut parts = parts.collect::<Result<Vec<_>, _>>()?;
            if keyword != "allOf" {
                parts = vec![union(parts, keyword == "oneOf")];
            }
            for part in parts {
                resolved.narrow(part, steps)?;
            }
        }
        if !unevaluated.is_empty() {
            resolved.close(&unevaluated);
        }
        Ok(resolved)
    }
}

fn count_steps(steps: &mut usize, more: usize) -> Result<(), ResolveError> {
    *steps = steps.saturating_add(more);
    match *steps > MAX_STEPS {
        true => Err(ResolveError::TooManyForms),
        false => Ok(()),
    }
}

fn find_anchor(schema: &Value, name: &str) -> Option<String> {
    let by_id = schema["$id"].as_str().and_then(|id| id.strip_prefix('#'));
    if schema["$anchor"] == name || by_id == Some(name) {
        return Some(String::new());
    }
    let mut found = None;
    keywords::for_each_subschema(schema, &mut |keyword, slot, child| {
        if let Some(inner) = found.is_none().then(|| find_anchor(child, name)).flatten() {
            found = Some(match slot {
                Slot::Only => format!("/{keyword}{inner}"),
                Slot::Index(index) => format!("/{keyword}/{index}{inner}"),
                Slot::Name(key) => format!("/{keyword}/{}{inner}", keywords::escape_step(key)),
            });
        }
    });
    found
}

/// A form for each type that a schema's own keywords list.
fn by_type(own: Keywords) -> Resolved {
    let forms = match own.get("type") {
        _ if keywords::is_never(&own) => Vec::new(),
        None => vec![own],
        names => keywords::strings(names)
            .filter_map(|name| of_type(name, &own))
            .collect(),
    };
    let form = |keywords| Form {
        reference: None,
        keywords,
    };
    Resolved {
        forms: forms.into_iter().map(form).collect(),
        ..Resolved::default()
    }
}

fn union(branches: Vec<Resolved>, is_exclusive: bool) -> Resolved {
    let mut union = Resolved {
        exclusive: Some(is_exclusive),
        ..Resolved::default()
    };
    for mut branch in branches {
        let overlaps = |form: &Form| union.forms.iter().any(|other| form.may_overlap(other));
        union.is_too_narrow |= branch.is_too_narrow;
        union.is_too_wide = union.is_too_wide
            || branch.is_too_wide
            || (is_exclusive && branch.forms.iter().any(overlaps));
        union.exclusive = union.exclusive.max(branch.exclusive);
        for form in &mut branch.forms {
            intersect(&mut form.keywords, branch.annotations.clone());
        }
        union.forms.append(&mut branch.forms);
    }
    union
}

impl Resolved {
    /// Leaves only what `other` accepts too.
    fn narrow(&mut self, other: Self, steps: &mut usize) -> Result<(), ResolveError> {
        intersect(&mut self.annotations, other.annotations);
        self.exclusive = self.exclusive.max(other.exclusive);
        self.is_too_wide |= other.is_too_wide;
        self.is_too_narrow |= other.is_too_narrow;
        let is_any = |forms: &[Form]| matches!(forms, [only] if only.keywords.is_empty() && only.reference.is_none());
        if is_any(&self.forms) {
            self.forms = other.forms;
        } else if !is_any(&other.forms) {
            count_steps(steps, self.forms.len().saturating_mul(other.forms.len()))?;
            let both = |a| other.forms.iter().filter_map(move |b| Form::both(a, b));
            self.forms = self.forms.iter().flat_map(both).collect();
        }
        Ok(())
    }

    /// Adds a schema's `unevaluated…` keywords, which see everything that has been folded in.
    fn close(&mut self, unevaluated: &Keywords) {
        let overlaps_earlier = |(index, form): (usize, &Form)| {
            self.forms[..index].iter().any(|it| it.may_overlap(form))
        };
        self.is_too_narrow |= self.forms.iter().enumerate().any(overlaps_earlier);
        for form in &mut self.forms {
            form.reference = None;
            for (keyword, value) in unevaluated {
                // If the form has this keyword already, nothing is left for the outer one.
                form.keywords.entry(keyword).or_insert(value.clone());
            }
            simplify_unevaluated(&mut form.keywords);
        }
    }
}

impl Form {
    fn both(a: &Self, b: &Self) -> Option<Self> {
        let mut keywords = a.keywords.clone();
        intersect(&mut keywords, b.keywords.clone());
        if let Some(name) = keywords.get("type").and_then(Value::as_str) {
            keywords = of_type(name, &keywords)?;
        }
        let unchanged = |form: &&Self| form.reference.is_some() && form.keywords == keywords;
        let source = [a, b].into_iter().find(unchanged);
        let reference = source.and_then(|form| form.reference.clone());
        (!keywords::is_never(&keywords)).then_some(Self {
            reference,
            keywords,
        })
    }

    /// Its `type`, if it names one.
    pub fn type_name(&self) -> Option<&str> {
        self.keywords.get("type")?.as_str()
    }

    /// Whether some value may fit both. True when unsure.
    pub fn may_overlap(&self, other: &Self) -> bool {
        !disjoint(&self.keywords, &other.keywords)
    }
}
