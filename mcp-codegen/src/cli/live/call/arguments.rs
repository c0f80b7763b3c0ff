//! From words on a command line to a tool's arguments.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use mcp_codegen::files;
use mcp_lathe_schema::keywords::type_of;
use serde_json::{Map, Value, json};

use crate::cli::live::schema_view::SchemaView;

/// The most dots in a key. No server reads arguments that nest deeper.
const MAX_DOTS: usize = 64;

pub fn read(path: &Path) -> Result<Value> {
    if path != Path::new("-") {
        return Ok(files::read_json(path)?);
    }
    let mut text = String::new();
    std::io::stdin()
        .take(files::MAX_BYTES)
        .read_to_string(&mut text)
        .context("cannot read standard input")?;
    serde_json::from_str(text.trim_start_matches('\u{feff}')).context("standard input is not JSON")
}

/// Builds the arguments from the object `given`, if any, overridden by each command-line word.
pub fn build(schema: &Value, given: Option<Value>, words: &[String]) -> Result<Value> {
    let Value::Object(mut arguments) = given.unwrap_or_else(|| json!({})) else {
        bail!("the arguments must be a JSON object");
    };
    let mut keys = std::collections::HashSet::new();
    for word in words {
        if word.trim_start().starts_with('{') {
            let object: Map<String, Value> = serde_json::from_str(word)
                .context("an argument starts with { but is no JSON object")?;
            arguments.extend(object);
            continue;
        }
        let (key, text) = word
            .split_once('=')
            .with_context(|| format!("`{word}` is not KEY=VALUE, a JSON object or a URL"))?;
        let (key, is_json) = key
            .strip_suffix(':')
            .map_or((key, false), |key| (key, true));
        ensure!(
            !key.is_empty() && key.matches('.').count() <= MAX_DOTS,
            "`{word}` has no usable key"
        );
        let (slot, shape) = locate(&mut arguments, SchemaView::of(schema), key, is_json)?;
        let value = match is_json {
            true => serde_json::from_str(text)
                .with_context(|| format!("the value of {key} is not JSON"))?,
            false => parse_value(&shape, text).with_context(|| format!("bad value for {key}"))?,
        };
        match (keys.insert(key), slot, value) {
            (true, slot, value) => *slot = value,
            (false, Value::Array(earlier), Value::Array(more)) => earlier.extend(more),
            (false, ..) => bail!("{key} is given twice, but is no list"),
        }
    }
    Ok(arguments.into())
}

/// The place for a key's value. A dot leads into an object, unless it is part of a member's name.
fn locate<'v, 's>(
    object: &'v mut Map<String, Value>,
    shape: SchemaView<'s>,
    key: &str,
    allow_unknown: bool,
) -> Result<(&'v mut Value, SchemaView<'s>)> {
    let fields = shape.fields();
    let field = |name: &str| Some(fields.iter().find(|it| it.name == name)?.shape.clone());
    let nested = key
        .split_once('.')
        .filter(|(outer, _)| field(key).is_none() && field(outer).is_some());
    let name = nested.map_or(key, |(outer, _)| outer);
    let others = shape
        .keyword("additionalProperties")
        .or_else(|| shape.keyword("patternProperties"));
    // A server whose schema does not mention other keys usually ignores them, which would hide
    // a typo.
    if field(name).is_none() && !fields.is_empty() && others.is_none() && !allow_unknown {
        let known = Vec::from_iter(fields.iter().map(|field| field.name.as_str())).join(", ");
        bail!(
            "there is no argument {name}, only {known}; to send it anyway, write it as KEY:=JSON"
        );
    }
    let member = field(name).unwrap_or_else(|| shape.at(others.unwrap_or(&Value::Null)));
    let slot = object.entry(name).or_insert(Value::Null);
    let Some((_, inner)) = nested else {
        return Ok((slot, member));
    };
    if slot.is_null() {
        *slot = json!({});
    }
    let object = slot
        .as_object_mut()
        .with_context(|| format!("{name} is given both as a value and as an object"))?;
    locate(object, member, inner, allow_unknown)
}

/// Reads text as the value that a schema expects. Where a list is expected, one item will do.
pub fn parse_value(shape: &SchemaView<'_>, text: &str) -> Result<Value> {
    let mut value = parse_single(shape, text);
    if value.is_none() && shape.types().contains(&"array") && !text.starts_with('[') {
        value = parse_single(&shape.items(), text).map(|item| json!([item]));
    }
    value.with_context(|| format!("expected {}, got {text:?}", shape.notation(1)))
}

fn parse_single(shape: &SchemaView<'_>, text: &str) -> Option<Value> {
    let types = shape.types();
    let takes = |kind| types.is_empty() || types.contains(&kind);
    let fits = |value: &Value| match type_of(value) {
        // Quotes are part of a string, and so is the word null.
        "string" => false,
        "null" => types.is_empty() || (takes("null") && !takes("string")),
        "integer" => takes("integer") || takes("number"),
        // Digits that are too many for an integer would be rounded.
        "number" => takes("number") && text.contains(['.', 'e', 'E']),
        kind => takes(kind),
    };
    serde_json::from_str(text)
        .ok()
        .filter(fits)
        .or_else(|| takes("string").then(|| text.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(words: &[&str]) -> Result<Value> {
        let schema = json!({"properties": {
            "name": {"type": ["string", "null"]},
            "count": {"anyOf": [{"type": "integer"}, {"type": "null"}]},
            "ratio": {"type": "number"},
            "loud": {"type": "boolean"},
            "tags": {"type": "array", "items": {"type": "string"}},
            "at": {"$ref": "#/$defs/Point"},
            "a.b": {"enum": [1, 2]},
            "any": {},
            "zip": {"$ref": "#/$defs/Id%3CZip%3E"},
            "both": {"allOf": [{"type": ["integer", "string"]}, {"type": "string"}]},
        }, "$defs": {"Id<Zip>": {"type": "string"}, "Point": {"type": "object", "properties": {"x": {"type": "integer"}}}}});
        build(
            &schema,
            None,
            &Vec::from_iter(words.iter().map(ToString::to_string)),
        )
    }

    #[test]
    fn values_take_the_type_that_the_schema_names() {
        for (words, expected) in [
            (&["name=007"][..], json!({"name": "007"})),
            (
                &["zip=12345", "both=1"],
                json!({"zip": "12345", "both": "1"}),
            ),
            (&["name=null"], json!({"name": "null"})),
            (&["name=a=b"], json!({"name": "a=b"})),
            (
                &["name:=null", "count=null"],
                json!({"name": null, "count": null}),
            ),
            (&["count=18446744073709551615"], json!({"count": u64::MAX})),
            (&["ratio=2", "loud=true"], json!({"ratio": 2, "loud": true})),
            (
                &["tags=1", "tags=a,b", r#"tags=["c"]"#],
                json!({"tags": ["1", "a,b", "c"]}),
            ),
            (&["at.x=3", "a.b=2"], json!({"at": {"x": 3}, "a.b": 2})),
            (
                &[r#"{"any": 1, "count": 1}"#, "any=word"],
                json!({"any": "word", "count": 1}),
            ),
            (&["other:=[1]"], json!({"other": [1]})),
        ] {
            assert_eq!(parse(words).unwrap(), expected, "{words:?}");
        }
    }

    #[test]
    fn mistakes_are_named() {
        for (words, expected) in [
            (
                &["count=1.5"][..],
                "bad value for count: expected integer | null",
            ),
            (&["ratio=123456789012345678901234"], "bad value for ratio"),
            (&["loud=yes"], "expected boolean"),
            (&["tags=[a"], "expected string[]"),
            (&["nmae=x"], "there is no argument nmae"),
            (&["count=1", "count=2"], "count is given twice"),
            (&["count"], "is not KEY=VALUE"),
        ] {
            let error = format!("{:#}", parse(words).unwrap_err());
            assert!(error.contains(expected), "{error}");
        }
    }
}
