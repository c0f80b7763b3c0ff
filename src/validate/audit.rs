//! Checks that a read which succeeded built the value that the schema matched.
//!
//! serde takes the first variant of an untagged enum that it can fill, skipping other keys and
//! knowing no bounds. And it makes a flattened `Option` into `None` on any error. The schema does
//! not say which types do this, so we inject an error into the text and see how the type reacts.

use super::plan::NodeId;
use super::problems::{Problem, Segment};
use super::reader::Attempt;
use super::second_pass::SecondPass;
use super::serde_errors::SerdeErrors;
use super::walk::{Injection, MemberId, Occurrences, WalkOptions, WalkOutput};

const ANOTHER_FORM: &str =
    "the tool would read this as another of its forms, which it does not fit";

impl SecondPass<'_> {
    /// `errors` are those that serde discarded while it read `output`.
    pub(super) fn audit(
        &self,
        options: &WalkOptions,
        output: &WalkOutput,
        errors: &SerdeErrors,
    ) -> Result<(), Problem> {
        if !self.plan.is_derived {
            return Ok(());
        }
        let (mut refusals, mut raised) = (0, 0);
        for (&id, overlap) in &output.overlaps {
            // If serde rejected each earlier variant, it has raised at least these errors.
            let min_refusals = refusals + overlap.by_bounds;
            let min_errors = raised + overlap.by_bounds + overlap.by_position;
            let were_rejected = errors.refused_values >= min_refusals && errors.count >= min_errors;
            if were_rejected && !overlap.loses_keys {
                (refusals, raised) = (min_refusals, min_errors);
            } else if self.is_untagged_enum(options, id) {
                return Err(Problem::new(overlap.path.clone(), ANOTHER_FORM.into()));
            }
        }
        let listing = WalkOptions {
            lists_members: true,
            ..options.clone()
        };
        let listed = (errors.count > 0).then(|| self.walk(&listing));
        let members = &listed.as_ref().unwrap_or(output).members;
        for (id, sent) in members {
            self.check_kept(options, *id, sent, errors)?;
        }
        Ok(())
    }

    /// Deserialises the arguments with a deliberate error in them.
    pub(super) fn read_with(&self, options: &WalkOptions, injection: Injection) -> Attempt {
        let mut options = options.clone();
        options.injection = Some(injection);
        self.attempt(&self.walk(&options))
    }

    /// Whether serde tries the variants in turn. A type's own reader may choose better.
    fn is_untagged_enum(&self, options: &WalkOptions, id: NodeId) -> bool {
        let node = &self.plan.nodes[id];
        let tries_variants = || {
            let read = self.read_with(options, Injection::BadNode(id));
            read.errors.exhausted_enums > 0 || (read.outcome.is_ok() && read.errors.count > 0)
        };
        if !node.is_untagged_enum.get() && (node.wrong_value().is_none() || tries_variants()) {
            node.is_untagged_enum.set();
        }
        node.is_untagged_enum.get()
    }

    /// Checks that serde kept a member. It did if an error in the member fails the whole read, or if
    /// its struct reads far enough to report a duplicate of it.
    fn check_kept(
        &self,
        options: &WalkOptions,
        id: MemberId,
        sent: &Occurrences,
        errors: &SerdeErrors,
    ) -> Result<(), Problem> {
        let (object, property) = id.find(self.plan);
        if property.is_never_dropped.get() && !sent.has_overlap {
            return Ok(());
        }
        let repeated = self.read_with(options, Injection::DuplicateKey(id));
        let has_wrong_type = self.plan.nodes[property.node].wrong_value().is_some();
        let wrong_type = || self.read_with(options, Injection::BadMember(id));
        if repeated.outcome.is_err() || (has_wrong_type && wrong_type().outcome.is_err()) {
            property.is_never_dropped.set();
            return Ok(());
        }
        // A duplicate key stops a struct before it reports missing fields, so a field that is then
        // reported less often is missing from this member's struct.
        let is_lacking = |name: &&str| {
            property.needs.is_empty()
                && object.find(name).is_some()
                && repeated.errors.missing.get(name) < errors.missing.get(name)
        };
        let mut path = sent.path.clone();
        if let Some(lacking) = errors.missing.fields().find(is_lacking) {
            path.pop();
            path.push(Segment::key(lacking));
            let message = format!("missing; {:?} needs it", property.name);
            return Err(Problem::new(path, message));
        }
        if repeated.errors.duplicates.get(&property.name) >= sent.count {
            return Ok(());
        }
        let cause = &errors.last_refusal;
        if cause.is_empty() {
            let message = "the tool would drop this beside the other keys that were sent";
            return Err(Problem::new(path, message.into()));
        }
        path.pop();
        let message = format!("the tool cannot read a value in this: {cause}");
        Err(Problem::from_reader(path, message))
    }
}
