//! Reads the variables of a resource template back out of a URI.

use std::borrow::Cow;

use percent_encoding::percent_decode_str;
use regex::Regex;

use crate::engine::reply::JsonBuffer;
use crate::protocol::uri;

pub struct Template {
    /// A regular expression for each `{…}`, with a group for each variable outside the query.
    pub groups: &'static [&'static str],
    /// What stands before the query's variables.
    pub query_opener: char,
    pub variables: &'static [Variable],
}

pub struct Variable {
    pub name: &'static str,
    pub extent: Extent,
    /// What stands between the items of an exploded list.
    pub separator: Option<char>,
}

/// What a variable's value may be.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    /// One name in a folder.
    Segment,
    RelativePath,
    /// The template leaves room for a slash at its start.
    AnyPath,
    Query,
}

impl Template {
    /// What recognises the [normalised](uri::normalise) expansions of `template`.
    pub(crate) fn pattern(&self, template: &str) -> Result<Regex, regex::Error> {
        let (template, mut groups) = (uri::normalise(template), self.groups.iter());
        let (mut pattern, mut offset) = (String::from("^"), 0);
        let host = uri::host(&template);
        for (index, piece) in template.split(['{', '}']).enumerate() {
            if index % 2 == 1 {
                pattern.extend(groups.next().copied());
            }
            for (at, character) in piece.char_indices().filter(|_| index % 2 == 0) {
                match character.is_ascii_alphabetic() && host.contains(&(offset + at)) {
                    true => pattern.extend([
                        '[',
                        character.to_ascii_lowercase(),
                        character.to_ascii_uppercase(),
                        ']',
                    ]),
                    false => pattern.push_str(&regex::escape(character.encode_utf8(&mut [0; 4]))),
                }
            }
            offset += piece.len() + 1;
        }
        if self
            .variables
            .iter()
            .any(|variable| variable.extent == Extent::Query)
        {
            pattern.push_str(&format!("(?:[{}]([^#]*))?", self.query_opener));
        }
        Regex::new(&(pattern + "$"))
    }

    /// The variables of a normalised URI as the JSON text of an argument object. `None` if the URI is
    /// not one of this template's.
    pub(crate) fn read(&self, pattern: &Regex, uri: &str) -> Option<String> {
        let captures = pattern.captures(uri)?;
        let mut groups = captures
            .iter()
            .skip(1)
            .map(|group| group.map(|group| group.as_str()));
        let mut values = Vec::new();
        for variable in self
            .variables
            .iter()
            .filter(|variable| variable.extent != Extent::Query)
        {
            let Some(text) = groups.next()? else { continue };
            for part in text.split(|c| Some(c) == variable.separator) {
                let part =
                    decode(part).filter(|decoded| variable.is_safe_to_join(part, decoded))?;
                values.push((variable.name, part));
            }
        }
        let query = groups.next().flatten().unwrap_or_default();
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (name, text) = pair.split_once('=').unwrap_or((pair, ""));
            let variable = self
                .variables
                .iter()
                .find(|variable| variable.extent == Extent::Query && variable.name == name)?;
            let text =
                decode(text).filter(|text| !uri.starts_with("file:") || !leaves_folder(text))?;
            values.push((variable.name, text));
        }
        let mut arguments = Vec::with_capacity(256);
        arguments.put("{");
        for variable in self.variables {
            let own = values.iter().filter(|(name, _)| *name == variable.name);
            variable.write(own.map(|(_, value)| &**value), &mut arguments)?;
        }
        Some(arguments.close(b'}').as_json().into())
    }
}

fn decode(text: &str) -> Option<Cow<'_, str>> {
    percent_decode_str(text).decode_utf8().ok()
}

fn leaves_folder(value: &str) -> bool {
    value.contains('\0') || value.split(['/', '\\']).any(|segment| segment == "..")
}

impl Variable {
    /// Whether a file system reads the value as the same segments that chose this template.
    fn is_safe_to_join(&self, written: &str, value: &str) -> bool {
        let is_absolute = value.starts_with('/')
            || matches!(value.as_bytes(), [_, b':', b'/', ..])
            // On Windows, `C:x` leaves the folder too.
            || (cfg!(windows) && matches!(value.as_bytes(), [_, b':', ..]));
        let hides_slash = value.contains('\\') || written.contains("%2F");
        // A URL as the value keeps the two slashes after its scheme.
        let skips_segment = value.split('/').any(|segment| segment == ".")
            || value
                .match_indices("//")
                .any(|(at, _)| !value[..at].ends_with(':'));
        !(leaves_folder(value) || hides_slash || skips_segment)
            && (self.extent == Extent::AnyPath || !is_absolute)
    }

    /// `None` if a single value comes twice.
    fn write<'v>(
        &self,
        mut values: impl Iterator<Item = &'v str>,
        out: &mut Vec<u8>,
    ) -> Option<()> {
        let Some(first) = values.next() else {
            return Some(());
        };
        out.put_key(self.name);
        if self.separator.is_none() {
            out.put_string(first).put(",");
            return values.next().is_none().then_some(());
        }
        out.put("[").put_string(first);
        values
            .fold(out, |out, value| out.put(",").put_string(value))
            .put("],");
        Some(())
    }
}
