//! Values that the schema refuses. They are repaired, passed to the type's own reader, or reported.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use super::{
    Injection, MAX_BAD_SIBLINGS, Mismatch, Occurrences, PassThrough, Place, ProblemKind, Walker,
};
use crate::validate::plan::{ANY_LENGTH, Node, NodeId, Scalar, ShapeKind};
use crate::wire::json::{Document, JsonRef, JsonType};

/// The most bytes of arrays and objects that are left for a type's own reader in one call. serde
/// may build a tree of them before any reader sees them.
const MAX_UNREPAIRED_BYTES: usize = 64 << 10;
/// A name that no variant has.
pub(super) const UNKNOWN_VARIANT: &str = r#""\u0000""#;
/// A value that only a reader which takes anything will take.
const INVALID_VALUE: &str = r#"[[{"\u0000":[]}]]"#;

impl Walker<'_> {
    /// Deals with a value that no shape of its node takes.
    pub(super) fn mismatch(&mut self, id: NodeId, value: JsonRef<'_>, place: &Place<'_>) {
        let node = &self.plan.nodes[id];
        // A value may have been sent as its JSON text, and PHP writes an empty object as a list.
        let intended = match value.json_type() {
            JsonType::String => value.string().ok(),
            JsonType::Array if value.children().next().is_none() => Some("{}".into()),
            _ => None,
        };
        let intended = intended
            .as_deref()
            .and_then(|text| Document::new(text).ok());
        let intended = intended.filter(|intended| match intended.root().json_type() {
            JsonType::Null | JsonType::String => false,
            json_type => node.takes(json_type),
        });
        let without_reader = |walker: &mut Self| match &intended {
            Some(intended) => walker.repair(id, value, intended, place),
            None => walker.unexpected(ProblemKind::Error, id, value, place),
        };
        if self.may_pass_through(node, value) {
            let has_repair = intended.is_some() && self.trial(&without_reader).problems() == 0;
            if let Some(mode) = self.record_mismatch(id, value, has_repair, place, &without_reader)
            {
                return self.put_unrepaired(mode, value);
            }
        }
        without_reader(self);
    }

    /// Walks `intended` in place of `value`.
    pub(super) fn repair(
        &mut self,
        id: NodeId,
        value: JsonRef<'_>,
        intended: &Document<'_>,
        place: &Place<'_>,
    ) {
        self.count_repair(value);
        let root = intended.root();
        // Without an escape, the text can hold only one more level of JSON text.
        if !root.text().contains('\\') {
            return self.document(id, root, place);
        }
        self.string_path.push(value.offset());
        if self.is_trial {
            // Each level is tried several times, which would be exponential without the cache.
            let key = (id, self.string_path.clone());
            let cached = self.string_scores.get(&key).copied();
            let score = cached.unwrap_or_else(|| self.trial(&|it| it.document(id, root, place)));
            self.string_scores.insert(key, score);
            self.score += score;
        } else {
            self.document(id, root, place);
        }
        self.string_path.pop();
    }

    pub(super) fn count_repair(&mut self, value: JsonRef<'_>) {
        let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(value.offset());
        self.score.signature = self.score.signature.wrapping_add(hash);
        self.score.repairs += 1;
        self.changes += 1;
    }

    /// Whether `value` stands for leaving an optional property out.
    pub(super) fn is_blank(&self, id: NodeId, value: JsonRef<'_>) -> bool {
        let node = &self.plan.nodes[id];
        match value.text() {
            "null" => !node.accepts(Scalar::Null),
            // A form sends an empty string for a field that was left blank.
            r#""""# => {
                let is_typed = |kind: &ShapeKind| match kind {
                    ShapeKind::String(strings) => {
                        !kind.accepts(Scalar::String("")) || strings.format.is_some()
                    }
                    ShapeKind::Any | ShapeKind::Array(_) | ShapeKind::Object(_) => false,
                    _ => true,
                };
                !node.any && node.kinds().all(is_typed)
            }
            _ => false,
        }
    }

    /// Whether to let a type's own reader try the value. Not where serde's leniency would take it, as
    /// it takes an array for a struct.
    pub(super) fn may_pass_through(&self, node: &Node, value: JsonRef<'_>) -> bool {
        let is_for_serde = match value.json_type() {
            // serde takes a variant's number for its tag.
            _ if node.tag().is_some() => true,
            JsonType::Array => node.objects().any(|object| !object.properties.is_empty()),
            JsonType::Object => node.has_variant_names(),
            _ => false,
        };
        let container = value.is_container().then(|| value.text());
        let size = container.map_or(0, str::len);
        self.options.has_own_readers
            && !is_for_serde
            && node.non_null_kinds().next().is_some()
            && !node.refuses_type[value.json_type() as usize].get()
            && self.unrepaired_bytes + size <= MAX_UNREPAIRED_BYTES
    }

    /// Records a mismatch. Returns how to pass it to the Rust type, or `None` to repair it.
    ///
    /// `explain` reports what is wrong with it, should the type's reader refuse it too.
    pub(super) fn record_mismatch(
        &mut self,
        id: NodeId,
        value: JsonRef<'_>,
        has_repair: bool,
        place: &Place<'_>,
        explain: &dyn Fn(&mut Self),
    ) -> Option<(Mismatch, PassThrough)> {
        let mismatch = Mismatch {
            node: id,
            json_type: value.json_type(),
            has_repair,
        };
        let default = (!has_repair).then_some(PassThrough::AsSent);
        if self.is_trial {
            self.score.unrepaired += u32::from(!has_repair);
            return default.map(|mode| (mismatch, mode));
        }
        let is_item = self.plan.nodes[id].kinds().any(|kind| {
            matches!(kind, ShapeKind::Array(array) if array.length == ANY_LENGTH
                && self.trial(&|walker| walker.value(array.rest, value, place)).is_exact())
        });
        let seen = self.output.mismatches.entry(mismatch);
        let seen = seen.or_insert_with(|| Occurrences::new(place.path()));
        seen.count += 1;
        seen.are_items &= is_item;
        if !has_repair && seen.count <= MAX_BAD_SIBLINGS {
            let problems = self.walk_separately(explain).problems.into_iter();
            let problems = problems.map(|(_, problem)| (Some(mismatch), problem));
            self.output.problems.extend(problems);
        }
        let chosen = self.options.pass_through.get(&mismatch).copied();
        Some((mismatch, chosen.or(default)?))
    }

    pub(super) fn put_unrepaired(
        &mut self,
        (mismatch, mode): (Mismatch, PassThrough),
        value: JsonRef<'_>,
    ) {
        if value.is_container() && !self.is_trial {
            self.unrepaired_bytes += value.text().len();
        }
        match mode {
            _ if self.put_injected(mismatch) => {}
            PassThrough::AsSent => self.put(value.text()),
            // Unlike a string, this form of a variant is read only by a derived enum.
            PassThrough::AsUnknownVariant => self.put(&format!("{{{UNKNOWN_VARIANT}:null}}")),
        }
    }

    /// Writes [`INVALID_VALUE`] and returns true, if the error to inject is for this mismatch.
    pub(super) fn put_injected(&mut self, mismatch: Mismatch) -> bool {
        let is_target = self.options.injection == Some(Injection::BadMismatch(mismatch));
        if is_target {
            self.put(INVALID_VALUE);
        }
        is_target
    }
}
