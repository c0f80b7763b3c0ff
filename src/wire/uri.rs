//! Resource URIs that RFC 3986 calls equivalent.

use std::borrow::Cow;
use std::ops::Range;

use fluent_uri::Uri;

/// The same for equivalent URIs.
pub(crate) fn key(uri: &str) -> String {
    let uri = normalise(uri);
    Uri::parse(&*uri).map_or_else(|_| uri.to_string(), |uri| uri.normalize().into_string())
}

/// Normalises a URI or template as far as that leaves what a variable may hold: the host keeps its
/// case, and `..` stays so that it can be refused.
pub(crate) fn normalise(uri: &str) -> Cow<'_, str> {
    let (scheme, rest) = uri.split_at(uri.find(':').unwrap_or(0));
    let default_port = match &*scheme.to_ascii_lowercase() {
        "http" => ":80",
        "https" => ":443",
        _ => ":",
    };
    let is_plain = |byte: u8| byte.is_ascii() && byte != b'%';
    let has_port = || uri[host(uri)].ends_with(default_port);
    if !scheme.contains(char::is_uppercase)
        && rest.bytes().all(is_plain)
        && !rest.contains("/./")
        && !has_port()
    {
        return uri.into();
    }
    let mut out = scheme.to_ascii_lowercase();
    let mut bytes = rest.bytes();
    while let Some(byte) = bytes.next() {
        let mut after = bytes.clone();
        let mut digit = || char::from(after.next()?).to_digit(16);
        let escaped = (byte == b'%')
            .then(|| Some(digit()? * 16 + digit()?))
            .flatten();
        if escaped.is_some() {
            bytes = after;
        }
        match escaped.map_or(byte, |escaped| escaped as u8) {
            plain if plain.is_ascii_alphanumeric() || b"-._~".contains(&plain) => {
                out.push(plain.into())
            }
            plain if escaped.is_none() && plain.is_ascii() => out.push(plain.into()),
            other => out.push_str(percent_encoding::percent_encode_byte(other)),
        }
    }
    let authority = host(&out);
    let path = authority.end..out.find(['?', '#']).unwrap_or(out.len()).max(authority.end);
    let mut segments = Vec::from_iter(out[path.clone()].split('/'));
    let last = segments.pop();
    segments.retain(|segment| *segment != ".");
    segments.extend(last);
    let before = &out[..authority.end];
    let before = before
        .strip_suffix(default_port)
        .filter(|_| !authority.is_empty())
        .unwrap_or(before);
    [before, &segments.join("/"), &out[path.end..]]
        .concat()
        .into()
}

/// Where the host and port are in a URI or template.
pub(crate) fn host(uri: &str) -> Range<usize> {
    let after_scheme = uri.find(':').map_or(0, |colon| colon + 1);
    let Some(rest) = uri[after_scheme..].strip_prefix("//") else {
        return after_scheme..after_scheme;
    };
    let ends = ["/", "?", "#", "{+"].map(|end| rest.find(end).unwrap_or(rest.len()));
    let authority = &rest[..ends.into_iter().min().unwrap_or_default()];
    let start = after_scheme + 2;
    start + authority.rfind('@').map_or(0, |at| at + 1)..start + authority.len()
}
