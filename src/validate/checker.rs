//! The checks behind [`Strict`](super::strict::Strict), kept apart so that they are compiled once.
//!
//! A checker refuses invalid values, and also valid ones that it could accept only by looking ahead.

use std::cell::{Cell, RefCell};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use super::encoded_numbers::{self, Decoded};
use super::plan::{ANY, Array, Node, NodeId, Object, Plan, Scalar, ShapeKind, is_reserved_key};

/// The state of one pass over a text.
pub(super) struct ReadState<'a> {
    plan: &'a Plan,
    /// The index of the failing value in each array or object around it, innermost first.
    error_path: RefCell<Vec<usize>>,
    /// Whether the walker has checked the text, so that only the type can still refuse it.
    pub is_checked_already: bool,
    /// Whether the text has [encoded](encoded_numbers) numbers.
    pub is_encoded: bool,
    /// Whether a member was read that serde might drop by discarding an error.
    pub has_unproven_members: Cell<bool>,
}

impl<'a> ReadState<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        Self {
            plan,
            error_path: RefCell::default(),
            is_checked_already: false,
            is_encoded: false,
            has_unproven_members: Cell::new(false),
        }
    }

    pub fn checker(&self, node: NodeId) -> Checker<'_> {
        Checker::Value(self, &self.plan.nodes[node])
    }

    pub fn into_trail(self) -> Vec<usize> {
        self.error_path.into_inner().into_iter().rev().collect()
    }
}

/// Checks one value or key.
#[derive(Clone, Copy)]
pub(super) enum Checker<'a> {
    Value(&'a ReadState<'a>, &'a Node),
    Key(&'a ObjectChecker<'a>),
}

impl<'a> Checker<'a> {
    /// Most values have one shape and no constraint. Inlined, that check folds to a comparison or two.
    #[inline]
    pub fn accepts(self, scalar: Scalar<'_>) -> bool {
        if let Checker::Value(_, node) = self
            && let [shape] = &node.shapes[..]
            && shape.constraint.is_none()
        {
            return shape.kind.accepts(scalar);
        }
        self.accepts_slow(scalar)
    }

    fn accepts_slow(self, scalar: Scalar<'_>) -> bool {
        match (self, scalar) {
            (Checker::Value(_, node), _) => node.first_match_accepts(scalar),
            (Checker::Key(members), _) if members.state.is_checked_already => true,
            (Checker::Key(members), Scalar::String(key)) => members.accept_key(key).is_some(),
            (Checker::Key(members), Scalar::Integer(n)) => {
                members.accept_key(&n.to_string()).is_some()
            }
            (Checker::Key(members), _) => members.node.any,
        }
    }

    /// Like [`accepts`](Self::accepts), for a string that may be an encoded number.
    #[inline]
    pub fn accept_string(self, text: &str) -> Option<Decoded> {
        if self.state().is_encoded {
            return Some(encoded_numbers::decode(text));
        }
        self.accepts(Scalar::String(text))
            .then_some(Decoded::String)
    }

    #[inline]
    fn state(self) -> &'a ReadState<'a> {
        match self {
            Checker::Value(state, _) => state,
            Checker::Key(members) => members.state,
        }
    }

    /// Whether this may be an encoded number. Only integer keys and fractions are encoded.
    #[inline]
    pub fn may_be_encoded(self, is_float: bool) -> bool {
        self.state().is_encoded && (is_float || matches!(self, Checker::Key(_)))
    }

    pub fn is_constrained(self) -> bool {
        matches!(self, Checker::Value(_, node) if node.shapes.iter().any(|it| it.constraint.is_some()))
    }

    /// False if one of a struct's `fields` is an alias that an open object would let through unchecked.
    pub fn knows_fields(self, fields: &[&str]) -> bool {
        let Checker::Value(_, node) = self else {
            return true;
        };
        // A parameter that the server supplies has an empty name.
        let fields = fields.iter().filter(|field| !field.is_empty());
        let knows = |object: &Object| fields.clone().all(|field| object.find(field).is_some());
        node.objects()
            .all(|object| object.others.is_none() || knows(object))
    }

    /// Whether it takes anything, even what JSON has no type for.
    pub fn is_open(self) -> bool {
        match self {
            Checker::Value(_, node) => node.any,
            Checker::Key(members) => members.node.any,
        }
    }

    pub fn items(self) -> Option<ArrayChecker<'a>> {
        let Checker::Value(state, node) = self else {
            return None;
        };
        let mut arrays = node.shapes.iter().filter_map(|shape| match &shape.kind {
            ShapeKind::Array(array) => Some((array, &shape.constraint)),
            _ => None,
        });
        let array = match (arrays.next(), arrays.next()) {
            _ if node.any => None,
            (Some((array, None)), None) if !array.has_overlap => Some(array),
            _ => return None,
        };
        Some(ArrayChecker {
            state,
            array,
            count: Cell::new(0),
        })
    }

    pub fn members(self) -> Option<ObjectChecker<'a>> {
        let Checker::Value(state, node) = self else {
            return None;
        };
        Some(ObjectChecker {
            state,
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
pub(super) struct ArrayChecker<'a> {
    state: &'a ReadState<'a>,
    /// `None` if the schema accepts any value here.
    array: Option<&'a Array>,
    count: Cell<usize>,
}

impl ArrayChecker<'_> {
    pub fn next(&self) -> Checker<'_> {
        self.state
            .checker(self.array.map_or(ANY, |array| array.item(self.count.get())))
    }

    pub fn advance(&self) {
        self.count.set(self.count.get() + 1);
    }

    pub fn record_error(&self) {
        self.state.error_path.borrow_mut().push(self.count.get());
    }

    pub fn is_complete(&self) -> bool {
        self.array
            .is_none_or(|array| array.length.contains(&self.count.get()))
    }
}

/// Checks the members of one object.
pub(super) struct ObjectChecker<'a> {
    state: &'a ReadState<'a>,
    node: &'a Node,
    /// The index of the object's shape, which its first key settles.
    shape: Cell<Option<usize>>,
    /// The node of the value after the last key.
    next: Cell<NodeId>,
    /// A bit for each property that has been read.
    seen: Cell<u128>,
    /// A hash of each other key, since a map would keep only one value of a key that came twice.
    other_keys: RefCell<Vec<u64>>,
    count: Cell<usize>,
}

impl ObjectChecker<'_> {
    fn accept_other_key(&self, key: &str) -> Option<()> {
        let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(key);
        (!is_reserved_key(key)).then(|| self.other_keys.borrow_mut().push(hash))
    }

    fn accept_key(&self, key: &str) -> Option<()> {
        if self.node.any {
            return self.accept_other_key(key);
        }
        let object = self.object(|object| object.takes(key))?;
        let node = match object.find(key) {
            Some(index) => {
                let bit = 1_u128.checked_shl(u32::try_from(index).ok()?)?;
                let before = self.seen.replace(self.seen.get() | bit);
                (before & bit == 0).then_some(object.properties[index].node)
            }
            None => self.accept_other_key(key).and(object.other(key)),
        };
        node.map(|node| self.next.set(node))
    }

    /// The object's shape. The first call selects it, if exactly one is `possible`.
    fn object(&self, possible: impl Fn(&Object) -> bool) -> Option<&Object> {
        let shapes = &self.node.shapes;
        if self.shape.get().is_none() {
            let fits = |kind: &ShapeKind| match kind {
                ShapeKind::Object(object) => shapes.len() == 1 || possible(object),
                other => matches!(other, ShapeKind::Any),
            };
            let mut candidates = (0..shapes.len()).filter(|&index| fits(&shapes[index].kind));
            self.shape
                .set(candidates.next().filter(|_| candidates.next().is_none()));
        }
        let shape = &shapes[self.shape.get()?];
        let object = shape.kind.object()?;
        (shape.constraint.is_none() && !object.has_overlap).then_some(object)
    }

    pub fn next(&self) -> Checker<'_> {
        self.state.checker(self.next.get())
    }

    pub fn advance(&self) {
        self.count.set(self.count.get() + 1);
    }

    pub fn record_error(&self) {
        self.state.error_path.borrow_mut().push(self.count.get());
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
        let was_seen = |index: usize| index < 128 && self.seen.get() >> index & 1 == 1;
        let Some(object) = self.object(|_| true) else {
            return false;
        };
        let mut properties = object.properties.iter().enumerate();
        properties.all(|(index, property)| {
            if !was_seen(index) {
                return !property.required;
            }
            if !property.is_never_dropped.get() {
                self.state.has_unproven_members.set(true);
            }
            property.needs.iter().all(|needed| was_seen(*needed))
        })
    }
}
