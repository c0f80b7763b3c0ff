//! Where a value is in the arguments.

use crate::validate::problems::Segment;
use crate::wire::json::{JsonBuffer, JsonRef};

/// Limits on the sibling members that are copied into a document made to detect an alias.
const CONTEXT_BYTES: usize = 64 << 10;
const CONTEXT_MEMBERS: usize = 256;

pub(super) enum Place<'a> {
    Root,
    /// The place of an object, the object, and the member's key.
    Member(&'a Place<'a>, JsonRef<'a>, &'a str),
    /// The place of an array, the array if it is a tuple, and the item's index.
    Item(&'a Place<'a>, Option<JsonRef<'a>>, usize),
}

impl Place<'_> {
    pub fn path(&self) -> Vec<Segment> {
        let (parent, segment) = match self {
            Place::Root => return Vec::new(),
            Place::Member(parent, _, key) => (parent, Segment::key(key)),
            Place::Item(parent, _, index) => (parent, Segment::Index(*index)),
        };
        let mut path = parent.path();
        path.push(segment);
        path
    }

    /// A small document in which the member at this place comes first and twice, holding `value`.
    pub fn with_member_twice(&self, value: &str) -> String {
        let mut out = Vec::new();
        self.open(&mut out);
        out.put(value);
        if let Place::Member(.., key) = self {
            out.put(",").put_key(key).put(value);
        }
        self.close(&mut out, &mut { CONTEXT_BYTES });
        out.as_json().into()
    }

    fn open(&self, out: &mut Vec<u8>) {
        match self {
            Place::Root => {}
            Place::Member(parent, _, key) => {
                parent.open(out);
                out.put("{").put_key(key);
            }
            Place::Item(parent, tuple, index) => {
                parent.open(out);
                out.put("[");
                for item in tuple.iter().flat_map(|tuple| tuple.children()).take(*index) {
                    out.put(item.text()).put(",");
                }
            }
        }
    }

    /// Closes the brackets, after adding siblings: serde may need a tag before it reads the member.
    fn close(&self, out: &mut Vec<u8>, room: &mut usize) {
        match self {
            Place::Root => {}
            Place::Member(parent, object, key) => {
                let others = object.members().take(CONTEXT_MEMBERS);
                for (other, value) in others.filter(|(other, _)| other != key) {
                    if let Some(left) = room.checked_sub(other.len() + value.text().len()) {
                        *room = left;
                        out.put(",").put_key(&other).put(value.text());
                    }
                }
                parent.close(out.put("}"), room);
            }
            Place::Item(parent, ..) => parent.close(out.put("]"), room),
        }
    }
}
