//! Asks the Rust type what its schema does not say, by having it read small trial documents.
//!
//! schemars leaves out serde's aliases, and cannot say which strings a type will parse.

use std::collections::HashMap;

use super::Refusal;
use super::plan::Node;
use super::problems::{Problem, Segment, shown};
use super::text::{self, Member, Place};
use crate::text::clip;

/// Each trial costs a pass over the arguments, so one call gets this many of each kind.
const MAX_TRIALS: usize = 64;
/// How many strings are tried against one subschema, which may describe thousands of items.
const STRINGS_PER_NODE: usize = 4;

/// Reads a text into the argument type, with no checks.
pub(super) type Read<'f> = dyn FnMut(&str) -> Result<(), Refusal> + 'f;

pub(super) struct Prober<'r, 'f> {
    read: &'r mut Read<'f>,
    alias_trials: usize,
    string_trials: HashMap<*const Node, usize>,
    /// The names that serde takes for the variants of an enum, by the node and the key of the tag.
    variants: HashMap<(*const Node, Option<String>), Vec<String>>,
}

impl<'r, 'f> Prober<'r, 'f> {
    pub fn new(read: &'r mut Read<'f>) -> Self {
        Self {
            read,
            alias_trials: 0,
            string_trials: HashMap::new(),
            variants: HashMap::new(),
        }
    }

    pub fn is_spent(&self) -> bool {
        self.alias_trials >= MAX_TRIALS
    }

    fn refusal(&mut self, value: &str, place: &Place<'_>) -> Option<String> {
        if self.is_spent() {
            return None;
        }
        self.alias_trials += 1;
        (self.read)(&place.embed(value).0)
            .err()
            .map(|refusal| refusal.message())
    }

    /// The field that serde fills from the member at `index`, given a `value` that the field takes.
    ///
    /// Sent a key twice, serde complains of the field by its real name.
    pub fn field(
        &mut self,
        members: &[Member<'_>],
        index: usize,
        value: &str,
        place: &Place<'_>,
    ) -> Option<String> {
        let mut object = String::new();
        for before in ["{", ","] {
            object.push_str(before);
            text::push_key(&mut object, &members[index].key);
            object.push_str(value);
        }
        text::push_others(&mut object, members, index);
        let message = self.refusal(&object, place)?;
        Some(
            message
                .strip_prefix("duplicate field `")?
                .strip_suffix('`')?
                .to_owned(),
        )
    }

    /// The names that may stand for the same variant as `name`; none if no variant has that name.
    /// `place` is where the name goes: the enum's own, or that of its member `tag`.
    ///
    /// Sent an unknown variant, serde lists every name that it takes, with those of one variant
    /// together and sorted.
    pub fn synonyms(
        &mut self,
        node: &Node,
        tag: Option<&str>,
        name: &str,
        place: &Place<'_>,
    ) -> Vec<String> {
        let key = (node as *const Node, tag.map(str::to_owned));
        if !self.variants.contains_key(&key) {
            let message = self.refusal("\"?\"", place).unwrap_or_default();
            let listed = message
                .strip_prefix("unknown variant `?`")
                .unwrap_or_default();
            let names = listed.split('`').skip(1).step_by(2).map(str::to_owned);
            self.variants.insert(key.clone(), names.collect());
        }
        let mut runs = self.variants[&key].chunk_by(|a, b| a < b);
        runs.find(|run| run.iter().any(|listed| listed == name))
            .unwrap_or_default()
            .to_vec()
    }

    /// Why the Rust type refuses the string `value`, if it does.
    pub fn string(&mut self, node: &Node, value: &str, place: &Place<'_>) -> Option<String> {
        if self.string_trials.values().sum::<usize>() >= MAX_TRIALS {
            return None;
        }
        let trials = self.string_trials.entry(node).or_default();
        if *trials >= STRINGS_PER_NODE {
            return None;
        }
        *trials += 1;
        let (document, trail) = place.embed(value);
        let refusal = (self.read)(&document)
            .err()
            .filter(|refusal| refusal.trail == trail)?;
        Some(explain(&refusal, value))
    }
}

/// The problem that `refusal` reports in `document`.
pub(super) fn locate(document: &str, refusal: Refusal) -> Problem {
    let (mut value, mut path) = (document, Vec::new());
    for &index in &refusal.trail {
        if let Some(member) = text::members(value).unwrap_or_default().get(index) {
            path.push(Segment::key(&member.key));
            value = member.value;
        } else if let Some(item) = text::items(value).unwrap_or_default().get(index) {
            path.push(Segment::Index(index));
            value = item;
        } else {
            break;
        }
    }
    Problem {
        path,
        message: explain(&refusal, value),
    }
}

fn explain(refusal: &Refusal, value: &str) -> String {
    format!("{}; got {}", clip(&refusal.message(), 200), shown(value))
}
