//! Reads an argument object into nested pairs, `(((), A), B)`, so that no tool needs a derive.

use std::fmt;
use std::marker::PhantomData;

use serde::de::value::MapDeserializer;
use serde::de::{
    self, DeserializeOwned, DeserializeSeed, Deserializer, IgnoredAny, IntoDeserializer, MapAccess,
    Visitor,
};

pub type Names = &'static [&'static str];

pub trait Parameters: Sized {
    const COUNT: usize;
    type Slots: Default;
    fn fill<'de, A: MapAccess<'de>>(
        slots: &mut Self::Slots,
        index: usize,
        names: Names,
        map: &mut A,
    ) -> Result<(), A::Error>;
    fn finish<E: de::Error>(slots: Self::Slots, names: Names) -> Result<Self, E>;
}

impl Parameters for () {
    const COUNT: usize = 0;
    type Slots = ();

    fn fill<'de, A: MapAccess<'de>>(
        (): &mut (),
        _: usize,
        _: Names,
        map: &mut A,
    ) -> Result<(), A::Error> {
        map.next_value::<IgnoredAny>().map(drop)
    }

    fn finish<E: de::Error>((): (), _: Names) -> Result<(), E> {
        Ok(())
    }
}

impl<Earlier: Parameters, T: DeserializeOwned> Parameters for (Earlier, T) {
    const COUNT: usize = Earlier::COUNT + 1;
    type Slots = (Earlier::Slots, Option<T>);

    fn fill<'de, A: MapAccess<'de>>(
        slots: &mut Self::Slots,
        index: usize,
        names: Names,
        map: &mut A,
    ) -> Result<(), A::Error> {
        if index != Earlier::COUNT {
            return Earlier::fill(&mut slots.0, index, names, map);
        }
        if slots.1.is_some() {
            return Err(de::Error::duplicate_field(names[index]));
        }
        slots.1 = Some(map.next_value()?);
        Ok(())
    }

    fn finish<E: de::Error>(slots: Self::Slots, names: Names) -> Result<Self, E> {
        let earlier = Earlier::finish(slots.0, names)?;
        match slots.1 {
            Some(value) => Ok((earlier, value)),
            None => Ok((earlier, absent(names[Earlier::COUNT])?)),
        }
    }
}

/// Marks a parameter with a default. It is read as `None` only if the client left it out.
pub struct Omissible;

impl<Earlier: Parameters, T: DeserializeOwned> Parameters for (Earlier, Option<T>, Omissible) {
    const COUNT: usize = Earlier::COUNT + 1;
    type Slots = (Earlier::Slots, Option<T>);

    fn fill<'de, A: MapAccess<'de>>(
        slots: &mut Self::Slots,
        index: usize,
        names: Names,
        map: &mut A,
    ) -> Result<(), A::Error> {
        <(Earlier, T)>::fill(slots, index, names, map)
    }

    fn finish<E: de::Error>(slots: Self::Slots, names: Names) -> Result<Self, E> {
        Ok((Earlier::finish(slots.0, names)?, slots.1, Omissible))
    }
}

/// What a derived struct would make of a missing field: `None` for an option, else an error.
pub(super) fn absent<T: DeserializeOwned, E: de::Error>(name: &'static str) -> Result<T, E> {
    T::deserialize(Absent(name, PhantomData))
}

struct Absent<E>(&'static str, PhantomData<E>);

impl<'de, E: de::Error> Deserializer<'de> for Absent<E> {
    type Error = E;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, E> {
        Err(E::missing_field(self.0))
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, E> {
        visitor.visit_none()
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit
        unit_struct newtype_struct seq tuple tuple_struct map struct enum identifier ignored_any
    }
}

pub(super) struct Named<P>(pub Names, pub PhantomData<fn() -> P>);

impl<'de, P: Parameters> DeserializeSeed<'de> for Named<P> {
    type Value = P;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<P, D::Error> {
        deserializer.deserialize_struct("arguments", self.0, self)
    }
}

impl<'de, P: Parameters> Visitor<'de> for Named<P> {
    type Value = P;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object of arguments")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<P, A::Error> {
        let mut slots = P::Slots::default();
        while let Some(index) = map.next_key_seed(Position(self.0))? {
            P::fill(&mut slots, index, self.0, &mut map)?;
        }
        P::finish(slots, self.0)
    }
}

/// Reads the whole object as the value of the only parameter that has a name.
pub(super) struct Flattened<P>(pub Named<P>);

impl<'de, P: Parameters> DeserializeSeed<'de> for Flattened<P> {
    type Value = P;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<P, D::Error> {
        let Self(named) = self;
        let key = named.0.iter().find(|name| !name.is_empty());
        let entry = key.map(|key| (*key, MapValue(deserializer)));
        named.visit_map(MapDeserializer::new(entry.into_iter()))
    }
}

struct MapValue<D>(D);

impl<'de, D: Deserializer<'de>> IntoDeserializer<'de, D::Error> for MapValue<D> {
    type Deserializer = D;

    fn into_deserializer(self) -> D {
        self.0
    }
}

/// Reads a key as its index among the names. An unknown key gets an index past the end.
struct Position(Names);

impl<'de> DeserializeSeed<'de> for Position {
    type Value = usize;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<usize, D::Error> {
        deserializer.deserialize_identifier(self)
    }
}

impl Visitor<'_> for Position {
    type Value = usize;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the name of an argument")
    }

    fn visit_str<E: de::Error>(self, key: &str) -> Result<usize, E> {
        Ok(self
            .0
            .iter()
            .position(|name| *name == key)
            .unwrap_or(usize::MAX))
    }
}
