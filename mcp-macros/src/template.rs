//! Checks an RFC 6570 template at compile time, and finds its variables.

use iri_string::template::UriTemplateStr;
use syn::{Error, LitStr};

pub struct Template {
    pub variables: Vec<String>,
}

impl Template {
    pub fn parse(uri: &LitStr) -> syn::Result<Self> {
        let (text, mut variables, mut has_query) = (uri.value(), Vec::new(), false);
        let refuse = |message: &str| Err(Error::new_spanned(uri, message));
        let scheme = text.split_once(':').map_or("", |(scheme, _)| scheme);
        if UriTemplateStr::new(&text).is_err() || scheme.is_empty() || scheme.contains(['{', '/']) {
            return refuse("not a URI or RFC 6570 template; write it like \"notes://{id}\"");
        }
        for (index, piece) in text
            .split(['{', '}'])
            .enumerate()
            .filter(|it| !it.1.is_empty())
        {
            let is_query = index % 2 == 1 && piece.starts_with(['?', '&']);
            if std::mem::replace(&mut has_query, is_query) && !is_query {
                return refuse("only more query variables can follow `{?…}`; move it to the end");
            }
            let specs = piece.trim_start_matches(|first| "+#./;?&".contains(first));
            for spec in specs.split(',').filter(|_| index % 2 == 1) {
                let name = spec.split([':', '*']).next().unwrap_or(spec).to_owned();
                if variables.contains(&name) {
                    return refuse(&format!(
                        "`{name}` stands twice in the template; rename one"
                    ));
                } else if piece.starts_with(';') && spec.ends_with('*') {
                    return refuse("an exploded `;` variable cannot be read back; remove the `*`");
                }
                variables.push(name);
            }
        }
        Ok(Self { variables })
    }
}
