//! Repeats a schema's bounds and default in its description, since some hosts show a model only
//! that.

use serde_json::Value;

use super::{declared, merge};
use crate::canonical;
use crate::formats::integer_range;
use crate::keywords::{self, Keywords};

const MAX_DEFAULT_CHARS: usize = 200;

/// Formats that tell a model nothing, or that [`super::compat`] already describes.
const UNDESCRIBED_FORMATS: [&str; 5] =
    ["float", "double", "partial-date-time", "partial-time", "ip"];

pub(super) fn describe(schema: &mut Keywords) {
    let text = |keyword: &str| schema.get(keyword).and_then(Value::as_str);
    let value = |label: &str, keyword: &str| {
        let value = canonical::to_string(schema.get(keyword)?);
        Some(format!("{label} {value}."))
    };
    let is_described =
        |format: &&str| integer_range(format).is_none() && !UNDESCRIBED_FORMATS.contains(format);
    let pattern = text(declared::PATTERN).or(text("pattern"));
    let is_unique = keywords::is_set(schema, "uniqueItems");
    let sentences = [
        range(schema),
        value("More than", "exclusiveMinimum"),
        value("Less than", "exclusiveMaximum"),
        value("A multiple of", "multipleOf"),
        excluded(schema),
        count(schema, ["minLength", "maxLength"], "character"),
        count(schema, ["minItems", "maxItems"], "item"),
        count(schema, ["minProperties", "maxProperties"], "key"),
        is_unique.then(|| "No duplicates.".into()),
        text("format")
            .filter(is_described)
            .map(|it| format!("Format: {it}.")),
        pattern.map(|pattern| format!("Matches `{pattern}`.")),
        key_patterns(schema),
        default(schema),
    ];
    let sentences = Vec::from_iter(sentences.into_iter().flatten());
    if !sentences.is_empty() {
        merge::describe(schema, sentences.join(" "));
    }
    describe_dependencies(schema);
}

/// Describes `minimum` and `maximum`, unless they are only the limits of the Rust integer type.
fn range(schema: &Keywords) -> Option<String> {
    let natural = schema
        .get("format")
        .and_then(Value::as_str)
        .and_then(integer_range);
    let bound = |keyword, natural: Option<i128>| {
        let bound = schema.get(keyword)?;
        let is_natural = natural.is_some() && bound.as_number()?.as_i128() == natural;
        (!is_natural).then(|| canonical::to_string(bound))
    };
    let (lowest, highest) = natural.unzip();
    match (bound("minimum", lowest), bound("maximum", highest)) {
        (Some(low), Some(high)) => Some(format!("From {low} to {high}.")),
        (Some(low), None) => Some(format!("At least {low}.")),
        (None, high) => Some(format!("At most {}.", high?)),
    }
}

fn excluded(schema: &Keywords) -> Option<String> {
    let values = keywords::allowed_values(schema.get("not")?.as_object()?)?;
    let values = Vec::from_iter(values.iter().map(canonical::to_string));
    Some(format!("Not {}.", values.join(" or ")))
}

fn count(schema: &Keywords, keywords: [&str; 2], noun: &str) -> Option<String> {
    let [low, high] = keywords.map(|keyword| schema.get(keyword)?.as_u64());
    let (start, last) = match (low.filter(|low| *low > 0), high) {
        (Some(low), Some(high)) if low == high => ("Exactly".into(), high),
        (Some(low), Some(high)) => (format!("{low} to"), high),
        (Some(low), None) => ("At least".into(), low),
        (None, high) => ("At most".into(), high?),
    };
    let plural = if last == 1 { "" } else { "s" };
    Some(format!("{start} {last} {noun}{plural}."))
}

fn key_patterns(schema: &Keywords) -> Option<String> {
    let patterns = schema.get("patternProperties")?.as_object()?.keys();
    let mut patterns = Vec::from_iter(patterns.map(String::as_str));
    patterns.sort_unstable();
    Some(format!("Keys match `{}`.", patterns.join("` or `")))
}

fn default(schema: &Keywords) -> Option<String> {
    let text = canonical::to_string(schema.get("default").filter(|it| !it.is_null())?);
    Some(match text.char_indices().nth(MAX_DEFAULT_CHARS) {
        Some((end, _)) => format!("Default: {}…", &text[..end]),
        None => format!("Default: {text}."),
    })
}

fn describe_dependencies(schema: &mut Keywords) {
    let Some(Value::Object(dependencies)) = schema.get("dependentRequired").cloned() else {
        return;
    };
    for (name, needed) in &dependencies {
        let property = schema
            .get_mut("properties")
            .and_then(|all| all.get_mut(name));
        if let Some(Value::Object(property)) = property {
            let needed = Vec::from_iter(keywords::strings(Some(needed)));
            merge::describe(property, format!("Needs `{}`.", needed.join("`, `")));
        }
    }
}
