//! A schema arranged for checking values as they stream past.

use std::collections::HashSet;
use std::ops::RangeInclusive;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use mcp_lathe_schema::portable::declared;
use serde_json::Value;

use super::flatten::Flattened;
use super::problems::{Problem, quoted_list};
use super::validator::Validator;
use crate::wire::json::{JsonRef, JsonType};

pub(super) type NodeId = usize;
/// The node that accepts every value.
pub(super) const ANY: NodeId = 0;
/// The node of the argument object.
pub(super) const ROOT: NodeId = 1;
pub(super) const ANY_LENGTH: RangeInclusive<usize> = 0..=usize::MAX;

pub(super) struct Plan {
    pub nodes: Vec<Node>,
    /// A validator for the whole document, if the schema has keywords that nodes cannot express.
    pub validator: Option<Validator>,
    /// Whether the schema is that of the Rust type, so that its unions are in serde's order.
    pub is_derived: bool,
    /// The most shapes that any node has.
    pub widest_union: usize,
    pub flattened: Vec<Flattened>,
}

/// A fact about the Rust type that one call discovers by trial, cached for later calls.
#[derive(Default)]
pub(super) struct CachedFlag(AtomicBool);

impl CachedFlag {
    pub fn get(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }

    pub fn set(&self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// One subschema: the shapes that a value may have.
#[derive(Default)]
pub(super) struct Node {
    /// Whether it accepts every value. It then lists no shapes.
    pub any: bool,
    pub shapes: Vec<Shape>,
    /// The key whose value tells its objects apart, if it has several.
    pub tag_key: Option<String>,
    /// By [`JsonType`]: whether its reader refuses every value of that type.
    pub refuses_type: [CachedFlag; 6],
    /// Whether serde reads it by trying each shape in turn.
    pub is_untagged_enum: CachedFlag,
}

pub(super) struct Shape {
    pub kind: ShapeKind,
    pub constraint: Option<Constraint>,
}

pub(super) enum ShapeKind {
    /// Accepts every value. It occurs only as the last branch of a union.
    Any,
    Null,
    Boolean,
    /// `is_narrowed` if the Rust type holds more than the range.
    Integer {
        range: RangeInclusive<i128>,
        is_narrowed: bool,
    },
    Number(Float),
    String(Strings),
    Array(Array),
    Object(Object),
}

/// The Rust type of a number, where it is known.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Float {
    Unknown,
    /// serde would let it overflow to infinity.
    Single,
    Double,
}

pub(super) struct Strings {
    /// The names of an enum's variants, if it is one.
    pub names: Option<Vec<String>>,
    /// Each alias, with the name that it stands for.
    pub aliases: Vec<(String, String)>,
    /// A format that the Rust type parses. It is checked only to explain a refusal.
    pub format: Option<(String, Constraint)>,
}

pub(super) struct Array {
    pub positions: Vec<NodeId>,
    pub rest: NodeId,
    pub length: RangeInclusive<usize>,
    /// Whether serde might read such a value as an earlier variant of the same untagged enum.
    pub has_overlap: bool,
}

pub(super) struct Object {
    /// Sorted by [`key_order`].
    pub properties: Vec<Property>,
    pub patterns: Vec<(Constraint, NodeId)>,
    /// The node of any other key's value; none in a closed object.
    pub others: Option<NodeId>,
    /// Keys that are dropped unread.
    pub ignored: Vec<String>,
    /// Whether serde would skip unknown keys, although the schema refuses them.
    pub is_open_to_serde: bool,
    pub has_integer_keys: bool,
    /// Whether serde might read such a value as an earlier variant of the same untagged enum.
    pub has_overlap: bool,
}

pub(super) struct Property {
    pub name: String,
    pub node: NodeId,
    pub required: bool,
    pub aliases: Vec<String>,
    /// The properties that must come with it, by their index.
    pub needs: Vec<usize>,
    /// Whether an error in its value fails the whole read, so that serde cannot drop it silently.
    pub is_never_dropped: CachedFlag,
}

#[derive(Clone, Copy)]
pub(super) enum Scalar<'a> {
    Null,
    Boolean(bool),
    Integer(i128),
    Float(f64),
    String(&'a str),
}

impl Scalar<'_> {
    pub fn of_number(text: &str) -> Self {
        match text.parse() {
            Ok(integer) if text != "-0" => Self::Integer(integer),
            _ => Self::Float(text.parse().unwrap_or(f64::NAN)),
        }
    }

    pub fn json_type(self) -> JsonType {
        match self {
            Self::Null => JsonType::Null,
            Self::Boolean(_) => JsonType::Boolean,
            Self::Integer(_) | Self::Float(_) => JsonType::Number,
            Self::String(_) => JsonType::String,
        }
    }
}

/// `serde_json::Value` reads an object with such a key as something else.
pub(super) fn is_reserved_key(key: &str) -> bool {
    key.starts_with("$serde_json::private::")
}

/// The keywords of one shape that are left to the validator, which is compiled on first use.
pub(super) struct Constraint {
    schema: Value,
    validator: OnceLock<Result<Validator, String>>,
}

impl Constraint {
    pub fn new(schema: Value) -> Self {
        Self {
            schema,
            validator: OnceLock::new(),
        }
    }

    pub fn validator(&self) -> Result<&Validator, &String> {
        let compile = || Validator::asserting_formats(&self.schema);
        self.validator.get_or_init(compile).as_ref()
    }

    /// What is wrong with `value`, with paths that start at it.
    pub fn problems(&self, value: JsonRef<'_>) -> Vec<Problem> {
        let mut problems = match self.validator() {
            Ok(validator) => validator.problems(value),
            Err(reason) => {
                let message = format!("cannot be checked, as its schema is faulty: {reason}");
                vec![Problem::at_root(message)]
            }
        };
        let written = self.schema[declared::PATTERN].as_str();
        if let Some((translated, written)) = self.pattern().zip(written) {
            for problem in &mut problems {
                problem.message = problem.message.replace(translated, written);
            }
        }
        problems
    }

    pub fn pattern(&self) -> Option<&str> {
        self.schema["pattern"].as_str()
    }

    pub fn accepts(&self, scalar: Scalar<'_>) -> bool {
        self.validator().is_ok_and(|it| it.accepts(scalar))
    }
}

impl Plan {
    /// Whether some required argument takes neither a string nor a list.
    pub fn requires_more_than_strings(&self) -> bool {
        let is_text = |kind: &ShapeKind| matches!(kind, ShapeKind::String(_) | ShapeKind::Array(_));
        let is_textual = |node: &Node| node.any || node.kinds().any(is_text);
        let mut properties = self.nodes[ROOT].objects().flat_map(|it| &it.properties);
        properties.any(|it| it.required && !is_textual(&self.nodes[it.node]))
    }

    /// Whether every value of the node nests at most `levels` deep. False for a recursive type.
    pub fn nests_within(&self, id: NodeId, levels: usize) -> bool {
        let node = &self.nodes[id];
        !node.any
            && node.kinds().all(|kind| match kind {
                ShapeKind::Any => false,
                ShapeKind::Array(_) | ShapeKind::Object(_) if levels == 0 => false,
                kind => (kind.children().into_iter()).all(|it| self.nests_within(it, levels - 1)),
            })
    }

    pub fn has_formats(&self) -> bool {
        let mut strings = self.nodes.iter().flat_map(Node::strings);
        strings.any(|it| it.format.is_some())
    }

    /// Whether some value can have several shapes, null aside.
    pub fn has_unions(&self) -> bool {
        let is_union = |node: &Node| node.non_null_kinds().count() > 1;
        self.nodes.iter().any(is_union)
    }

    /// Whether the schema says more about a value, or anything in it, than its Rust type does.
    pub fn has_bounds(&self, id: NodeId) -> bool {
        let (mut pending, mut seen) = (vec![id], HashSet::from([id]));
        while let Some(id) = pending.pop() {
            for Shape { kind, constraint } in &self.nodes[id].shapes {
                let is_bounded = match kind {
                    ShapeKind::Integer { is_narrowed, .. } => *is_narrowed,
                    ShapeKind::String(strings) => strings.names.is_some(),
                    ShapeKind::Array(array) => array.length != ANY_LENGTH,
                    _ => false,
                };
                if is_bounded || constraint.is_some() {
                    return true;
                }
                let children = kind.children().into_iter();
                pending.extend(children.filter(|child| seen.insert(*child)));
            }
        }
        false
    }
}

impl Shape {
    pub fn accepts(&self, scalar: Scalar<'_>) -> bool {
        self.kind.accepts(scalar) && self.constraint.as_ref().is_none_or(|it| it.accepts(scalar))
    }
}

impl Node {
    pub fn accepts(&self, scalar: Scalar<'_>) -> bool {
        self.any || self.shapes.iter().any(|shape| shape.accepts(scalar))
    }

    /// Whether the first shape that serde might read the value as is one that admits it.
    pub fn first_match_accepts(&self, scalar: Scalar<'_>) -> bool {
        let mut shapes = self.shapes.iter();
        let first = shapes.find(|it| it.kind.accepts_ignoring_bounds(scalar));
        self.any || first.is_some_and(|shape| shape.accepts(scalar))
    }

    pub fn takes(&self, json_type: JsonType) -> bool {
        self.any || self.kinds().any(|kind| kind.takes(json_type))
    }

    /// The JSON text of a value whose type the node refuses, if there is such a type.
    pub fn wrong_value(&self) -> Option<&'static str> {
        let samples = [
            (JsonType::Boolean, "false"),
            (JsonType::Number, "7"),
            (JsonType::String, r#""?""#),
            (JsonType::Array, "[false]"),
            (JsonType::Object, r#"{"?":false}"#),
        ];
        let (_, text) = samples.into_iter().find(|it| !self.takes(it.0))?;
        Some(text)
    }

    pub fn kinds(&self) -> impl Iterator<Item = &ShapeKind> {
        self.shapes.iter().map(|shape| &shape.kind)
    }

    pub fn non_null_kinds(&self) -> impl Iterator<Item = &ShapeKind> {
        self.kinds().filter(|kind| !matches!(kind, ShapeKind::Null))
    }

    pub fn objects(&self) -> impl Iterator<Item = &Object> {
        self.kinds().filter_map(ShapeKind::object)
    }

    /// Whether it takes the names of an enum's unit variants.
    pub fn has_variant_names(&self) -> bool {
        self.strings().any(|strings| strings.names.is_some())
    }

    pub fn strings(&self) -> impl Iterator<Item = &Strings> {
        self.kinds().filter_map(|kind| match kind {
            ShapeKind::String(strings) => Some(strings),
            _ => None,
        })
    }

    /// The variant that `alias` is declared to stand for.
    pub fn variant_of(&self, alias: &str) -> Option<&str> {
        let mut aliases = self.strings().flat_map(|strings| &strings.aliases);
        let (_, name) = aliases.find(|(own, _)| own == alias)?;
        Some(name)
    }

    /// The one string that the node allows, as in the tag of an enum's variant.
    pub fn tag(&self) -> Option<&str> {
        match self.strings().next()?.names.as_deref()? {
            [name] if self.shapes.len() == 1 => Some(name),
            _ => None,
        }
    }

    /// What the node accepts, in words. Null is mentioned only if nothing else is accepted.
    pub fn describe(&self) -> String {
        let mut words: Vec<_> = self.non_null_kinds().map(ShapeKind::describe).collect();
        words.dedup();
        match (self.any, self.shapes.is_empty(), words.is_empty()) {
            (true, ..) => "any value".into(),
            (_, true, _) => "no value".into(),
            (.., true) => "null".into(),
            _ => words.join(" or "),
        }
    }
}

impl ShapeKind {
    #[inline]
    pub fn accepts(&self, scalar: Scalar<'_>) -> bool {
        match (self, scalar) {
            (ShapeKind::Integer { range, .. }, Scalar::Integer(n)) => range.contains(&n),
            (ShapeKind::Number(Float::Single), Scalar::Float(n)) => (n as f32).is_finite(),
            (ShapeKind::Number(_), Scalar::Float(n)) => n.is_finite(),
            (ShapeKind::String(strings), Scalar::String(text)) => {
                (strings.names.as_ref()).is_none_or(|names| names.iter().any(|n| n == text))
            }
            (ShapeKind::Any, _)
            | (ShapeKind::Null, Scalar::Null)
            | (ShapeKind::Boolean, Scalar::Boolean(_))
            | (ShapeKind::Number(_), Scalar::Integer(_)) => true,
            _ => false,
        }
    }

    pub fn accepts_ignoring_bounds(&self, scalar: Scalar<'_>) -> bool {
        match (self, scalar) {
            (ShapeKind::Integer { .. }, Scalar::Integer(_)) => true,
            (ShapeKind::Number(_), Scalar::Float(_)) => true,
            _ => self.accepts(scalar),
        }
    }

    pub fn takes(&self, json_type: JsonType) -> bool {
        matches!(
            (self, json_type),
            (ShapeKind::Any, _)
                | (ShapeKind::Null, JsonType::Null)
                | (ShapeKind::Boolean, JsonType::Boolean)
                | (
                    ShapeKind::Integer { .. } | ShapeKind::Number(_),
                    JsonType::Number
                )
                | (ShapeKind::String(_), JsonType::String)
                | (ShapeKind::Array(_), JsonType::Array)
                | (ShapeKind::Object(_), JsonType::Object)
        )
    }

    pub fn object(&self) -> Option<&Object> {
        match self {
            ShapeKind::Object(object) => Some(object),
            _ => None,
        }
    }

    /// The nodes of the values directly inside it.
    pub fn children(&self) -> Vec<NodeId> {
        match self {
            ShapeKind::Array(array) => [&array.positions[..], &[array.rest]].concat(),
            ShapeKind::Object(object) => {
                let named = object.properties.iter().map(|property| property.node);
                let by_pattern = object.patterns.iter().map(|(_, node)| *node);
                named.chain(by_pattern).chain(object.others).collect()
            }
            _ => Vec::new(),
        }
    }

    pub fn describe(&self) -> String {
        match self {
            ShapeKind::Any => "any value".into(),
            ShapeKind::Null => "null".into(),
            ShapeKind::Boolean => "a boolean".into(),
            ShapeKind::Integer { range, .. } => {
                let notable = |n: i128| (n.unsigned_abs() < i64::MAX as u128).then_some(n);
                match (notable(*range.start()), notable(*range.end())) {
                    (Some(low), Some(high)) => format!("an integer from {low} to {high}"),
                    (Some(low), None) => format!("an integer of at least {low}"),
                    (None, Some(high)) => format!("an integer of at most {high}"),
                    (None, None) => "an integer".into(),
                }
            }
            ShapeKind::Number(_) => "a number".into(),
            ShapeKind::String(strings) => match &strings.names {
                None => "a string".into(),
                Some(names) if names.len() == 1 => quoted_list(names),
                Some(names) => format!("one of {}", quoted_list(names)),
            },
            ShapeKind::Array(array) => match (*array.length.start(), *array.length.end()) {
                (0, usize::MAX) => "an array".into(),
                (low, usize::MAX) => format!("an array of length {low} or more"),
                (low, high) if low == high => format!("an array of length {low}"),
                (low, high) => format!("an array of length {low} to {high}"),
            },
            ShapeKind::Object(object) => match &object.names(|property| property.required)[..] {
                [] => "an object".into(),
                names => format!("an object with {}", quoted_list(names)),
            },
        }
    }
}

impl Array {
    pub fn item(&self, index: usize) -> NodeId {
        self.positions.get(index).copied().unwrap_or(self.rest)
    }
}

/// Orders keys by length first, so that most comparisons end without reading the text.
pub(super) fn key_order(a: &str, b: &str) -> std::cmp::Ordering {
    a.len().cmp(&b.len()).then_with(|| a.cmp(b))
}

impl Object {
    /// The index of the property named `key`.
    pub fn find(&self, key: &str) -> Option<usize> {
        let properties = &self.properties;
        // A short scan is faster than a search, since names of another length are rejected unread.
        if properties.len() <= 16 {
            return properties.iter().position(|it| it.name == key);
        }
        let found = properties.binary_search_by(|it| key_order(&it.name, key));
        found.ok()
    }

    pub fn property(&self, key: &str) -> Option<&Property> {
        Some(&self.properties[self.find(key)?])
    }

    pub fn ignores(&self, key: &str) -> bool {
        self.ignored.iter().any(|ignored| ignored == key)
    }

    /// The node for the value of a key that is not a property, if the object takes that key.
    pub fn other(&self, key: &str) -> Option<NodeId> {
        if self.ignores(key) || self.find_with_aliases(key).is_some() {
            return None;
        }
        let mut patterns = self.patterns.iter();
        let matched = patterns.find(|(pattern, _)| pattern.accepts(Scalar::String(key)));
        matched.map(|(_, node)| *node).or(self.others)
    }

    /// The index of the property that has `key` as its name or as a declared alias.
    pub fn find_with_aliases(&self, key: &str) -> Option<usize> {
        let is_alias = |property: &Property| property.aliases.iter().any(|alias| alias == key);
        self.find(key)
            .or_else(|| self.properties.iter().position(is_alias))
    }

    pub fn takes(&self, key: &str) -> bool {
        self.find_with_aliases(key).is_some() || self.other(key).is_some()
    }

    /// The names of the properties that `wanted` picks, sorted.
    pub fn names(&self, wanted: impl Fn(&Property) -> bool) -> Vec<&str> {
        let properties = self.properties.iter().filter(|property| wanted(property));
        let mut names: Vec<_> = properties.map(|property| property.name.as_str()).collect();
        names.sort_unstable();
        names
    }
}
