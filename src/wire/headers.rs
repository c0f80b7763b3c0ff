//! The HTTP headers that mirror parts of a request, and how values are written in them.
#![cfg_attr(
    not(all(feature = "http", feature = "client")),
    allow(dead_code, reason = "each side of HTTP uses its half")
)]

use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Map, Value};

use super::{Member, method, object};

pub(crate) const PROTOCOL_VERSION: &str = "mcp-protocol-version";
pub(crate) const SESSION_ID: &str = "mcp-session-id";
pub(crate) const METHOD: &str = "mcp-method";
pub(crate) const NAME: &str = "mcp-name";

pub(crate) const ANNOTATION: &str = "x-mcp-header";
const ENCODED_START: &str = "=?base64?";
const ENCODED_END: &str = "?=";

/// The member of `params` that `Mcp-Name` mirrors for a method.
pub(crate) fn name_source(method: &str) -> Option<Member> {
    match method {
        method::TOOLS_CALL => Some(object::call_tool_request_params::NAME),
        method::PROMPTS_GET => Some(object::get_prompt_request_params::NAME),
        method::RESOURCES_READ => Some(object::read_resource_request_params::URI),
        method::TASKS_GET | method::TASKS_UPDATE | method::TASKS_CANCEL => {
            Some(object::task::TASK_ID)
        }
        _ => None,
    }
}

fn encoded_part(value: &str) -> Option<&str> {
    value.strip_prefix(ENCODED_START)?.strip_suffix(ENCODED_END)
}

/// Writes any text as a header value, in base64 where it would not survive as it is.
pub(crate) fn encode(text: &str) -> Cow<'_, str> {
    let printable = text.bytes().all(|byte| (b' '..=b'~').contains(&byte));
    if printable && text.trim() == text && encoded_part(text).is_none() {
        return text.into();
    }
    format!(
        "{ENCODED_START}{}{ENCODED_END}",
        BASE64_STANDARD.encode(text)
    )
    .into()
}

/// Undoes [`encode`]. `None` is a value with forbidden characters or broken base64.
pub(crate) fn decode(value: &[u8]) -> Option<Cow<'_, str>> {
    let value = str::from_utf8(value).ok().filter(|text| text.is_ascii())?;
    match encoded_part(value) {
        Some(encoded) => String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?)
            .ok()
            .map(Cow::Owned),
        None => Some(value.into()),
    }
}

/// A tool parameter that clients mirror in a header.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct HeaderParameter {
    /// The whole header name in lower case, such as `mcp-param-region`.
    pub header: String,
    /// The keys that lead from the argument object to the value.
    pub path: Vec<String>,
}

/// Finds the `x-mcp-header` annotations of an input schema, or says which one the spec forbids.
pub(crate) fn header_parameters(schema: &Value) -> Result<Vec<HeaderParameter>, String> {
    let mut found = Vec::new();
    collect(schema, Some(&[]), &mut found)?;
    Ok(found)
}

/// Says which `x-mcp-header` annotation of an input schema the spec forbids, if any.
pub fn check_header_annotations(schema: &Value) -> Result<(), String> {
    header_parameters(schema).map(drop)
}

/// `path` is `None` once the way from the root has left `properties`.
fn collect(
    schema: &Value,
    path: Option<&[&str]>,
    found: &mut Vec<HeaderParameter>,
) -> Result<(), String> {
    let keywords = match schema {
        Value::Object(keywords) => keywords,
        Value::Array(schemas) => return schemas.iter().try_for_each(|s| collect(s, None, found)),
        _ => return Ok(()),
    };
    for (keyword, value) in keywords {
        match (keyword.as_str(), value) {
            (ANNOTATION, name) => {
                let parameter = annotated(name, keywords, path)?;
                if found.iter().any(|other| other.header == parameter.header) {
                    return Err(format!("{ANNOTATION} {name} is used twice"));
                }
                found.push(parameter);
            }
            ("properties", Value::Object(properties)) => {
                for (key, property) in properties {
                    let path = path.map(|path| [path, &[key.as_str()]].concat());
                    collect(property, path.as_deref(), found)?;
                }
            }
            ("const" | "default" | "enum" | "examples", _) => {}
            _ => collect(value, None, found)?,
        }
    }
    Ok(())
}

fn annotated(
    name: &Value,
    keywords: &Map<String, Value>,
    path: Option<&[&str]>,
) -> Result<HeaderParameter, String> {
    let is_token = |byte: u8| byte.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(&byte);
    let token = name
        .as_str()
        .filter(|name| !name.is_empty() && name.bytes().all(is_token))
        .ok_or_else(|| format!("{ANNOTATION} {name} is not a valid header name"))?;
    let path = path
        .filter(|path| !path.is_empty())
        .ok_or_else(|| format!("{ANNOTATION} {name} is not reached through `properties` alone"))?;
    let is_primitive =
        |kind: &Value| matches!(kind.as_str(), Some("string" | "integer" | "boolean"));
    let allowed = match keywords.get("type") {
        Some(Value::Array(kinds)) => kinds
            .iter()
            .all(|kind| is_primitive(kind) || kind == "null"),
        kind => kind.is_some_and(is_primitive),
    };
    if !allowed {
        return Err(format!(
            "{ANNOTATION} {name} is not on a string, integer or boolean"
        ));
    }
    Ok(HeaderParameter {
        header: format!("mcp-param-{}", token.to_ascii_lowercase()),
        path: path.iter().map(|&key| key.to_owned()).collect(),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn any_text_survives_a_header() {
        for text in [
            "plain",
            "",
            " edge ",
            "two\nlines",
            "Zürich",
            "=?base64?x?=",
        ] {
            let value = encode(text);
            assert!(value.is_ascii() && !value.contains('\n') && value.trim() == value);
            assert_eq!(decode(value.as_bytes()).unwrap(), text);
        }
        assert_eq!(encode("plain"), "plain");
        assert_eq!(decode(b"=?base64?!?="), None);
        assert_eq!(decode("é".as_bytes()), None);
    }

    #[test]
    fn annotations_count_only_along_properties() {
        let marked = json!({"type": "string", "x-mcp-header": "Zone"});
        let nested = json!({"properties": {"at": {"properties": {"zone": marked}}}});
        let expected = HeaderParameter {
            header: "mcp-param-zone".into(),
            path: vec!["at".into(), "zone".into()],
        };
        assert_eq!(header_parameters(&nested), Ok(vec![expected]));
        for forbidden in [
            json!({"properties": {"all": {"items": marked}}}),
            json!({"properties": {"a": marked, "b": marked}}),
            json!({"properties": {"a": {"type": "number", "x-mcp-header": "A"}}}),
            json!({"properties": {"a": {"type": "string", "x-mcp-header": "A B"}}}),
        ] {
            assert!(header_parameters(&forbidden).is_err(), "{forbidden}");
        }
    }
}
