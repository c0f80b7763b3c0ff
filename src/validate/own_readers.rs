//! Lets a type's own reader, such as a `deserialize_with`, see a value before any repair.
//!
//! No schema says what such a reader takes. So each group of mismatched values is passed to it
//! unrepaired, and the result is checked against the schema's bounds.

use super::plan::{NodeId, ShapeKind};
use super::problems::Problem;
use super::reader::Arguments;
use super::second_pass::SecondPass;
use super::walk::{
    self, Aliases, Injection, Mismatch, Occurrences, PassThrough, Score, WalkOptions, WalkOutput,
};
use crate::wire::json::{Document, JsonBuffer, JsonType};

/// Whether the values that a type's own reader took may reach the function.
enum Verdict {
    Accepted,
    OutOfBounds,
    /// Nothing shows that what the reader made of them is within the schema's bounds.
    Unproven,
}

impl SecondPass<'_> {
    /// `output` has every repair made, and the other mismatches as they were sent.
    pub(super) fn read_with_own_readers(
        &self,
        repaired: WalkOptions,
        mut output: WalkOutput,
    ) -> Result<Arguments, Vec<Problem>> {
        let outcome = self.read(&repaired, &output);
        if output.mismatches.is_empty() {
            return outcome.map_err(|problem| vec![problem]);
        }
        let repairable =
            Vec::from_iter(output.mismatches.keys().copied().filter(|it| it.has_repair));
        let mut options = match outcome {
            Ok(_) => repaired,
            Err(problem) => match self.first_readable(&repaired, &repairable) {
                Some(options) => options,
                None if output.problems.is_empty() => return Err(vec![problem]),
                None => return Err(output.into_problems()),
            },
        };
        for mismatch in repairable {
            self.prefer_own_reader(&mut options, mismatch, &output.mismatches[&mismatch])?;
        }
        for (mismatch, occurrences) in self.walk(&options).mismatches {
            let is_kept = !mismatch.has_repair || options.pass_through.contains_key(&mismatch);
            if !is_kept {
                continue;
            }
            let node = &self.plan.nodes[mismatch.node];
            let message = match self.check_passed_through(&mut options, mismatch, &occurrences) {
                Verdict::Accepted => continue,
                Verdict::OutOfBounds => format!(
                    "what it stands for is out of bounds; expected {}",
                    node.describe()
                ),
                Verdict::Unproven if output.problems.iter().any(|it| it.0 == Some(mismatch)) => {
                    output.problems.retain(|it| it.0 == Some(mismatch));
                    return Err(output.into_problems());
                }
                Verdict::Unproven => {
                    format!("expected {}, got it in another form", node.describe())
                }
            };
            return Err(vec![Problem::new(occurrences.path, message)]);
        }
        self.read_as(&options).map_err(|problem| vec![problem])
    }

    fn read_as(&self, options: &WalkOptions) -> Result<Arguments, Problem> {
        self.read(options, &self.walk(options))
    }

    /// A reader may refuse the repaired form. Finds a set of mismatches that reads when left as sent.
    fn first_readable(
        &self,
        repaired: &WalkOptions,
        repairable: &[Mismatch],
    ) -> Option<WalkOptions> {
        let keeping = |is_kept: &dyn Fn(&Mismatch) -> bool| {
            let kept = repairable.iter().filter(|it| is_kept(it));
            let mut options = repaired.clone();
            options
                .pass_through
                .extend(kept.map(|it| (*it, PassThrough::AsSent)));
            options
        };
        let only_one = repairable.iter().map(|one| keeping(&|it| it == one));
        let all = (repairable.len() > 1).then(|| keeping(&|_| true));
        let left_out = repairable.iter().filter(|_| repairable.len() > 2);
        let all_but_one = left_out.map(|one| keeping(&|it| it != one));
        let mut candidates = only_one.chain(all).chain(all_but_one);
        candidates.find(|options| self.read_as(options).is_ok())
    }

    /// Leaves a mismatch as it was sent if the type can still read the arguments.
    fn prefer_own_reader(
        &self,
        options: &mut WalkOptions,
        mismatch: Mismatch,
        occurrences: &Occurrences,
    ) -> Result<(), Vec<Problem>> {
        let mut as_sent = options.clone();
        as_sent.pass_through.insert(mismatch, PassThrough::AsSent);
        let output = self.walk(&as_sent);
        if self.read(&as_sent, &output).is_ok() {
            *options = as_sent;
            return Ok(());
        }
        let [before, after] = [&self.walk(options), &output].map(|it| self.attempt(it));
        if after.errors.refused_values > before.errors.refused_values {
            // The reader takes this type of value, so it may have wanted the others as they are.
            if let (Err(refusal), 2..) = (after.outcome, occurrences.count) {
                return Err(vec![refusal.locate(output.text.as_json())]);
            }
        } else if after.outcome.is_err() && after.errors.count <= 1 {
            self.plan.nodes[mismatch.node].refuses_type[mismatch.json_type as usize].set();
        }
        Ok(())
    }

    /// Decides on a mismatch that the type read unrepaired. May change how `options` handle it.
    fn check_passed_through(
        &self,
        options: &mut WalkOptions,
        mismatch: Mismatch,
        occurrences: &Occurrences,
    ) -> Verdict {
        let (node, json_type) = (&self.plan.nodes[mismatch.node], mismatch.json_type);
        let accepted_if = |is_safe| match is_safe {
            true => Verdict::Accepted,
            false => Verdict::Unproven,
        };
        let is_unknown_tag = json_type == JsonType::Object && node.tag_key.is_some();
        match self.round_trip(options, mismatch.node, occurrences.count) {
            Some(verdict) if !is_unknown_tag => return verdict,
            _ => {}
        }
        // A type that takes anything, such as `Value`, has no reader to defer to: repair or refuse.
        let nonsense = self.read_with(options, Injection::BadMismatch(mismatch));
        let pass_through = &mut options.pass_through;
        if nonsense.outcome.is_ok() {
            return accepted_if(pass_through.remove(&mismatch).is_some());
        }
        if json_type == JsonType::String && node.has_variant_names() {
            pass_through.insert(mismatch, PassThrough::AsUnknownVariant);
            return accepted_if(self.read_as(options).is_ok());
        }
        // Null and a fraction can be for an `Option` or `f64` whose schema was narrowed.
        let is_other_type = json_type != JsonType::Null && !node.takes(json_type);
        let is_list = node.kinds().any(|kind| matches!(kind, ShapeKind::Array(_)));
        let needs_no_proof =
            !self.plan.has_bounds(mismatch.node) || (is_list && occurrences.are_items);
        if self.plan.is_derived && (is_unknown_tag || (is_other_type && needs_no_proof)) {
            return Verdict::Accepted;
        }
        // Fall back on the repair only for null, since leaving it out cannot make it another value.
        accepted_if(pass_through.remove(&mismatch).is_some() && json_type == JsonType::Null)
    }

    /// Serialises what was read, and checks that against the schema. `None` if it is inconclusive.
    fn round_trip(&self, options: &WalkOptions, id: NodeId, count: usize) -> Option<Verdict> {
        let arguments = self.attempt(&self.walk(options)).outcome.ok()?;
        let written = self.reader.written(arguments);
        let written = Document::new(written.as_json()).ok()?;
        let watching = |base| WalkOptions {
            watched: Some(id),
            ..base
        };
        let (plain, aliases) = (watching(WalkOptions::default()), Aliases::new(None));
        let scores = walk::run(self.plan, written.root(), &plain, &aliases).watched;
        let is_out_of_bounds = |it: &Score| it.broken_bounds > 0 && it.repairs == 0;
        if scores.iter().any(is_out_of_bounds) {
            return Some(Verdict::OutOfBounds);
        }
        // Count the node's valid values too, so that they cannot hide one that serde has dropped.
        let sent = self.walk(&watching(options.clone())).watched;
        let count = (count + sent.iter().filter(|it| it.is_exact()).count()).max(sent.len());
        let is_exact = scores.len() >= count && scores.iter().all(|it| it.is_exact());
        is_exact.then_some(Verdict::Accepted)
    }
}
