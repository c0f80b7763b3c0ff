//! A deserializer that passes each value through a [`Checker`] before the Rust type sees it.
//!
//! This is compiled again for every argument type, so it only forwards.

use std::fmt;

use serde::de::value::{MapAccessDeserializer, StrDeserializer};
use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};

use super::checker::{ArrayChecker, Checker, ObjectChecker};
use super::encoded_numbers::Decoded;
use super::plan::Scalar;
use super::serde_errors::Counted;

/// Wraps a deserializer, seed or visitor, so that the values that it handles are checked.
pub(super) struct Strict<'a, T> {
    inner: T,
    checker: Checker<'a>,
}

impl<'a, T> Strict<'a, T> {
    pub fn new(inner: T, checker: Checker<'a>) -> Self {
        Self { inner, checker }
    }
}

/// The second pass finds and words the problem, so this error needs no detail.
#[cold]
fn refuse<E: Error>() -> E {
    E::custom("does not fit the schema")
}

/// Wraps a result's error. A `map_err` would be compiled again for every argument type.
macro_rules! wrap_error {
    ($result:expr $(, $on_error:expr)?) => {
        match $result {
            Ok(value) => Ok(value),
            Err(error) => {
                $($on_error;)?
                Err(Counted(error))
            }
        }
    };
}

macro_rules! unwrap_error {
    ($result:expr) => {
        match $result {
            Ok(value) => Ok(value),
            Err(Counted(error)) => Err(error),
        }
    };
}

macro_rules! forward_hints {
    ($($method:ident($($argument:ident: $type:ty),*))*) => {$(
        fn $method<V: Visitor<'de>>(self, $($argument: $type,)* visitor: V) -> Result<V::Value, Self::Error> {
            wrap_error!(self.inner.$method($($argument,)* Strict::new(visitor, self.checker)))
        }
    )*};
}

/// An [encoded](super::encoded_numbers) number is a string in the text, so it needs `deserialize_any`.
macro_rules! forward_number_hints {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Self::Error> {
            let is_float = stringify!($method).starts_with("deserialize_f");
            let visitor = Strict::new(visitor, self.checker);
            wrap_error!(match self.checker.may_be_encoded(is_float) {
                true => self.inner.deserialize_any(visitor),
                false => self.inner.$method(visitor),
            })
        }
    )*};
}

impl<'de, D: Deserializer<'de>> Deserializer<'de> for Strict<'_, D> {
    type Error = Counted<D::Error>;

    forward_hints! {
        deserialize_any() deserialize_ignored_any() deserialize_bool() deserialize_char()
        deserialize_str() deserialize_string()
        deserialize_bytes() deserialize_byte_buf() deserialize_option() deserialize_unit()
        deserialize_seq() deserialize_map() deserialize_identifier() deserialize_tuple(len: usize)
        deserialize_unit_struct(name: &'static str) deserialize_newtype_struct(name: &'static str)
        deserialize_tuple_struct(name: &'static str, len: usize)
    }

    forward_number_hints! {
        deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_i128
        deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_u128
        deserialize_f64
    }

    /// Bounds hold for the number that was sent, and not for the nearest `f32`.
    fn deserialize_f32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Self::Error> {
        if self.checker.is_constrained() || self.checker.may_be_encoded(true) {
            return self.deserialize_f64(visitor);
        }
        wrap_error!(
            self.inner
                .deserialize_f32(Strict::new(visitor, self.checker))
        )
    }

    /// Unlike serde_json, takes no array for a struct, which also halves the code for each.
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Self::Error> {
        if !self.checker.knows_fields(fields) {
            return Err(Counted(refuse()));
        }
        self.deserialize_map(visitor)
    }

    /// Reads a variant as the string or object that it is, which is how the schema describes it.
    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Self::Error> {
        let visitor = Variant(Strict::new(visitor, self.checker));
        wrap_error!(self.inner.deserialize_any(visitor))
    }
}

impl<'de, S: DeserializeSeed<'de>> DeserializeSeed<'de> for Strict<'_, S> {
    type Value = S::Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<S::Value, D::Error> {
        let checked = Strict::new(deserializer, self.checker);
        unwrap_error!(self.inner.deserialize(checked))
    }
}

macro_rules! check_scalars {
    ($($method:ident($($value:ident: $type:ty)?) $scalar:expr;)*) => {$(
        fn $method<E: Error>(self $(, $value: $type)?) -> Result<V::Value, E> {
            if self.checker.accepts($scalar) { self.inner.$method($($value)?) } else { Err(refuse()) }
        }
    )*};
}

impl<'de, V: Visitor<'de>> Visitor<'de> for Strict<'_, V> {
    type Value = V::Value;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.inner.expecting(formatter)
    }

    check_scalars! {
        visit_unit() Scalar::Null;
        visit_none() Scalar::Null;
        visit_bool(value: bool) Scalar::Boolean(value);
        visit_i64(value: i64) Scalar::Integer(value.into());
        visit_u64(value: u64) Scalar::Integer(value.into());
        visit_i128(value: i128) Scalar::Integer(value);
        visit_u128(value: u128) Scalar::Integer(value.try_into().unwrap_or(i128::MAX));
        visit_f64(value: f64) Scalar::Float(value);
    }

    fn visit_str<E: Error>(self, value: &str) -> Result<V::Value, E> {
        if !self.checker.accepts(Scalar::String(value)) {
            return Err(refuse());
        }
        unwrap_error!(self.inner.visit_str(value))
    }

    fn visit_borrowed_str<E: Error>(self, value: &'de str) -> Result<V::Value, E> {
        match self.checker.accept_string(value) {
            Some(Decoded::String) => unwrap_error!(self.inner.visit_borrowed_str(value)),
            Some(Decoded::Unsigned(number)) => self.inner.visit_u64(number),
            Some(Decoded::Signed(number)) => self.inner.visit_i64(number),
            Some(Decoded::Float(number)) => self.inner.visit_f64(number),
            None => Err(refuse()),
        }
    }

    fn visit_bytes<E: Error>(self, value: &[u8]) -> Result<V::Value, E> {
        if !self.checker.is_open() {
            return Err(refuse());
        }
        self.inner.visit_bytes(value)
    }

    fn visit_some<D: Deserializer<'de>>(self, deserializer: D) -> Result<V::Value, D::Error> {
        unwrap_error!(
            self.inner
                .visit_some(Strict::new(deserializer, self.checker))
        )
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, inner: D) -> Result<V::Value, D::Error> {
        let checked = Strict::new(inner, self.checker);
        unwrap_error!(self.inner.visit_newtype_struct(checked))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, access: A) -> Result<V::Value, A::Error> {
        let Some(items) = self.checker.items() else {
            return Err(refuse());
        };
        match self.inner.visit_seq(Checked(access, &items)) {
            Ok(value) if items.is_complete() => Ok(value),
            Ok(_) => Err(refuse()),
            Err(Counted(error)) => Err(error),
        }
    }

    fn visit_map<A: MapAccess<'de>>(self, access: A) -> Result<V::Value, A::Error> {
        let Some(members) = self.checker.members() else {
            return Err(refuse());
        };
        match self.inner.visit_map(Checked(access, &members)) {
            Ok(value) if members.is_complete() => Ok(value),
            Ok(_) => Err(refuse()),
            Err(Counted(error)) => Err(error),
        }
    }
}

/// The visitor of an externally tagged enum.
struct Variant<'a, V>(Strict<'a, V>);

impl<'de, V: Visitor<'de>> Visitor<'de> for Variant<'_, V> {
    type Value = V::Value;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.expecting(formatter)
    }

    fn visit_str<E: Error>(self, name: &str) -> Result<V::Value, E> {
        if !self.0.checker.accepts(Scalar::String(name)) {
            return Err(refuse());
        }
        self.0.inner.visit_enum(StrDeserializer::new(name))
    }

    fn visit_map<A: MapAccess<'de>>(self, access: A) -> Result<V::Value, A::Error> {
        let Some(members) = self.0.checker.members() else {
            return Err(refuse());
        };
        let variant = MapAccessDeserializer::new(Checked(access, &members));
        unwrap_error!(self.0.inner.visit_enum(variant))
    }
}

/// An array or object being read, with its checks.
struct Checked<'a, A, C>(A, &'a C);

impl<'de, A: SeqAccess<'de>> SeqAccess<'de> for Checked<'_, A, ArrayChecker<'_>> {
    type Error = Counted<A::Error>;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Self::Error> {
        let seed = Strict::new(seed, self.1.next());
        let item = wrap_error!(self.0.next_element_seed(seed), self.1.record_error());
        if let Ok(Some(_)) = item {
            self.1.advance();
        }
        item
    }
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for Checked<'_, A, ObjectChecker<'_>> {
    type Error = Counted<A::Error>;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Self::Error> {
        let seed = Strict::new(seed, Checker::Key(self.1));
        wrap_error!(self.0.next_key_seed(seed), self.1.record_error())
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<S::Value, Self::Error> {
        let seed = Strict::new(seed, self.1.next());
        let value = wrap_error!(self.0.next_value_seed(seed), self.1.record_error());
        if value.is_ok() {
            self.1.advance();
        }
        value
    }
}
