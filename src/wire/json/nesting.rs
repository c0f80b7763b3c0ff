//! The limit on nesting, which must hold for the parts of a message that nobody parses too.

/// Whether arrays and objects in well-formed JSON nest deeper than `limit`.
pub(crate) fn exceeds(json: &[u8], limit: usize) -> bool {
    if memchr::memchr2_iter(b'[', b'{', json).nth(limit).is_none() {
        return false;
    }
    let (mut depth, mut rest) = (0_usize, json);
    while let [byte, after @ ..] = rest {
        rest = after;
        match byte {
            b'[' | b'{' if depth == limit => return true,
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            b'"' => rest = after_string(rest),
            _ => {}
        }
    }
    false
}

pub(super) fn after_string(mut rest: &[u8]) -> &[u8] {
    loop {
        // Most strings end before a vector search has warmed up.
        let near = rest.iter().take(16).position(|&byte| byte == b'"');
        let Some(quote) = near.or_else(|| memchr::memchr(b'"', rest)) else {
            return &[];
        };
        let backslashes = rest[..quote]
            .iter()
            .rev()
            .take_while(|&&byte| byte == b'\\')
            .count();
        rest = &rest[quote + 1..];
        if backslashes % 2 == 0 {
            return rest;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::exceeds;

    #[test]
    fn brackets_in_strings_neither_count_nor_hide_depth() {
        assert!(!exceeds(br#"[["[[[[\"[[[["],[1],{"a":"\\"}]"#, 2));
        assert!(exceeds(br#"["]]]]\\",[[1]]]"#, 2));
        assert!(!exceeds(b"[[1]]", 2));
        assert!(exceeds(b"[[[1]]]", 2));
    }
}
