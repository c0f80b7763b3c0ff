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

pub(super) struct Plan {
    pub nodes: Vec<Node>,
    /// Checks the whole document, where the schema says things that nodes cannot.
    pub whole: Option<Validator>,
    /// Whether the schema is that of the Rust type, so that its unions are in serde's order.
    pub is_derived: bool,
    /// The most shapes that any node has.
    pub widest_union: usize,
    pub flattened: Vec<Flattened>,
}

/// Something found out about the Rust type in one call, which spares later calls the search.
#[derive(Default)]
pub(super) struct Learned(AtomicBool);

impl Learned {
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
    /// It accepts everything, and lists no shapes.
    pub any: bool,
    pub shapes: Vec<Shape>,
    /// The key whose value tells its objects apart, if it has several.
    pub tag_key: Option<String>,
    /// By [`JsonType`]: whether its reader refuses every value of that type.
    pub refuses_type: [Learned; 6],
    /// Whether serde reads it by trying each shape in turn.
    pub is_untagged_enum: Learned,
}

pub(super) struct Shape {
    pub kind: Kind,
    pub constraint: Option<Constraint>,
}

pub(super) enum Kind {
    /// The last branch of a union.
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
    /// Whether serde might read it as an earlier shape of its union.
    pub is_shadowed: bool,
}

pub(super) struct Object {
    /// Sorted by [`key_order`].
    pub properties: Vec<Property>,
    pub patterns: Vec<(Constraint, NodeId)>,
    /// The node of any other key's value; none in a closed object.
    pub others: Option<NodeId>,
    /// Keys that are dropped unread.
    pub ignored: Vec<String>,
    /// Whether it is closed only by us, so that serde would skip other keys.
    pub is_open_to_serde: bool,
    pub has_integer_keys: bool,
    /// Whether serde might read it as an earlier shape of its union.
    pub is_shadowed: bool,
}

pub(super) struct Property {
    pub name: String,
    pub node: NodeId,
    pub required: bool,
    pub aliases: Vec<String>,
    /// The properties that must come with it, by their index.
    pub needs: Vec<usize>,
    /// Whether a fault in it fails the whole read, so that it cannot go missing in silence.
    pub is_never_dropped: Learned,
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

    pub fn admits(&self, scalar: Scalar<'_>) -> bool {
        self.validator().is_ok_and(|it| it.admits(scalar))
    }
}

impl Plan {
    /// Whether some required argument takes neither a string nor a list.
    pub fn requires_more_than_strings(&self) -> bool {
        let is_textual = |shape: &Shape| matches!(shape.kind, Kind::String(_) | Kind::Array(_));
        let refuses = |node: &Node| !node.any && !node.shapes.iter().any(is_textual);
        self.nodes[ROOT].shapes.iter().any(|shape| {
            matches!(&shape.kind, Kind::Object(object)
                if object.properties.iter().any(|it| it.required && refuses(&self.nodes[it.node])))
        })
    }

    /// False where a value can be anything, or recurs.
    pub fn nests_within(&self, id: NodeId, levels: usize) -> bool {
        let node = &self.nodes[id];
        !node.any
            && node.shapes.iter().all(|shape| match &shape.kind {
                Kind::Any => false,
                Kind::Array(_) | Kind::Object(_) if levels == 0 => false,
                kind => (kind.children().into_iter()).all(|it| self.nests_within(it, levels - 1)),
            })
    }

    pub fn has_formats(&self) -> bool {
        self.nodes
            .iter()
            .flat_map(Node::strings)
            .any(|it| it.format.is_some())
    }

    /// Whether some value can have several shapes, null aside.
    pub fn has_unions(&self) -> bool {
        let is_value = |shape: &&Shape| !matches!(shape.kind, Kind::Null);
        self.nodes
            .iter()
            .any(|node| node.shapes.iter().filter(is_value).count() > 1)
    }

    /// Whether the schema says more about a value, or anything in it, than its Rust type does.
    pub fn has_bounds(&self, id: NodeId) -> bool {
        let (mut pending, mut seen) = (vec![id], HashSet::from([id]));
        while let Some(id) = pending.pop() {
            for Shape { kind, constraint } in &self.nodes[id].shapes {
                let is_bounded = match kind {
                    Kind::Integer { is_narrowed, .. } => *is_narrowed,
                    Kind::String(strings) => strings.names.is_some(),
                    Kind::Array(array) => array.length != (0..=usize::MAX),
                    _ => false,
                };
                if is_bounded || constraint.is_some() {
                    return true;
                }
                pending.extend(
                    kind.children()
                        .into_iter()
                        .filter(|child| seen.insert(*child)),
                );
            }
        }
        false
    }
}

impl Shape {
    pub fn admits(&self, scalar: Scalar<'_>) -> bool {
        self.kind.admits(scalar) && self.constraint.as_ref().is_none_or(|it| it.admits(scalar))
    }
}

impl Node {
    pub fn admits(&self, scalar: Scalar<'_>) -> bool {
        self.any || self.shapes.iter().any(|shape| shape.admits(scalar))
    }

    /// Whether the first shape that serde might read the value as is one that admits it.
    pub fn admits_as_first_choice(&self, scalar: Scalar<'_>) -> bool {
        let first = self
            .shapes
            .iter()
            .find(|it| it.kind.admits_but_for_bounds(scalar));
        self.any || first.is_some_and(|shape| shape.admits(scalar))
    }

    pub fn takes(&self, json_type: JsonType) -> bool {
        self.any || self.shapes.iter().any(|shape| shape.kind.takes(json_type))
    }

    /// A value of a type that it does not take, if there is such a type.
    pub fn wrong_value(&self) -> Option<&'static str> {
        let samples = [
            (JsonType::Boolean, "false"),
            (JsonType::Number, "7"),
            (JsonType::String, r#""?""#),
            (JsonType::Array, "[false]"),
            (JsonType::Object, r#"{"?":false}"#),
        ];
        samples
            .into_iter()
            .find(|(json_type, _)| !self.takes(*json_type))
            .map(|(_, text)| text)
    }

    pub fn objects(&self) -> impl Iterator<Item = &Object> + Clone {
        self.shapes.iter().filter_map(|shape| shape.kind.object())
    }

    pub fn strings(&self) -> impl Iterator<Item = &Strings> {
        self.shapes.iter().filter_map(|shape| match &shape.kind {
            Kind::String(strings) => Some(strings),
            _ => None,
        })
    }

    /// The variant that `alias` is declared to stand for.
    pub fn variant_of(&self, alias: &str) -> Option<&str> {
        let mut aliases = self.strings().flat_map(|strings| &strings.aliases);
        aliases
            .find(|(own, _)| own == alias)
            .map(|(_, name)| &**name)
    }

    /// The one string that the node allows, as in the tag of an enum's variant.
    pub fn tag(&self) -> Option<&str> {
        match &self.shapes[..] {
            [
                Shape {
                    kind:
                        Kind::String(Strings {
                            names: Some(names), ..
                        }),
                    ..
                },
            ] if names.len() == 1 => Some(&names[0]),
            _ => None,
        }
    }

    /// What the node accepts, in words. Null goes without saying, unless it is all there is.
    pub fn describe(&self) -> String {
        let shapes = self.shapes.iter().filter(|s| !matches!(s.kind, Kind::Null));
        let mut words: Vec<_> = shapes.map(|shape| shape.kind.describe()).collect();
        words.dedup();
        match (self.any, self.shapes.is_empty(), words.is_empty()) {
            (true, ..) => "any value".into(),
            (_, true, _) => "no value".into(),
            (.., true) => "null".into(),
            _ => words.join(" or "),
        }
    }
}

impl Kind {
    #[inline]
    pub fn admits(&self, scalar: Scalar<'_>) -> bool {
        match (self, scalar) {
            (Kind::Integer { range, .. }, Scalar::Integer(n)) => range.contains(&n),
            (Kind::Number(Float::Single), Scalar::Float(n)) => (n as f32).is_finite(),
            (Kind::Number(_), Scalar::Float(n)) => n.is_finite(),
            (Kind::String(strings), Scalar::String(text)) => {
                (strings.names.as_ref()).is_none_or(|names| names.iter().any(|n| n == text))
            }
            (Kind::Any, _)
            | (Kind::Null, Scalar::Null)
            | (Kind::Boolean, Scalar::Boolean(_))
            | (Kind::Number(_), Scalar::Integer(_)) => true,
            _ => false,
        }
    }

    pub fn admits_but_for_bounds(&self, scalar: Scalar<'_>) -> bool {
        match (self, scalar) {
            (Kind::Integer { .. }, Scalar::Integer(_)) => true,
            (Kind::Number(_), Scalar::Float(_)) => true,
            _ => self.admits(scalar),
        }
    }

    pub fn takes(&self, json_type: JsonType) -> bool {
        matches!(
            (self, json_type),
            (Kind::Any, _)
                | (Kind::Null, JsonType::Null)
                | (Kind::Boolean, JsonType::Boolean)
                | (Kind::Integer { .. } | Kind::Number(_), JsonType::Number)
                | (Kind::String(_), JsonType::String)
                | (Kind::Array(_), JsonType::Array)
                | (Kind::Object(_), JsonType::Object)
        )
    }

    pub fn object(&self) -> Option<&Object> {
        match self {
            Kind::Object(object) => Some(object),
            _ => None,
        }
    }

    /// The nodes of the values directly inside it.
    pub fn children(&self) -> Vec<NodeId> {
        match self {
            Kind::Array(array) => [&array.positions[..], &[array.rest]].concat(),
            Kind::Object(object) => {
                let named = object.properties.iter().map(|property| property.node);
                let by_pattern = object.patterns.iter().map(|(_, node)| *node);
                named.chain(by_pattern).chain(object.others).collect()
            }
            _ => Vec::new(),
        }
    }

    pub fn describe(&self) -> String {
        match self {
            Kind::Any => "any value".into(),
            Kind::Null => "null".into(),
            Kind::Boolean => "a boolean".into(),
            Kind::Integer { range, .. } => {
                let notable = |bound: &i128| bound.unsigned_abs() < i64::MAX as u128;
                match (
                    Some(range.start()).filter(|b| notable(b)),
                    Some(range.end()).filter(|b| notable(b)),
                ) {
                    (Some(low), Some(high)) => format!("an integer from {low} to {high}"),
                    (Some(low), None) => format!("an integer of at least {low}"),
                    (None, Some(high)) => format!("an integer of at most {high}"),
                    (None, None) => "an integer".into(),
                }
            }
            Kind::Number(_) => "a number".into(),
            Kind::String(strings) => match &strings.names {
                None => "a string".into(),
                Some(names) if names.len() == 1 => quoted_list(names),
                Some(names) => format!("one of {}", quoted_list(names)),
            },
            Kind::Array(array) => match (*array.length.start(), *array.length.end()) {
                (0, usize::MAX) => "an array".into(),
                (low, usize::MAX) => format!("an array of length {low} or more"),
                (low, high) if low == high => format!("an array of length {low}"),
                (low, high) => format!("an array of length {low} to {high}"),
            },
            Kind::Object(object) => match &object.names(|property| property.required)[..] {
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

/// Lengths first, since most comparisons then end without reading the text.
pub(super) fn key_order(a: &str, b: &str) -> std::cmp::Ordering {
    a.len().cmp(&b.len()).then_with(|| a.cmp(b))
}

impl Object {
    /// The index of the property named `key`.
    pub fn find(&self, key: &str) -> Option<usize> {
        // Few names share a length, so among a few this compares about one text.
        if self.properties.len() <= 16 {
            return self
                .properties
                .iter()
                .position(|property| property.name == key);
        }
        self.properties
            .binary_search_by(|property| key_order(&property.name, key))
            .ok()
    }

    /// The node for the value of a key that is not a property, if the object takes that key.
    pub fn other(&self, key: &str) -> Option<NodeId> {
        if self.ignored.iter().any(|ignored| ignored == key)
            || self.find_with_aliases(key).is_some()
        {
            return None;
        }
        let matched = self
            .patterns
            .iter()
            .find(|(pattern, _)| pattern.admits(Scalar::String(key)));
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
