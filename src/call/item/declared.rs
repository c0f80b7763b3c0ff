//! Facts from a type's attributes that its derived schema would not show.
//!
//! The macros attach each fact as a schemars transform. It acts only while we derive, so the type's
//! schema stays as it was for everyone else.

use std::cell::{Cell, RefCell};
use std::marker::PhantomData;

use mcp_lathe_schema::keywords::{self, Keywords};
use mcp_lathe_schema::portable::{self, Purpose, declared};
use mcp_lathe_schema::resolve::Resolver;
use schemars::generate::SchemaSettings;
use schemars::transform::Transform;
use schemars::{Schema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::definition::SchemaFn;
use crate::validate::{ResultRules, samples_of};

thread_local! {
    static PURPOSE: Cell<Option<Purpose>> = const { Cell::new(None) };
    /// Set while a fact derives the schema of a field's type, which may lead back to that fact.
    static IS_NESTED: Cell<bool> = const { Cell::new(false) };
    /// `Some` during a contract test.
    static FINDINGS: RefCell<Option<Vec<String>>> = const { RefCell::new(None) };
}

pub enum Declare<'a> {
    /// A doc comment that starts with `#`, of which schemars makes a title.
    Docs(&'a str),
    KeyAliases(&'a [&'a str]),
    /// The key of the tag if there is one, and each alias with its variant.
    VariantAliases(Option<&'a str>, &'a [(&'a str, &'a str)]),
    NullDiffers,
    NoFields,
    /// The type of a flattened field, and the key that it is read under if it is a parameter.
    Flattened(SchemaFn, Option<&'a str>),
    /// A parameter's temporary key, its name, and whether the server supplies it.
    Undecided(&'a str, &'a str, bool),
    /// A field's name and type, and what its `serialize_with` makes of a value given as JSON.
    Writer(&'a str, SchemaFn, fn(&Value) -> Option<Value>),
}

/// Derives a schema with the facts in it.
pub(crate) fn derive<T>(purpose: Purpose, schema: impl FnOnce(&mut SchemaGenerator) -> T) -> T {
    struct Restore(Option<Purpose>);

    impl Drop for Restore {
        fn drop(&mut self) {
            PURPOSE.set(self.0);
        }
    }
    let _restore = Restore(PURPOSE.replace(Some(purpose)));
    schema(&mut match purpose {
        Purpose::Output => SchemaSettings::default().for_serialize().into_generator(),
        _ => SchemaGenerator::default(),
    })
}

/// Finds the fields of a result type that serialise to something their schema refuses.
pub(super) fn review_output(schema: SchemaFn) -> Vec<String> {
    FINDINGS.set(Some(Vec::new()));
    derive(Purpose::Output, schema);
    FINDINGS.take().unwrap_or_default()
}

fn derive_nested(purpose: Purpose, schema: SchemaFn) -> Value {
    IS_NESTED.set(true);
    let derived = derive(purpose, schema);
    IS_NESTED.set(false);
    derived.to_value()
}

impl Transform for Declare<'_> {
    fn transform(&mut self, schema: &mut Schema) {
        let Some(purpose) = PURPOSE.get() else { return };
        let schema = schema.ensure_object();
        match (&*self, purpose) {
            // A form shows the title as the field's label.
            (Self::Docs(_), Purpose::Form) => {}
            (Self::Docs(text), _) => {
                schema.remove("title");
                schema.insert("description".into(), (*text).into());
            }
            (Self::Flattened(..) | Self::Writer(..), _) if IS_NESTED.get() => {}
            (Self::Writer(name, own, write), Purpose::Output)
                if FINDINGS.with_borrow(Option::is_some) =>
            {
                let finding = writer_mismatch(name, *own, *write);
                FINDINGS.with_borrow_mut(|all| all.get_or_insert_default().extend(finding));
            }
            (Self::Writer(..), _) | (_, Purpose::Output) => {}
            (Self::Undecided(key, name, is_supplied), _) => {
                rename_or_remove(schema, key, (!is_supplied).then_some(name))
            }
            (Self::KeyAliases(aliases), _) => add_key_aliases(schema, aliases),
            (Self::VariantAliases(tag, aliases), _) => add_variant_aliases(schema, *tag, aliases),
            (Self::NullDiffers, _) => {
                drop(schema.insert(declared::NULL_DIFFERS.into(), true.into()))
            }
            (Self::NoFields, _) => {
                let is_bare = |it: &Keywords| {
                    it.get("type").is_some_and(|name| name == "object")
                        && !it.contains_key("properties")
                };
                if let Some(object) = own_object(schema, &is_bare) {
                    object.insert("properties".into(), json!({}));
                }
            }
            (Self::Flattened(inner, key), _) => {
                add_flattened(schema, &derive_nested(purpose, *inner), *key)
            }
        }
    }
}

/// The object with a type's fields. That of a variant may be under the variant's name or content key.
fn own_object<'s>(
    schema: &'s mut Keywords,
    is_it: &dyn Fn(&Keywords) -> bool,
) -> Option<&'s mut Keywords> {
    if is_it(schema) {
        return Some(schema);
    }
    let properties = schema.get_mut("properties")?.as_object_mut()?.values_mut();
    properties
        .filter_map(Value::as_object_mut)
        .find(|it| is_it(it))
}

/// Gives the property `key` its name, or removes it if there is none.
fn rename_or_remove(schema: &mut Keywords, key: &str, name: Option<&str>) {
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        let property = properties.remove(key);
        properties.extend(name.map(String::from).zip(property));
        if properties.is_empty() {
            schema.remove("properties");
        }
    }
    // A placeholder is optional, so it is never listed here.
    if let (Some(Value::Array(required)), Some(name)) = (schema.get_mut("required"), name) {
        for listed in required.iter_mut().filter(|it| *it == key) {
            *listed = name.into();
        }
    }
}

fn add_key_aliases(property: &mut Keywords, aliases: &[&str]) {
    let listed = property.entry(declared::KEY_ALIASES).or_insert(json!([]));
    if let Value::Array(listed) = listed {
        listed.extend(aliases.iter().map(|alias| json!(alias)));
    }
}

/// A variant's name is a string, the value of the tag, or the one key of an object.
fn add_variant_aliases(schema: &mut Keywords, tag: Option<&str>, aliases: &[(&str, &str)]) {
    if let Some(names) = keywords::allowed_values(schema) {
        let own = aliases
            .iter()
            .filter(|(_, name)| names.contains(&json!(name)));
        let own = Value::from_iter(own.copied());
        schema.insert(declared::VARIANT_ALIASES.into(), own);
    }
    keywords::for_each_subschema_mut(schema, &mut |keyword, branch| {
        if let ("oneOf" | "anyOf", Value::Object(branch)) = (keyword, branch) {
            add_variant_aliases(branch, tag, aliases);
        }
    });
    let is_wrapper = schema
        .get("additionalProperties")
        .is_some_and(|it| it == false);
    let properties = schema.get_mut("properties").and_then(Value::as_object_mut);
    for (key, property) in properties.into_iter().flatten() {
        let Ok(property) = <&mut Schema>::try_from(property) else {
            continue;
        };
        let own = aliases
            .iter()
            .filter(|(_, name)| name == key)
            .map(|(alias, _)| *alias);
        match tag {
            Some(tag) if tag == key => add_variant_aliases(property.ensure_object(), None, aliases),
            None if is_wrapper => add_key_aliases(property.ensure_object(), &Vec::from_iter(own)),
            _ => {}
        }
    }
}

/// schemars drops what a flattened `Option` requires, although serde then drops the whole of it.
fn add_flattened(schema: &mut Keywords, inner: &Value, key: Option<&str>) {
    let mut forms = Resolver::new(inner)
        .resolve(inner)
        .unwrap_or_default()
        .forms;
    let is_optional = forms.iter().any(|form| form.type_name() == Some("null"));
    forms.retain(|form| form.type_name() != Some("null"));
    let properties = forms
        .iter()
        .filter_map(|form| form.keywords.get("properties")?.as_object());
    let members = Vec::from_iter(properties.flat_map(Keywords::keys));
    if let Some(key) = key {
        let takes_others = |form: &Keywords| {
            let mut others = ["additionalProperties", "patternProperties"].into_iter();
            !form.contains_key("type")
                || others.any(|it| form.get(it).is_some_and(|it| it != false))
        };
        let is_open = forms.iter().any(|form| takes_others(&form.keywords));
        let part =
            json!({"key": key, "members": members, "is_open": is_open, "is_optional": is_optional});
        if let Value::Array(parts) = schema.entry(declared::FLATTENED).or_insert(json!([])) {
            parts.push(part);
        }
    }
    let has_members = |it: &Keywords| {
        it.get("properties")
            .is_some_and(|own| members.iter().all(|name| own.get(name).is_some()))
    };
    let ([only], true, Some(object)) = (&forms[..], is_optional, own_object(schema, &has_members))
    else {
        return;
    };
    for member in members {
        let required = keywords::strings(only.keywords.get("required"));
        let needed = Vec::from_iter(required.filter(|name| name != member));
        if !needed.is_empty() {
            object.entry("dependentRequired").or_insert(json!({}))[member] = json!(needed);
        }
    }
}

fn writer_mismatch(
    name: &str,
    own: SchemaFn,
    write: fn(&Value) -> Option<Value>,
) -> Option<String> {
    let wrapped = |purpose| {
        let mut inner = derive_nested(purpose, own);
        let definitions = inner.as_object_mut().and_then(|it| it.remove("$defs"));
        json!({"type": "object", "properties": {name: inner}, "required": [name], "$defs": definitions})
    };
    let rules = ResultRules::new(portable::output(wrapped(Purpose::Output)).ok()?.schema).ok()?;
    let samples = samples_of(&portable::enforced(wrapped(Purpose::Input)).ok()?);
    samples.iter().find_map(|sample| {
        let written = write(&sample.parse::<Value>().ok()?[name])?;
        rules.check(&json!({name: written})).err().map(|_| {
            format!(
                "the `serialize_with` of its result's field `{name}` writes {written}, which that \
                 field's schema refuses. Add `#[schemars(with = \"…\")]` with the type that is written."
            )
        })
    })
}

/// Reads a `T` from a sample if it implements `Deserialize`: an inherent constant wins over a trait's.
pub struct Parser<T>(PhantomData<T>);

impl<T: DeserializeOwned> Parser<T> {
    pub const PARSE: fn(&Value) -> Option<T> = |sample| T::deserialize(sample).ok();
}

pub trait NoParser<T> {
    const PARSE: fn(&Value) -> Option<T> = |_| None;
}

impl<T> NoParser<T> for Parser<T> {}
