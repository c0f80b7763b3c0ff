//! One level of a schema with its references followed: annotations, and a flat list of forms.

use serde_json::Value;

use crate::keywords::{self, Keywords, allowed_values, has_assertions, is_assertion};
use crate::resolve::{Form, Resolver};

#[derive(Default)]
pub(super) struct View {
    /// The keywords that limit no value.
    pub annotations: Keywords,
    pub forms: Vec<Form>,
    /// Whether it has a `oneOf`, if it is a union.
    pub exclusive: Option<bool>,
}

fn definition_name(reference: &str) -> Option<&str> {
    let sections = ["#/$defs/", "#/definitions/"];
    sections.iter().find_map(|it| reference.strip_prefix(it))
}

/// The name of the definition that `schema` does nothing but refer to.
pub(super) fn named(schema: &Keywords) -> Option<&str> {
    let assertions = schema.keys().filter(|keyword| is_assertion(keyword));
    definition_name(schema.get("$ref")?.as_str()?).filter(|_| assertions.count() == 1)
}

/// A schema's own keywords that limit no value.
pub(super) fn annotations(schema: &Keywords) -> Keywords {
    let is_annotation =
        |keyword: &str| !is_assertion(keyword) && !matches!(keyword, "$defs" | "definitions");
    schema
        .iter()
        .filter(|(keyword, _)| is_annotation(keyword))
        .map(|(k, v)| (k.clone(), v.clone()))
        .collect()
}

impl View {
    /// Returns `None` if the schema cannot be resolved.
    pub fn of(schema: &Value, root: &Value) -> Option<Self> {
        let resolved = Resolver::new(root).resolve(schema).ok()?;
        let mut view = Self {
            annotations: resolved.annotations,
            ..Self::default()
        };
        resolved.forms.into_iter().for_each(|form| view.add(form));
        // Constants that were joined into one list cannot overlap.
        view.exclusive = resolved.exclusive.filter(|_| view.forms.len() > 1);
        Some(view)
    }

    /// Adds a form, joining lists of constants so that `const`, `enum` and unions compare alike.
    fn add(&mut self, mut form: Form) {
        if let Some(values) = allowed_values(&form.keywords).map(<[Value]>::to_vec) {
            form.keywords.remove("const");
            if let Some(name) = keywords::common_type(&values) {
                form.keywords.entry("type").or_insert(name.into());
            }
            let is_alike = |it: &&mut Form| it.is_list() && it.type_name() == form.type_name();
            let earlier = self.forms.iter_mut().find(is_alike);
            if form.is_list()
                && let Some(earlier) = earlier
                && let Some(Value::Array(list)) = earlier.keywords.get_mut("enum")
            {
                earlier.reference = None;
                return list.extend(values);
            }
            form.keywords.insert("enum".into(), values.into());
        }
        self.forms.push(form);
    }

    pub fn is_any(&self) -> bool {
        !self.forms.iter().all(|it| has_assertions(&it.keywords))
    }

    pub fn label(&self) -> String {
        match &self.forms[..] {
            [] => "nothing".into(),
            forms if forms.len() > 6 => format!("one of {} forms", forms.len()),
            forms => Vec::from_iter(forms.iter().map(Form::label)).join(" or "),
        }
    }
}

impl Form {
    /// The name of the definition that this form is, if nothing has narrowed it.
    pub(super) fn name(&self) -> Option<&str> {
        definition_name(self.reference.as_deref()?)
    }

    /// Whether it asserts nothing but a type and its values.
    fn is_list(&self) -> bool {
        self.keywords
            .keys()
            .all(|key| !is_assertion(key) || matches!(key.as_str(), "type" | "enum"))
    }

    pub(super) fn properties(&self) -> impl Iterator<Item = &String> {
        let properties = self.keywords.get("properties").and_then(Value::as_object);
        properties.into_iter().flat_map(Keywords::keys)
    }

    /// The required properties that are fixed to one value, by which variants are told apart.
    pub(super) fn tags(&self) -> Vec<(&str, &Value)> {
        let value = |name| keywords::only_value(self.keywords.get("properties")?.get(name)?);
        let required = self.required().into_iter();
        Vec::from_iter(required.filter_map(|name| Some((name, value(name)?))))
    }

    pub(super) fn required(&self) -> std::collections::BTreeSet<&str> {
        keywords::strings(self.keywords.get("required")).collect()
    }

    pub(super) fn label(&self) -> String {
        let kind = self.type_name().unwrap_or("value");
        let required = Vec::from_iter(self.required());
        match (self.name(), self.tags().last()) {
            (Some(name), _) => name.into(),
            (_, Some((tag, value))) => format!("{tag} = {value}"),
            _ if required.is_empty() => kind.into(),
            _ => format!("{kind} with {}", required.join(", ")),
        }
    }
}
