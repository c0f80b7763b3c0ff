//! A deserializer that shows each value to a [`Guard`] on its way to the Rust type.
//!
//! This is compiled again for every argument type, so it only forwards.

use std::fmt;

use serde::de::value::{MapAccessDeserializer, StrDeserializer};
use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};

use super::failures::Observed;
use super::guard::{Guard, Items, Members};
use super::marks::Admitted;
use super::plan::Scalar;

/// A deserializer, seed or visitor under a guard.
pub(super) struct Strict<'a, T> {
    inner: T,
    guard: Guard<'a>,
}

impl<'a, T> Strict<'a, T> {
    pub fn new(inner: T, guard: Guard<'a>) -> Self {
        Self { inner, guard }
    }
}

/// The walker explains what was wrong, so this needs no detail.
#[cold]
fn refuse<E: Error>() -> E {
    E::custom("does not fit the schema")
}

/// Written out, as each `map_err` would be compiled again for every type.
macro_rules! observed {
    ($result:expr) => {
        match $result {
            Ok(value) => Ok(value),
            Err(error) => Err(Observed(error)),
        }
    };
}

macro_rules! unobserved {
    ($result:expr) => {
        match $result {
            Ok(value) => Ok(value),
            Err(Observed(error)) => Err(error),
        }
    };
}

macro_rules! forward_hints {
    ($($method:ident($($argument:ident: $type:ty),*))*) => {$(
        fn $method<V: Visitor<'de>>(self, $($argument: $type,)* visitor: V) -> Result<V::Value, Self::Error> {
            observed!(self.inner.$method($($argument,)* Strict::new(visitor, self.guard)))
        }
    )*};
}

/// A [marked](super::marks) number comes as a string, whichever type asks for it.
macro_rules! forward_number_hints {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Self::Error> {
            let is_float = stringify!($method).starts_with("deserialize_f");
            let visitor = Strict::new(visitor, self.guard);
            observed!(match self.guard.hides_number_type(is_float) {
                true => self.inner.deserialize_any(visitor),
                false => self.inner.$method(visitor),
            })
        }
    )*};
}

impl<'de, D: Deserializer<'de>> Deserializer<'de> for Strict<'_, D> {
    type Error = Observed<D::Error>;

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
        if self.guard.is_constrained() || self.guard.hides_number_type(true) {
            return self.deserialize_f64(visitor);
        }
        observed!(self.inner.deserialize_f32(Strict::new(visitor, self.guard)))
    }

    /// Unlike serde_json, takes no array for a struct, which also halves the code for each.
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Self::Error> {
        if !self.guard.knows_fields(fields) {
            return Err(Observed(refuse()));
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
        let visitor = Variant(Strict::new(visitor, self.guard));
        observed!(self.inner.deserialize_any(visitor))
    }
}

impl<'de, S: DeserializeSeed<'de>> DeserializeSeed<'de> for Strict<'_, S> {
    type Value = S::Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<S::Value, D::Error> {
        unobserved!(
            self.inner
                .deserialize(Strict::new(deserializer, self.guard))
        )
    }
}

macro_rules! check_scalars {
    ($($method:ident($($value:ident: $type:ty)?) $scalar:expr;)*) => {$(
        fn $method<E: Error>(self $(, $value: $type)?) -> Result<V::Value, E> {
            if self.guard.admits($scalar) { self.inner.$method($($value)?) } else { Err(refuse()) }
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
        if !self.guard.admits(Scalar::String(value)) {
            return Err(refuse());
        }
        unobserved!(self.inner.visit_str(value))
    }

    fn visit_borrowed_str<E: Error>(self, value: &'de str) -> Result<V::Value, E> {
        match self.guard.admit_string(value) {
            Some(Admitted::String) => unobserved!(self.inner.visit_borrowed_str(value)),
            Some(Admitted::Unsigned(number)) => self.inner.visit_u64(number),
            Some(Admitted::Signed(number)) => self.inner.visit_i64(number),
            Some(Admitted::Float(number)) => self.inner.visit_f64(number),
            None => Err(refuse()),
        }
    }

    fn visit_bytes<E: Error>(self, value: &[u8]) -> Result<V::Value, E> {
        if self.guard.is_open() {
            self.inner.visit_bytes(value)
        } else {
            Err(refuse())
        }
    }

    fn visit_some<D: Deserializer<'de>>(self, deserializer: D) -> Result<V::Value, D::Error> {
        unobserved!(self.inner.visit_some(Strict::new(deserializer, self.guard)))
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, inner: D) -> Result<V::Value, D::Error> {
        unobserved!(
            self.inner
                .visit_newtype_struct(Strict::new(inner, self.guard))
        )
    }

    fn visit_seq<A: SeqAccess<'de>>(self, access: A) -> Result<V::Value, A::Error> {
        let Some(items) = self.guard.items() else {
            return Err(refuse());
        };
        match self.inner.visit_seq(Checked(access, &items)) {
            Ok(value) if items.is_complete() => Ok(value),
            Ok(_) => Err(refuse()),
            Err(Observed(error)) => Err(error),
        }
    }

    fn visit_map<A: MapAccess<'de>>(self, access: A) -> Result<V::Value, A::Error> {
        let Some(members) = self.guard.members() else {
            return Err(refuse());
        };
        match self.inner.visit_map(Checked(access, &members)) {
            Ok(value) if members.is_complete() => Ok(value),
            Ok(_) => Err(refuse()),
            Err(Observed(error)) => Err(error),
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
        if !self.0.guard.admits(Scalar::String(name)) {
            return Err(refuse());
        }
        self.0.inner.visit_enum(StrDeserializer::new(name))
    }

    fn visit_map<A: MapAccess<'de>>(self, access: A) -> Result<V::Value, A::Error> {
        let Some(members) = self.0.guard.members() else {
            return Err(refuse());
        };
        let variant = MapAccessDeserializer::new(Checked(access, &members));
        unobserved!(self.0.inner.visit_enum(variant))
    }
}

/// An array or object being read, with its checks.
struct Checked<'a, A, C>(A, &'a C);

impl<'de, A: SeqAccess<'de>> SeqAccess<'de> for Checked<'_, A, Items<'_>> {
    type Error = Observed<A::Error>;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Self::Error> {
        match self.0.next_element_seed(Strict::new(seed, self.1.next())) {
            Ok(item) => {
                self.1.advance(item.is_some());
                Ok(item)
            }
            Err(error) => {
                self.1.blame();
                Err(Observed(error))
            }
        }
    }
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for Checked<'_, A, Members<'_>> {
    type Error = Observed<A::Error>;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Self::Error> {
        match self.0.next_key_seed(Strict::new(seed, Guard::Key(self.1))) {
            Ok(key) => Ok(key),
            Err(error) => {
                self.1.blame();
                Err(Observed(error))
            }
        }
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<S::Value, Self::Error> {
        match self.0.next_value_seed(Strict::new(seed, self.1.next())) {
            Ok(value) => {
                self.1.advance();
                Ok(value)
            }
            Err(error) => {
                self.1.blame();
                Err(Observed(error))
            }
        }
    }
}
