//! Chooses the shape that an array or object has, among those of its node.

use std::collections::HashMap;

use super::mismatches::UNKNOWN_VARIANT;
use super::types::Overlap;
use super::{Place, ProblemKind, Score, Walker};
use crate::validate::plan::{Node, NodeId, Object, ShapeKind};
use crate::validate::problems::{describe_value, quoted_list};
use crate::wire::json::{JsonRef, JsonType};

/// Caches the shape chosen for each node and value offset, which keeps nested unions linear.
pub(super) type Choices = HashMap<(NodeId, u32), Choice>;

#[derive(Clone, Copy)]
pub(super) struct Choice {
    /// `None` if two shapes would each take it after a different repair.
    shape: Option<usize>,
    score: Score,
    /// How many earlier shapes serde would take it for, apart from their bounds.
    earlier_by_bounds: u16,
    /// The first earlier shape that serde would take part of it for.
    earlier_by_keys: Option<u16>,
}

/// How many keys `object` refuses or lacks.
fn distance(object: &Object, value: JsonRef<'_>) -> usize {
    let mut lacking = object.properties.iter().filter(|it| it.required).count();
    let mut unknown = 0;
    for (key, _) in value.members() {
        match object.find_with_aliases(&key) {
            Some(index) => {
                lacking = lacking.saturating_sub(object.properties[index].required.into())
            }
            None => unknown += usize::from(object.other(&key).is_none()),
        }
    }
    lacking + unknown
}

impl Walker<'_> {
    pub(super) fn container(&mut self, id: NodeId, value: JsonRef<'_>, place: &Place<'_>) {
        let node = &self.plan.nodes[id];
        let is_object = value.json_type() == JsonType::Object;
        let tag_key = node.tag_key.as_deref().filter(|_| is_object);
        let tag = tag_key.and_then(|key| value.get(key)?.string().ok());
        let has_tag = |object: &Object, key: &str| {
            let own = object.property(key).map(|it| &self.plan.nodes[it.node]);
            own.zip(tag.as_deref())
                .is_some_and(|(own, tag)| own.tag() == Some(tag) || own.variant_of(tag).is_some())
        };
        let is_candidate = |index: &usize| match (&node.shapes[*index].kind, tag_key) {
            (ShapeKind::Object(object), Some(key)) => has_tag(object, key),
            (kind, _) => kind.takes(value.json_type()),
        };
        let mut candidates = (0..node.shapes.len()).filter(is_candidate);
        match (candidates.next(), candidates.next(), tag_key) {
            (None, _, Some(key)) => self.unknown_tag(id, key, value, place),
            (None, ..) => self.mismatch(id, value, place),
            (Some(only), None, _) => {
                self.record_struct_overlap(id, only, value, place);
                self.shape(id, only, value, place);
            }
            (Some(first), Some(second), _) => {
                let candidates = Vec::from_iter([first, second].into_iter().chain(candidates));
                self.union(id, &candidates, value, place);
            }
        }
    }

    fn union(&mut self, id: NodeId, candidates: &[usize], value: JsonRef<'_>, place: &Place<'_>) {
        let known = self.choices.get(&(id, value.offset())).copied();
        let choice = known.unwrap_or_else(|| self.choose(id, candidates, value, place));
        if self.is_trial {
            self.choices.insert((id, value.offset()), choice);
            self.changes += choice.score.repairs as usize;
            return self.score += choice.score;
        }
        let node = &self.plan.nodes[id];
        let Some(index) = choice.shape else {
            let message = "fits none of its forms exactly; send each value with its proper type";
            return self.refuse(ProblemKind::Error, value, place, &|| message.into());
        };
        if choice.score.problems() > 0 && has_no_known_key(node, value) {
            let keys = Vec::from_iter(value.members().map(|(key, _)| key).take(100));
            let got = match keys.len() {
                0 => "no keys".into(),
                _ => quoted_list(&keys),
            };
            let message = || format!("expected {}, got an object with {got}", node.describe());
            return self.refuse(ProblemKind::Error, value, place, &message);
        }
        self.record_struct_overlap(id, index, value, place);
        let earlier = choice.earlier_by_keys.map(usize::from);
        let earlier = earlier.map(|index| &node.shapes[index].kind);
        let loses_keys =
            earlier.is_some_and(|it| skips_unlisted_keys(it, &node.shapes[index].kind, value));
        if (choice.earlier_by_bounds > 0 || loses_keys)
            && let Some(overlap) = self.record_overlap(id, place)
        {
            overlap.by_bounds += usize::from(choice.earlier_by_bounds);
            overlap.loses_keys |= loses_keys;
        }
        let outer = (self.has_overlap, self.has_fallback);
        self.has_overlap |= earlier.is_some();
        self.has_fallback |= node.kinds().any(|kind| matches!(kind, ShapeKind::Any));
        self.shape(id, index, value, place);
        (self.has_overlap, self.has_fallback) = outer;
    }

    /// Prefers the first exact match, then an unambiguous repair, then the shape with least wrong.
    fn choose(
        &mut self,
        id: NodeId,
        candidates: &[usize],
        value: JsonRef<'_>,
        place: &Place<'_>,
    ) -> Choice {
        let node = &self.plan.nodes[id];
        let mut scores = Vec::with_capacity(candidates.len());
        for &index in candidates {
            let score = self.trial(&|walker| walker.shape(id, index, value, place));
            scores.push((index, score));
            if score.is_exact() {
                break;
            }
        }
        let rank = |(index, score): &(usize, Score)| match score.problems() {
            0 => (0, score.unrepaired, u32::from(!score.is_exact())),
            problems => {
                let object = node.shapes[*index].kind.object();
                let distance = object.map_or(0, |it| distance(it, value));
                (1 + distance, problems + score.unrepaired, 0)
            }
        };
        let (shape, mut score) = scores.iter().copied().min_by_key(rank).unwrap_or_default();
        let is_repaired =
            |score: &Score| score.problems() + score.unrepaired == 0 && score.repairs > 0;
        let differs =
            |(_, other): &(usize, Score)| is_repaired(other) && other.signature != score.signature;
        let is_ambiguous = is_repaired(&score) && scores.iter().any(differs);
        score.errors += u32::from(is_ambiguous);
        // After the repair, an earlier shape that needed the same one takes it too.
        let earlier = scores.iter().filter(|(index, other)| {
            let is_same = other.signature == score.signature;
            let repairs = if is_same { 0 } else { other.repairs };
            self.plan.is_derived && *index < shape && Score { repairs, ..*other }.passes_serde()
        });
        let (by_bounds, by_keys): (Vec<_>, Vec<_>) =
            earlier.partition(|(_, it)| it.broken_bounds > 0);
        Choice {
            shape: (!is_ambiguous).then_some(shape),
            score,
            earlier_by_bounds: by_bounds.len() as u16,
            earlier_by_keys: by_keys.first().map(|&&(index, _)| index as u16),
        }
    }

    /// The record of values of this node that serde might read as an earlier variant.
    pub(super) fn record_overlap(&mut self, id: NodeId, place: &Place<'_>) -> Option<&mut Overlap> {
        let new = || Overlap {
            path: place.path(),
            ..Overlap::default()
        };
        (self.plan.is_derived && !self.is_trial)
            .then(|| self.output.overlaps.entry(id).or_insert_with(new))
    }

    /// Records an array that serde might read as an earlier struct variant, by position.
    fn record_struct_overlap(
        &mut self,
        id: NodeId,
        index: usize,
        value: JsonRef<'_>,
        place: &Place<'_>,
    ) {
        let (plan, node) = (self.plan, &self.plan.nodes[id]);
        if !matches!(&node.shapes[index].kind, ShapeKind::Array(array) if array.has_overlap) {
            return;
        }
        let could_fill = |object: &Object| {
            let fields = || object.properties.iter();
            let fits =
                |item: JsonRef<'_>| fields().any(|it| plan.nodes[it.node].takes(item.json_type()));
            let lengths = fields().filter(|it| it.required).count()..=fields().len();
            object.is_open_to_serde
                && lengths.contains(&value.children().count())
                && value.children().all(fits)
        };
        let mut earlier = node.kinds().take(index).filter_map(ShapeKind::object);
        if earlier.any(could_fill)
            && let Some(overlap) = self.record_overlap(id, place)
        {
            overlap.by_position += 1;
        }
    }

    /// Refuses an object whose tag names no variant, unless a `#[serde(other)]` variant may take it.
    fn unknown_tag(&mut self, id: NodeId, key: &str, value: JsonRef<'_>, parent: &Place<'_>) {
        let (plan, node, tag) = (self.plan, &self.plan.nodes[id], value.get(key));
        let message = || {
            let name = |object: &Object| plan.nodes[object.property(key)?.node].tag();
            let mut names = Vec::from_iter(node.objects().filter_map(name));
            names.dedup();
            let names = quoted_list(&names);
            match tag.map(|tag| describe_value(tag.text())) {
                Some(got) => format!("expected one of {names}, got {got}"),
                None => format!("missing; expected one of {names}"),
            }
        };
        let place = |key| Place::Member(parent, value, key);
        let refuse =
            |walker: &mut Self| walker.refuse(ProblemKind::Error, value, &place(key), &message);
        let is_named = tag.is_some_and(|tag| tag.json_type() == JsonType::String);
        let unrepaired = (is_named && self.options.has_own_readers)
            .then(|| self.record_mismatch(id, value, false, parent, &refuse));
        let Some((mismatch, _)) = unrepaired.flatten() else {
            return refuse(self);
        };
        if self.put_injected(mismatch) {
            return;
        }
        // That variant has no fields, so only those of a struct that flattens the enum are read.
        self.put("{");
        self.put_key(key);
        self.put(UNKNOWN_VARIANT);
        let fields = node.objects().take(1).flat_map(|object| &object.properties);
        for field in fields.filter(|it| it.name != key) {
            let is_shared = node.objects().all(|it| it.find(&field.name).is_some());
            if let Some(member) = value.get(&field.name).filter(|_| is_shared) {
                self.put(",");
                self.put_key(&field.name);
                self.value(field.node, member, &place(&field.name));
            }
        }
        self.put("}");
    }
}

fn has_no_known_key(node: &Node, value: JsonRef<'_>) -> bool {
    value.json_type() == JsonType::Object
        && value
            .members()
            .all(|(key, _)| !node.objects().any(|object| object.takes(&key)))
}

/// Whether `earlier` skips a key of `value` that `matched` takes without listing it.
fn skips_unlisted_keys(earlier: &ShapeKind, matched: &ShapeKind, value: JsonRef<'_>) -> bool {
    let (Some(earlier), Some(matched)) = (earlier.object(), matched.object()) else {
        return matches!(matched, ShapeKind::Any);
    };
    (value.members())
        .any(|(key, _)| !earlier.takes(&key) && matched.find_with_aliases(&key).is_none())
}
