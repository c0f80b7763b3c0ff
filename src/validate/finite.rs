//! Finds NaN and infinity in a result. serde_json writes them as null, which the schema forbids.

use serde::Serialize;
use serde::ser::{self, Error as _};
use serde_json::Error;

type Checked = Result<(), Error>;

pub(crate) fn check(value: &(impl Serialize + ?Sized)) -> Checked {
    value.serialize(Finite)
}

/// A serialiser that writes nothing, and fails at such a number.
struct Finite;

macro_rules! accept {
    ($ok:ty = $value:expr; $($method:ident($($argument:ty),*))*) => {
        $(fn $method(self $(, _: $argument)*) -> Result<$ok, Error> {
            Ok($value)
        })*
    };
}

macro_rules! descend {
    ($($method:ident($receiver:ty $(, $argument:ty)*))*) => {
        $(fn $method<T: Serialize + ?Sized>(self: $receiver $(, _: $argument)*, value: &T) -> Checked {
            check(value)
        })*
    };
}

impl ser::Serializer for Finite {
    type Ok = ();
    type Error = Error;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    fn serialize_f32(self, number: f32) -> Checked {
        self.serialize_f64(number.into())
    }

    fn serialize_f64(self, number: f64) -> Checked {
        if number.is_finite() {
            return Ok(());
        }
        Err(Error::custom(format!(
            "the result holds {number}, which JSON cannot carry"
        )))
    }

    accept! { () = ();
        serialize_bool(bool) serialize_char(char) serialize_str(&str) serialize_bytes(&[u8])
        serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) serialize_i64(i64) serialize_i128(i128)
        serialize_u8(u8) serialize_u16(u16) serialize_u32(u32) serialize_u64(u64) serialize_u128(u128)
        serialize_none() serialize_unit() serialize_unit_struct(&'static str)
        serialize_unit_variant(&'static str, u32, &'static str)
    }

    accept! { Self = Self;
        serialize_seq(Option<usize>) serialize_tuple(usize) serialize_map(Option<usize>)
        serialize_tuple_struct(&'static str, usize) serialize_struct(&'static str, usize)
        serialize_tuple_variant(&'static str, u32, &'static str, usize)
        serialize_struct_variant(&'static str, u32, &'static str, usize)
    }

    descend! {
        serialize_some(Self) serialize_newtype_struct(Self, &'static str)
        serialize_newtype_variant(Self, &'static str, u32, &'static str)
    }
}

macro_rules! containers {
    ($($container:ident { $($methods:tt)* })*) => {
        $(impl ser::$container for Finite {
            type Ok = ();
            type Error = Error;
            descend! { $($methods)* }
            accept! { () = (); end() }
        })*
    };
}

containers! {
    SerializeSeq { serialize_element(&mut Self) }
    SerializeTuple { serialize_element(&mut Self) }
    SerializeTupleStruct { serialize_field(&mut Self) }
    SerializeTupleVariant { serialize_field(&mut Self) }
    SerializeMap { serialize_key(&mut Self) serialize_value(&mut Self) }
    SerializeStruct { serialize_field(&mut Self, &'static str) }
    SerializeStructVariant { serialize_field(&mut Self, &'static str) }
}
