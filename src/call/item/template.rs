//! Reads the variables of an RFC 6570 template back out of a URI.
//!
//! The RFC defines expansion only, so how a URI is read back is our decision.

use std::borrow::Cow;

use percent_encoding::percent_decode_str;
use regex::Regex;

use crate::wire::json::JsonBuffer;
use crate::wire::uri;

pub(crate) struct Template {
    /// Recognises the [normalised](uri::normalise) expansions.
    pattern: Regex,
    variables: Vec<Variable>,
}

struct Variable {
    name: String,
    extent: Extent,
    /// What stands between the items of an exploded list.
    separator: Option<char>,
}

/// What a variable's value may be.
#[derive(Clone, Copy, PartialEq)]
enum Extent {
    /// One name in a folder.
    Segment,
    RelativePath,
    /// The template leaves room for a slash at its start.
    AnyPath,
    Query,
}

impl Template {
    /// `None` for a fixed URI.
    pub fn parse(text: &str) -> Result<Option<Self>, String> {
        let braces = String::from_iter(text.matches(['{', '}']));
        let are_paired = braces.as_bytes().chunks(2).all(|pair| pair == b"{}");
        let scheme = text.split_once(':').map_or("", |(scheme, _)| scheme);
        if !are_paired || scheme.is_empty() || scheme.contains(['{', '/']) {
            return Err(format!(
                "{text:?} is not a URI or RFC 6570 template; write it like \"notes://{{id}}\""
            ));
        }
        let text = uri::normalise(text);
        let (pieces, host) = (Vec::from_iter(text.split(['{', '}'])), uri::host(&text));
        let (mut pattern, mut offset, mut variables) =
            (String::from("^"), 0, Vec::<Variable>::new());
        let has_query =
            |variables: &[Variable]| variables.iter().any(|it| it.extent == Extent::Query);
        for (index, piece) in pieces.iter().enumerate() {
            let is_expression = index % 2 == 1;
            if has_query(&variables)
                && !piece.is_empty()
                && !(is_expression && piece.starts_with(['?', '&']))
            {
                return Err(
                    "only more query variables can follow `{?…}`; move it to the end".into(),
                );
            } else if is_expression {
                let (preceding, following) = (pieces[index - 1], &pieces[index + 1..]);
                pattern += &expression_pattern(&mut variables, piece, preceding, following)?;
            }
            for (at, letter) in piece.char_indices().filter(|_| !is_expression) {
                pattern += &match letter.is_ascii_alphabetic() && host.contains(&(offset + at)) {
                    true => format!(
                        "[{}{}]",
                        letter.to_ascii_lowercase(),
                        letter.to_ascii_uppercase()
                    ),
                    false => regex::escape(letter.encode_utf8(&mut [0; 4])),
                };
            }
            offset += piece.len() + 1;
        }
        if variables.is_empty() {
            return Ok(None);
        } else if has_query(&variables) {
            // `{&x}` goes on with a query that the fixed text has opened.
            pattern += if text.contains("{?") {
                r"(?:\?([^#]*))?"
            } else {
                "(?:&([^#]*))?"
            };
        }
        let pattern = Regex::new(&(pattern + "$")).map_err(|error| error.to_string())?;
        Ok(Some(Self { pattern, variables }))
    }

    /// The variables of a normalised URI as the JSON text of an argument object. `None` if the URI is
    /// not one of this template's.
    pub fn read(&self, uri: &str) -> Option<String> {
        let captures = self.pattern.captures(uri)?;
        let mut groups = captures.iter().skip(1).map(|it| Some(it?.as_str()));
        let mut values = Vec::new();
        let variables = || self.variables.iter();
        for variable in variables().filter(|it| it.extent != Extent::Query) {
            let Some(text) = groups.next()? else { continue };
            for part in text.split(|c| Some(c) == variable.separator) {
                let part =
                    decode(part).filter(|decoded| variable.is_safe_to_join(part, decoded))?;
                values.push((&*variable.name, part));
            }
        }
        let query = groups.next().flatten().unwrap_or_default();
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (name, text) = pair.split_once('=').unwrap_or((pair, ""));
            let variable = variables().find(|it| it.extent == Extent::Query && it.name == name)?;
            let text =
                decode(text).filter(|text| !uri.starts_with("file:") || !leaves_folder(text))?;
            values.push((&*variable.name, text));
        }
        let mut arguments = Vec::with_capacity(256);
        arguments.put("{");
        for variable in &self.variables {
            let own = values.iter().filter(|(name, _)| *name == variable.name);
            variable.write(own.map(|(_, value)| &**value), &mut arguments)?;
        }
        Some(arguments.close(b'}').as_json().into())
    }
}

/// Returns the pattern of one `{…}`, with a group for each variable outside the query.
///
/// `preceding` is the fixed text before it, and `following` all the pieces after it.
fn expression_pattern(
    variables: &mut Vec<Variable>,
    expression: &str,
    preceding: &str,
    following: &[&str],
) -> Result<String, String> {
    let operator = expression
        .chars()
        .next()
        .filter(|first| "+#./;?&".contains(*first));
    let specs = &expression[usize::from(operator.is_some())..];
    let next = following.get(1).filter(|_| following[0].is_empty());
    let follows_variable = preceding.is_empty();
    let mut groups = String::new();
    for (index, spec) in specs.split(',').enumerate() {
        let exploded = spec.ends_with('*');
        let name = spec.split([':', '*']).next().unwrap_or(spec);
        if variables.iter().any(|variable| variable.name == name) {
            return Err(format!("`{name}` stands twice in the template; rename one"));
        }
        let (separator, group) = match (operator, index, exploded) {
            (Some('?' | '&'), ..) => ('&', String::new()),
            (Some('/'), _, true) => ('/', "(?:/([^?#]+))?".into()),
            (Some('/'), ..) => ('/', "(?:/([^/?#]+))?".into()),
            (Some('.'), _, true) => ('.', r"(?:\.([^/?#]+))?".into()),
            (Some('.'), ..) => ('.', r"(?:\.([^/?#.]+))?".into()),
            (Some(';'), _, true) => {
                return Err("an exploded `;` variable cannot be read back; remove the `*`".into());
            }
            (Some(';'), ..) => (
                ';',
                format!(r"(?:;{}(?:=|\b)([^;/?#]*))?", name.replace('.', r"\.")),
            ),
            (Some('#'), 0, _) => (',', "(?:#(.*?))?".into()),
            // What ends the variable before it starts this one, which may also be empty.
            (Some('+'), 0, _) if follows_variable => (',', "((?:[/?#].*?)?)".into()),
            // In `docs://help{+path}` the slash ends the fixed text, and is no part of the value.
            (Some('+'), 0, _) if preceding.ends_with(char::is_alphanumeric) => {
                (',', "/(.+?)".into())
            }
            (Some('+'), 0, _) => (',', "(.+?)".into()),
            (Some(_), ..) => (',', "(?:,(.*?))?".into()),
            (None, 0, _) => match spec.split_once(':').filter(|_| next.is_some()) {
                // With no text between two variables, only the length tells where one ends.
                Some((_, length)) => (',', format!("((?:%..|[^/?#%]){{1,{length}}})")),
                None => (',', "([^/?#]+?)".into()),
            },
            (None, ..) => (',', "(?:,([^/?#]*?))?".into()),
        };
        groups.push_str(&group);
        let opens_path = follows_variable || ["file:", "file://"].contains(&preceding);
        variables.push(Variable {
            name: name.to_owned(),
            extent: match operator {
                Some('?' | '&') => Extent::Query,
                Some('+') if opens_path && index == 0 => Extent::AnyPath,
                Some('+' | '#') => Extent::RelativePath,
                _ => Extent::Segment,
            },
            separator: exploded.then_some(separator),
        });
    }
    Ok(groups)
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
        out.put_key(&self.name);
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
