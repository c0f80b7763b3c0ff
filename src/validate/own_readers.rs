//! Lets a type's own reader, such as a `deserialize_with`, see a value before any repair.
//!
//! No schema says what such a reader takes. So the mismatches of a call are tried on the type, a
//! kind at a time, and what the reader makes of them is held to the schema's bounds.

use super::plan::Kind;
use super::problems::Problem;
use super::reader::Arguments;
use super::second_pass::SecondPass;
use super::walk::{self, Aliases, Draft, Instructions, Mismatch, Occurrences, Probe, Treatment};
use crate::wire::json::JsonBuffer;
use crate::wire::json::{Document, JsonType};

/// What became of the values that a reader took.
enum Product {
    /// It is within the schema's bounds, or there are none.
    Sound,
    OutOfBounds,
    /// The type cannot be written back in the schema's form.
    Unknown,
}

fn with(instructions: &Instructions, mismatch: Mismatch, treatment: Treatment) -> Instructions {
    let mut changed = instructions.clone();
    changed.treatments.insert(mismatch, treatment);
    changed
}

impl SecondPass<'_> {
    /// `draft` has every repair made, and the other mismatches as they were sent.
    pub(super) fn read_with_own_readers(
        &self,
        repaired: Instructions,
        draft: Draft,
    ) -> Result<Arguments, Vec<Problem>> {
        let outcome = self.read(&repaired, &draft);
        if draft.mismatches.is_empty() {
            return outcome.map_err(|problem| vec![problem]);
        }
        let repairable =
            Vec::from_iter(draft.mismatches.keys().copied().filter(|it| it.has_repair));
        let mut instructions = match outcome {
            Ok(_) => repaired,
            Err(problem) => match self.first_readable(&repaired, &repairable) {
                Some(instructions) => instructions,
                None if draft.problems.is_empty() => return Err(vec![problem]),
                None => return Err(draft.into_problems()),
            },
        };
        for mismatch in repairable {
            self.prefer_own_reader(&mut instructions, mismatch, &draft.mismatches[&mismatch])?;
        }
        for (mismatch, occurrences) in self.walk(&instructions).mismatches {
            let is_kept = !mismatch.has_repair || instructions.treatments.contains_key(&mismatch);
            if is_kept && let Err(message) = self.vet(&mut instructions, mismatch, &occurrences) {
                return Err(match message {
                    Some(message) => vec![Problem::new(occurrences.path, message)],
                    None => {
                        let own = draft
                            .problems
                            .into_iter()
                            .filter(|it| it.0 == Some(mismatch));
                        let fallback = self.expected(mismatch, "in another form");
                        let own = Vec::from_iter(own.map(|(_, problem)| problem));
                        if own.is_empty() {
                            vec![Problem::new(occurrences.path, fallback)]
                        } else {
                            own
                        }
                    }
                });
            }
        }
        self.read_as(&instructions).map_err(|problem| vec![problem])
    }

    fn read_as(&self, instructions: &Instructions) -> Result<Arguments, Problem> {
        self.read(instructions, &self.walk(instructions))
    }

    fn expected(&self, mismatch: Mismatch, got: &str) -> String {
        format!(
            "expected {}, got it {got}",
            self.plan.nodes[mismatch.node].describe()
        )
    }

    /// A reader may take only the form that was sent. This looks for the mismatches to leave to it.
    fn first_readable(
        &self,
        repaired: &Instructions,
        repairable: &[Mismatch],
    ) -> Option<Instructions> {
        let keeping = |is_kept: &dyn Fn(&Mismatch) -> bool| {
            let kept = repairable.iter().filter(|it| is_kept(it));
            kept.fold(repaired.clone(), |all, it| {
                with(&all, *it, Treatment::AsSent)
            })
        };
        let only = repairable.iter().map(|one| keeping(&|it| it == one));
        let all = (repairable.len() > 1).then(|| keeping(&|_| true));
        let but = repairable
            .iter()
            .filter(|_| repairable.len() > 2)
            .map(|one| keeping(&|it| it != one));
        only.chain(all)
            .chain(but)
            .find(|instructions| self.read_as(instructions).is_ok())
    }

    /// Leaves a mismatch as it was sent if the type can still read the arguments.
    fn prefer_own_reader(
        &self,
        instructions: &mut Instructions,
        mismatch: Mismatch,
        occurrences: &Occurrences,
    ) -> Result<(), Vec<Problem>> {
        let as_sent = with(instructions, mismatch, Treatment::AsSent);
        let draft = self.walk(&as_sent);
        if self.read(&as_sent, &draft).is_ok() {
            *instructions = as_sent;
            return Ok(());
        }
        let [before, after] = [&self.walk(instructions), &draft].map(|it| self.attempt(it));
        if after.failures.refused_values > before.failures.refused_values {
            // The reader takes this type of value, so it may have wanted the others as they are.
            if let (Err(refusal), 2..) = (after.outcome, occurrences.count) {
                return Err(vec![refusal.locate(draft.text.as_json())]);
            }
        } else if after.outcome.is_err() && after.failures.count <= 1 {
            self.plan.nodes[mismatch.node].refuses_type[mismatch.json_type as usize].set();
        }
        Ok(())
    }

    /// Decides on a mismatch that the type has read as it was sent. An error may have a message.
    fn vet(
        &self,
        instructions: &mut Instructions,
        mismatch: Mismatch,
        occurrences: &Occurrences,
    ) -> Result<(), Option<String>> {
        let node = &self.plan.nodes[mismatch.node];
        let is_unknown_tag = mismatch.json_type == JsonType::Object && node.tag_key.is_some();
        match self.product(instructions, mismatch, occurrences.count) {
            Product::Sound if !is_unknown_tag => return Ok(()),
            Product::OutOfBounds if !is_unknown_tag => {
                let message = format!(
                    "what it stands for is out of bounds; expected {}",
                    node.describe()
                );
                return Err(Some(message));
            }
            _ => {}
        }
        // `Value` takes anything, and then the schema is all that says what the function expects.
        let mut junk = instructions.clone();
        junk.probe = Some(Probe::SpoilMismatch(mismatch));
        if self.attempt(&self.walk(&junk)).outcome.is_ok() {
            return instructions
                .treatments
                .remove(&mismatch)
                .map(drop)
                .ok_or(None);
        }
        let is_unknown_name = mismatch.json_type == JsonType::String
            && node.strings().any(|strings| strings.names.is_some());
        if is_unknown_name {
            *instructions = with(instructions, mismatch, Treatment::AsUnknownVariant);
            return self.read_as(instructions).map(drop).map_err(|_| None);
        }
        // Null and a fraction can be for an `Option` or `f64` whose schema was narrowed.
        let is_other_type = mismatch.json_type != JsonType::Null && !node.takes(mismatch.json_type);
        let is_list = node
            .shapes
            .iter()
            .any(|shape| matches!(shape.kind, Kind::Array(_)));
        let needs_no_proof =
            !self.plan.has_bounds(mismatch.node) || (is_list && occurrences.are_items);
        if self.plan.is_derived && (is_unknown_tag || (is_other_type && needs_no_proof)) {
            return Ok(());
        }
        // Leaving null out cannot turn it into another value.
        let is_null = mismatch.json_type == JsonType::Null;
        instructions
            .treatments
            .remove(&mismatch)
            .filter(|_| is_null)
            .map(drop)
            .ok_or(None)
    }

    fn product(&self, instructions: &Instructions, mismatch: Mismatch, count: usize) -> Product {
        let Ok(arguments) = self.attempt(&self.walk(instructions)).outcome else {
            return Product::Unknown;
        };
        let written = self.reader.written(arguments);
        let Ok(written) = Document::new(written.as_json()) else {
            return Product::Unknown;
        };
        let watching = Instructions {
            watched: Some(mismatch.node),
            ..Instructions::default()
        };
        let fits = walk::run(self.plan, written.root(), &watching, &Aliases::new(None)).watched;
        // The node's other values must not stand in for one that serde has dropped.
        let sent = self
            .walk(&Instructions {
                watched: watching.watched,
                ..instructions.clone()
            })
            .watched;
        let count = (count + sent.iter().filter(|fit| fit.is_exact()).count()).max(sent.len());
        if fits
            .iter()
            .any(|fit| fit.broken_bounds > 0 && fit.repairs == 0)
        {
            Product::OutOfBounds
        } else if fits.len() >= count && fits.iter().all(|fit| fit.is_exact()) {
            Product::Sound
        } else {
            Product::Unknown
        }
    }
}
