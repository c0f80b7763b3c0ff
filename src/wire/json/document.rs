//! JSON text with an index of where its arrays and objects end, so that no level is scanned twice.

use std::borrow::Cow;

use serde::Deserialize;
use serde::de::{Error, IgnoredAny};

use super::nesting::after_string;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum JsonType {
    Null,
    Boolean,
    Number,
    String,
    Array,
    Object,
}

pub(crate) struct Document<'t> {
    text: &'t str,
    /// One for each array and object, in the order in which they open.
    extents: Vec<Extent>,
    depth: usize,
    values: usize,
}

#[derive(Clone, Copy, Default)]
struct Extent {
    /// The offset after the closing bracket.
    end: u32,
    /// The index of the first array or object after this one.
    next: u32,
}

/// One value of a [`Document`].
#[derive(Clone, Copy)]
pub(crate) struct JsonRef<'d> {
    document: &'d Document<'d>,
    start: u32,
    end: u32,
    /// The index of its extent, if it has one.
    index: u32,
}

impl<'t> Document<'t> {
    /// serde_json checks the syntax, so that the rest of this file need not.
    pub fn new(text: &'t str) -> serde_json::Result<Self> {
        serde_json::from_str::<IgnoredAny>(text)?;
        u32::try_from(text.len()).map_err(|_| serde_json::Error::custom("it is over 4 GiB"))?;
        let text = text.trim_ascii();
        let (mut extents, mut open, mut depth) = (Vec::new(), Vec::new(), 0);
        let (mut rest, mut commas) = (text.as_bytes(), 0);
        while let [byte, after @ ..] = rest {
            rest = after;
            match byte {
                b'"' => rest = after_string(rest),
                b',' => commas += 1,
                b'[' | b'{' => {
                    open.push(extents.len() as u32);
                    extents.push(Extent::default());
                    depth = depth.max(open.len());
                }
                b']' | b'}' => {
                    let index = open.pop().unwrap_or_default() as usize;
                    extents[index] = Extent {
                        end: (text.len() - rest.len()) as u32,
                        next: extents.len() as u32,
                    };
                }
                _ => {}
            }
        }
        Ok(Self {
            text,
            values: 1 + commas + extents.len(),
            extents,
            depth,
        })
    }

    /// How many values it holds, with an empty array or object counted twice.
    pub fn values(&self) -> usize {
        self.values
    }

    pub fn root(&self) -> JsonRef<'_> {
        JsonRef {
            document: self,
            start: 0,
            end: self.text.len() as u32,
            index: 0,
        }
    }
}

impl<'d> JsonRef<'d> {
    pub fn text(self) -> &'d str {
        &self.document.text[self.start as usize..self.end as usize]
    }

    /// Where it starts in its document.
    pub fn offset(self) -> u32 {
        self.start
    }

    /// How deep the whole of its document nests.
    pub fn document_depth(self) -> usize {
        self.document.depth
    }

    pub fn json_type(self) -> JsonType {
        match self.document.text.as_bytes()[self.start as usize] {
            b'{' => JsonType::Object,
            b'[' => JsonType::Array,
            b'"' => JsonType::String,
            b't' | b'f' => JsonType::Boolean,
            b'n' => JsonType::Null,
            _ => JsonType::Number,
        }
    }

    pub fn is_container(self) -> bool {
        self.json_type() >= JsonType::Array
    }

    /// A string's characters. Half of a surrogate pair is an error, as is any other type.
    pub fn string(self) -> serde_json::Result<Cow<'d, str>> {
        #[derive(Deserialize)]
        struct Borrowed<'a>(#[serde(borrow)] Cow<'a, str>);

        let text = self.text();
        match text.strip_prefix('"') {
            Some(plain) if !plain.contains('\\') => Ok(plain[..plain.len() - 1].into()),
            _ => serde_json::from_str(text).map(|Borrowed(string)| string),
        }
    }

    /// A string's characters, or else the JSON text.
    pub fn string_or_text(self) -> Cow<'d, str> {
        self.string().unwrap_or(self.text().into())
    }

    /// The items of an array, or the keys and values of an object in turn.
    pub fn children(self) -> Children<'d> {
        Children {
            document: self.document,
            offset: if self.is_container() {
                self.start + 1
            } else {
                self.end
            },
            end: self.end,
            index: self.index + 1,
        }
    }

    /// The members of an object, in order and with any duplicates.
    pub fn members(self) -> Members<'d> {
        let mut children = self.children();
        if self.json_type() != JsonType::Object {
            children.offset = self.end;
        }
        Members(children)
    }

    /// The last member of that name, which is the one that counts for most parsers.
    pub fn get(self, name: &str) -> Option<Self> {
        let named = self.members().filter(|(key, _)| key == name);
        named.last().map(|(_, value)| value)
    }
}

#[derive(Clone)]
pub(crate) struct Children<'d> {
    document: &'d Document<'d>,
    offset: u32,
    end: u32,
    index: u32,
}

impl<'d> Iterator for Children<'d> {
    type Item = JsonRef<'d>;

    fn next(&mut self) -> Option<JsonRef<'d>> {
        let is_gap = |byte: &u8| matches!(byte, b',' | b':' | b']' | b'}' | ..=b' ');
        let bytes = &self.document.text.as_bytes()[..self.end as usize];
        let gap = bytes[self.offset as usize..]
            .iter()
            .position(|byte| !is_gap(byte))?;
        let (start, index) = (self.offset + gap as u32, self.index);
        let rest = &bytes[start as usize..];
        self.offset = match rest[0] {
            b'[' | b'{' => {
                let extent = self.document.extents[index as usize];
                self.index = extent.next;
                extent.end
            }
            b'"' => self.end - after_string(&rest[1..]).len() as u32,
            _ => start + rest.iter().position(is_gap)? as u32,
        };
        Some(JsonRef {
            document: self.document,
            start,
            end: self.offset,
            index,
        })
    }
}

#[derive(Clone)]
pub(crate) struct Members<'d>(Children<'d>);

impl<'d> Members<'d> {
    /// The next key as it was written, and its value.
    pub fn next_written(&mut self) -> Option<(JsonRef<'d>, JsonRef<'d>)> {
        self.0.next().zip(self.0.next())
    }
}

impl<'d> Iterator for Members<'d> {
    type Item = (Cow<'d, str>, JsonRef<'d>);

    fn next(&mut self) -> Option<Self::Item> {
        let (key, value) = self.next_written()?;
        Some((key.string_or_text(), value))
    }
}

#[cfg(test)]
#[test]
fn every_value_is_found_whatever_the_spacing() {
    use serde_json::{Value, json};

    fn rebuilt(value: JsonRef<'_>) -> Value {
        match value.json_type() {
            JsonType::Array => value.children().map(rebuilt).collect(),
            JsonType::Object => value.members().map(|(k, v)| (k, rebuilt(v))).collect(),
            _ => value.text().parse().unwrap(),
        }
    }
    let value = json!({"a\"]": [[], {}, [[1], "}\\"], -2.5e-3], "": {"b": null}, "é": true});
    for text in [value.to_string(), format!(" {value:#}\r\n")] {
        let document = Document::new(&text).unwrap();
        assert_eq!(
            (rebuilt(document.root()), document.root().document_depth()),
            (value.clone(), 4)
        );
    }
}
