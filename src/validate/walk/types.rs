//! The options and the output of a walk.

use std::collections::BTreeMap;
use std::ops::{AddAssign, Range};

use crate::validate::plan::{NodeId, Object, Plan, Property};
use crate::validate::problems::{Problem, Segment};
use crate::wire::json::JsonType;

/// The values of one JSON type that were sent where one subschema wants something else.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::validate) struct Mismatch {
    pub node: NodeId,
    pub json_type: JsonType,
    pub has_repair: bool,
}

/// How a mismatch reaches the Rust type if it is not repaired.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::validate) enum PassThrough {
    AsSent,
    /// As a name that no variant has, which only `#[serde(other)]` takes.
    AsUnknownVariant,
}

/// One property of one shape.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::validate) struct MemberId {
    pub node: NodeId,
    pub shape: usize,
    pub property: usize,
}

impl MemberId {
    pub fn find(self, plan: &Plan) -> (&Object, &Property) {
        let object = plan.nodes[self.node].shapes[self.shape].kind.object();
        let object = object.expect("a member is one of an object");
        (object, &object.properties[self.property])
    }
}

/// A deliberate error that is written into the text, to see how the Rust type reacts.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::validate) enum Injection {
    /// The member's key is repeated at the end of its object.
    DuplicateKey(MemberId),
    /// This and the next two replace their target with a value of the wrong type.
    BadMember(MemberId),
    BadNode(NodeId),
    BadMismatch(Mismatch),
}

#[derive(Clone, Default)]
pub(in crate::validate) struct WalkOptions {
    /// Whether the Rust type may have readers of its own, which take more than the schema says.
    pub has_own_readers: bool,
    /// A mismatch that is not listed here is repaired if it can be, and else left as sent.
    pub pass_through: BTreeMap<Mismatch, PassThrough>,
    pub injection: Option<Injection>,
    /// Whether to record all members in [`WalkOutput::members`], not only those in an overlap.
    pub lists_members: bool,
    pub checks_formats: bool,
    /// The node whose values are scored into [`WalkOutput::watched`].
    pub watched: Option<NodeId>,
}

/// The outcome of a walk.
#[derive(Default)]
pub(in crate::validate) struct WalkOutput {
    /// The arguments, which are complete unless there are definite problems.
    pub text: Vec<u8>,
    /// A problem paired with a mismatch is dropped if the type's own reader takes that mismatch.
    pub problems: Vec<(Option<Mismatch>, Problem)>,
    pub mismatches: BTreeMap<Mismatch, Occurrences>,
    pub members: BTreeMap<MemberId, Occurrences>,
    pub overlaps: BTreeMap<NodeId, Overlap>,
    /// The spans in `text` of numbers that may need [encoding](crate::validate::encoded_numbers).
    pub numbers: Vec<Range<usize>>,
    pub watched: Vec<Score>,
}

impl WalkOutput {
    pub fn has_definite_problems(&self) -> bool {
        self.problems.iter().any(|(mismatch, _)| mismatch.is_none())
    }

    pub fn into_problems(self) -> Vec<Problem> {
        self.problems.into_iter().map(|it| it.1).collect()
    }
}

pub(in crate::validate) struct Occurrences {
    pub count: usize,
    /// The path of the first occurrence.
    pub path: Vec<Segment>,
    /// For a mismatch: whether each value is a valid item of the array that the schema wants.
    pub are_items: bool,
    /// For a member: whether an earlier variant would take the enclosing value and skip it.
    pub has_overlap: bool,
}

impl Occurrences {
    pub fn new(path: Vec<Segment>) -> Self {
        Self {
            count: 0,
            path,
            are_items: true,
            has_overlap: false,
        }
    }
}

/// The values of a union that serde might read as an earlier variant than the schema matched.
#[derive(Default)]
pub(in crate::validate) struct Overlap {
    pub path: Vec<Segment>,
    /// How often only a bound rules the earlier variant out.
    pub by_bounds: usize,
    /// How often an array could pass for the earlier struct.
    pub by_position: usize,
    /// Whether the earlier variant would skip keys that the matched one takes as a map.
    pub loses_keys: bool,
}

/// How well a value matches a shape, as counts of what is wrong in it. All zero is exact.
#[derive(Clone, Copy, Default, PartialEq)]
pub(in crate::validate) struct Score {
    /// What serde refuses too, such as a wrong type or a missing key.
    pub errors: u32,
    pub broken_bounds: u32,
    /// Unknown keys that serde would skip.
    pub skipped_keys: u32,
    /// Mismatches that only a type's own reader could take.
    pub unrepaired: u32,
    pub repairs: u32,
    /// A hash of the repairs' positions, which is equal for two shapes that repair the same values.
    pub signature: u64,
}

impl Score {
    pub fn problems(self) -> u32 {
        self.errors + self.broken_bounds + self.skipped_keys
    }

    pub fn is_exact(self) -> bool {
        self.problems() + self.unrepaired + self.repairs == 0
    }

    /// Whether a derived reader, which knows no bounds and skips unknown keys, takes it.
    pub fn passes_serde(self) -> bool {
        self.errors + self.unrepaired + self.repairs == 0
    }
}

impl AddAssign for Score {
    fn add_assign(&mut self, other: Self) {
        self.errors += other.errors;
        self.broken_bounds += other.broken_bounds;
        self.skipped_keys += other.skipped_keys;
        self.unrepaired += other.unrepaired;
        self.repairs += other.repairs;
        self.signature = self.signature.wrapping_add(other.signature);
    }
}
