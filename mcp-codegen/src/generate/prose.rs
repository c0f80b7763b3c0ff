//! Turns a description into rustdoc that is only ever text: no code block, HTML or broken link.

use super::names;

const WIDTH: usize = 92;

/// The lines of a doc comment. `{@link X}` links to `X` where `is_type` knows it.
pub fn lines(prose: &str, is_type: &dyn Fn(&str) -> bool) -> Vec<String> {
    let visible = |c: char| c == '\n' || !(c.is_control() || is_bidi_control(c));
    let prose = prose.replace(|c| !visible(c), " ");
    let mut lines = Vec::new();
    let mut after_item = false;
    for block in blocks(&prose) {
        let is_item = matches!(block, Block::Item(_));
        if !(lines.is_empty() || is_item && after_item) {
            lines.push(String::new());
        }
        after_item = is_item;
        match block {
            Block::Paragraph(text) => wrap(&inline(&text, is_type), ["", ""], &mut lines),
            Block::Item(text) => wrap(&inline(&text, is_type), ["- ", "  "], &mut lines),
            Block::Code(code) => {
                lines.push("```text".to_owned());
                // Nothing inside may close the block.
                lines.extend(
                    code.iter()
                        .map(|line| line.trim_end().replace("```", "'''")),
                );
                lines.push("```".to_owned());
            }
        }
    }
    lines
}

/// Any text as one inline code span.
pub fn code(text: &str) -> String {
    let escaped = text.escape_debug().to_string().replace("\\\"", "\"");
    match escaped.replace('`', "'").trim() {
        "" => "`\"\"`".to_owned(),
        text => format!("`{text}`"),
    }
}

fn is_bidi_control(c: char) -> bool {
    matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

enum Block<'a> {
    Paragraph(String),
    Item(String),
    Code(Vec<&'a str>),
}

fn blocks(prose: &str) -> Vec<Block<'_>> {
    let is_fence = |line: &str| ["```", "~~~"].iter().any(|it| line.trim().starts_with(it));
    let (mut blocks, mut open) = (Vec::new(), false);
    let mut lines = prose.lines();
    while let Some(line) = lines.next() {
        let text = line.trim();
        let item = text.strip_prefix("- ").or_else(|| text.strip_prefix("* "));
        let is_numbered = text
            .split_once(". ")
            .is_some_and(|it| it.0.parse::<u8>().is_ok());
        match (blocks.last_mut(), item) {
            _ if text.is_empty() => {}
            _ if is_fence(text) => {
                blocks.push(Block::Code(
                    lines.by_ref().take_while(|it| !is_fence(it)).collect(),
                ));
            }
            (_, Some(item)) => blocks.push(Block::Item(item.to_owned())),
            (Some(Block::Paragraph(last) | Block::Item(last)), _) if open && !is_numbered => {
                last.extend([" ", text]);
            }
            _ => blocks.push(Block::Paragraph(text.to_owned())),
        }
        open = !text.is_empty();
    }
    blocks
}

/// Keeps code spans, emphasis and web links, and escapes all other markup.
fn inline(text: &str, is_type: &dyn Fn(&str) -> bool) -> String {
    let mut out = String::new();
    let mut rest = text.trim();
    let digits = rest.len() - rest.trim_start_matches(|c: char| c.is_ascii_digit()).len();
    let markers = if digits > 0 { ".)" } else { "-+#=_" };
    let opens_block = rest[digits..].starts_with(|c| markers.contains(c));
    if opens_block || rest.starts_with("* ") || rest.trim_matches(['*', ' ']).is_empty() {
        out.extend([&rest[..digits], "\\"]);
        rest = &rest[digits..];
    }
    while let Some(first) = rest.chars().next() {
        if let Some((markup, after)) = markup(rest, is_type) {
            // Two code spans that touch would read as other delimiters.
            out.extend(out.ends_with('`').then_some(' '));
            out.push_str(&markup);
            rest = after;
            continue;
        }
        out.extend("\\`[]<>~|".contains(first).then_some('\\'));
        out.push(first);
        rest = &rest[first.len_utf8()..];
    }
    out
}

/// The safe form of the markup that `text` starts with, and what follows it.
fn markup<'a>(text: &'a str, is_type: &dyn Fn(&str) -> bool) -> Option<(String, &'a str)> {
    if let Some((span, rest)) = enclosed(text, "`", '`') {
        return (!span.trim().is_empty()).then(|| (format!("`{span}`"), rest));
    }
    if let Some((link, rest)) = enclosed(text, "{@link ", '}') {
        return Some((type_link(link.trim(), is_type), rest));
    }
    if let Some((label, rest)) = enclosed(text, "[", ']') {
        let (target, rest) = enclosed(rest, "(", ')')?;
        let label = inline(&label.replace("://", ": //"), &|_| false);
        if web_address(target) != Some(target) {
            return Some((label, rest));
        }
        return Some((format!("[{label}]({target})"), rest));
    }
    web_address(text).map(|address| (format!("<{address}>"), &text[address.len()..]))
}

/// Looks only a short way ahead, so that unclosed delimiters cost linear time.
fn enclosed<'a>(text: &'a str, open: &str, close: char) -> Option<(&'a str, &'a str)> {
    let text = text.strip_prefix(open)?;
    let (end, _) = text.char_indices().take(400).find(|it| it.1 == close)?;
    Some((&text[..end], &text[end + 1..]))
}

fn web_address(text: &str) -> Option<&str> {
    text.strip_prefix("https://")
        .or_else(|| text.strip_prefix("http://"))?;
    let is_part = |c: char| c.is_ascii_alphanumeric() || "-._~:/?#@!$&+,;=%".contains(c);
    let end = text.find(|c| !is_part(c)).unwrap_or(text.len());
    Some(text[..end].trim_end_matches(['.', ',', ';', '!', '?']))
}

/// Renders a `{@link …}`. The official schemas omit the space between target and label, so the
/// target is the longest prefix that names a type.
fn type_link(link: &str, is_type: &dyn Fn(&str) -> bool) -> String {
    let word = link
        .find(|c: char| !c.is_ascii_alphanumeric())
        .unwrap_or(link.len());
    let mut starts = (1..=word)
        .rev()
        .map(|end| (names::type_name(&link[..end]), end));
    match starts.find(|(name, _)| is_type(name)) {
        Some((name, end)) => match link[end..].trim_start_matches([' ', '|']) {
            "" => format!("[`{name}`]"),
            member if member.starts_with('.') => {
                format!("[{}]({name})", code(&format!("{name}{member}")))
            }
            label if names::type_name(label) == name => format!("[`{name}`]"),
            label => format!("[{}]({name})", code(label)),
        },
        None => code(link),
    }
}

/// Breaks only before a letter, so that no line starts with what Markdown reads as a block.
fn wrap(text: &str, indents: [&str; 2], lines: &mut Vec<String>) {
    let mut line = indents[0].to_owned();
    for (index, word) in text.split_whitespace().enumerate() {
        if index > 0 && line.len() + word.len() >= WIDTH && word.starts_with(char::is_alphabetic) {
            lines.push(std::mem::replace(&mut line, indents[1].to_owned()));
        } else if index > 0 {
            line.push(' ');
        }
        line.push_str(word);
    }
    lines.push(line);
}
