//! Writes the protocol's objects straight to text, with their keys from generated code.
//!
//! A member that the schema lacks, or a required one that is left out, does not compile. A member
//! that the client's revision lacks is skipped.

use serde_json::Value;

use super::JsonBuffer;
use crate::wire::{Member, Revision};

/// Something that can be written as a JSON value.
pub(crate) trait ToJson: Sized {
    fn is_absent(&self) -> bool {
        false
    }

    fn write(self, out: &mut Vec<u8>, revision: Revision);

    fn to_bytes(self, revision: Revision) -> Vec<u8> {
        let mut out = Vec::with_capacity(256);
        self.write(&mut out, revision);
        out
    }
}

/// Text that is JSON already.
pub(crate) struct Raw<'a>(pub &'a str);
/// The items of an iterator, as an array.
pub(crate) struct Array<I>(pub I);
/// The keys and values of an iterator, as an object.
pub(crate) struct Entries<I>(pub I);
/// What [`json_object!`] makes.
pub(crate) struct Written<F: FnOnce(&mut Vec<u8>, Revision)>(pub F);

macro_rules! to_json {
    ($([$($generics:tt)*] $ty:ty => |$value:pat_param, $out:ident, $revision:pat_param| $body:expr;)*) => {
        $(impl<$($generics)*> ToJson for $ty {
            fn write(self, $out: &mut Vec<u8>, $revision: Revision) {
                let $value = self;
                $body;
            }
        })*
    };
}

to_json! {
    [] &str => |text, out, _| out.put_string(text);
    [] &Value => |value, out, _| out.put_value(value);
    [] Value => |value, out, _| out.put_value(&value);
    [] bool => |flag, out, _| out.put_value(&flag.into());
    [] u64 => |number, out, _| out.put_value(&number.into());
    [] Raw<'_> => |Raw(json), out, _| out.put(json);
    [F: FnOnce(&mut Vec<u8>, Revision)] Written<F> => |Written(write), out, revision| write(out, revision);
    [I: IntoIterator<Item: ToJson>] Array<I> => |Array(items), out, revision| {
        out.put("[");
        for item in items {
            item.write(out, revision);
            out.put(",");
        }
        out.close(b']')
    };
    [K: AsRef<str>, V: ToJson, I: IntoIterator<Item = (K, V)>] Entries<I> => |Entries(entries), out, revision| {
        out.put("{");
        for (key, value) in entries.into_iter().filter(|(_, value)| !value.is_absent()) {
            value.write(out.put_key(key.as_ref()), revision);
            out.put(",");
        }
        out.close(b'}')
    };
}

impl<T: ToJson> ToJson for Option<T> {
    fn is_absent(&self) -> bool {
        self.is_none()
    }

    fn write(self, out: &mut Vec<u8>, revision: Revision) {
        match self {
            Some(value) => value.write(out, revision),
            None => Value::Null.write(out, revision),
        }
    }
}

#[inline]
pub(crate) fn write_member(
    out: &mut Vec<u8>,
    revision: Revision,
    member: Member,
    value: impl ToJson,
) {
    if revision.has(member) && !value.is_absent() {
        value.write(out.put("\"").put(member.name).put("\":"), revision);
        out.put(",");
    }
}

/// Whether each of `required` is among `given`. It runs at compile time, where there are no iterators.
pub(crate) const fn includes(given: &[Member], required: &[Member]) -> bool {
    match (given, required) {
        (_, []) => true,
        ([], _) => false,
        ([first, others @ ..], [wanted, rest @ ..]) => {
            let is_first = first
                .name
                .as_bytes()
                .eq_ignore_ascii_case(wanted.name.as_bytes());
            (is_first || includes(others, std::slice::from_ref(wanted))) && includes(given, rest)
        }
    }
}

/// An object of the schema, as in `json_object!(icon { SRC: source })`.
macro_rules! json_object {
    ($object:ident { $($member:ident: $value:expr),* $(,)? }) => {
        $crate::wire::json::Written(|out: &mut Vec<u8>, revision: $crate::wire::Revision| {
            use $crate::wire::{json, object::$object as members};
            const _: () = assert!(
                json::includes(&[$(members::$member),*], members::REQUIRED_MEMBERS),
                concat!("the schema requires another member of ", stringify!($object))
            );
            out.push(b'{');
            $(json::write_member(out, revision, members::$member, $value);)*
            json::JsonBuffer::close(out, b'}');
        })
    };
}
pub(crate) use json_object;
