//! What a tool's JSON Schema says about one value, for displaying its type and parsing input.

use std::rc::Rc;

use mcp_lathe_schema::keywords::{self, Keywords, type_of};
use mcp_lathe_schema::resolve::{Form, Resolved, Resolver};
use serde_json::Value;

/// Keeps a recursive type from filling the screen.
const MAX_NOTATION: usize = 400;

/// A subschema, with the document that its references point into.
#[derive(Clone)]
pub struct SchemaView<'a> {
    resolver: Resolver<'a>,
    /// Has no forms if the schema could not be resolved. It is then treated as accepting anything.
    resolved: Rc<Resolved>,
}

/// A member of an object.
pub struct Property<'a> {
    pub name: String,
    pub shape: SchemaView<'a>,
    pub required: bool,
}

impl<'a> SchemaView<'a> {
    pub fn of(root: &'a Value) -> Self {
        Self::resolve(Resolver::new(root), root)
    }

    pub fn at(&self, schema: &Value) -> Self {
        Self::resolve(self.resolver, schema)
    }

    fn resolve(resolver: Resolver<'a>, schema: &Value) -> Self {
        let resolved = Rc::new(resolver.resolve(schema).unwrap_or_default());
        Self { resolver, resolved }
    }

    fn forms(&self) -> impl Iterator<Item = &Keywords> {
        self.resolved.forms.iter().map(|form| &form.keywords)
    }

    /// The schema's own value for a keyword, or else the first that any form gives it.
    pub fn keyword(&self, name: &str) -> Option<&Value> {
        let own = self.resolved.annotations.get(name);
        own.or_else(|| self.forms().find_map(|form| form.get(name)))
    }

    /// The JSON types that the schema accepts. Empty if it names none.
    pub fn types(&self) -> Vec<&str> {
        let mut types = Vec::new();
        for form in &self.resolved.forms {
            let listed = constants(&form.keywords)
                .iter()
                .map(|value| -> &str { type_of(value) });
            for name in form.type_name().into_iter().chain(listed) {
                if !types.contains(&name) {
                    types.push(name);
                }
            }
        }
        types
    }

    /// The values of an enumeration.
    pub fn choices(&self) -> Vec<&Value> {
        self.forms().flat_map(constants).collect()
    }

    pub fn items(&self) -> Self {
        self.at(self.keyword("items").unwrap_or(&Value::Null))
    }

    /// The members of an object, the required ones first and in their given order.
    pub fn fields(&self) -> Vec<Property<'a>> {
        let mut names = std::collections::HashSet::new();
        let mut fields = Vec::from_iter(self.forms().flat_map(|form| self.fields_of(form)));
        fields.retain(|field| names.insert(field.name.clone()));
        fields
    }

    fn fields_of(&self, form: &Keywords) -> Vec<Property<'a>> {
        let Some(Value::Object(properties)) = form.get("properties") else {
            return Vec::new();
        };
        let required = Vec::from_iter(keywords::strings(form.get("required")));
        let optional = properties.keys().map(String::as_str);
        let optional = optional.filter(|name| !required.contains(name));
        let field = |name: &str| {
            Some(Property {
                name: name.to_owned(),
                shape: self.at(properties.get(name)?),
                required: required.contains(&name),
            })
        };
        let names = required.iter().copied().chain(optional);
        names.filter_map(field).collect()
    }

    /// The type in a notation like TypeScript's, with up to `depth` levels spelled out while it stays short.
    pub fn notation(&self, depth: usize) -> String {
        let deeper = (1..=depth).map(|depth| self.notation_at_depth(depth));
        let short = deeper.take_while(|text| text.len() <= MAX_NOTATION).last();
        short.unwrap_or_else(|| self.notation_at_depth(0))
    }

    fn notation_at_depth(&self, depth: usize) -> String {
        let mut names = Vec::from_iter(self.choices().iter().map(ToString::to_string));
        let is_open = |form: &&Form| constants(&form.keywords).is_empty();
        for form in self.resolved.forms.iter().filter(is_open) {
            let name = match form.type_name() {
                Some("array") if depth > 0 => {
                    let items = self.at(form.keywords.get("items").unwrap_or(&Value::Null));
                    match items.notation_at_depth(depth - 1) {
                        item if item.contains(" | ") => format!("({item})[]"),
                        item => format!("{item}[]"),
                    }
                }
                Some("object") if depth > 0 => self.object(&form.keywords, depth),
                name => name.unwrap_or("any").to_owned(),
            };
            if !names.contains(&name) {
                names.push(name);
            }
        }
        if names.is_empty() {
            "any".to_owned()
        } else {
            names.join(" | ")
        }
    }

    fn object(&self, form: &Keywords, depth: usize) -> String {
        let fields = self.fields_of(form);
        if fields.is_empty() {
            return "object".to_owned();
        }
        let members = fields
            .iter()
            .map(|it| it.declaration(&it.shape.notation_at_depth(depth - 1)));
        format!("{{{}}}", Vec::from_iter(members).join(", "))
    }
}

impl Property<'_> {
    /// `name: type`, with `?` or the default if it is optional.
    pub fn notation(&self, depth: usize) -> String {
        self.declaration(&self.shape.notation(depth))
    }

    fn declaration(&self, kind: &str) -> String {
        let name = &self.name;
        match self.shape.keyword("default") {
            Some(default) if !default.is_null() => format!("{name}: {kind} = {default}"),
            _ => format!("{name}{}: {kind}", if self.required { "" } else { "?" }),
        }
    }
}

fn constants(form: &Keywords) -> &[Value] {
    keywords::allowed_values(form).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn schemas_read_as_types() {
        let schema = json!({
            "type": "object",
            "required": ["size", "at"],
            "properties": {
                "at": {"$ref": "#/$defs/Point"},
                "limit": {"type": "integer", "default": 10},
                "loop": {"$ref": "#/properties/loop"},
                "size": {"type": "string", "oneOf": [{"const": "s"}, {"enum": ["m"]}]},
                "tags": {"type": "array", "items": {"anyOf": [{"type": "string"}, {"type": "null"}]}},
            },
            "$defs": {"Point": {"type": "object", "properties": {"next": {"$ref": "#/$defs/Point"}}}},
        });
        let expected = [
            r#"size: "s" | "m""#,
            "at: {next?: object}",
            "limit: integer = 10",
            "loop?: any",
            "tags?: (string | null)[]",
        ];
        let fields = SchemaView::of(&schema).fields();
        assert_eq!(
            Vec::from_iter(fields.iter().map(|field| field.notation(1))),
            expected
        );
    }
}
