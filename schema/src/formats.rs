//! What the values of `format` that schemars writes stand for.

use serde_json::{Value, json};

/// The range of the Rust integer that schemars gives the format `name`.
///
/// The top of `u128` is given as that of `i128`.
pub fn integer_range(name: &str) -> Option<(i128, i128)> {
    Some(match name {
        "int8" => (i8::MIN.into(), i8::MAX.into()),
        "int16" => (i16::MIN.into(), i16::MAX.into()),
        "int32" => (i32::MIN.into(), i32::MAX.into()),
        "int64" | "int" => (i64::MIN.into(), i64::MAX.into()),
        "int128" => (i128::MIN, i128::MAX),
        "uint8" => (0, u8::MAX.into()),
        "uint16" => (0, u16::MAX.into()),
        "uint32" => (0, u32::MAX.into()),
        "uint64" | "uint" => (0, u64::MAX.into()),
        "uint128" => (0, i128::MAX),
        _ => return None,
    })
}

/// A string of the format `name`.
pub fn example(name: &str) -> Option<&'static str> {
    Some(match name {
        "date-time" => "2027-01-04T10:00:00Z",
        "partial-date-time" => "2027-01-04T10:00:00",
        "date" => "2027-01-04",
        "time" => "10:00:00Z",
        "partial-time" => "10:00:00",
        "duration" => "PT1H30M",
        "uuid" => "123e4567-e89b-42d3-a456-426614174000",
        "email" => "name@example.com",
        "hostname" => "example.com",
        "uri" => "https://example.com/page",
        "ip" | "ipv4" => "192.0.2.1",
        "ipv6" => "2001:db8::1",
        _ => return None,
    })
}

/// A schema for strings of the format `name`, in keywords that validators know.
pub fn as_schema(name: &str) -> Value {
    match name {
        "partial-date-time" => json!({ "pattern": r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?$" }),
        "partial-time" => json!({ "pattern": r"^\d\d:\d\d:\d\d(\.\d+)?$" }),
        "ip" => json!({ "anyOf": [{ "format": "ipv4" }, { "format": "ipv6" }] }),
        _ => json!({ "format": name }),
    }
}
