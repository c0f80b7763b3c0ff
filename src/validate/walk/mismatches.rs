//! Values that the schema does not want: repaired, left for the type's own reader, or refused.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use super::{Fault, MAX_BAD_SIBLINGS, Mismatch, Occurrences, Place, Probe, Treatment, Walker};
use crate::validate::plan::{Kind, Node, NodeId, Scalar};
use crate::wire::json::{Document, JsonRef, JsonType};

/// The most bytes of arrays and objects that are left for a type's own reader in one call. serde
/// may build a tree of them before any reader sees them.
const MAX_OFFERED_BYTES: usize = 64 << 10;
/// The name of no variant.
pub(super) const UNKNOWN_VARIANT: &str = r#""\u0000""#;
/// A value that only a reader which takes anything will take.
const JUNK: &str = r#"[[{"\u0000":[]}]]"#;

impl Walker<'_> {
    /// Deals with a value that no shape of its node takes.
    pub(super) fn mismatch(&mut self, id: NodeId, value: JsonRef<'_>, place: &Place<'_>) {
        let node = &self.plan.nodes[id];
        // A value may have been sent as its JSON text, and PHP writes an empty object as a list.
        let meant = match value.json_type() {
            JsonType::String => value.string().ok(),
            JsonType::Array if value.children().next().is_none() => Some("{}".into()),
            _ => None,
        };
        let meant = meant.as_deref().and_then(|text| Document::new(text).ok());
        let meant = meant.filter(|meant| match meant.root().json_type() {
            JsonType::Null | JsonType::String => false,
            json_type => node.takes(json_type),
        });
        let without_reader = |walker: &mut Self| match &meant {
            Some(meant) => walker.repair(id, value, meant, place),
            None => walker.refuse_as_unexpected(Fault::Error, id, value, place),
        };
        if self.may_offer(node, value) {
            let has_repair = meant.is_some() && self.trial(&without_reader).problems() == 0;
            if let Some(treatment) = self.offer(id, value, has_repair, place, &without_reader) {
                return self.put_offer(treatment, value);
            }
        }
        without_reader(self);
    }

    /// Reads `meant` in place of `value`.
    pub(super) fn repair(
        &mut self,
        id: NodeId,
        value: JsonRef<'_>,
        meant: &Document<'_>,
        place: &Place<'_>,
    ) {
        self.count_repair(value);
        self.document(id, meant.root(), place);
    }

    pub(super) fn count_repair(&mut self, value: JsonRef<'_>) {
        let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(value.offset());
        self.fit.signature = self.fit.signature.wrapping_add(hash);
        self.fit.repairs += 1;
        self.changes += 1;
    }

    /// Whether `value` stands for leaving an optional property out.
    pub(super) fn is_blank(&self, id: NodeId, value: JsonRef<'_>) -> bool {
        let node = &self.plan.nodes[id];
        match value.text() {
            "null" => !node.admits(Scalar::Null),
            // A form has only text, so an empty field is all that it can send for nothing.
            r#""""# => {
                let is_typed = |kind: &Kind| match kind {
                    Kind::String(strings) => {
                        !kind.admits(Scalar::String("")) || strings.format.is_some()
                    }
                    Kind::Any | Kind::Array(_) | Kind::Object(_) => false,
                    _ => true,
                };
                !node.any && node.shapes.iter().all(|shape| is_typed(&shape.kind))
            }
            _ => false,
        }
    }

    /// False where only serde's own leniency could take the value, as with an array for a struct.
    pub(super) fn may_offer(&self, node: &Node, value: JsonRef<'_>) -> bool {
        let is_for_serde = match value.json_type() {
            // serde takes a variant's number for its tag.
            _ if node.tag().is_some() => true,
            JsonType::Array => node.objects().any(|object| !object.properties.is_empty()),
            JsonType::Object => node.strings().any(|strings| strings.names.is_some()),
            _ => false,
        };
        let size = if value.is_container() {
            value.text().len()
        } else {
            0
        };
        self.instructions.has_own_readers
            && !is_for_serde
            && !node
                .shapes
                .iter()
                .all(|shape| matches!(shape.kind, Kind::Null))
            && !node.refuses_type[value.json_type() as usize].get()
            && self.offered_bytes + size <= MAX_OFFERED_BYTES
    }

    /// Notes a mismatch. Unless it is to be repaired, says how it goes to the Rust type.
    ///
    /// `explain` reports what is wrong with it, should the type's reader refuse it too.
    pub(super) fn offer(
        &mut self,
        id: NodeId,
        value: JsonRef<'_>,
        has_repair: bool,
        place: &Place<'_>,
        explain: &dyn Fn(&mut Self),
    ) -> Option<(Mismatch, Treatment)> {
        let mismatch = Mismatch {
            node: id,
            json_type: value.json_type(),
            has_repair,
        };
        let default = (!has_repair).then_some(Treatment::AsSent);
        if self.is_trial {
            self.fit.offers += u32::from(!has_repair);
            return default.map(|treatment| (mismatch, treatment));
        }
        let is_item = self.plan.nodes[id].shapes.iter().any(|shape| {
            matches!(&shape.kind, Kind::Array(array) if array.length == (0..=usize::MAX)
                && self.trial(&|walker| walker.value(array.rest, value, place)).is_exact())
        });
        let noted = self.draft.mismatches.entry(mismatch);
        let noted = noted.or_insert_with(|| Occurrences::new(place.path()));
        noted.count += 1;
        noted.are_items &= is_item;
        if !has_repair && noted.count <= MAX_BAD_SIBLINGS {
            let problems = self.aside(explain).problems.into_iter();
            self.draft
                .problems
                .extend(problems.map(|(_, problem)| (Some(mismatch), problem)));
        }
        let treatment = self
            .instructions
            .treatments
            .get(&mismatch)
            .copied()
            .or(default)?;
        Some((mismatch, treatment))
    }

    pub(super) fn put_offer(
        &mut self,
        (mismatch, treatment): (Mismatch, Treatment),
        value: JsonRef<'_>,
    ) {
        if value.is_container() && !self.is_trial {
            self.offered_bytes += value.text().len();
        }
        match treatment {
            _ if self.put_junk_for(mismatch) => {}
            Treatment::AsSent => self.put(value.text()),
            // Unlike a string, this form of a variant is read only by a derived enum.
            Treatment::AsUnknownVariant => self.put(&format!("{{{UNKNOWN_VARIANT}:null}}")),
        }
    }

    /// Writes junk if the probe is about this mismatch.
    pub(super) fn put_junk_for(&mut self, mismatch: Mismatch) -> bool {
        let is_probed = self.instructions.probe == Some(Probe::SpoilMismatch(mismatch));
        if is_probed {
            self.put(JUNK);
        }
        is_probed
    }
}
