//! One text for all the ways to write a value.

use super::{JsonBuffer, JsonRef, JsonType, whole_number};

/// Whether `1.0` is the same value as `1`.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Numbers {
    ByValue,
    /// As serde reads them, where only the second is an integer.
    ByType,
}

/// Writes `value` with sorted keys, and one spelling for each string and number.
///
/// Request state is bound to this text, so it must stay as it is. The caller bounds the depth.
pub(crate) fn write_canonical(value: JsonRef<'_>, numbers: Numbers, out: &mut Vec<u8>) {
    let text = value.text();
    match value.json_type() {
        JsonType::Array => {
            out.put("[");
            for item in value.children() {
                write_canonical(item, numbers, out);
                out.put(",");
            }
            out.close(b']');
        }
        JsonType::Object => {
            let mut members = Vec::from_iter(value.members());
            members.sort_by(|a, b| a.0.cmp(&b.0));
            out.put("{");
            for (key, member) in members {
                write_canonical(member, numbers, out.put_key(&key));
                out.put(",");
            }
            out.close(b'}');
        }
        JsonType::String if text.contains('\\') => drop(out.put_string(&value.string_or_text())),
        JsonType::Number => {
            let whole = whole_number(text).filter(|it| numbers == Numbers::ByValue || it == text);
            match (whole, text.parse::<f64>()) {
                (Some(digits), _) => out.extend_from_slice(digits.as_bytes()),
                (None, Ok(double)) if double.is_finite() => drop(out.put_value(&double.into())),
                _ => out.extend_from_slice(text.as_bytes()),
            }
        }
        _ => out.extend_from_slice(text.as_bytes()),
    }
}

#[cfg(test)]
#[test]
fn it_is_the_text_that_released_state_is_bound_to() {
    let text =
        r#"{"b": [1.50, 1e2, -0, 7, -7, 1e21], "\u0061": "\u00e9\/\n", "": {"z": null, "é": {}}}"#;
    let mut out = Vec::new();
    write_canonical(
        super::Document::new(text).unwrap().root(),
        Numbers::ByType,
        &mut out,
    );
    let expected = mcp_lathe_schema::canonical::to_string(&text.parse().unwrap());
    assert_eq!(String::from_utf8(out).unwrap(), expected);
}
