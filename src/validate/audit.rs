//! Checks that a read which succeeded built the value that the schema matched.
//!
//! serde takes the first variant of an untagged enum that it can fill, skipping other keys and
//! knowing no bounds. And it makes a flattened `Option` into `None` on any error. The schema does
//! not say which types do this, so where it could have happened, the type is tried with a fault.

use super::failures::Failures;
use super::plan::NodeId;
use super::problems::{Problem, Segment};
use super::reader::Attempt;
use super::second_pass::SecondPass;
use super::walk::{Draft, Instructions, MemberId, Occurrences, Probe};

const ANOTHER_FORM: &str =
    "the tool would read this as another of its forms, which it does not fit";

impl SecondPass<'_> {
    /// `failures` are those that serde discarded while it read `draft`.
    pub(super) fn audit(
        &self,
        instructions: &Instructions,
        draft: &Draft,
        failures: &Failures,
    ) -> Result<(), Problem> {
        if !self.plan.is_derived {
            return Ok(());
        }
        let (mut refusals, mut errors) = (0, 0);
        for (&id, shadow) in &draft.shadows {
            let has_shortfall =
                |refusals, errors| failures.refused_values < refusals || failures.count < errors;
            let needed = (
                refusals + shadow.by_bounds,
                errors + shadow.by_bounds + shadow.by_position,
            );
            if !shadow.loses_keys && !has_shortfall(needed.0, needed.1) {
                (refusals, errors) = needed;
            } else if self.is_untagged_enum(instructions, id) {
                return Err(Problem::new(shadow.path.clone(), ANOTHER_FORM.into()));
            }
        }
        let listing = Instructions {
            lists_members: true,
            ..instructions.clone()
        };
        let listed = (failures.count > 0).then(|| self.walk(&listing));
        let members = &listed.as_ref().unwrap_or(draft).members;
        members
            .iter()
            .try_for_each(|(id, sent)| self.check_kept(instructions, *id, sent, failures))
    }

    fn probe(&self, instructions: &Instructions, probe: Probe) -> Attempt {
        let probing = Instructions {
            probe: Some(probe),
            ..instructions.clone()
        };
        self.attempt(&self.walk(&probing))
    }

    /// A reader that the author wrote may choose the right variant of a union by itself.
    fn is_untagged_enum(&self, instructions: &Instructions, id: NodeId) -> bool {
        let node = &self.plan.nodes[id];
        let tries_variants = || {
            let spoiled = self.probe(instructions, Probe::SpoilNode(id));
            spoiled.failures.exhausted_enums > 0
                || (spoiled.outcome.is_ok() && spoiled.failures.count > 0)
        };
        if !node.is_untagged_enum.get() && (node.wrong_value().is_none() || tries_variants()) {
            node.is_untagged_enum.set();
        }
        node.is_untagged_enum.get()
    }

    /// A member is kept if a fault in it fails the read, or if the struct that has it gets to its end.
    fn check_kept(
        &self,
        instructions: &Instructions,
        id: MemberId,
        sent: &Occurrences,
        failures: &Failures,
    ) -> Result<(), Problem> {
        let (object, property) = id.find(self.plan);
        if property.is_never_dropped.get() && !sent.is_shadowed {
            return Ok(());
        }
        let repeated = self.probe(instructions, Probe::Repeat(id));
        let can_spoil = self.plan.nodes[property.node].wrong_value().is_some();
        if repeated.outcome.is_err()
            || (can_spoil
                && self
                    .probe(instructions, Probe::SpoilMember(id))
                    .outcome
                    .is_err())
        {
            property.is_never_dropped.set();
            return Ok(());
        }
        // A duplicate ends the struct before it can miss a field. Declared needs were checked already.
        let is_lacking = |name: &&str| {
            property.needs.is_empty()
                && object.find(name).is_some()
                && repeated.failures.missing.of(name) < failures.missing.of(name)
        };
        let mut path = sent.path.clone();
        if let Some(lacking) = failures.missing.fields().find(is_lacking) {
            path.pop();
            path.push(Segment::key(lacking));
            return Err(Problem::new(
                path,
                format!("missing; {:?} needs it", property.name),
            ));
        }
        if repeated.failures.duplicates.of(&property.name) >= sent.count {
            return Ok(());
        }
        Err(match failures.last_refusal.as_str() {
            "" => Problem::new(
                path,
                "the tool would drop this beside the other keys that were sent".into(),
            ),
            cause => {
                path.pop();
                Problem::from_reader(
                    path,
                    format!("the tool cannot read a value in this: {cause}"),
                )
            }
        })
    }
}
