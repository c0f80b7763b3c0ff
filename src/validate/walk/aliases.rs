//! Finds the aliases of fields that no macro of ours has declared, as on a plain derive.
//!
//! Given a key twice, serde reports a duplicate of the field under that field's real name.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use super::{Place, Walker};
use crate::validate::plan::Object;
use crate::validate::reader::Reader;
use crate::wire::json::{JsonBuffer, JsonRef, JsonType};

/// The most lookups for one call. Each deserialises or rewrites one member.
const MAX_LOOKUPS: usize = 256;

/// What one call has found out about its unlisted keys.
pub(in crate::validate) struct Aliases<'r> {
    /// `None` if the type has no fields to ask about.
    reader: Option<&'r Reader<'r>>,
    known: RefCell<HashMap<(*const Object, String), Option<usize>>>,
    lookups: Cell<usize>,
}

impl<'r> Aliases<'r> {
    pub fn new(reader: Option<&'r Reader<'r>>) -> Self {
        Self {
            reader,
            known: RefCell::default(),
            lookups: Cell::new(0),
        }
    }

    fn get(&self, object: &Object, key: &str) -> Option<Option<usize>> {
        let known = self.known.borrow();
        known.get(&(object as *const _, key.to_owned())).copied()
    }

    fn spend_lookup(&self) -> bool {
        self.lookups.replace(self.lookups.get() + 1) < MAX_LOOKUPS
    }
}

impl Walker<'_> {
    /// A derived schema is open only for a map. One that the author wrote may be open for a struct.
    fn may_have_alias(&self, object: &Object, key: &str) -> bool {
        self.aliases.reader.is_some()
            && !self.is_trial
            && !object.properties.is_empty()
            && (!self.plan.is_derived || object.other(key).is_none())
    }

    /// Whether the lookups ran out before this key was looked up.
    pub(super) fn may_be_unchecked_alias(&self, object: &Object, key: &str) -> bool {
        self.may_have_alias(object, key) && self.aliases.get(object, key).is_none()
    }

    /// The property that serde fills from `key`.
    pub(super) fn undeclared_alias(
        &mut self,
        object: &Object,
        key: &str,
        value: JsonRef<'_>,
        place: &Place<'_>,
    ) -> Option<usize> {
        let (aliases, plan) = (self.aliases, self.plan);
        let reader = aliases.reader?;
        self.may_have_alias(object, key).then_some(())?;
        if let Some(known) = aliases.get(object, key) {
            return known;
        }
        let field = |text: &str| {
            let doubled = place.with_member_twice(text);
            let duplicates = reader.read_checked(plan, &doubled, &[]).errors.duplicates;
            duplicates.fields().find_map(|name| object.find(name))
        };
        // serde sees the duplicate only if the first value reads. A container starts out empty, so that
        // serde never buffers unchecked input.
        let mut tried = vec![match value.json_type() {
            JsonType::Array => "[]".as_bytes().to_vec(),
            JsonType::Object => "{}".into(),
            _ => value.text().into(),
        }];
        aliases.spend_lookup().then_some(())?;
        let mut found = field(tried[0].as_json());
        for property in &object.properties {
            let node = &plan.nodes[property.node];
            let may_fit = value.json_type() == JsonType::String || node.takes(value.json_type());
            if found.is_some() || !may_fit {
                continue;
            }
            if value.is_container() {
                aliases.spend_lookup().then_some(())?;
            }
            let output = self.walk_separately(&|walker| walker.value(property.node, value, place));
            if !output.has_definite_problems() && !tried.contains(&output.text) {
                found = field(output.text.as_json());
                tried.push(output.text);
            }
        }
        let mut known = aliases.known.borrow_mut();
        known.insert((object, key.to_owned()), found);
        found
    }
}
