//! Reads the variables of a resource template back out of a URI.

use std::borrow::Cow;

use percent_encoding::percent_decode_str;
use regex::Regex;

use crate::engine::reply::JsonBuffer;

pub struct Template {
    /// Has a group for each variable outside the query, then one for the whole query.
    pub pattern: &'static str,
    pub variables: &'static [Variable],
}

pub struct Variable {
    pub name: &'static str,
    pub in_query: bool,
    /// What stands between the items of an exploded list.
    pub separator: Option<char>,
    pub may_be_absolute: bool,
}

impl Template {
    /// The variables as the JSON text of an argument object. `None` if the URI is not one of this template's.
    pub(crate) fn read(&self, pattern: &Regex, uri: &str) -> Option<String> {
        let captures = pattern.captures(uri)?;
        let mut groups = captures
            .iter()
            .skip(1)
            .map(|group| group.map(|group| group.as_str()));
        let mut values = Vec::new();
        for variable in self.variables.iter().filter(|variable| !variable.in_query) {
            let Some(text) = groups.next()? else { continue };
            for part in text.split(|c| Some(c) == variable.separator) {
                let part = decode(part).filter(|part| variable.stays_in_place(part))?;
                values.push((variable.name, part));
            }
        }
        let query = groups.next().flatten().unwrap_or_default();
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (name, text) = pair.split_once('=').unwrap_or((pair, ""));
            let variable = self
                .variables
                .iter()
                .find(|variable| variable.in_query && variable.name == name)?;
            let text = decode(text)
                .filter(|text| !uri.starts_with("file:") || variable.stays_in_place(text))?;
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

impl Variable {
    /// Whether the value stays under a folder that it is joined to.
    fn stays_in_place(&self, value: &str) -> bool {
        let is_absolute = value.starts_with(['/', '\\'])
            || matches!(value.as_bytes(), [_, b':', b'/' | b'\\', ..])
            // On Windows, `C:x` leaves the folder too.
            || (cfg!(windows) && matches!(value.as_bytes(), [_, b':', ..]));
        let climbs = value.split(['/', '\\']).any(|segment| segment == "..");
        !climbs && !value.contains('\0') && (self.may_be_absolute || !is_absolute)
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
