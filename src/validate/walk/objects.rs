//! Walks the members of an object: aliases, and unknown, repeated or missing keys.

use std::collections::HashSet;

use super::{Fault, MemberId, Occurrences, Place, Probe, Walker, key_fault};
use crate::validate::plan::{NodeId, Object};
use crate::validate::problems::quoted_list;
use crate::wire::json::JsonRef;

/// Below this likeness, a real key is not offered as the one that was meant.
const MIN_LIKENESS: f64 = 0.5;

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
                    self.report(Fault::Error, parent, &|| {
                        format!("has a faulty key: {error}")
                    });
                    break;
                }
            };
            let place = Place::Member {
                parent,
                object: value,
                key: &key,
            };
            let listed = object.find_with_aliases(&key);
            let is_ignored = listed.is_none() && object.ignored.iter().any(|it| *it == key);
            if is_ignored || (listed.is_none() && !self.has_room(bad_extras)) {
                self.changes += 1;
                continue;
            }
            let problems = self.fit.problems();
            match listed.or_else(|| self.undeclared_alias(object, &key, member, &place)) {
                Some(property) if given[property] => {
                    if self.has_room(bad_extras) {
                        let name = &object.properties[property].name;
                        self.report(Fault::Error, &place, &|| {
                            format!("gives {name:?} a second time")
                        });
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
                    if given[property] && self.instructions.probe == Some(Probe::Repeat(id)) {
                        repeated = Some(&object.properties[property].name);
                    }
                    continue;
                }
                None => match key_fault(key.clone(), &mut other_keys) {
                    Some(fault) => self.report(Fault::Error, &place, &|| fault.clone()),
                    None => self.other_member(object, (value, &key, member), &place),
                },
            }
            bad_extras += usize::from(self.fit.problems() > problems);
        }
        if let Some(name) = repeated {
            self.put_key(name);
            self.put("null");
        }
        self.close(b'}');
        self.missing(object, &given, value, parent);
    }

    /// Writes a member under its property's name. Returns false if it counts as left out.
    fn property(&mut self, id: MemberId, value: JsonRef<'_>, place: &Place<'_>) -> bool {
        let (_, property) = id.find(self.plan);
        let mut offered = None;
        if !property.required && self.is_blank(property.node, value) {
            if self.may_offer(&self.plan.nodes[property.node], value) {
                offered = self.offer(property.node, value, true, place, &|_| {});
            }
            if offered.is_none() {
                self.count_repair(value);
                return false;
            }
        }
        let is_shadowed = self.is_shadowed && self.skipped.contains(&value.offset());
        if !self.is_trial
            && (is_shadowed || (self.instructions.lists_members && !self.has_fallback))
        {
            let noted = self.draft.members.entry(id);
            let noted = noted.or_insert_with(|| Occurrences::new(place.path()));
            noted.count += 1;
            noted.is_shadowed |= is_shadowed;
        }
        self.put_key(&property.name);
        match offered {
            _ if self.instructions.probe == Some(Probe::SpoilMember(id)) && !self.is_trial => {
                self.put_wrong_type(property.node);
            }
            Some(offer) => self.put_offer(offer, value),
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
        let Some(node) = object
            .other(key)
            .filter(|_| !self.may_be_unchecked_alias(object, key))
        else {
            let fault = if object.is_open_to_serde {
                self.skipped.insert(value.offset());
                Fault::SkippedKey
            } else {
                Fault::Error
            };
            return self.report(fault, place, &|| unknown_key(object, key, parent));
        };
        let start = self.draft.text.len();
        self.put_key(key);
        let is_integer = || {
            key.parse::<i128>()
                .is_ok_and(|number| number.to_string() == key)
        };
        if object.has_integer_keys && !self.is_trial && is_integer() {
            self.draft.numbers.push(start..self.draft.text.len() - 1);
        }
        self.value(node, value, place);
        self.put(",");
    }

    fn missing(&mut self, object: &Object, given: &[bool], value: JsonRef<'_>, parent: &Place<'_>) {
        let sent = || {
            object
                .properties
                .iter()
                .zip(given)
                .filter(|(_, given)| **given)
        };
        for (index, property) in object
            .properties
            .iter()
            .enumerate()
            .filter(|it| !given[it.0])
        {
            let dependent = sent().find(|(other, _)| other.needs.contains(&index));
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
            let place = Place::Member {
                parent,
                object: value,
                key: &property.name,
            };
            self.report(Fault::Error, &place, &message);
        }
    }
}

fn unknown_key(object: &Object, key: &str, value: JsonRef<'_>) -> String {
    let letters = |name: &str| -> String {
        name.chars()
            .take(64)
            .filter(|c| c.is_alphanumeric())
            .flat_map(char::to_lowercase)
            .collect()
    };
    let key = letters(key);
    let likeness = |name: &str| {
        let name = letters(name);
        let part = name.len().min(key.len()) >= 3 && (name.contains(&key) || key.contains(&name));
        strsim::normalized_damerau_levenshtein(&name, &key).max(if part {
            MIN_LIKENESS
        } else {
            0.0
        })
    };
    let given: HashSet<_> = value
        .members()
        .filter_map(|(key, _)| object.find(&key))
        .collect();
    let absent = object.names(|it| {
        object
            .find(&it.name)
            .is_none_or(|index| !given.contains(&index))
    });
    let nearest = absent
        .iter()
        .map(|name| (likeness(name), name))
        .max_by(|a, b| a.0.total_cmp(&b.0));
    let patterns: Vec<_> = object
        .patterns
        .iter()
        .filter_map(|(pattern, _)| pattern.pattern())
        .collect();
    match (nearest, &object.names(|_| true)[..]) {
        (Some((likeness, name)), _) if likeness >= MIN_LIKENESS => {
            format!("unknown key; did you mean {name:?}?")
        }
        (_, []) if patterns.is_empty() => "unknown key; none are taken here".into(),
        (_, []) => format!("unknown key; keys must match {}", patterns.join(" or ")),
        (_, names) => format!("unknown key; the keys are {}", quoted_list(names)),
    }
}
