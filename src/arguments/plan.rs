//! A schema arranged for checking values as they stream past.

use std::ops::RangeInclusive;
use std::sync::OnceLock;

use serde_json::Value;

use super::problems::{Problem, quoted_list};
use super::validator::Validator;

pub(super) type NodeId = usize;
/// The node that accepts every value.
pub(super) const ANY: NodeId = 0;
/// The node of the argument object.
pub(super) const ROOT: NodeId = 1;

pub(super) struct Plan {
    pub nodes: Vec<Node>,
    /// Checks the whole document, where the schema says things that nodes cannot.
    pub whole: Option<Validator>,
}

/// One subschema: the shapes that a value may have.
#[derive(Default)]
pub(super) struct Node {
    /// It accepts everything, and lists no shapes.
    pub any: bool,
    pub shapes: Vec<Shape>,
}

pub(super) struct Shape {
    pub kind: Kind,
    pub constraint: Option<Constraint>,
}

pub(super) enum Kind {
    Null,
    Boolean,
    Integer(RangeInclusive<i128>),
    /// `single` for an `f32`, which serde would let overflow to infinity.
    Number {
        single: bool,
    },
    /// With the names of an enum's variants, if it is one.
    String(Option<Vec<String>>),
    Array(Array),
    Object(Object),
}

pub(super) struct Array {
    pub positions: Vec<NodeId>,
    pub rest: NodeId,
    pub length: RangeInclusive<usize>,
}

pub(super) struct Object {
    /// Sorted by [`key_order`].
    pub properties: Vec<Property>,
    pub patterns: Vec<(Constraint, NodeId)>,
    /// The node of any other key's value; none in a closed object.
    pub others: Option<NodeId>,
    /// Keys that are dropped unread.
    pub ignored: Vec<String>,
}

pub(super) struct Property {
    pub name: String,
    pub node: NodeId,
    pub required: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Scalar<'a> {
    Null,
    Boolean(bool),
    Integer(i128),
    Float(f64),
    String(&'a str),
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

    /// What is wrong with `value`, with paths that start at it.
    pub fn problems(&self, value: &Value) -> Vec<Problem> {
        match self
            .validator
            .get_or_init(|| Validator::asserting_formats(&self.schema))
        {
            Ok(validator) => validator.problems(value),
            Err(reason) => {
                vec![Problem::at_root(format!(
                    "cannot be checked, as its schema is faulty: {reason}"
                ))]
            }
        }
    }

    pub fn pattern(&self) -> Option<&str> {
        self.schema["pattern"].as_str()
    }

    fn admits(&self, scalar: Scalar<'_>) -> bool {
        self.problems(&scalar.into()).is_empty()
    }
}

impl From<Scalar<'_>> for Value {
    fn from(scalar: Scalar<'_>) -> Self {
        match scalar {
            Scalar::Null => Value::Null,
            Scalar::Boolean(flag) => flag.into(),
            Scalar::Integer(n) => {
                serde_json::Number::from_i128(n).map_or((n as f64).into(), Value::Number)
            }
            Scalar::Float(n) => n.into(),
            Scalar::String(text) => text.into(),
        }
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
        let all_within = |children: Vec<NodeId>| {
            levels > 0
                && children
                    .into_iter()
                    .all(|child| self.nests_within(child, levels - 1))
        };
        let node = &self.nodes[id];
        !node.any
            && node.shapes.iter().all(|shape| match &shape.kind {
                Kind::Array(array) => all_within([&array.positions[..], &[array.rest]].concat()),
                Kind::Object(object) => {
                    let named = object.properties.iter().map(|property| property.node);
                    all_within(
                        named
                            .chain(object.patterns.iter().map(|(_, node)| *node))
                            .chain(object.others)
                            .collect(),
                    )
                }
                _ => true,
            })
    }
}

impl Node {
    pub fn admits(&self, scalar: Scalar<'_>) -> bool {
        self.any
            || self.shapes.iter().any(|shape| {
                shape.kind.admits(scalar)
                    && shape.constraint.as_ref().is_none_or(|c| c.admits(scalar))
            })
    }

    /// The one string that the node allows, as in the tag of an enum's variant.
    pub fn tag(&self) -> Option<&str> {
        match &self.shapes[..] {
            [
                Shape {
                    kind: Kind::String(Some(names)),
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
            (Kind::Integer(range), Scalar::Integer(n)) => range.contains(&n),
            (Kind::Number { single: true }, Scalar::Float(n)) => (n as f32).is_finite(),
            (Kind::String(Some(names)), Scalar::String(text)) => names.iter().any(|n| n == text),
            (Kind::Null, Scalar::Null)
            | (Kind::Boolean, Scalar::Boolean(_))
            | (Kind::Number { .. }, Scalar::Integer(_) | Scalar::Float(_))
            | (Kind::String(None), Scalar::String(_)) => true,
            _ => false,
        }
    }

    pub fn describe(&self) -> String {
        match self {
            Kind::Null => "null".into(),
            Kind::Boolean => "a boolean".into(),
            Kind::Integer(range) => {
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
            Kind::Number { .. } => "a number".into(),
            Kind::String(None) => "a string".into(),
            Kind::String(Some(names)) if names.len() == 1 => quoted_list(names),
            Kind::String(Some(names)) => format!("one of {}", quoted_list(names)),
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
        if self.ignored.iter().any(|ignored| ignored == key) {
            return None;
        }
        let matched = self
            .patterns
            .iter()
            .find(|(pattern, _)| pattern.admits(Scalar::String(key)));
        matched.map(|(_, node)| *node).or(self.others)
    }

    pub fn takes(&self, key: &str) -> bool {
        self.find(key).is_some() || self.other(key).is_some()
    }

    /// The names of the properties that `wanted` picks, sorted.
    pub fn names(&self, wanted: impl Fn(&Property) -> bool) -> Vec<&str> {
        let properties = self.properties.iter().filter(|property| wanted(property));
        let mut names: Vec<_> = properties.map(|property| property.name.as_str()).collect();
        names.sort_unstable();
        names
    }
}
