//! One level of a schema with its references followed: annotations, and a flat list of forms.

use serde_json::Value;

use crate::keywords::{self, Keywords, allowed_values, is_assertion};
use crate::resolve::{self, Resolver};

#[derive(Default)]
pub(super) struct View {
    /// The keywords that limit no value.
    pub notes: Keywords,
    pub forms: Vec<Form>,
    /// Whether it has a `oneOf`, if it is a union.
    pub exclusive: Option<bool>,
}

/// One branch of a union, or the whole of a schema that is none.
#[derive(Clone)]
pub(super) struct Form {
    /// The definition that it is, unchanged.
    pub name: Option<String>,
    pub keywords: Keywords,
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
pub(super) fn notes(schema: &Keywords) -> Keywords {
    let is_note =
        |keyword: &str| !is_assertion(keyword) && !matches!(keyword, "$defs" | "definitions");
    schema
        .iter()
        .filter(|(keyword, _)| is_note(keyword))
        .map(|(k, v)| (k.clone(), v.clone()))
        .collect()
}

impl View {
    /// None if the schema is too tangled to lay out.
    pub fn of(schema: &Value, root: &Value) -> Option<Self> {
        let resolved = Resolver::new(root).resolve(schema).ok()?;
        let mut view = Self {
            notes: resolved.annotations,
            ..Self::default()
        };
        for form in resolved.forms {
            let name = form.reference.as_deref().and_then(definition_name);
            view.add(Form {
                name: name.map(str::to_owned),
                keywords: form.keywords,
            });
        }
        // Constants that were joined into one list cannot overlap.
        view.exclusive = resolved.exclusive.filter(|_| view.forms.len() > 1);
        Some(view)
    }

    /// Adds a form, joining lists of constants so that their spelling does not matter.
    fn add(&mut self, mut form: Form) {
        if let Some(values) = allowed_values(&form.keywords).map(<[Value]>::to_vec) {
            form.keywords.remove("const");
            if let Some(first) = values.first()
                && values
                    .iter()
                    .all(|value| keywords::type_of(value) == keywords::type_of(first))
            {
                form.keywords
                    .entry("type")
                    .or_insert(keywords::type_of(first).into());
            }
            let earlier = self
                .forms
                .iter_mut()
                .find(|f| f.is_list() && f.kind() == form.kind());
            if form.is_list()
                && let Some(earlier) = earlier
                && let Some(Value::Array(list)) = earlier.keywords.get_mut("enum")
            {
                earlier.name = None;
                return list.extend(values);
            }
            form.keywords.insert("enum".into(), values.into());
        }
        self.forms.push(form);
    }

    pub fn is_any(&self) -> bool {
        self.forms
            .iter()
            .any(|form| !form.keywords.keys().any(|keyword| is_assertion(keyword)))
    }

    pub fn label(&self) -> String {
        match &self.forms[..] {
            [] => "nothing".into(),
            forms if forms.len() > 6 => format!("one of {} forms", forms.len()),
            forms => forms
                .iter()
                .map(Form::label)
                .collect::<Vec<_>>()
                .join(" or "),
        }
    }
}

impl Form {
    pub fn may_overlap(&self, other: &Self) -> bool {
        !resolve::disjoint(&self.keywords, &other.keywords)
    }

    pub fn kind(&self) -> Option<&str> {
        self.keywords.get("type")?.as_str()
    }

    /// Whether it asserts nothing but a type and its values.
    fn is_list(&self) -> bool {
        self.keywords
            .keys()
            .all(|key| !is_assertion(key) || matches!(key.as_str(), "type" | "enum"))
    }

    pub fn properties(&self) -> impl Iterator<Item = &String> {
        let properties = self.keywords.get("properties").and_then(Value::as_object);
        properties.into_iter().flat_map(Keywords::keys)
    }

    /// The required properties that are fixed to one value, by which variants are told apart.
    pub fn tags(&self) -> Vec<(&str, &Value)> {
        let tags = self.required().into_iter().filter_map(|name| {
            match allowed_values(self.keywords.get("properties")?.get(name)?.as_object()?)? {
                [only] => Some((name, only)),
                _ => None,
            }
        });
        tags.collect()
    }

    pub fn required(&self) -> std::collections::BTreeSet<&str> {
        keywords::strings(self.keywords.get("required")).collect()
    }

    pub fn label(&self) -> String {
        let kind = self.kind().unwrap_or("value");
        match (
            &self.name,
            self.tags().last(),
            Vec::from_iter(self.required()),
        ) {
            (Some(name), ..) => name.clone(),
            (_, Some((tag, value)), _) => format!("{tag} = {value}"),
            (.., required) if required.is_empty() => kind.into(),
            (.., required) => format!("{kind} with {}", required.join(", ")),
        }
    }
}
