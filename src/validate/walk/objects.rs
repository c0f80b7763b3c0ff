//! Walks the members of an object: aliases, and unknown, repeated or missing keys.

use std::borrow::Cow;
use std::collections::HashSet;

use super::{Injection, MemberId, Occurrences, Place, ProblemKind, Walker, key_problem};
use crate::validate::plan::{NodeId, Object};
use crate::validate::problems::quoted_list;
use crate::wire::json::JsonRef;

/// A known key is suggested for an unknown one only if they are at least this similar.
const MIN_SIMILARITY: f64 = 0.5;

impl Walker<'_> {
    pub(super) fn members(
        &mut self,
        (node, shape, object): (NodeId, usize, &Object),
        value: JsonRef<'_>,
        parent: &Place<'_>,
    ) {
        let mut given = vec![false; object.properties.len()];
        let (mut other_keys, mut bad_extras, mut repeated) = (HashSet::new(), 0, None);
        let mut members = value.members();
        self.put("{");
        while let Some((key, member)) = members.next_written() {
            let key = match key.string() {
                Ok(key) => key,
                Err(error) => {
                    let message = || format!("has a faulty key: {error}");
                    self.report(ProblemKind::Error, parent, &message);
                    break;
                }
            };
            let place = Place::Member(parent, value, &key);
            let listed = object.find_with_aliases(&key);
            if listed.is_none() && (object.ignores(&key) || !self.should_continue(bad_extras)) {
                self.changes += 1;
                continue;
            }
            let problems = self.score.problems();
            match listed.or_else(|| self.undeclared_alias(object, &key, member, &place)) {
                Some(property) if given[property] => {
                    if self.should_continue(bad_extras) {
                        let name = &object.properties[property].name;
                        let message = || format!("gives {name:?} a second time");
                        self.report(ProblemKind::Error, &place, &message);
                    }
                }
                Some(property) => {
                    let id = MemberId {
                        node,
                        shape,
                        property,
                    };
                    self.changes += usize::from(object.properties[property].name != key);
                    given[property] = self.property(id, member, &place);
                    if given[property]
                        && self.options.injection == Some(Injection::DuplicateKey(id))
                    {
                        repeated = Some(&object.properties[property].name);
                    }
                    continue;
                }
                None => match key_problem(as_read(object, &key), &mut other_keys) {
                    Some(problem) => self.report(ProblemKind::Error, &place, &|| problem.clone()),
                    None => self.other_member(object, (value, &key, member), &place),
                },
            }
            bad_extras += usize::from(self.score.problems() > problems);
        }
        if let Some(name) = repeated {
            self.put_key(name);
            self.put("null");
        }
        self.close(b'}');
        self.report_missing(object, &given, value, parent);
    }

    /// Writes a member under its property's name. Returns false if it counts as left out.
    fn property(&mut self, id: MemberId, value: JsonRef<'_>, place: &Place<'_>) -> bool {
        let (_, property) = id.find(self.plan);
        let mut unrepaired = None;
        if !property.required && self.is_blank(property.node, value) {
            if self.may_pass_through(&self.plan.nodes[property.node], value) {
                unrepaired = self.record_mismatch(property.node, value, true, place, &|_| {});
            }
            if unrepaired.is_none() {
                self.count_repair(value);
                return false;
            }
        }
        let has_overlap = self.has_overlap && self.skipped.contains(&value.offset());
        if !self.is_trial && (has_overlap || (self.options.lists_members && !self.has_fallback)) {
            let seen = self.output.members.entry(id);
            let seen = seen.or_insert_with(|| Occurrences::new(place.path()));
            seen.count += 1;
            seen.has_overlap |= has_overlap;
        }
        self.put_key(&property.name);
        match unrepaired {
            _ if self.options.injection == Some(Injection::BadMember(id)) && !self.is_trial => {
                self.put_wrong_type(property.node);
            }
            Some(mode) => self.put_unrepaired(mode, value),
            None => self.value(property.node, value, place),
        }
        self.put(",");
        true
    }

    fn other_member(
        &mut self,
        object: &Object,
        (parent, key, value): (JsonRef<'_>, &str, JsonRef<'_>),
        place: &Place<'_>,
    ) {
        let is_unchecked = self.may_be_unchecked_alias(object, key);
        let Some(node) = object.other(key).filter(|_| !is_unchecked) else {
            let problem = if object.is_open_to_serde {
                self.skipped.insert(value.offset());
                ProblemKind::SkippedKey
            } else {
                ProblemKind::Error
            };
            return self.report(problem, place, &|| unknown_key(object, key, parent));
        };
        let start = self.output.text.len();
        self.put_key(key);
        let is_integer = || key.parse::<i128>().is_ok_and(|n| n.to_string() == key);
        if object.has_integer_keys && !self.is_trial && is_integer() {
            self.output.numbers.push(start..self.output.text.len() - 1);
        }
        self.value(node, value, place);
        self.put(",");
    }

    fn report_missing(
        &mut self,
        object: &Object,
        given: &[bool],
        value: JsonRef<'_>,
        parent: &Place<'_>,
    ) {
        let properties = || object.properties.iter().zip(given);
        for (index, (property, _)) in properties().enumerate().filter(|it| !given[it.0]) {
            let dependent = properties().find(|(it, given)| **given && it.needs.contains(&index));
            if !property.required && dependent.is_none() {
                continue;
            }
            let node = &self.plan.nodes[property.node];
            let message = || match dependent {
                Some((other, _)) => {
                    format!("missing; {:?} needs it, as {}", other.name, node.describe())
                }
                None => format!("missing; expected {}", node.describe()),
            };
            let place = Place::Member(parent, value, &property.name);
            self.report(ProblemKind::Error, &place, &message);
        }
    }
}

/// A key as the map will hold it. serde_json reads `-0` as an `i128` key of 0.
fn as_read<'k>(object: &Object, key: &Cow<'k, str>) -> Cow<'k, str> {
    match object.has_integer_keys && key == "-0" {
        true => "0".into(),
        false => key.clone(),
    }
}

fn unknown_key(object: &Object, key: &str, value: JsonRef<'_>) -> String {
    let letters = |name: &str| -> String {
        let kept = name.chars().take(64).filter(|c| c.is_alphanumeric());
        kept.flat_map(char::to_lowercase).collect()
    };
    let key = letters(key);
    let similarity = |name: &str| {
        let name = letters(name);
        let part = name.len().min(key.len()) >= 3 && (name.contains(&key) || key.contains(&name));
        let floor = if part { MIN_SIMILARITY } else { 0.0 };
        strsim::normalized_damerau_levenshtein(&name, &key).max(floor)
    };
    let given: HashSet<_> = value
        .members()
        .filter_map(|it| object.find(&it.0))
        .collect();
    let absent = object.names(|it| object.find(&it.name).is_none_or(|at| !given.contains(&at)));
    let scored = absent.iter().map(|name| (similarity(name), name));
    let nearest = scored.max_by(|a, b| a.0.total_cmp(&b.0));
    let patterns = Vec::from_iter(object.patterns.iter().filter_map(|it| it.0.pattern()));
    match (nearest, &object.names(|_| true)[..]) {
        (Some((similarity, name)), _) if similarity >= MIN_SIMILARITY => {
            format!("unknown key; did you mean {name:?}?")
        }
        (_, []) if patterns.is_empty() => "unknown key; none are taken here".into(),
        (_, []) => format!("unknown key; keys must match {}", patterns.join(" or ")),
        (_, names) => format!("unknown key; the keys are {}", quoted_list(names)),
    }
}
