use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt::{self, Write as _};
use std::marker::PhantomData;

use serde::de::{self, Deserialize, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::{Map, Number, Value};

/// Reads a type in one pass, with the path of the fault in every error, and prints it.
///
/// Objects implement `from_members`; everything else implements `read` and `take`.
pub trait Wire: Serialize + Sized {
    /// The JSON type that is accepted, as `kind` names it.
    const KIND: &'static str = "an object";
    const LAYOUT: &'static Layout = &Layout {
        constants: &[],
        required: &[],
        optional: &[],
    };

    fn read<'de, D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        source.deserialize_map(Object(PhantomData))
    }

    /// Reads what a union has buffered, moving its strings and maps.
    #[inline]
    fn take(value: Value) -> serde_json::Result<Self> {
        match value {
            Value::Object(_) => Self::from_members(&mut Members::<NoMembers>::of(value)),
            _ => Err(wrong_kind(Self::KIND, &value)),
        }
    }

    /// Whether `take` would succeed. With it, a union need not copy its input for each variant.
    fn fits(value: &Value) -> bool;

    fn print(&self, out: &mut String);

    fn from_members<'de, A: MapAccess<'de>>(_: &mut Members<'de, A>) -> Result<Self, A::Error> {
        Err(de::Error::invalid_type(de::Unexpected::Map, &Self::KIND))
    }
}

/// The members that an object declares.
pub struct Layout {
    /// The name, the value, and whether it may be left out.
    pub constants: &'static [(&'static str, Constant, bool)],
    pub required: &'static [&'static str],
    pub optional: &'static [&'static str],
}

struct Seed<T>(PhantomData<T>);

impl<'de, T: Wire> DeserializeSeed<'de> for Seed<T> {
    type Value = T;

    fn deserialize<D: Deserializer<'de>>(self, source: D) -> Result<T, D::Error> {
        T::read(source)
    }
}

struct Object<T>(PhantomData<T>);

impl<'de, T: Wire> Visitor<'de> for Object<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<T, A::Error> {
        T::from_members(&mut Members::new(Vec::new(), Some(map)))
    }
}

struct Array<T>(PhantomData<T>);

impl<'de, T: Wire> Visitor<'de> for Array<T> {
    type Value = Vec<T>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an array")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut source: A) -> Result<Vec<T>, A::Error> {
        let mut items = Vec::new();
        loop {
            match source.next_element_seed(Seed(PhantomData)) {
                Ok(Some(item)) => items.push(item),
                Ok(None) => return Ok(items),
                Err(error) => return Err(at(&items.len().to_string(), &error)),
            }
        }
    }
}

struct Nullable<T>(PhantomData<T>);

impl<'de, T: Wire> Visitor<'de> for Nullable<T> {
    type Value = Option<T>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} or null", T::KIND)
    }

    fn visit_none<E>(self) -> Result<Option<T>, E> {
        Ok(None)
    }

    fn visit_unit<E>(self) -> Result<Option<T>, E> {
        Ok(None)
    }

    fn visit_some<D: Deserializer<'de>>(self, source: D) -> Result<Option<T>, D::Error> {
        T::read(source).map(Some)
    }
}

/// Reads a string without copying it, where the input allows that.
struct Text;

impl<'de> DeserializeSeed<'de> for Text {
    type Value = Cow<'de, str>;

    fn deserialize<D: Deserializer<'de>>(self, source: D) -> Result<Self::Value, D::Error> {
        source.deserialize_str(self)
    }
}

impl<'de> Visitor<'de> for Text {
    type Value = Cow<'de, str>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_borrowed_str<E>(self, text: &'de str) -> Result<Self::Value, E> {
        Ok(Cow::Borrowed(text))
    }

    fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
        Ok(Cow::Owned(text.to_owned()))
    }

    fn visit_string<E>(self, text: String) -> Result<Self::Value, E> {
        Ok(Cow::Owned(text))
    }
}

macro_rules! plain {
    ($($type:ty = $kind:expr, $take:expr, $print:expr;)*) => {$(
        impl Wire for $type {
            const KIND: &'static str = $kind;

            fn read<'de, D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
                Deserialize::deserialize(source)
            }

            #[inline]
            fn take(value: Value) -> serde_json::Result<Self> {
                $take(value)
            }

            #[inline]
            fn fits(value: &Value) -> bool {
                [ANY, kind(value)].contains(&Self::KIND)
            }

            #[inline]
            fn print(&self, out: &mut String) {
                $print(self, out)
            }
        }
    )*};
}

plain! {
    () = "null", Self::read, |_, out| print_value(&Value::Null, out);
    bool = "a boolean", Self::read, |it: &bool, out| print_value(&Value::Bool(*it), out);
    f64 = "a number", Self::read, |it: &f64, out| print_value(&Value::from(*it), out);
    Number = "a number", Self::read, print_display;
    String = "a string", Self::read, print_text;
    Value = ANY, Ok, print_value;
}

macro_rules! integers {
    ($($type:ty),*) => {$(
        impl Wire for $type {
            const KIND: &'static str = "a number";

            fn read<'de, D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
                let number = Number::deserialize(source)?;
                as_integer(&number).and_then(|as_integer| Self::try_from(as_integer).ok()).ok_or_else(|| {
                    let range = stringify!($type);
                    de::Error::custom(format_args!("expected an integer ({range}), found {number}"))
                })
            }

            #[inline]
            fn take(value: Value) -> serde_json::Result<Self> {
                Self::read(value)
            }

            #[inline]
            fn fits(value: &Value) -> bool {
                Self::read(value).is_ok()
            }

            #[inline]
            fn print(&self, out: &mut String) {
                print_display(self, out);
            }
        }
    )*};
}

integers!(i64, u64, i128);

/// JSON Schema counts `1.0` as an integer. Past 2^53 a float may already have lost digits.
fn as_integer(number: &Number) -> Option<i128> {
    let exact = |float: &f64| float.fract() == 0.0 && float.abs() < 9_007_199_254_740_992.0;
    number
        .as_i128()
        .or_else(|| number.as_f64().filter(exact).map(|float| float as i128))
}

impl<T: Wire> Wire for Vec<T> {
    const KIND: &'static str = "an array";

    fn read<'de, D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        source.deserialize_seq(Array(PhantomData))
    }

    fn take(value: Value) -> serde_json::Result<Self> {
        let Value::Array(values) = value else {
            return Err(wrong_kind(Self::KIND, &value));
        };
        let mut items = Vec::with_capacity(values.len());
        for value in values {
            items.push(T::take(value).map_err(|error| at(&items.len().to_string(), &error))?);
        }
        Ok(items)
    }

    fn fits(value: &Value) -> bool {
        value
            .as_array()
            .is_some_and(|items| items.iter().all(T::fits))
    }

    fn print(&self, out: &mut String) {
        out.push('[');
        for item in self {
            item.print(out);
            out.push(',');
        }
        close(']', out);
    }
}

impl<T: Wire> Wire for Option<T> {
    const KIND: &'static str = ANY;

    fn read<'de, D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        source.deserialize_option(Nullable(PhantomData))
    }

    fn take(value: Value) -> serde_json::Result<Self> {
        (!value.is_null()).then(|| T::take(value)).transpose()
    }

    fn fits(value: &Value) -> bool {
        value.is_null() || T::fits(value)
    }

    fn print(&self, out: &mut String) {
        match self {
            Some(value) => value.print(out),
            None => ().print(out),
        }
    }
}

impl<T: Wire> Wire for Box<T> {
    const KIND: &'static str = T::KIND;
    const LAYOUT: &'static Layout = T::LAYOUT;

    fn read<'de, D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        T::read(source).map(Box::new)
    }

    fn take(value: Value) -> serde_json::Result<Self> {
        T::take(value).map(Box::new)
    }

    fn fits(value: &Value) -> bool {
        T::fits(value)
    }

    fn print(&self, out: &mut String) {
        T::print(self, out);
    }

    fn from_members<'de, A: MapAccess<'de>>(
        members: &mut Members<'de, A>,
    ) -> Result<Self, A::Error> {
        T::from_members(members).map(Box::new)
    }
}

/// Prepends a key or index to the JSON pointer in an error.
#[cold]
pub fn at<E: de::Error>(step: &str, error: &dyn fmt::Display) -> E {
    let (step, message) = (
        step.replace('~', "~0").replace('/', "~1"),
        error.to_string(),
    );
    match message.strip_prefix("at /") {
        Some(rest) => E::custom(format_args!("at /{step}/{rest}")),
        None => E::custom(format_args!("at /{step}: {message}")),
    }
}

#[cold]
fn wrong_kind(expected: &str, found: &Value) -> serde_json::Error {
    de::Error::custom(format_args!("expected {expected}, found {}", kind(found)))
}

#[cold]
pub fn missing<E: de::Error>(name: &str) -> E {
    at(name, &"missing required member")
}
