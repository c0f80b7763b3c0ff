//! Checks arguments against a plan, and writes them out again with slips repaired.
//!
//! The same code runs in two modes. A trial only measures how well a value fits, to choose among
//! the shapes of a union. Each value is tried once for each shape, so the work stays linear.

mod aliases;
mod draft;
mod mismatches;
mod objects;
mod place;
mod scalars;
mod unions;

use std::collections::HashSet;

use super::plan::{Array, Constraint, Kind, NodeId, Plan, ROOT, is_reserved_key};
use super::problems::{Problem, shown};
use crate::wire::json::JsonBuffer;
use crate::wire::json::{Document, JsonRef, JsonType, MAX_DEPTH};

pub(super) use aliases::Aliases;
pub(super) use draft::{
    Draft, Fit, Instructions, MemberId, Mismatch, Occurrences, Probe, Treatment,
};
use place::Place;
use unions::Choices;

/// After this many bad items in one array or map, the rest is not looked at.
const MAX_BAD_SIBLINGS: usize = 20;
/// Past this many problems, one bad item is enough.
const MANY_PROBLEMS: u32 = 500;

/// What kind of problem a value has, as [`Fit`] counts them.
#[derive(Clone, Copy)]
enum Fault {
    Error,
    BrokenBound,
    SkippedKey,
}

struct Walker<'w> {
    plan: &'w Plan,
    instructions: &'w Instructions,
    aliases: &'w Aliases<'w>,
    draft: Draft,
    fit: Fit,
    is_trial: bool,
    /// How many values have been written otherwise than they came.
    changes: usize,
    choices: Choices,
    depth: usize,
    /// The bytes of arrays and objects that have been left for a type's own reader.
    offered_bytes: usize,
    /// Whether an earlier variant would take part of the value being written.
    is_shadowed: bool,
    /// The offsets of the members that some shape would skip.
    skipped: HashSet<u32>,
    /// Whether the last variant of an enclosing union takes whatever the others refuse.
    has_fallback: bool,
}

pub(super) fn run(
    plan: &Plan,
    arguments: JsonRef<'_>,
    instructions: &Instructions,
    aliases: &Aliases<'_>,
) -> Draft {
    let mut walker = Walker {
        plan,
        instructions,
        aliases,
        draft: Draft::default(),
        fit: Fit::default(),
        is_trial: false,
        changes: 0,
        choices: Choices::default(),
        depth: 0,
        offered_bytes: 0,
        is_shadowed: false,
        skipped: HashSet::new(),
        has_fallback: false,
    };
    walker.draft.text.reserve(arguments.text().len() + 256);
    walker.document(ROOT, arguments, &Place::Root);
    walker.draft
}

impl Walker<'_> {
    /// Walks the root of a document: the arguments, or JSON that came inside a string.
    fn document(&mut self, id: NodeId, root: JsonRef<'_>, place: &Place<'_>) {
        if self.depth + root.document_depth() > MAX_DEPTH {
            let message = || format!("nested more than {MAX_DEPTH} levels deep");
            return self.refuse(Fault::Error, root, place, &message);
        }
        let outer = std::mem::take(&mut self.choices);
        self.value(id, root, place);
        self.choices = outer;
    }

    fn value(&mut self, id: NodeId, value: JsonRef<'_>, place: &Place<'_>) {
        if !self.is_trial {
            if self.instructions.probe == Some(Probe::SpoilNode(id)) {
                return self.put_wrong_type(id);
            }
            if self.instructions.watched == Some(id) && value.json_type() != JsonType::Null {
                let fit = self.trial(&|walker| walker.value(id, value, place));
                self.draft.watched.push(fit);
            }
        }
        if self.plan.nodes[id].any {
            self.anything(value, place);
        } else if value.is_container() {
            self.depth += 1;
            self.container(id, value, place);
            self.depth -= 1;
        } else {
            self.scalar(id, value, place);
        }
    }

    fn put(&mut self, json: &str) {
        if !self.is_trial {
            self.draft.text.put(json);
        }
    }

    fn put_key(&mut self, key: &str) {
        if !self.is_trial {
            self.draft.text.put_key(key);
        }
    }

    fn close(&mut self, bracket: u8) {
        if !self.is_trial {
            self.draft.text.close(bracket);
        }
    }

    fn put_wrong_type(&mut self, id: NodeId) {
        self.put(self.plan.nodes[id].wrong_value().unwrap_or("null"));
    }

    fn report(&mut self, fault: Fault, place: &Place<'_>, message: &dyn Fn() -> String) {
        *match fault {
            Fault::Error => &mut self.fit.errors,
            Fault::BrokenBound => &mut self.fit.broken_bounds,
            Fault::SkippedKey => &mut self.fit.skipped_keys,
        } += 1;
        if !self.is_trial && self.draft.problems.len() < 2 * MANY_PROBLEMS as usize {
            let problem = Problem::new(place.path(), message());
            self.draft.problems.push((None, problem));
        }
    }

    /// Reports a value and keeps it as it is.
    fn refuse(
        &mut self,
        fault: Fault,
        value: JsonRef<'_>,
        place: &Place<'_>,
        message: &dyn Fn() -> String,
    ) {
        self.put(value.text());
        self.report(fault, place, message);
    }

    fn refuse_as_unexpected(
        &mut self,
        fault: Fault,
        id: NodeId,
        value: JsonRef<'_>,
        place: &Place<'_>,
    ) {
        let node = &self.plan.nodes[id];
        let message = || format!("expected {}, got {}", node.describe(), shown(value.text()));
        self.refuse(fault, value, place, &message);
    }

    /// Whether an array or map with `bad` bad entries is worth reading further.
    fn has_room(&self, bad: usize) -> bool {
        bad == 0
            || (bad < MAX_BAD_SIBLINGS && self.fit.problems() < MANY_PROBLEMS)
            || self.instructions.watched.is_some()
    }

    /// How well `walk` finds its value to fit. Nothing is written or reported.
    fn trial(&mut self, walk: &dyn Fn(&mut Self)) -> Fit {
        let outer = (std::mem::take(&mut self.fit), self.is_trial, self.changes);
        self.is_trial = true;
        walk(self);
        let fit = self.fit;
        (self.fit, self.is_trial, self.changes) = outer;
        fit
    }

    /// Runs `walk` on a draft of its own.
    fn aside(&mut self, walk: &dyn Fn(&mut Self)) -> Draft {
        let outer = (
            std::mem::take(&mut self.draft),
            std::mem::take(&mut self.fit),
        );
        walk(self);
        let draft = std::mem::take(&mut self.draft);
        (self.draft, self.fit) = outer;
        draft
    }

    /// Walks an array or object as one shape of its node.
    fn shape(&mut self, id: NodeId, index: usize, value: JsonRef<'_>, place: &Place<'_>) {
        let shape = &self.plan.nodes[id].shapes[index];
        let (start, problems, changes) = (self.draft.text.len(), self.fit.problems(), self.changes);
        match &shape.kind {
            Kind::Array(array) => self.items(&shape.kind, array, value, place),
            Kind::Object(object) => self.members((id, index, object), value, place),
            _ => self.anything(value, place),
        }
        let Some(constraint) = shape
            .constraint
            .as_ref()
            .filter(|_| self.fit.problems() == problems)
        else {
            return;
        };
        if self.changes == changes {
            self.constrain(constraint, value, place);
        } else if !self.is_trial {
            let written = String::from_utf8_lossy(&self.draft.text[start..]).into_owned();
            if let Ok(written) = Document::new(&written) {
                self.constrain(constraint, written.root(), place);
            }
        }
    }

    fn constrain(&mut self, constraint: &Constraint, value: JsonRef<'_>, place: &Place<'_>) {
        if constraint.validator().is_ok_and(|it| it.is_valid(value)) {
            return;
        }
        self.fit.broken_bounds += 1;
        if !self.is_trial && self.draft.problems.len() < 2 * MANY_PROBLEMS as usize {
            for mut problem in constraint.problems(value) {
                problem.path.splice(..0, place.path());
                self.draft.problems.push((None, problem));
            }
        }
    }

    fn items(&mut self, kind: &Kind, array: &Array, value: JsonRef<'_>, parent: &Place<'_>) {
        if array.length != (0..=usize::MAX) {
            let length = value.children().count();
            if !array.length.contains(&length) {
                let message = || format!("expected {}, got {length} items", kind.describe());
                self.report(Fault::BrokenBound, parent, &message);
            }
        }
        let mut bad = 0;
        self.put("[");
        for (index, item) in value.children().enumerate() {
            let problems = self.fit.problems();
            if self.has_room(bad) {
                let tuple = (index < array.positions.len()).then_some(value);
                self.value(
                    array.item(index),
                    item,
                    &Place::Item {
                        parent,
                        tuple,
                        index,
                    },
                );
            } else {
                self.put(item.text());
            }
            self.put(",");
            bad += usize::from(self.fit.problems() > problems);
        }
        self.close(b']');
    }

    /// Keeps a value that the schema says nothing about, if every parser reads it the same way.
    fn anything(&mut self, value: JsonRef<'_>, place: &Place<'_>) {
        self.put(value.text());
        if let Some(fault) = (!self.is_trial).then(|| faulty_key(value)).flatten() {
            self.report(Fault::Error, place, &|| fault.clone());
        }
    }
}

fn faulty_key(value: JsonRef<'_>) -> Option<String> {
    let mut keys = HashSet::new();
    let own = value
        .members()
        .find_map(|(key, _)| key_fault(key, &mut keys));
    own.or_else(|| {
        value
            .children()
            .filter(|it| it.is_container())
            .find_map(faulty_key)
    })
}

/// What is wrong with a key that is no property, given those that came before it.
fn key_fault<'k>(
    key: std::borrow::Cow<'k, str>,
    earlier: &mut HashSet<std::borrow::Cow<'k, str>>,
) -> Option<String> {
    let quoted = |key: &str| format!("{:?}", crate::util::text::clip(key, 64));
    if is_reserved_key(&key) {
        return Some(format!("the key {} is reserved", quoted(&key)));
    }
    let repeated = earlier.replace(key)?;
    Some(format!("gives {} a second time", quoted(&repeated)))
}
