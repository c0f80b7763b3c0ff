//! Doc comments as text for a model, without what only rustdoc understands.

use std::borrow::Cow;

use serde_json::Value;

use crate::keywords::Keywords;

/// What may follow the fence of a block that rustdoc takes for Rust.
const RUST_FENCES: [&str; 7] = [
    "",
    "rust",
    "no_run",
    "ignore",
    "should_panic",
    "compile_fail",
    "test_harness",
];

/// schemars reads a doc comment such as `# of rows` as a title. This moves it back to the
/// description.
pub(super) fn restore_number_sign(schema: &mut Keywords) {
    let title = schema.get("title").and_then(Value::as_str);
    let Some(title) = title.filter(|title| title.starts_with("of ")) else {
        return;
    };
    let restored = match schema.get("description").and_then(Value::as_str) {
        Some(rest) => format!("# {title}\n{rest}"),
        None => format!("# {title}"),
    };
    schema.insert("description".into(), restored.into());
    schema.remove("title");
}

/// Removes links to Rust items, and the hidden lines of examples. Links to the web stay.
pub fn plain_text(text: &str) -> Cow<'_, str> {
    if !text.contains('[') && !text.contains("```") {
        return text.into();
    }
    let labels = Vec::from_iter(text.lines().filter_map(item_definition));
    let (mut lines, mut fence) = (Vec::<Cow<'_, str>>::new(), None);
    for line in text.lines() {
        let code = line.trim_start();
        match (code.strip_prefix("```"), fence) {
            (Some(_), Some(_)) => {
                fence = None;
                lines.push(line.into());
            }
            (Some(info), None) => {
                let is_rust =
                    |word: &str| RUST_FENCES.contains(&word) || word.starts_with("edition");
                fence = Some(info.split([',', ' ']).all(is_rust));
                lines.push(line.into());
            }
            (None, Some(true)) if code == "#" || code.starts_with("# ") => {}
            (None, Some(_)) => lines.push(line.into()),
            (None, None) if item_definition(line).is_some() => {}
            (None, None) => lines.push(without_item_links(line, &labels).into()),
        }
    }
    lines.join("\n").trim_end().to_owned().into()
}

/// Whether a link's target names a Rust item, as `crate::Key`, `Self::new()` and `struct@Key` do.
fn is_item_path(target: &str) -> bool {
    let target = target.trim_matches('`');
    let path = target.split_once('@').map_or(target, |(_, path)| path);
    let path = path.split(['#', '<']).next().unwrap_or_default();
    let is_name = |name: &str| {
        name.starts_with(|c: char| c.is_alphabetic() || c == '_')
            && name.chars().all(|c| c.is_alphanumeric() || c == '_')
    };
    path.trim_end_matches(['(', ')', '!'])
        .split("::")
        .all(is_name)
}

/// The label that a line such as `[rules]: crate::Key` defines.
fn item_definition(line: &str) -> Option<&str> {
    let (label, target) = line.trim().strip_prefix('[')?.split_once("]: ")?;
    let is_qualified = target.contains("::") || target.starts_with(char::is_uppercase);
    (is_qualified && is_item_path(target)).then_some(label)
}

fn without_item_links(line: &str, labels: &[&str]) -> String {
    let (mut out, mut rest) = (String::new(), line);
    while let Some(start) = rest.find(['[', '`']) {
        out.push_str(&rest[..start]);
        rest = &rest[start..];
        // Brackets mean nothing in a code span, nor straight after a name, as in `rows[i](x)`.
        let code = rest.strip_prefix('`').and_then(|code| code.find('`'));
        let is_index = out.ends_with(|c: char| c.is_alphanumeric() || c == ']');
        let (shown, after) = match item_link(rest, labels).filter(|_| !is_index) {
            Some(link) => link,
            None => rest.split_at(code.map_or(1, |length| length + 2)),
        };
        out.push_str(shown);
        rest = after;
    }
    out + rest
}

/// The words of the link to a Rust item that `text` starts with, and what follows it.
fn item_link<'t>(text: &'t str, labels: &[&str]) -> Option<(&'t str, &'t str)> {
    let (words, after) = text.strip_prefix('[')?.split_once(']')?;
    // A bare word in brackets is more often prose, as in `[optional]`.
    let is_item = |name: &str| {
        labels.contains(&name)
            || (is_item_path(name) && (name.starts_with('`') || name.contains("::")))
    };
    if let Some(inline) = after.strip_prefix('(') {
        let end = inline.find("())").map(|call| call + 2);
        let end = end
            .filter(|end| is_item_path(&inline[..*end]))
            .or(inline.find(')'))?;
        return is_item_path(&inline[..end]).then(|| (words, &inline[end + 1..]));
    }
    if let Some((label, after)) = after.strip_prefix('[').and_then(|it| it.split_once(']')) {
        return is_item(if label.is_empty() { words } else { label }).then_some((words, after));
    }
    is_item(words).then_some((words, after))
}

#[cfg(test)]
#[test]
fn only_what_is_rustdocs_own_goes() {
    for (written, plain) in [
        ("See [the rules](crate::Key).", "See the rules."),
        (
            "Use [`Key`], [Key::new] or [it](Self::run()).",
            "Use `Key`, Key::new or it.",
        ),
        ("A [key][k] or [k].\n\n[k]: crate::Key", "A key or k."),
        (
            "```\n# use a::b;\n#\nb();\n#[test]\n```",
            "```\nb();\n#[test]\n```",
        ),
    ] {
        assert_eq!(plain_text(written), plain);
    }
    for kept in [
        "See [docs](https://example.com/a) and [more](guide.md).",
        "[optional] In [0, 1], as `[a](b)` or rows[i][j].",
        "```sh\n# a comment\n```",
        "# of rows",
        "An open [ and `",
    ] {
        assert_eq!(plain_text(kept), kept);
    }
}
