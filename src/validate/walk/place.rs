//! Where a value is in the arguments.

use crate::validate::problems::Segment;
use crate::wire::json::JsonBuffer;
use crate::wire::json::JsonRef;

/// How much of what stands beside a value goes into a trial document.
const CONTEXT_BYTES: usize = 64 << 10;
const CONTEXT_MEMBERS: usize = 256;

pub(super) enum Place<'a> {
    Root,
    Member {
        parent: &'a Place<'a>,
        object: JsonRef<'a>,
        key: &'a str,
    },
    Item {
        parent: &'a Place<'a>,
        /// The array, if the item's position matters.
        tuple: Option<JsonRef<'a>>,
        index: usize,
    },
}

impl Place<'_> {
    pub fn path(&self) -> Vec<Segment> {
        let (parent, segment) = match self {
            Place::Root => return Vec::new(),
            Place::Member { parent, key, .. } => (parent, Segment::key(key)),
            Place::Item { parent, index, .. } => (parent, Segment::Index(*index)),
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
        if let Place::Member { key, .. } = self {
            out.put(",").put_key(key).put(value);
        }
        self.close(&mut out, &mut { CONTEXT_BYTES });
        out.as_json().into()
    }

    fn open(&self, out: &mut Vec<u8>) {
        match self {
            Place::Root => {}
            Place::Member { parent, key, .. } => {
                parent.open(out);
                out.put("{").put_key(key);
            }
            Place::Item {
                parent,
                tuple,
                index,
            } => {
                parent.open(out);
                out.put("[");
                for item in tuple.iter().flat_map(|tuple| tuple.children()).take(*index) {
                    out.put(item.text()).put(",");
                }
            }
        }
    }

    /// serde may need a tag or the other required members before it reads this one.
    fn close(&self, out: &mut Vec<u8>, room: &mut usize) {
        match self {
            Place::Root => {}
            Place::Member {
                parent,
                object,
                key,
            } => {
                let others = object.members().take(CONTEXT_MEMBERS);
                for (other, value) in others.filter(|(other, _)| other != key) {
                    if let Some(left) = room.checked_sub(other.len() + value.text().len()) {
                        *room = left;
                        out.put(",").put_key(&other).put(value.text());
                    }
                }
                parent.close(out.put("}"), room);
            }
            Place::Item { parent, .. } => parent.close(out.put("]"), room),
        }
    }
}
