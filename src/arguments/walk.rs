//! Checks arguments against a plan, and writes them out again with slips repaired.

use std::collections::HashMap;

use serde_json::Value;
use serde_json::value::RawValue;

use super::plan::{Array, Kind, Node, NodeId, Object, Plan, ROOT, Scalar, Shape};
use super::probe::{Prober, Read};
use super::problems::{self, Problem, shown};
use super::text::{self, Place};

/// serde_json stops here too.
const MAX_DEPTH: usize = 128;
/// After this many bad items in one array or map, the rest is not looked at.
const MAX_BAD_SIBLINGS: usize = 20;
/// Past this many problems, one bad item is enough.
const MANY_PROBLEMS: usize = 500;

pub(super) struct Walker<'r, 'f> {
    pub plan: &'r Plan,
    pub prober: Prober<'r, 'f>,
    /// The property that each unlisted key has turned out to be an alias of.
    pub aliases: HashMap<(*const Object, String), Option<usize>>,
    pub draft: Draft,
    try_strings: bool,
    depth: usize,
    /// The bytes left to scan. Overlapping branches of a recursive union would multiply the work.
    budget: usize,
}

/// The outcome of checking a value.
#[derive(Default)]
pub(super) struct Draft {
    pub text: String,
    pub problems: Vec<Problem>,
    pub repaired: bool,
}

impl<'r, 'f> Walker<'r, 'f> {
    /// The repaired text, which is complete only if there are no problems.
    ///
    /// With `try_strings`, strings that fit the schema are also offered to the Rust type.
    pub fn run(
        plan: &'r Plan,
        raw: &str,
        read: &'r mut Read<'f>,
        try_strings: bool,
    ) -> (String, Vec<Problem>) {
        let mut walker = Self {
            plan,
            prober: Prober::new(read),
            aliases: HashMap::new(),
            draft: Draft {
                text: String::with_capacity(raw.len()),
                ..Draft::default()
            },
            try_strings,
            depth: 0,
            budget: raw
                .len()
                .saturating_mul(MAX_DEPTH + 16)
                .saturating_add(1 << 20),
        };
        walker.value(ROOT, raw, &Place::Root);
        let Draft {
            text, mut problems, ..
        } = walker.draft;
        if walker.budget == 0 {
            let message = "too many ways to read these arguments; send a simpler structure";
            return (text, vec![Problem::at_root(message.into())]);
        }
        if let Some(validator) = &plan.whole {
            match serde_json::from_str(&text) {
                Ok(value) => problems::add_new(&mut problems, validator.problems(&value)),
                Err(error) if problems.is_empty() => {
                    problems.push(Problem::at_root(error.to_string()))
                }
                Err(_) => {}
            }
        }
        (text, problems)
    }

    pub fn value(&mut self, id: NodeId, text: &str, place: &Place<'_>) {
        let node = &self.plan.nodes[id];
        self.budget = self.budget.saturating_sub(text.len() + 1);
        if node.any || self.budget == 0 {
            return self.draft.text.push_str(text);
        }
        if self.depth == MAX_DEPTH {
            return self.refuse(
                text,
                place,
                format!("nested more than {MAX_DEPTH} levels deep"),
            );
        }
        self.depth += 1;
        match text.as_bytes().first() {
            Some(b'{') => self.object(node, text, place),
            Some(b'[') => self.array(node, text, place),
            Some(b'"') => self.string(id, text, place),
            Some(b'n') => self.scalar(node, Scalar::Null, text, place),
            Some(b't' | b'f') => self.scalar(node, Scalar::Boolean(text == "true"), text, place),
            _ => self.number(node, text, place),
        }
        self.depth -= 1;
    }

    pub fn report(&mut self, place: &Place<'_>, message: String) {
        self.draft.problems.push(Problem {
            path: place.path(),
            message,
        });
    }

    /// Reports a value and keeps it as it is.
    pub fn refuse(&mut self, text: &str, place: &Place<'_>, message: String) {
        self.draft.text.push_str(text);
        self.report(place, message);
    }

    pub fn mismatch(&mut self, node: &Node, text: &str, place: &Place<'_>) {
        self.refuse(
            text,
            place,
            format!("expected {}, got {}", node.describe(), shown(text)),
        );
    }

    /// Whether an array or map with `bad` bad entries is worth reading further.
    pub fn has_room(&self, bad: usize) -> bool {
        bad == 0 || (bad < MAX_BAD_SIBLINGS && self.draft.problems.len() < MANY_PROBLEMS)
    }

    /// Runs `check` without touching the draft so far.
    pub fn trial(&mut self, check: impl FnOnce(&mut Self)) -> Draft {
        let outer = std::mem::take(&mut self.draft);
        check(self);
        std::mem::replace(&mut self.draft, outer)
    }

    fn adopt(&mut self, draft: Draft) {
        self.draft.text.push_str(&draft.text);
        self.draft.problems.extend(draft.problems);
        self.draft.repaired |= draft.repaired;
    }

    /// Takes the first of `shapes` that fits as it is, else the only repair, else the nearest miss.
    pub fn best_of(
        &mut self,
        node: &Node,
        shapes: &[&Shape],
        (text, place): (&str, &Place<'_>),
        check: &dyn Fn(&mut Self, &Kind),
    ) {
        let run = |walker: &mut Self, shape: &Shape| {
            let (start, problems) = (walker.draft.text.len(), walker.draft.problems.len());
            check(walker, &shape.kind);
            if shape.constraint.is_some() && walker.draft.problems.len() == problems {
                match serde_json::from_str(&walker.draft.text[start..]) {
                    Ok(value) => walker.constrain(shape, &value, place),
                    Err(error) => walker.report(place, error.to_string()),
                }
            }
        };
        if let [only] = shapes {
            return run(self, only);
        }
        let mut drafts = Vec::new();
        for shape in shapes {
            let draft = self.trial(|walker| run(walker, shape));
            if draft.problems.is_empty() && !draft.repaired {
                return self.adopt(draft);
            }
            drafts.push(draft);
        }
        drafts.sort_by_key(|draft| draft.problems.len());
        let mut clean = drafts.iter().filter(|draft| draft.problems.is_empty());
        let ambiguous = clean
            .next()
            .is_some_and(|first| clean.any(|other| other.text != first.text));
        match drafts.into_iter().next() {
            Some(_) if ambiguous => {
                let message =
                    "fits none of its forms exactly; send each value with its proper type";
                self.refuse(text, place, message.into());
            }
            Some(best) => self.adopt(best),
            None => self.mismatch(node, text, place),
        }
    }

    fn constrain(&mut self, shape: &Shape, value: &Value, place: &Place<'_>) {
        for mut problem in shape.constraint.iter().flat_map(|c| c.problems(value)) {
            problem.path.splice(..0, place.path());
            self.draft.problems.push(problem);
        }
    }

    fn scalar(&mut self, node: &Node, scalar: Scalar<'_>, text: &str, place: &Place<'_>) {
        if node.admits(scalar) {
            return self.draft.text.push_str(text);
        }
        match node.shapes.iter().find(|shape| shape.kind.admits(scalar)) {
            Some(shape) => {
                self.draft.text.push_str(text);
                self.constrain(shape, &scalar.into(), place);
            }
            None => self.mismatch(node, text, place),
        }
    }

    fn number(&mut self, node: &Node, text: &str, place: &Place<'_>) {
        // Most numbers are small integers that fit, which needs none of what follows.
        if let Ok(integer) = text.parse::<i64>()
            && text != "-0"
            && node.admits(Scalar::Integer(integer.into()))
        {
            return self.draft.text.push_str(text);
        }
        let takes = |wanted: &dyn Fn(&Kind) -> bool| node.shapes.iter().any(|s| wanted(&s.kind));
        let takes_fractions = takes(&|kind| matches!(kind, Kind::Number { .. }));
        let float = Scalar::Float(text.parse().unwrap_or(f64::NAN));
        let digits =
            text::whole_number(text).filter(|digits| digits == text || !node.admits(float));
        let integer = digits.as_ref().and_then(|digits| match digits.parse() {
            Ok(integer) => Some(integer),
            Err(_) if takes_fractions => None,
            Err(_) if digits.starts_with('-') => Some(i128::MIN),
            Err(_) => Some(i128::MAX),
        });
        let scalar = integer.map_or(float, Scalar::Integer);
        // The words for these kinds leave out the limits of the Rust type, so would not explain.
        let is_huge = integer.map_or(takes_fractions, |integer| i64::try_from(integer).is_err());
        if is_huge && takes(&|kind| could_hold(kind, text)) && !takes(&|kind| kind.admits(scalar)) {
            return self.refuse(text, place, format!("out of range, got {}", shown(text)));
        }
        let spelt = digits
            .as_deref()
            .filter(|_| integer.is_some())
            .unwrap_or(text);
        self.draft.repaired |= spelt != text;
        self.scalar(node, scalar, spelt, place);
    }

    fn string(&mut self, id: NodeId, text: &str, place: &Place<'_>) {
        let node = &self.plan.nodes[id];
        let string = match text::string(text) {
            Ok(string) => string,
            Err(error) => return self.refuse(text, place, format!("not valid text: {error}")),
        };
        let scalar = Scalar::String(&string);
        if node.shapes.iter().any(|shape| shape.kind.admits(scalar)) {
            let problems = self.draft.problems.len();
            self.scalar(node, scalar, text, place);
            if self.try_strings
                && self.draft.problems.len() == problems
                && let Some(message) = self.prober.string(node, text, place)
            {
                self.report(place, message);
            }
            return;
        }
        let is_enum = node
            .shapes
            .iter()
            .any(|shape| matches!(shape.kind, Kind::String(_)));
        if is_enum && !self.prober.synonyms(node, None, &string, place).is_empty() {
            return self.draft.text.push_str(text);
        }
        // The value may have been sent as its JSON text. That is never so for null or a string.
        let inner = serde_json::from_str::<&RawValue>(&string).map(RawValue::get);
        match inner
            .ok()
            .filter(|inner| node.shapes.iter().any(|s| could_hold(&s.kind, inner)))
        {
            Some(inner) => {
                self.draft.repaired = true;
                self.value(id, inner, place);
            }
            None => self.mismatch(node, text, place),
        }
    }

    fn array(&mut self, node: &Node, text: &str, place: &Place<'_>) {
        let shapes: Vec<_> = node
            .shapes
            .iter()
            .filter(|s| could_hold(&s.kind, text))
            .collect();
        let items = if shapes.is_empty() {
            Vec::new()
        } else {
            text::items(text).unwrap_or_default()
        };
        self.best_of(node, &shapes, (text, place), &|walker, kind| {
            let Kind::Array(array) = kind else { return };
            if !array.length.contains(&items.len()) {
                walker.report(
                    place,
                    format!("expected {}, got {} items", kind.describe(), items.len()),
                );
            }
            walker.items(array, &items, place);
        });
    }

    fn items(&mut self, array: &Array, items: &[&str], parent: &Place<'_>) {
        let mut bad = 0;
        self.draft.text.push('[');
        for (index, item) in items.iter().enumerate() {
            if index > 0 {
                self.draft.text.push(',');
            }
            if !self.has_room(bad) {
                self.draft.text.push_str(item);
                continue;
            }
            let before = if index < array.positions.len() {
                &items[..index]
            } else {
                &[]
            };
            let problems = self.draft.problems.len();
            self.value(
                array.item(index),
                item,
                &Place::Item {
                    parent,
                    before,
                    index,
                },
            );
            bad += usize::from(self.draft.problems.len() > problems);
        }
        self.draft.text.push(']');
    }
}

/// Whether `text` has the JSON type of `kind`, leaving aside null and strings.
pub(super) fn could_hold(kind: &Kind, text: &str) -> bool {
    matches!(
        (kind, text.as_bytes().first()),
        (Kind::Object(_), Some(b'{'))
            | (Kind::Array(_), Some(b'['))
            | (Kind::Boolean, Some(b't' | b'f'))
            | (
                Kind::Integer(_) | Kind::Number { .. },
                Some(b'-' | b'0'..=b'9')
            )
    )
}
