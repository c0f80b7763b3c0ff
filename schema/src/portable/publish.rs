//! From the schema that a server enforces to the one that it lists.

use serde_json::Value;

use super::merge::merge;
use super::rewrite::{is_condition, stays_boolean};
use super::{bounds, compat, declared, prose};
use crate::keywords::{self, Keywords, into_keywords};
use crate::pattern::javascript_fault;
use crate::resolve::Resolver;

/// A translated pattern expands its character classes. A longer one would waste a model's context.
const MAX_TRANSLATED_BYTES: usize = 300;

/// What a schema is published for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// The arguments of a tool or prompt.
    Input,
    /// The fields of a form, which the user's client checks itself.
    Form,
    /// A tool's results.
    Output,
}

#[derive(Clone, Copy, PartialEq)]
enum PublishRole {
    Value,
    /// A property that may be left out, and so need not offer null.
    Optional,
    Condition,
}

/// Rewrites an [`enforced`](super::enforced) schema so that every host accepts it.
pub fn publish(mut schema: Value, purpose: Purpose) -> Value {
    let original = schema.get("$defs").map(|_| schema.clone());
    let publisher = Publisher {
        purpose,
        resolver: Resolver::new(original.as_ref().unwrap_or(&Value::Null)),
    };
    if let Value::Object(root) = &mut schema {
        publisher.schema(root, PublishRole::Value);
    }
    schema
}

struct Publisher<'a> {
    purpose: Purpose,
    resolver: Resolver<'a>,
}

impl Publisher<'_> {
    fn schema(&self, schema: &mut Keywords, role: PublishRole) {
        if role == PublishRole::Optional && self.hides_null(schema) {
            remove_null(schema);
        }
        if let Some(Value::String(text)) = schema.get_mut("description")
            && let std::borrow::Cow::Owned(plain) = prose::plain_text(text)
        {
            *text = plain;
        }
        if self.purpose == Purpose::Input && role != PublishRole::Condition {
            bounds::describe(schema);
        }
        self.leave_out_patterns(schema, role);
        self.children(schema, role);
        // Hosts that do not follow references send a value with no `type` as text.
        let reference = schema.get("$ref").and_then(Value::as_str);
        let target = reference.and_then(|reference| self.resolver.target(reference));
        if let Some(name) = target.and_then(|target| target.get("type")) {
            schema.entry("type").or_insert_with(|| name.clone());
        }
        if keywords::branches(schema).is_none() {
            compat::replace_unsupported(schema, role == PublishRole::Condition);
        }
        schema.retain(|keyword, _| !keyword.starts_with(declared::PREFIX));
    }

    fn children(&self, schema: &mut Keywords, role: PublishRole) {
        if let Some(mut properties) = schema.get_mut("properties").map(Value::take) {
            for (name, child) in properties.as_object_mut().into_iter().flatten() {
                let is_required = keywords::strings(schema.get("required")).any(|it| it == name);
                let role = match role {
                    PublishRole::Condition => role,
                    _ if is_required => PublishRole::Value,
                    _ => PublishRole::Optional,
                };
                if let Value::Object(child) = child {
                    self.schema(child, role);
                }
            }
            schema["properties"] = properties;
        }
        keywords::for_each_subschema_mut(schema, &mut |keyword, child| {
            let role = match keyword {
                "properties" => return,
                _ if stays_boolean(keyword, child) => return,
                _ if role == PublishRole::Condition => role,
                "anyOf" | "oneOf" | "$defs" => PublishRole::Value,
                _ if is_condition(keyword) => PublishRole::Condition,
                _ => PublishRole::Value,
            };
            if let Value::Object(child) = child {
                self.schema(child, role);
            }
        });
    }

    /// Whether null can be dropped from an optional property, because omitting it means the same.
    fn hides_null(&self, property: &Keywords) -> bool {
        let differs = property.contains_key(declared::NULL_DIFFERS)
            || property.get("default").is_some_and(|it| !it.is_null());
        match self.purpose {
            // The protocol mirrors only a single type in a header.
            Purpose::Input => !differs || property.contains_key("x-mcp-header"),
            Purpose::Form => true,
            Purpose::Output => false,
        }
    }

    /// Leaves out the patterns that hosts cannot use, in a way that only widens the schema.
    fn leave_out_patterns(&self, schema: &mut Keywords, role: PublishRole) {
        let is_long = self.purpose == Purpose::Input
            && role != PublishRole::Condition
            && schema.contains_key(declared::PATTERN);
        let pattern = schema.get("pattern").and_then(Value::as_str);
        if pattern
            .is_some_and(|it| is_unsupported(it) || (is_long && it.len() > MAX_TRANSLATED_BYTES))
        {
            schema.remove("pattern");
        }
        if has_unsupported_keys(schema.get("patternProperties")) {
            schema.remove("patternProperties");
            schema.insert("additionalProperties".into(), true.into());
        }
        let has_unsupported = |it: &Value| {
            it["pattern"].as_str().is_some_and(is_unsupported)
                || has_unsupported_keys(it.get("patternProperties"))
        };
        for keyword in ["not", "if"] {
            let test = schema.get(keyword);
            if test.is_some_and(|test| keywords::any_subschema(test, &has_unsupported)) {
                schema.remove(keyword);
            }
        }
    }
}

fn is_unsupported(pattern: &str) -> bool {
    javascript_fault(pattern).is_some()
}

fn has_unsupported_keys(by_pattern: Option<&Value>) -> bool {
    let by_pattern = by_pattern.and_then(Value::as_object);
    by_pattern.is_some_and(|all| all.keys().any(|pattern| is_unsupported(pattern)))
}

fn remove_null(schema: &mut Keywords) {
    if schema.get("default").is_some_and(Value::is_null) {
        schema.remove("default");
    }
    let Some(Value::Array(branches)) = schema.get_mut("anyOf") else {
        return;
    };
    if branches.iter().any(|branch| branch["type"] != "null") {
        branches.retain(|branch| branch["type"] != "null");
    }
    if let [only] = &mut branches[..] {
        let only = into_keywords(only.take());
        schema.remove("anyOf");
        merge(schema, only);
    }
}
