//! What a schema says about the form of a value. The passes rewrite this.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};

use serde_json::Value;

use crate::Error;

/// How deep references and combinators may lead without passing through an object or array.
pub const MAX_DEPTH: usize = 64;

/// Every type of a module, by its Rust name.
pub type Definitions = BTreeMap<String, Definition>;

#[derive(Clone, Debug)]
pub struct Definition {
    pub shape: Shape,
    pub prose: Description,
    pub origin: Origin,
}

#[derive(Clone, Debug)]
pub enum Origin {
    /// The schema names it.
    Named { name: String, pointer: String },
    /// It was written inline in `parent`, as its `member` if the parent is an object.
    Inline {
        parent: String,
        member: Option<String>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Shape {
    Any,
    Null,
    Boolean,
    Integer(IntegerRange),
    Number,
    /// A number for which `f64` is exact enough.
    Float,
    String,
    /// One of these values. With none, nothing is valid.
    Values(Vec<Value>),
    Array(Box<Shape>),
    Object(Object),
    Nullable(Box<Shape>),
    Union(Vec<Shape>),
    Ref(String),
}

/// Which Rust integer holds a value: `u64`, `i64` or `i128`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum IntegerRange {
    Unsigned,
    Signed,
    Either,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Object {
    pub members: BTreeMap<String, Member>,
    /// In the schema's order, which becomes that of the constructor's parameters.
    pub required: Vec<String>,
    /// The shape of undeclared members.
    pub rest: Box<Shape>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Member {
    pub shape: Shape,
    pub prose: Description,
    /// The value that it has when it is absent. Constructors set it explicitly.
    pub implied: Option<String>,
}

/// A schema's description. All compare as equal, so that shapes are compared by structure alone.
#[derive(Clone, Debug, Default, Eq)]
pub struct Description(pub String);

impl PartialEq for Description {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Hash for Description {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

impl Definition {
    pub fn pointer(&self) -> &str {
        match &self.origin {
            Origin::Named { pointer, .. } => pointer,
            Origin::Inline { .. } => "",
        }
    }
}

impl Shape {
    pub const NEVER: Self = Self::Values(Vec::new());

    /// Whether it becomes a struct or an enum, and so needs a name.
    pub fn is_nominal(&self) -> bool {
        match self {
            Self::Object(object) => !object.members.is_empty(),
            Self::Values(_) | Self::Union(_) => true,
            _ => false,
        }
    }

    pub fn children(&self) -> Vec<&Self> {
        match self {
            Self::Array(inner) | Self::Nullable(inner) => vec![inner],
            Self::Union(parts) => parts.iter().collect(),
            Self::Object(object) => {
                let members = object.members.values().map(|member| &member.shape);
                members.chain([&*object.rest]).collect()
            }
            _ => Vec::new(),
        }
    }

    pub fn children_mut(&mut self) -> Vec<&mut Self> {
        match self {
            Self::Array(inner) | Self::Nullable(inner) => vec![inner],
            Self::Union(parts) => parts.iter_mut().collect(),
            Self::Object(object) => {
                let members = object.members.values_mut().map(|member| &mut member.shape);
                members.chain([&mut *object.rest]).collect()
            }
            _ => Vec::new(),
        }
    }

    /// Follows references to the shape that they end at.
    pub fn resolve<'a>(&'a self, definitions: &'a Definitions) -> &'a Self {
        match self {
            Self::Ref(name) => definitions[name].shape.resolve(definitions),
            _ => self,
        }
    }

    /// The struct that this is or refers to.
    pub fn as_struct<'a>(&'a self, definitions: &'a Definitions) -> Option<&'a Object> {
        match self.resolve(definitions) {
            Self::Object(object) if !object.members.is_empty() => Some(object),
            _ => None,
        }
    }
}

impl Object {
    /// The members that can have only one value. They have no field, and are written automatically.
    ///
    /// The generated code tracks them in a 64-bit set, so any more stay ordinary fields.
    pub fn constants(&self) -> BTreeMap<&str, &Value> {
        let constants = self.members.iter().filter_map(|(name, member)| {
            let Shape::Values(values) = &member.shape else {
                return None;
            };
            let filled_in = || member.implied.is_some() || self.required.contains(name);
            (values.len() == 1 && filled_in()).then(|| (name.as_str(), &values[0]))
        });
        constants.take(64).collect()
    }
}

/// The member that has a different constant string in each of these objects, with those strings.
pub fn discriminator<'a>(objects: &[&'a Object]) -> Option<(&'a str, Vec<&'a str>)> {
    let constants: Vec<_> = objects.iter().map(|object| object.constants()).collect();
    constants.first()?.keys().find_map(|name| {
        let values = constants.iter().map(|own| own.get(name)?.as_str());
        let values: Vec<&str> = values.collect::<Option<_>>()?;
        let distinct: std::collections::BTreeSet<_> = values.iter().collect();
        (distinct.len() == values.len()).then_some((*name, values))
    })
}

pub fn schema_error(pointer: &str, reason: impl Into<String>) -> Error {
    Error::Schema {
        pointer: pointer.to_owned(),
        reason: reason.into(),
    }
}

/// Extends a JSON pointer by one step.
pub fn step(pointer: &str, key: &str) -> String {
    format!("{pointer}/{}", mcp_lathe_schema::keywords::escape_step(key))
}
