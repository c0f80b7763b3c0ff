//! Writes JSON-RPC messages.

use std::fmt::Display;

use serde_json::{Value, json};

use crate::buffers;
use crate::protocol::codes;
use crate::text::clip;

/// What the spec says HTTP answers with. Other transports ignore it.
pub(crate) mod status {
    pub const OK: u16 = 200;
    pub const BAD_REQUEST: u16 = 400;
    pub const FORBIDDEN: u16 = 403;
    pub const NOT_FOUND: u16 = 404;
    pub const TOO_LARGE: u16 = 413;
    pub const TOO_MANY: u16 = 429;
    pub const UNAVAILABLE: u16 = 503;
}

/// Error messages quote the client's text, which can be of any size.
const MESSAGE_CHARS: usize = 4_000;

pub(crate) struct Reply {
    #[cfg_attr(
        not(feature = "http"),
        allow(dead_code, reason = "only HTTP has a status")
    )]
    pub status: u16,
    pub body: Vec<u8>,
}

/// A JSON-RPC error.
#[derive(Debug)]
pub(crate) struct Fault {
    pub code: i64,
    pub message: String,
    pub data: Option<Box<Value>>,
    pub status: u16,
}

impl Fault {
    pub fn new(code: i64, message: impl Display) -> Self {
        Self {
            code,
            message: clip(&message.to_string(), MESSAGE_CHARS).into(),
            data: None,
            status: status::OK,
        }
    }

    /// A request that is refused for its form.
    pub fn malformed(code: i64, message: impl Display) -> Self {
        Self::new(code, message).with_status(status::BAD_REQUEST)
    }

    pub fn invalid_request(cause: impl Display) -> Self {
        Self::malformed(codes::INVALID_REQUEST, format!("Invalid request: {cause}"))
    }

    pub fn invalid_params(cause: impl Display) -> Self {
        Self::new(codes::INVALID_PARAMS, format!("Invalid params: {cause}"))
    }

    pub fn too_large(limit: usize) -> Self {
        Self::invalid_request(format!(
            "the message is over the limit of {limit} bytes (Limits::message_bytes)"
        ))
        .with_status(status::TOO_LARGE)
    }

    pub fn busy(limit: impl Display, what: &str, setting: &str) -> Self {
        let message = format!(
            "Busy: the server is at its limit of {limit} {what} (Limits::{setting}); try again"
        );
        Self::new(codes::BUSY, message).with_status(status::TOO_MANY)
    }

    pub fn lacks_scopes(scopes: &[String]) -> Self {
        let message = format!("Forbidden: this needs the scopes {}", scopes.join(" "));
        Self::new(codes::FORBIDDEN, message)
            .with_status(status::FORBIDDEN)
            .with_data(json!({"requiredScopes": scopes}))
    }

    pub fn with_status(self, status: u16) -> Self {
        Self { status, ..self }
    }

    pub fn with_data(self, data: Value) -> Self {
        Self {
            data: Some(Box::new(data)),
            ..self
        }
    }

    pub fn to_json(&self) -> Value {
        let mut error = json!({"code": self.code, "message": self.message});
        if let Some(data) = &self.data {
            error["data"] = Value::clone(data);
        }
        error
    }

    /// Writes the error response. `id` is JSON text, and is absent if it could not be read.
    pub fn write(&self, id: Option<&str>, out: &mut Vec<u8>) -> u16 {
        out.put(r#"{"jsonrpc":"2.0""#);
        if let Some(id) = id {
            out.put(r#","id":"#).put(id);
        }
        out.put(r#","error":"#).put_value(&self.to_json()).put("}");
        self.status
    }

    pub fn reply(&self, id: Option<&str>) -> Reply {
        let mut body = Vec::new();
        Reply {
            status: self.write(id, &mut body),
            body,
        }
    }
}

/// Writes the response whose result `write_result` writes, or else the one for its fault.
pub(crate) fn respond(
    id: &str,
    out: &mut Vec<u8>,
    write_result: impl FnOnce(&mut Vec<u8>) -> Result<(), Fault>,
) -> u16 {
    let start = out.len();
    out.put(r#"{"jsonrpc":"2.0","id":"#)
        .put(id)
        .put(r#","result":"#);
    match write_result(out) {
        Ok(()) => {
            out.put("}");
            status::OK
        }
        Err(fault) => {
            out.truncate(start);
            fault.write(Some(id), out)
        }
    }
}

pub(crate) fn notification(method: &str, params: &Value) -> Vec<u8> {
    let mut out = open_notification(method);
    out.put_value(params).put("}");
    out
}

/// A notification up to its parameters.
pub(crate) fn open_notification(method: &str) -> Vec<u8> {
    let mut out = Vec::with_capacity(256);
    out.put(r#"{"jsonrpc":"2.0","method":"#)
        .put_string(method)
        .put(r#","params":"#);
    out
}

/// An object that takes its members over, where `json!` would copy them.
pub(crate) fn object<const N: usize>(members: [(&str, Value); N]) -> Value {
    let mut object = serde_json::Map::new();
    // Collecting would sort them into a vector first.
    object.extend(members.map(|(key, value)| (key.to_owned(), value)));
    object.into()
}

/// Appends JSON to a buffer. Strings are escaped with SIMD, which is most of the cost of a large result.
pub(crate) trait JsonBuffer {
    /// Text that is JSON already.
    fn put(&mut self, json: &str) -> &mut Self;
    fn put_string(&mut self, text: &str) -> &mut Self;
    fn put_value(&mut self, value: &Value) -> &mut Self;
    fn put_key(&mut self, key: &str) -> &mut Self {
        self.put_string(key).put(":")
    }
    /// What these methods have written.
    fn as_json(&self) -> &str;
    /// Closes an array or object, in place of the comma after its last member if there is one.
    fn close(&mut self, bracket: u8) -> &mut Self;
}

impl JsonBuffer for Vec<u8> {
    fn put(&mut self, json: &str) -> &mut Self {
        self.extend_from_slice(json.as_bytes());
        self
    }

    fn put_string(&mut self, text: &str) -> &mut Self {
        // The escaper reserves six times its input, so long text goes in pieces.
        const PIECE: usize = 4096;
        if text.len() > PIECE {
            buffers::reserve(self, text.len() + text.len() / 4 + 7 * PIECE);
        }
        let (first, mut rest) = text.split_at(text.floor_char_boundary(PIECE));
        json_escape_simd::escape_into(first, self);
        while !rest.is_empty() {
            let piece;
            (piece, rest) = rest.split_at(rest.floor_char_boundary(PIECE));
            // The piece's opening quote lands on the byte before our closing one, which is then put back.
            let seam = self.len() - 2;
            let covered = self[seam];
            self.truncate(seam);
            json_escape_simd::escape_into(piece, self);
            self[seam] = covered;
        }
        self
    }

    fn put_value(&mut self, value: &Value) -> &mut Self {
        match value {
            Value::String(text) => self.put_string(text),
            Value::Array(items) => items
                .iter()
                .fold(self.put("["), |out, item| out.put_value(item).put(","))
                .close(b']'),
            Value::Object(members) => members
                .iter()
                .fold(self.put("{"), |out, (key, value)| {
                    out.put_key(key).put_value(value).put(",")
                })
                .close(b'}'),
            scalar => {
                serde_json::to_writer(&mut *self, scalar).expect("a vector takes any bytes");
                self
            }
        }
    }

    fn as_json(&self) -> &str {
        simdutf8::basic::from_utf8(self).expect("only text was written")
    }

    fn close(&mut self, bracket: u8) -> &mut Self {
        self.pop_if(|last| *last == b',');
        self.push(bracket);
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_read_back_wherever_a_piece_ends() {
        for padding in 4090..4100 {
            let text = format!("{}é\"\n\\😀\u{1}", "x".repeat(padding)).repeat(3);
            let value = json!({"a,": [text, "", ",", 1.5, null, [], {}]});
            let mut out = Vec::new();
            out.put_value(&value);
            assert_eq!(serde_json::from_slice::<Value>(&out).unwrap(), value);
        }
    }
}
