//! Chooses the shape that an array or object has, among those of its node.

use std::collections::HashMap;

use super::draft::Shadow;
use super::mismatches::UNKNOWN_VARIANT;
use super::{Fault, Fit, Place, Walker};
use crate::validate::plan::{Kind, Node, NodeId, Object};
use crate::validate::problems::{quoted_list, shown};
use crate::wire::json::{JsonRef, JsonType};

/// What trials have chosen, by the node and the offset of the value.
pub(super) type Choices = HashMap<(NodeId, u32), Choice>;

#[derive(Clone, Copy)]
pub(super) struct Choice {
    /// `None` if two shapes would each take it after a different repair.
    shape: Option<usize>,
    fit: Fit,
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
        let tag_key = node
            .tag_key
            .as_deref()
            .filter(|_| value.json_type() == JsonType::Object);
        let tag = tag_key.and_then(|key| value.get(key)?.string().ok());
        let has_tag = |object: &Object, key: &str| {
            let own = object
                .find(key)
                .map(|it| &self.plan.nodes[object.properties[it].node]);
            own.zip(tag.as_deref())
                .is_some_and(|(own, tag)| own.tag() == Some(tag) || own.variant_of(tag).is_some())
        };
        let is_candidate = |index: &usize| match (&node.shapes[*index].kind, tag_key) {
            (Kind::Object(object), Some(key)) => has_tag(object, key),
            (kind, _) => kind.takes(value.json_type()),
        };
        let mut candidates = (0..node.shapes.len()).filter(is_candidate);
        match (candidates.next(), candidates.next(), tag_key) {
            (None, _, Some(key)) => self.unknown_tag(id, key, value, place),
            (None, ..) => self.mismatch(id, value, place),
            (Some(only), None, _) => {
                self.note_earlier_structs(id, only, value, place);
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
            self.changes += choice.fit.repairs as usize;
            return self.fit += choice.fit;
        }
        let node = &self.plan.nodes[id];
        let Some(index) = choice.shape else {
            let message = "fits none of its forms exactly; send each value with its proper type";
            return self.refuse(Fault::Error, value, place, &|| message.into());
        };
        if choice.fit.problems() > 0 && has_no_known_key(node, value) {
            let keys = Vec::from_iter(value.members().map(|(key, _)| key).take(100));
            let got = if keys.is_empty() {
                "no keys".into()
            } else {
                quoted_list(&keys)
            };
            let message = || format!("expected {}, got an object with {got}", node.describe());
            return self.refuse(Fault::Error, value, place, &message);
        }
        self.note_earlier_structs(id, index, value, place);
        let earlier = choice
            .earlier_by_keys
            .map(|it| &node.shapes[usize::from(it)].kind);
        let loses_keys =
            earlier.is_some_and(|it| skips_unlisted_keys(it, &node.shapes[index].kind, value));
        if (choice.earlier_by_bounds > 0 || loses_keys)
            && let Some(shadow) = self.shadow(id, place)
        {
            shadow.by_bounds += usize::from(choice.earlier_by_bounds);
            shadow.loses_keys |= loses_keys;
        }
        let outer = (self.is_shadowed, self.has_fallback);
        self.is_shadowed |= earlier.is_some();
        self.has_fallback |= node
            .shapes
            .iter()
            .any(|shape| matches!(shape.kind, Kind::Any));
        self.shape(id, index, value, place);
        (self.is_shadowed, self.has_fallback) = outer;
    }

    /// The first shape that fits as it is, else the only repair, else the nearest miss.
    fn choose(
        &mut self,
        id: NodeId,
        candidates: &[usize],
        value: JsonRef<'_>,
        place: &Place<'_>,
    ) -> Choice {
        let node = &self.plan.nodes[id];
        let mut fits = Vec::with_capacity(candidates.len());
        for &index in candidates {
            let fit = self.trial(&|walker| walker.shape(id, index, value, place));
            fits.push((index, fit));
            if fit.is_exact() {
                break;
            }
        }
        let rank = |(index, fit): &(usize, Fit)| match fit.problems() {
            0 => (0, fit.offers, u32::from(!fit.is_exact())),
            problems => {
                let object = node.shapes[*index].kind.object();
                (
                    1 + object.map_or(0, |it| distance(it, value)),
                    problems + fit.offers,
                    0,
                )
            }
        };
        let (shape, mut fit) = fits.iter().copied().min_by_key(rank).unwrap_or_default();
        let is_repaired = |fit: &Fit| fit.problems() + fit.offers == 0 && fit.repairs > 0;
        let differs =
            |(_, other): &(usize, Fit)| is_repaired(other) && other.signature != fit.signature;
        let is_ambiguous = is_repaired(&fit) && fits.iter().any(differs);
        fit.errors += u32::from(is_ambiguous);
        // After the repair, an earlier shape that needed the same one takes it too.
        let earlier = fits.iter().filter(|(index, other)| {
            let repairs = if other.signature == fit.signature {
                0
            } else {
                other.repairs
            };
            self.plan.is_derived && *index < shape && Fit { repairs, ..*other }.passes_serde()
        });
        let (by_bounds, by_keys): (Vec<_>, Vec<_>) =
            earlier.partition(|(_, it)| it.broken_bounds > 0);
        Choice {
            shape: (!is_ambiguous).then_some(shape),
            fit,
            earlier_by_bounds: by_bounds.len() as u16,
            earlier_by_keys: by_keys.first().map(|&&(index, _)| index as u16),
        }
    }

    /// Where to note that serde might read a value of this node as an earlier variant.
    pub(super) fn shadow(&mut self, id: NodeId, place: &Place<'_>) -> Option<&mut Shadow> {
        let new = || Shadow {
            path: place.path(),
            ..Shadow::default()
        };
        (self.plan.is_derived && !self.is_trial)
            .then(|| self.draft.shadows.entry(id).or_insert_with(new))
    }

    /// serde reads a struct from an array of its fields too.
    fn note_earlier_structs(
        &mut self,
        id: NodeId,
        index: usize,
        value: JsonRef<'_>,
        place: &Place<'_>,
    ) {
        let (plan, shapes) = (self.plan, &self.plan.nodes[id].shapes);
        if !matches!(&shapes[index].kind, Kind::Array(array) if array.is_shadowed) {
            return;
        }
        let could_fill = |object: &&Object| {
            let fields = || object.properties.iter();
            let fits =
                |item: JsonRef<'_>| fields().any(|it| plan.nodes[it.node].takes(item.json_type()));
            let lengths = fields().filter(|it| it.required).count()..=fields().len();
            object.is_open_to_serde
                && lengths.contains(&value.children().count())
                && value.children().all(fits)
        };
        let earlier = shapes[..index]
            .iter()
            .filter_map(|shape| shape.kind.object());
        if earlier.filter(could_fill).count() > 0
            && let Some(shadow) = self.shadow(id, place)
        {
            shadow.by_position += 1;
        }
    }

    /// An object whose tag names no variant is still good for one with `#[serde(other)]`.
    fn unknown_tag(&mut self, id: NodeId, key: &str, value: JsonRef<'_>, parent: &Place<'_>) {
        let (plan, node, tag) = (self.plan, &self.plan.nodes[id], value.get(key));
        let message = || {
            let name =
                |object: &Object| plan.nodes[object.properties[object.find(key)?].node].tag();
            let mut names = Vec::from_iter(node.objects().filter_map(name));
            names.dedup();
            match tag {
                Some(tag) => format!(
                    "expected one of {}, got {}",
                    quoted_list(&names),
                    shown(tag.text())
                ),
                None => format!("missing; expected one of {}", quoted_list(&names)),
            }
        };
        let place = |key| Place::Member {
            parent,
            object: value,
            key,
        };
        let refuse = |walker: &mut Self| walker.refuse(Fault::Error, value, &place(key), &message);
        let is_named = tag.is_some_and(|tag| tag.json_type() == JsonType::String);
        let offered = (is_named && self.instructions.has_own_readers)
            .then(|| self.offer(id, value, false, parent, &refuse));
        let Some((mismatch, _)) = offered.flatten() else {
            return refuse(self);
        };
        if self.put_junk_for(mismatch) {
            return;
        }
        // That variant has no fields, so only those of a struct that flattens the enum are read.
        self.put("{");
        self.put_key(key);
        self.put(UNKNOWN_VARIANT);
        let fields = node.objects().take(1).flat_map(|object| &object.properties);
        for field in fields.filter(|it| it.name != key) {
            let is_shared = node
                .objects()
                .all(|object| object.find(&field.name).is_some());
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
fn skips_unlisted_keys(earlier: &Kind, matched: &Kind, value: JsonRef<'_>) -> bool {
    let (Some(earlier), Some(matched)) = (earlier.object(), matched.object()) else {
        return matches!(matched, Kind::Any);
    };
    (value.members())
        .any(|(key, _)| !earlier.takes(&key) && matched.find_with_aliases(&key).is_none())
}
