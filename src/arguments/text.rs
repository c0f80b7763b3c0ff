//! JSON text read one level at a time, so that numbers keep their digits.

use std::borrow::Cow;
use std::fmt;

use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::problems::Segment;

pub(crate) struct Member<'a> {
    pub key: Cow<'a, str>,
    pub value: &'a str,
}

#[derive(Deserialize)]
struct Borrowed<'a>(#[serde(borrow)] Cow<'a, str>);

pub(super) fn string(text: &str) -> serde_json::Result<Cow<'_, str>> {
    serde_json::from_str(text).map(|Borrowed(string)| string)
}

pub(super) fn items(text: &str) -> serde_json::Result<Vec<&str>> {
    let items: Vec<&RawValue> = serde_json::from_str(text)?;
    Ok(items.into_iter().map(RawValue::get).collect())
}

/// The members of an object, in order and with any duplicates.
pub(crate) fn members(text: &str) -> serde_json::Result<Vec<Member<'_>>> {
    struct InOrder;

    impl<'de> Visitor<'de> for InOrder {
        type Value = Vec<Member<'de>>;

        fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
            formatter.write_str("an object")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
            let mut members = Vec::new();
            while let Some((Borrowed(key), value)) = map.next_entry::<_, &RawValue>()? {
                members.push(Member {
                    key,
                    value: value.get(),
                });
            }
            Ok(members)
        }
    }

    serde_json::Deserializer::from_str(text).deserialize_map(InOrder)
}

/// Appends `"key":`.
pub(super) fn push_key(out: &mut String, key: &str) {
    if key
        .bytes()
        .any(|byte| matches!(byte, b'"' | b'\\' | ..0x20))
    {
        out.push_str(&serde_json::Value::from(key).to_string());
        out.push(':');
    } else {
        out.extend(["\"", key, "\":"]);
    }
}

/// The plain digits of a JSON number that is whole, such as `4.0` or `1.5e3`.
pub(super) fn whole_number(text: &str) -> Option<Cow<'_, str>> {
    /// No Rust integer has more.
    const MAX_DIGITS: i64 = 39;

    if !text.contains(['.', 'e', 'E']) && text != "-0" {
        return Some(text.into());
    }
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (sign, mantissa) = mantissa.split_at(usize::from(mantissa.starts_with('-')));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = format!("{whole}{fraction}");
    let digits = digits.trim_start_matches('0');
    let significant = digits.trim_end_matches('0');
    if significant.is_empty() {
        return Some("0".into());
    }
    let trailing = (digits.len() - significant.len()) as i64;
    let zeros = i64::from(exponent.parse::<i32>().ok()?) + trailing - fraction.len() as i64;
    (0..=MAX_DIGITS)
        .contains(&zeros)
        .then(|| format!("{sign}{significant}{}", "0".repeat(zeros as usize)).into())
}

/// Where a value is in the arguments.
pub(super) enum Place<'a> {
    Root,
    Member {
        parent: &'a Place<'a>,
        members: &'a [Member<'a>],
        index: usize,
    },
    /// `before` holds the items that must come first for this one to mean the same: those of a tuple.
    Item {
        parent: &'a Place<'a>,
        before: &'a [&'a str],
        index: usize,
    },
}

impl Place<'_> {
    /// This place and those around it, innermost first, without the root.
    fn outwards(&self) -> impl Iterator<Item = &Self> {
        let parent = |place: &&Self| match **place {
            Place::Root => None,
            Place::Member { parent, .. } | Place::Item { parent, .. } => Some(parent),
        };
        std::iter::successors(Some(self), parent).filter(|place| !matches!(place, Place::Root))
    }

    pub fn path(&self) -> Vec<Segment> {
        let segment = |place: &Self| match place {
            Place::Root => None,
            Place::Member { members, index, .. } => Some(Segment::key(&members[*index].key)),
            Place::Item { index, .. } => Some(Segment::Index(*index)),
        };
        let mut path: Vec<_> = self.outwards().filter_map(segment).collect();
        path.reverse();
        path
    }

    /// The arguments with `value` at this place, arranged so that it is the first thing read, and
    /// the position that it then has at each level.
    pub fn embed(&self, value: &str) -> (String, Vec<usize>) {
        let (mut openings, mut closing, mut trail) = (Vec::new(), String::new(), Vec::new());
        for place in self.outwards() {
            match place {
                Place::Root => {}
                Place::Member { members, index, .. } => {
                    let mut opening = String::from('{');
                    push_key(&mut opening, &members[*index].key);
                    openings.push(opening);
                    push_others(&mut closing, members, *index);
                    trail.push(0);
                }
                Place::Item { before, .. } => {
                    let items = before.iter().flat_map(|item| [item, ","]);
                    openings.push(std::iter::once("[").chain(items).collect());
                    closing.push(']');
                    trail.push(before.len());
                }
            }
        }
        trail.reverse();
        let openings = openings.iter().rev().map(String::as_str);
        (openings.chain([value, &closing]).collect(), trail)
    }
}

/// Appends every member but the one at `skipped`, and closes the object.
pub(super) fn push_others(out: &mut String, members: &[Member<'_>], skipped: usize) {
    for (_, member) in members
        .iter()
        .enumerate()
        .filter(|(index, _)| *index != skipped)
    {
        out.push(',');
        push_key(out, &member.key);
        out.push_str(member.value);
    }
    out.push('}');
}

#[cfg(test)]
mod tests {
    #[test]
    fn whole_numbers_are_read_from_their_digits() {
        for (text, digits) in [
            ("4.0", Some("4")),
            ("-4.000", Some("-4")),
            ("-0", Some("0")),
            ("0.0e-7", Some("0")),
            ("1.5E+3", Some("1500")),
            ("1200e-2", Some("12")),
            ("9007199254740993.0", Some("9007199254740993")),
            ("4.5", None),
            ("1.0000000000000000001", None),
            ("1e-1", None),
            ("1e999999999", None),
            ("1e99999999999999999999", None),
        ] {
            assert_eq!(super::whole_number(text).as_deref(), digits, "{text}");
        }
    }
}
