//! The one JSON writer of the runtime.

use serde_json::Value;

use crate::util::buffers;

/// An object that takes its members over, where `json!` would copy them.
pub(crate) fn owned_object<const N: usize>(members: [(&str, Value); N]) -> Value {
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
    use serde_json::json;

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
