//! Checks arguments against a plan, and writes them out again with small mistakes repaired.
//!
//! The same code runs in two modes. A trial writes nothing and only scores a value, to choose among
//! the shapes of a union. Each value is tried once for each shape, so the work stays linear.

mod aliases;
mod mismatches;
mod objects;
mod place;
mod scalars;
mod types;
mod unions;

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::mem::take;

use super::plan::{ANY_LENGTH, Array, Constraint, NodeId, Plan, ROOT, ShapeKind, is_reserved_key};
use super::problems::{Problem, describe_value, quoted_list};
use crate::wire::json::{Document, JsonBuffer, JsonRef, JsonType, MAX_DEPTH};

pub(super) use aliases::Aliases;
use place::Place;
pub(super) use types::{
    Injection, MemberId, Mismatch, Occurrences, PassThrough, Score, WalkOptions, WalkOutput,
};
use unions::Choices;

/// After this many bad items in one array or map, the rest is not looked at.
const MAX_BAD_SIBLINGS: usize = 20;
/// Once a call has this many problems, each array or map is read only up to its first bad item.
const MANY_PROBLEMS: u32 = 500;

/// What kind of problem a value has, as [`Score`] counts them.
#[derive(Clone, Copy)]
enum ProblemKind {
    Error,
    BrokenBound,
    SkippedKey,
}

struct Walker<'w> {
    plan: &'w Plan,
    options: &'w WalkOptions,
    aliases: &'w Aliases<'w>,
    output: WalkOutput,
    score: Score,
    is_trial: bool,
    /// How many values have been rewritten or left out.
    changes: usize,
    choices: Choices,
    /// The offsets of the strings, outermost first, whose JSON text is being walked.
    string_path: Vec<u32>,
    /// Caches the score of a string's JSON text, by the node and the string's `string_path`.
    string_scores: HashMap<(NodeId, Vec<u32>), Score>,
    depth: usize,
    /// The bytes of arrays and objects passed unrepaired to a type's own reader.
    unrepaired_bytes: usize,
    /// Whether an earlier variant would take part of the value being written.
    has_overlap: bool,
    /// The offsets of the members that some shape would skip.
    skipped: HashSet<u32>,
    /// Whether the last variant of an enclosing union takes whatever the others refuse.
    has_fallback: bool,
}

pub(super) fn run(
    plan: &Plan,
    arguments: JsonRef<'_>,
    options: &WalkOptions,
    aliases: &Aliases<'_>,
) -> WalkOutput {
    let mut walker = Walker {
        plan,
        options,
        aliases,
        output: WalkOutput::default(),
        score: Score::default(),
        is_trial: false,
        changes: 0,
        choices: Choices::default(),
        string_path: Vec::new(),
        string_scores: HashMap::new(),
        depth: 0,
        unrepaired_bytes: 0,
        has_overlap: false,
        skipped: HashSet::new(),
        has_fallback: false,
    };
    walker.output.text.reserve(arguments.text().len() + 256);
    walker.document(ROOT, arguments, &Place::Root);
    walker.output
}

impl Walker<'_> {
    /// Walks the root of a document: the arguments, or JSON that came inside a string.
    fn document(&mut self, id: NodeId, root: JsonRef<'_>, place: &Place<'_>) {
        if self.depth + root.document_depth() > MAX_DEPTH {
            let message = || format!("nested more than {MAX_DEPTH} levels deep");
            return self.refuse(ProblemKind::Error, root, place, &message);
        }
        let outer = take(&mut self.choices);
        self.value(id, root, place);
        self.choices = outer;
    }

    fn value(&mut self, id: NodeId, value: JsonRef<'_>, place: &Place<'_>) {
        if !self.is_trial {
            if self.options.injection == Some(Injection::BadNode(id)) {
                return self.put_wrong_type(id);
            }
            if self.options.watched == Some(id) && value.json_type() != JsonType::Null {
                let score = self.trial(&|walker| walker.value(id, value, place));
                self.output.watched.push(score);
            }
        }
        if self.plan.nodes[id].any {
            self.copy_unconstrained(value, place);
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
            self.output.text.put(json);
        }
    }

    fn put_key(&mut self, key: &str) {
        if !self.is_trial {
            self.output.text.put_key(key);
        }
    }

    fn close(&mut self, bracket: u8) {
        if !self.is_trial {
            self.output.text.close(bracket);
        }
    }

    fn put_wrong_type(&mut self, id: NodeId) {
        self.put(self.plan.nodes[id].wrong_value().unwrap_or("null"));
    }

    fn report(&mut self, kind: ProblemKind, place: &Place<'_>, message: &dyn Fn() -> String) {
        *match kind {
            ProblemKind::Error => &mut self.score.errors,
            ProblemKind::BrokenBound => &mut self.score.broken_bounds,
            ProblemKind::SkippedKey => &mut self.score.skipped_keys,
        } += 1;
        if !self.is_trial && self.output.problems.len() < 2 * MANY_PROBLEMS as usize {
            let problem = Problem::new(place.path(), message());
            self.output.problems.push((None, problem));
        }
    }

    /// Reports a value and keeps it as it is.
    fn refuse(
        &mut self,
        kind: ProblemKind,
        value: JsonRef<'_>,
        place: &Place<'_>,
        message: &dyn Fn() -> String,
    ) {
        self.put(value.text());
        self.report(kind, place, message);
    }

    fn unexpected(&mut self, kind: ProblemKind, id: NodeId, value: JsonRef<'_>, place: &Place<'_>) {
        let node = &self.plan.nodes[id];
        let got = || describe_value(value.text());
        let message = || format!("expected {}, got {}", node.describe(), got());
        self.refuse(kind, value, place, &message);
    }

    /// Whether an array or map with `bad` bad entries is worth reading further.
    fn should_continue(&self, bad: usize) -> bool {
        bad == 0
            || (bad < MAX_BAD_SIBLINGS && self.score.problems() < MANY_PROBLEMS)
            || self.options.watched.is_some()
    }

    /// Scores the value that `walk` visits. Nothing is written or reported.
    fn trial(&mut self, walk: &dyn Fn(&mut Self)) -> Score {
        let outer = (take(&mut self.score), self.is_trial, self.changes);
        self.is_trial = true;
        walk(self);
        let score = self.score;
        (self.score, self.is_trial, self.changes) = outer;
        score
    }

    /// Runs `walk` with a separate output, and returns that.
    fn walk_separately(&mut self, walk: &dyn Fn(&mut Self)) -> WalkOutput {
        let (outer, score) = (take(&mut self.output), take(&mut self.score));
        walk(self);
        self.score = score;
        std::mem::replace(&mut self.output, outer)
    }

    /// Walks an array or object as one shape of its node.
    fn shape(&mut self, id: NodeId, index: usize, value: JsonRef<'_>, place: &Place<'_>) {
        let shape = &self.plan.nodes[id].shapes[index];
        let (start, problems, changes) =
            (self.output.text.len(), self.score.problems(), self.changes);
        match &shape.kind {
            ShapeKind::Array(array) => self.items(&shape.kind, array, value, place),
            ShapeKind::Object(object) => self.members((id, index, object), value, place),
            _ => self.copy_unconstrained(value, place),
        }
        let is_valid = self.score.problems() == problems;
        let (Some(constraint), true) = (&shape.constraint, is_valid) else {
            return;
        };
        if self.changes == changes {
            self.check_constraint(constraint, value, place);
        } else if !self.is_trial {
            let written = String::from_utf8_lossy(&self.output.text[start..]).into_owned();
            if let Ok(written) = Document::new(&written) {
                self.check_constraint(constraint, written.root(), place);
            }
        }
    }

    fn check_constraint(&mut self, constraint: &Constraint, value: JsonRef<'_>, place: &Place<'_>) {
        if constraint.validator().is_ok_and(|it| it.is_valid(value)) {
            return;
        }
        self.score.broken_bounds += 1;
        if !self.is_trial && self.output.problems.len() < 2 * MANY_PROBLEMS as usize {
            for mut problem in constraint.problems(value) {
                problem.path.splice(..0, place.path());
                self.output.problems.push((None, problem));
            }
        }
    }

    fn items(&mut self, kind: &ShapeKind, array: &Array, value: JsonRef<'_>, parent: &Place<'_>) {
        if array.length != ANY_LENGTH {
            let length = value.children().count();
            if !array.length.contains(&length) {
                let message = || format!("expected {}, got {length} items", kind.describe());
                self.report(ProblemKind::BrokenBound, parent, &message);
            }
        }
        let mut bad = 0;
        self.put("[");
        for (index, item) in value.children().enumerate() {
            let problems = self.score.problems();
            if self.should_continue(bad) {
                let tuple = (index < array.positions.len()).then_some(value);
                self.value(array.item(index), item, &Place::Item(parent, tuple, index));
            } else {
                self.put(item.text());
            }
            self.put(",");
            bad += usize::from(self.score.problems() > problems);
        }
        self.close(b']');
    }

    /// Copies a value that the schema does not constrain, refusing only repeated or reserved keys.
    fn copy_unconstrained(&mut self, value: JsonRef<'_>, place: &Place<'_>) {
        self.put(value.text());
        if let Some(problem) = (!self.is_trial).then(|| find_bad_key(value)).flatten() {
            self.report(ProblemKind::Error, place, &|| problem.clone());
        }
    }
}

fn find_bad_key(value: JsonRef<'_>) -> Option<String> {
    let mut keys = HashSet::new();
    let mut members = value.members();
    let own = members.find_map(|(key, _)| key_problem(key, &mut keys));
    let mut containers = value.children().filter(|it| it.is_container());
    own.or_else(|| containers.find_map(find_bad_key))
}

/// What is wrong with a key that is no property, given those that came before it.
fn key_problem<'k>(key: Cow<'k, str>, earlier: &mut HashSet<Cow<'k, str>>) -> Option<String> {
    if is_reserved_key(&key) {
        return Some(format!("the key {} is reserved", quoted_list(&[key])));
    }
    let repeated = earlier.replace(key)?;
    Some(format!("gives {} a second time", quoted_list(&[repeated])))
}
