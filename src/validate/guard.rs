//! The checks behind [`Strict`](super::strict::Strict), kept apart so that they are compiled once.
//!
//! A guard says no both to what is wrong and to what it cannot decide without looking ahead.

use std::cell::{Cell, RefCell};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use super::marks::{self, Admitted};
use super::plan::{ANY, Array, Kind, Node, NodeId, Object, Plan, Scalar, Shape, is_reserved_key};

/// One pass over a text.
pub(super) struct Reading<'a> {
    plan: &'a Plan,
    /// Filled as an error unwinds, so innermost first.
    trail: RefCell<Vec<usize>>,
    /// Whether the walker has checked the text, so that only the type can still refuse it.
    pub is_checked_already: bool,
    /// Whether the text has [marked](marks) numbers.
    pub is_marked: bool,
    /// Whether a member came that serde might drop if it discards an error.
    pub has_unproven_members: Cell<bool>,
}

impl<'a> Reading<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        Self {
            plan,
            trail: RefCell::default(),
            is_checked_already: false,
            is_marked: false,
            has_unproven_members: Cell::new(false),
        }
    }

    pub fn guard(&self, node: NodeId) -> Guard<'_> {
        Guard::Value(self, &self.plan.nodes[node])
    }

    pub fn into_trail(self) -> Vec<usize> {
        self.trail.into_inner().into_iter().rev().collect()
    }
}

/// Checks one value or key.
#[derive(Clone, Copy)]
pub(super) enum Guard<'a> {
    Value(&'a Reading<'a>, &'a Node),
    Key(&'a Members<'a>),
}

impl<'a> Guard<'a> {
    /// Most values have one shape and no constraint. Inlined, that check folds to a comparison or two.
    #[inline]
    pub fn admits(self, scalar: Scalar<'_>) -> bool {
        if let Guard::Value(_, node) = self
            && let [
                Shape {
                    kind,
                    constraint: None,
                },
            ] = &node.shapes[..]
        {
            return kind.admits(scalar);
        }
        self.admits_in_general(scalar)
    }

    fn admits_in_general(self, scalar: Scalar<'_>) -> bool {
        match (self, scalar) {
            (Guard::Value(_, node), _) => node.admits_as_first_choice(scalar),
            (Guard::Key(members), _) if members.reading.is_checked_already => true,
            (Guard::Key(members), Scalar::String(key)) => members.admit(key).is_some(),
            (Guard::Key(members), Scalar::Integer(n)) => members.admit(&n.to_string()).is_some(),
            (Guard::Key(members), _) => members.node.any,
        }
    }

    /// Like [`admits`](Self::admits), for a string that may be a marked number.
    #[inline]
    pub fn admit_string(self, text: &str) -> Option<Admitted> {
        if self.reading().is_marked {
            return Some(marks::read(text));
        }
        self.admits(Scalar::String(text))
            .then_some(Admitted::String)
    }

    #[inline]
    fn reading(self) -> &'a Reading<'a> {
        match self {
            Guard::Value(reading, _) => reading,
            Guard::Key(members) => members.reading,
        }
    }

    /// Whether this may be a marked number. Only integer keys and fractions are ever marked.
    #[inline]
    pub fn hides_number_type(self, is_float: bool) -> bool {
        self.reading().is_marked && (is_float || matches!(self, Guard::Key(_)))
    }

    pub fn is_constrained(self) -> bool {
        matches!(self, Guard::Value(_, node) if node.shapes.iter().any(|it| it.constraint.is_some()))
    }

    /// False if an open object would let one of a struct's keys through unchecked, as an alias.
    pub fn knows_fields(self, fields: &[&str]) -> bool {
        let Guard::Value(_, node) = self else {
            return true;
        };
        let knows = |object: &Object| fields.iter().all(|field| object.find(field).is_some());
        node.objects()
            .all(|object| object.others.is_none() || knows(object))
    }

    /// Whether it takes anything, even what JSON has no type for.
    pub fn is_open(self) -> bool {
        match self {
            Guard::Value(_, node) => node.any,
            Guard::Key(members) => members.node.any,
        }
    }

    pub fn items(self) -> Option<Items<'a>> {
        let Guard::Value(reading, node) = self else {
            return None;
        };
        let mut shapes = node
            .shapes
            .iter()
            .filter(|shape| matches!(shape.kind, Kind::Array(_)));
        let array = match (shapes.next(), shapes.next()) {
            _ if node.any => None,
            (
                Some(Shape {
                    kind: Kind::Array(array),
                    constraint: None,
                }),
                None,
            ) if !array.is_shadowed => Some(array),
            _ => return None,
        };
        Some(Items {
            reading,
            array,
            count: Cell::new(0),
        })
    }

    pub fn members(self) -> Option<Members<'a>> {
        let Guard::Value(reading, node) = self else {
            return None;
        };
        Some(Members {
            reading,
            node,
            shape: Cell::new(None),
            next: Cell::new(ANY),
            seen: Cell::new(0),
            other_keys: RefCell::default(),
            count: Cell::new(0),
        })
    }
}

/// Checks the items of one array.
pub(super) struct Items<'a> {
    reading: &'a Reading<'a>,
    /// None where anything goes.
    array: Option<&'a Array>,
    count: Cell<usize>,
}

impl Items<'_> {
    pub fn next(&self) -> Guard<'_> {
        self.reading
            .guard(self.array.map_or(ANY, |array| array.item(self.count.get())))
    }

    pub fn advance(&self, has_item: bool) {
        self.count.set(self.count.get() + usize::from(has_item));
    }

    pub fn blame(&self) {
        self.reading.trail.borrow_mut().push(self.count.get());
    }

    pub fn is_complete(&self) -> bool {
        self.array
            .is_none_or(|array| array.length.contains(&self.count.get()))
    }
}

/// Checks the members of one object.
pub(super) struct Members<'a> {
    reading: &'a Reading<'a>,
    node: &'a Node,
    /// The index of the object's shape, which its first key settles.
    shape: Cell<Option<usize>>,
    /// The node of the value after the last key.
    next: Cell<NodeId>,
    /// A bit for each property that has come.
    seen: Cell<u128>,
    /// A hash of each other key, since a map would keep only one value of a key that came twice.
    other_keys: RefCell<Vec<u64>>,
    count: Cell<usize>,
}

impl Members<'_> {
    fn admit_other(&self, key: &str) -> Option<()> {
        let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(key);
        (!is_reserved_key(key)).then(|| self.other_keys.borrow_mut().push(hash))
    }

    fn admit(&self, key: &str) -> Option<()> {
        if self.node.any {
            return self.admit_other(key);
        }
        let object = self.object(|object| object.takes(key))?;
        let node = match object.find(key) {
            Some(index) => {
                let bit = 1_u128.checked_shl(u32::try_from(index).ok()?)?;
                let before = self.seen.replace(self.seen.get() | bit);
                (before & bit == 0).then_some(object.properties[index].node)
            }
            None => self.admit_other(key).and(object.other(key)),
        };
        node.map(|node| self.next.set(node))
    }

    /// The shape settled on, or else the only one that is `possible`.
    fn object(&self, possible: impl Fn(&Object) -> bool) -> Option<&Object> {
        let shapes = &self.node.shapes;
        if self.shape.get().is_none() {
            let fits = |kind: &Kind| match kind {
                Kind::Object(object) => shapes.len() == 1 || possible(object),
                other => matches!(other, Kind::Any),
            };
            let mut candidates = (0..shapes.len()).filter(|&index| fits(&shapes[index].kind));
            self.shape
                .set(candidates.next().filter(|_| candidates.next().is_none()));
        }
        match &shapes[self.shape.get()?] {
            Shape {
                kind: Kind::Object(object),
                constraint: None,
            } if !object.is_shadowed => Some(object),
            _ => None,
        }
    }

    pub fn next(&self) -> Guard<'_> {
        self.reading.guard(self.next.get())
    }

    pub fn advance(&self) {
        self.count.set(self.count.get() + 1);
    }

    pub fn blame(&self) {
        self.reading.trail.borrow_mut().push(self.count.get());
    }

    pub fn is_complete(&self) -> bool {
        let mut other_keys = self.other_keys.borrow_mut();
        if other_keys.len() > 1 {
            other_keys.sort_unstable();
            if other_keys.windows(2).any(|pair| pair[0] == pair[1]) {
                return false;
            }
        }
        if self.node.any {
            return true;
        }
        let came = |index: usize| index < 128 && self.seen.get() >> index & 1 == 1;
        self.object(|_| true).is_some_and(|object| {
            let mut properties = object.properties.iter().enumerate();
            properties.all(|(index, property)| match came(index) {
                true => {
                    if !property.is_never_dropped.get() {
                        self.reading.has_unproven_members.set(true);
                    }
                    property.needs.iter().all(|needed| came(*needed))
                }
                false => !property.required,
            })
        })
    }
}
