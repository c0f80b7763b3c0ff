//! Turns an RFC 6570 template into the pattern that recognises its expansions.
//!
//! The RFC defines expansion only, so how a URI is read back is our decision.

use iri_string::template::UriTemplateStr;
use syn::{Error, LitStr};

pub struct Template {
    /// A regular expression for each `{…}`, with a group for each variable outside the query.
    pub groups: Vec<String>,
    /// What stands before the query's variables.
    pub query_opener: char,
    pub variables: Vec<Variable>,
}

pub struct Variable {
    pub name: String,
    pub extent: Extent,
    /// What stands between the items of an exploded list.
    pub separator: Option<char>,
}

/// What a value may be, as the runtime's enum of this name says.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Extent {
    Segment,
    RelativePath,
    AnyPath,
    Query,
}

impl Template {
    pub fn parse(uri: &LitStr) -> syn::Result<Self> {
        let text = uri.value();
        let has_scheme = text
            .split_once(':')
            .is_some_and(|(scheme, _)| !scheme.is_empty() && !scheme.contains(['{', '/']));
        if UriTemplateStr::new(&text).is_err() || !has_scheme {
            return Err(Error::new_spanned(
                uri,
                "not a URI or RFC 6570 template; write it like \"notes://{id}\"",
            ));
        }
        let mut template = Self {
            groups: Vec::new(),
            // `{&x}` goes on with a query that the fixed text has opened.
            query_opener: if text.contains("{?") { '?' } else { '&' },
            variables: Vec::new(),
        };
        let pieces = Vec::from_iter(text.split(['{', '}']));
        for (index, piece) in pieces.iter().enumerate() {
            let added = match index % 2 {
                1 => template.add_expression(piece, pieces[index - 1], &pieces[index + 1..]),
                _ if template.has_query() && !piece.is_empty() => Err(QUERY_LAST.into()),
                _ => Ok(()),
            };
            added.map_err(|message| Error::new_spanned(uri, message))?;
        }
        Ok(template)
    }

    fn has_query(&self) -> bool {
        self.variables
            .iter()
            .any(|variable| variable.extent == Extent::Query)
    }

    /// `preceding` is the fixed text before it, and `following` all the pieces after it.
    fn add_expression(
        &mut self,
        expression: &str,
        preceding: &str,
        following: &[&str],
    ) -> Result<(), String> {
        let operator = expression
            .chars()
            .next()
            .filter(|first| "+#./;?&".contains(*first));
        let in_query = matches!(operator, Some('?' | '&'));
        if self.has_query() && !in_query {
            return Err(QUERY_LAST.into());
        }
        let specs = &expression[usize::from(operator.is_some())..];
        let next = following.get(1).filter(|_| following[0].is_empty());
        let follows_variable = preceding.is_empty();
        let mut groups = String::new();
        for (index, spec) in specs.split(',').enumerate() {
            let exploded = spec.ends_with('*');
            let name = spec.split([':', '*']).next().unwrap_or(spec);
            if self.variables.iter().any(|variable| variable.name == name) {
                return Err(format!("`{name}` stands twice in the template; rename one"));
            }
            let (separator, group) = match (operator, index, exploded) {
                (Some('?' | '&'), ..) => ('&', String::new()),
                (Some('/'), _, true) => ('/', "(?:/([^?#]+))?".into()),
                (Some('/'), ..) => ('/', "(?:/([^/?#]+))?".into()),
                (Some('.'), _, true) => ('.', r"(?:\.([^/?#]+))?".into()),
                (Some('.'), ..) => ('.', r"(?:\.([^/?#.]+))?".into()),
                (Some(';'), _, true) => {
                    return Err(
                        "an exploded `;` variable cannot be read back; remove the `*`".into(),
                    );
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
            self.variables.push(Variable {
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
        self.groups.push(groups);
        Ok(())
    }
}

const QUERY_LAST: &str = "only more query variables can follow `{?…}`; move it to the end";
