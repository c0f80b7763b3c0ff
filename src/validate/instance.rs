//! Lets the validator read JSON text in place.

use std::borrow::Cow;
use std::cell::Cell;
use std::collections::HashMap;
use std::iter::Map;

use jsonschema::json::{Array, Json, Node, NodeIdentity, Object};
use serde_json::{Number, Value};

use super::interrupt::{interrupt, interruptible};
use super::plan::Scalar;
use crate::wire::json::{Children, JsonRef, JsonType, Members, Numbers, write_canonical};

/// Under a recursive union, the validator's errors can outnumber the bytes of any message.
const MAX_ERRORS: usize = 2_000;

thread_local! {
    static ERRORS_LEFT: Cell<Option<usize>> = const { Cell::new(None) };
}

/// Runs `explain`, unless it has the validator build too many errors.
pub(super) fn with_few_errors<T>(explain: impl FnOnce() -> T) -> Option<T> {
    ERRORS_LEFT.set(Some(MAX_ERRORS));
    let outcome = interruptible(explain);
    ERRORS_LEFT.set(None);
    outcome
}

/// The representation of JSON that [`Instance`] belongs to.
pub(super) struct InPlace;

#[derive(Clone, Copy)]
pub(super) enum Instance<'a> {
    Text(JsonRef<'a>),
    Scalar(Scalar<'a>),
}

impl Json for InPlace {
    type Node<'a> = Instance<'a>;
    type PreparedKey = String;
    type StringBuffer = ();

    // A lookup scans the object, so one pass over it is always cheaper than several.
    const KEYS_PER_LOOKUP: usize = 1 << 16;
    const MEMBERS_PER_PROPERTY: usize = 1 << 16;
    const ACYCLIC: bool = true;

    fn prepare_key(key: &str) -> String {
        key.into()
    }

    fn with_string_node<T>((): &mut (), string: &str, f: impl FnOnce(Instance<'_>) -> T) -> T {
        f(Instance::Scalar(Scalar::String(string)))
    }
}

impl<'a> Instance<'a> {
    fn text_of(self, wanted: JsonType) -> Option<JsonRef<'a>> {
        match self {
            Self::Text(value) if value.json_type() == wanted => Some(value),
            _ => None,
        }
    }
}

fn number(scalar: Scalar<'_>) -> Option<Number> {
    let double = |double: f64| Number::from_f64(double.clamp(f64::MIN, f64::MAX));
    match scalar {
        Scalar::Integer(n) => match (u64::try_from(n), i64::try_from(n)) {
            (Ok(n), _) => Some(n.into()),
            (_, Ok(n)) => Some(n.into()),
            _ => double(n as f64),
        },
        Scalar::Float(n) => double(n),
        _ => None,
    }
}

impl<'a> Node<'a, InPlace> for Instance<'a> {
    type Object = JsonRef<'a>;
    type Array = JsonRef<'a>;
    type Number = Number;

    fn as_object(&self) -> Option<JsonRef<'a>> {
        self.text_of(JsonType::Object)
    }

    fn as_array(&self) -> Option<JsonRef<'a>> {
        self.text_of(JsonType::Array)
    }

    fn as_string(&self) -> Option<Cow<'a, str>> {
        match self {
            Self::Scalar(Scalar::String(text)) => Some((*text).into()),
            _ => self.text_of(JsonType::String).map(JsonRef::string_or_text),
        }
    }

    fn as_number(&self) -> Option<Number> {
        match self {
            Self::Scalar(scalar) => number(*scalar),
            _ => number(Scalar::of_number(self.text_of(JsonType::Number)?.text())),
        }
    }

    fn as_boolean(&self) -> Option<bool> {
        match self {
            Self::Scalar(Scalar::Boolean(flag)) => Some(*flag),
            _ => Some(self.text_of(JsonType::Boolean)?.text() == "true"),
        }
    }

    fn is_null(&self) -> bool {
        self.json_type() == jsonschema::JsonType::Null
    }

    fn json_type(&self) -> jsonschema::JsonType {
        let own = match self {
            Self::Text(value) => value.json_type(),
            Self::Scalar(scalar) => scalar.json_type(),
        };
        match own {
            JsonType::Null => jsonschema::JsonType::Null,
            JsonType::Boolean => jsonschema::JsonType::Boolean,
            JsonType::Number => jsonschema::JsonType::Number,
            JsonType::String => jsonschema::JsonType::String,
            JsonType::Array => jsonschema::JsonType::Array,
            JsonType::Object => jsonschema::JsonType::Object,
        }
    }

    fn equals_value(&self, expected: &Value) -> bool {
        let is = |value, expected| Self::Text(value).equals_value(expected);
        match expected {
            Value::Null => self.is_null(),
            Value::Bool(flag) => self.as_boolean() == Some(*flag),
            Value::String(text) => self.as_string().is_some_and(|own| own == *text),
            Value::Number(_) => (self.as_number())
                .is_some_and(|own| jsonschema::json::cmp::equal(&own.into(), expected)),
            Value::Array(items) => self.as_array().is_some_and(|own| {
                Array::len(&own) == items.len() && own.children().zip(items).all(|(a, b)| is(a, b))
            }),
            Value::Object(members) => self.as_object().is_some_and(|own| {
                let is_member = |(key, value): Member<'_, _>| {
                    members.get(&*key).is_some_and(|it| is(value, it))
                };
                Object::len(&own) == members.len() && own.members().all(is_member)
            }),
        }
    }

    /// The validator calls this once for each error, so errors are counted here. The value is unused.
    fn to_value(&self) -> Cow<'a, Value> {
        match ERRORS_LEFT.get() {
            Some(0) => interrupt(),
            left => ERRORS_LEFT.set(left.map(|left| left - 1)),
        }
        Cow::Owned(Value::Null)
    }

    fn identity(&self) -> Option<NodeIdentity> {
        Some(match self {
            Self::Text(value) => NodeIdentity::new(value.text().as_ptr().addr()),
            Self::Scalar(Scalar::String(text)) => NodeIdentity::tagged(text.as_ptr().addr(), 1),
            Self::Scalar(_) => NodeIdentity::tagged(0, 1),
        })
    }
}

type Member<'a, T> = (Cow<'a, str>, T);

impl<'a> Object<'a, InPlace> for JsonRef<'a> {
    type Node = Instance<'a>;
    type MemberName = Cow<'a, str>;
    type MembersIter = Map<Members<'a>, fn(Member<'a, JsonRef<'a>>) -> Member<'a, Instance<'a>>>;

    fn len(&self) -> usize {
        self.children().count() / 2
    }

    fn get(&self, key: &String) -> Option<Instance<'a>> {
        JsonRef::get(*self, key).map(Instance::Text)
    }

    fn members(&self) -> Self::MembersIter {
        JsonRef::members(*self).map(|(key, value)| (key, Instance::Text(value)))
    }
}

impl<'a> Array<'a, InPlace> for JsonRef<'a> {
    type Node = Instance<'a>;
    type ElementsIter = Map<Children<'a>, fn(JsonRef<'a>) -> Instance<'a>>;

    fn len(&self) -> usize {
        self.children().count()
    }

    fn elements(&self) -> Self::ElementsIter {
        self.children().map(Instance::Text)
    }

    fn is_unique(&self) -> bool {
        first_repeat(*self).is_none()
    }
}

/// The positions of the first two items that are equal.
pub(super) fn first_repeat(array: JsonRef<'_>) -> Option<(usize, usize)> {
    let mut seen = HashMap::new();
    array.children().enumerate().find_map(|(index, item)| {
        let mut text = Vec::new();
        write_canonical(item, Numbers::ByValue, &mut text);
        Some((seen.insert(text, index)?, index))
    })
}
