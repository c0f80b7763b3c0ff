//! Regular expressions: authors write those of the `regex` crate, and hosts run those of JavaScript.

use std::fmt::Write;

use regex_syntax::ast::{self, Ast, ClassPerl, ClassPerlKind, ClassSetItem};
use regex_syntax::hir::{Class, Hir, HirKind, Look};
use serde_json::Value;

use crate::keywords::Keywords;

/// Why JavaScript refuses `pattern` under the `u` flag, which validators set, if it does.
pub fn javascript_fault(pattern: &str) -> Option<String> {
    if !jsonschema_regex::is_valid_ecma_regex(pattern) {
        return Some("it is not in the syntax of ECMA-262".into());
    }
    // That check lets through escapes, property names and flags that the engines of hosts do not.
    let (mut rest, mut in_class) = (pattern.chars(), false);
    while let Some(character) = rest.next() {
        match character {
            '[' | ']' => in_class = character == '[',
            '(' if !in_class => {
                let mut group = rest.clone();
                if group.next() == Some('?') && group.next().is_some_and(|c| "ims-".contains(c)) {
                    return Some("it sets flags on a group".into());
                }
            }
            '\\' => match rest.next()? {
                'p' | 'P' => {
                    let name = rest.as_str().strip_prefix('{')?.split('}').next()?;
                    if !is_javascript_property(name) {
                        return Some(format!("JavaScript has no property `{name}`"));
                    }
                }
                '-' if in_class => {}
                c if c.is_ascii_alphanumeric() || r"^$\.*+?()[]{}|/".contains(c) => {}
                c => return Some(format!("`\\{c}` is a needless escape")),
            },
            _ => {}
        }
    }
    None
}

/// JavaScript takes a property only in its own case, and a script only after `Script=`.
fn is_javascript_property(name: &str) -> bool {
    let is_known = |name: &str| regex_syntax::parse(&format!(r"\p{{{name}}}")).is_ok();
    let value = name.split_once('=').map_or(name, |(_, value)| value);
    let is_category = is_known(&format!("gc={name}"));
    is_known(name)
        && (value.starts_with(char::is_uppercase) || ["digit", "punct", "space"].contains(&value))
        && (is_category || !is_known(&format!("Script={name}")))
}

/// The same expression for JavaScript, if `pattern` is one of the `regex` crate that JavaScript
/// would refuse or read otherwise. As in JSON Schema, `\d`, `\w` and `\s` stand for ASCII.
pub fn translate(pattern: &str) -> Option<String> {
    let may_join_classes = ["&&", "--", "~~"].iter().any(|it| pattern.contains(it));
    let is_valid = javascript_fault(pattern).is_none();
    if is_valid && !may_join_classes {
        return None;
    }
    let syntax = ast::parse::Parser::new().parse(pattern).ok()?;
    let usage = ast::visit(&syntax, ClassUsage::default()).ok()?;
    if is_valid && !usage.joins_classes {
        return None;
    }
    let mut ascii = pattern.to_owned();
    for class in usage.shorthands.iter().rev() {
        let name = match class.kind {
            ClassPerlKind::Digit => "digit",
            ClassPerlKind::Space => "space",
            ClassPerlKind::Word => "word",
        };
        let sign = if class.negated { "^" } else { "" };
        let span = class.span.start.offset..class.span.end.offset;
        ascii.replace_range(span, &format!("[[:{sign}{name}:]]"));
    }
    let mut out = String::new();
    print(&regex_syntax::parse(&ascii).ok()?, &mut out)?;
    Some(out)
}

/// Translates the patterns among a schema's keywords. If `pattern` changed, returns the original.
pub fn translate_keywords(schema: &mut Keywords) -> Option<String> {
    if let Some(Value::Object(by_pattern)) = schema.get_mut("patternProperties") {
        let translated = |(key, value): (String, _)| (translate(&key).unwrap_or(key), value);
        *by_pattern = std::mem::take(by_pattern)
            .into_iter()
            .map(translated)
            .collect();
    }
    let Value::String(written) = schema.get_mut("pattern")? else {
        return None;
    };
    let translated = translate(written)?;
    Some(std::mem::replace(written, translated))
}

#[derive(Default)]
struct ClassUsage {
    /// Each `\d`, `\w` and `\s`, in order.
    shorthands: Vec<ClassPerl>,
    joins_classes: bool,
}

impl ast::Visitor for ClassUsage {
    type Output = Self;
    type Err = ();

    fn finish(self) -> Result<Self, ()> {
        Ok(self)
    }

    fn visit_pre(&mut self, syntax: &Ast) -> Result<(), ()> {
        if let Ast::ClassPerl(class) = syntax {
            self.shorthands.push(ClassPerl::clone(class));
        }
        Ok(())
    }

    fn visit_class_set_item_pre(&mut self, item: &ClassSetItem) -> Result<(), ()> {
        if let ClassSetItem::Perl(class) = item {
            self.shorthands.push(class.clone());
        }
        Ok(())
    }

    fn visit_class_set_binary_op_pre(&mut self, _: &ast::ClassSetBinaryOp) -> Result<(), ()> {
        self.joins_classes = true;
        Ok(())
    }
}

fn print(expression: &Hir, out: &mut String) -> Option<()> {
    let group = |inner: &[Hir], separator: &str, out: &mut String| {
        out.push_str("(?:");
        for (index, part) in inner.iter().enumerate() {
            out.push_str(if index > 0 { separator } else { "" });
            print(part, out)?;
        }
        out.push(')');
        Some(())
    };
    match expression.kind() {
        HirKind::Empty => {}
        HirKind::Literal(bytes) => {
            let text = str::from_utf8(&bytes.0).ok()?;
            text.chars().for_each(|c| print_character(c, "", out));
        }
        HirKind::Class(class) => print_class(class, out)?,
        HirKind::Look(look) => out.push_str(assertion(*look)),
        HirKind::Capture(capture) => print(&capture.sub, out)?,
        HirKind::Concat(parts) => parts.iter().try_for_each(|part| print(part, out))?,
        HirKind::Alternation(branches) => group(branches, "|", out)?,
        HirKind::Repetition(repeated) => {
            match repeated.sub.kind() {
                HirKind::Class(class) => print_class(class, out)?,
                _ => group(std::slice::from_ref(&repeated.sub), "", out)?,
            }
            out.push_str(&match (repeated.min, repeated.max) {
                (0, None) => "*".into(),
                (1, None) => "+".into(),
                (0, Some(1)) => "?".into(),
                (min, None) => format!("{{{min},}}"),
                (min, Some(max)) if min == max => format!("{{{min}}}"),
                (min, Some(max)) => format!("{{{min},{max}}}"),
            });
        }
    }
    Some(())
}

fn assertion(look: Look) -> &'static str {
    match look {
        Look::Start => "^",
        Look::End => "$",
        Look::StartLF => r"(?<![^\n])",
        Look::EndLF => r"(?![^\n])",
        Look::StartCRLF => r"(?<![^\r\n])",
        Look::EndCRLF => r"(?![^\r\n])",
        Look::WordAscii | Look::WordUnicode => r"\b",
        Look::WordAsciiNegate | Look::WordUnicodeNegate => r"\B",
        Look::WordStartAscii | Look::WordStartUnicode => r"\b(?=\w)",
        Look::WordEndAscii | Look::WordEndUnicode => r"\b(?<=\w)",
        Look::WordStartHalfAscii | Look::WordStartHalfUnicode => r"(?<!\w)",
        Look::WordEndHalfAscii | Look::WordEndHalfUnicode => r"(?!\w)",
    }
}

fn print_class(class: &Class, out: &mut String) -> Option<()> {
    let mut class = match class {
        Class::Unicode(class) => class.clone(),
        Class::Bytes(class) => class.to_unicode_class()?,
    };
    let ends = class.ranges().first().zip(class.ranges().last());
    let is_wide =
        ends.is_some_and(|(first, last)| (first.start(), last.end()) == ('\0', char::MAX));
    out.push('[');
    if is_wide && class.ranges().len() > 1 {
        class.negate();
        out.push('^');
    }
    for range in class.ranges() {
        print_character(range.start(), "-", out);
        if range.end() != range.start() {
            out.push('-');
            print_character(range.end(), "-", out);
        }
    }
    out.push(']');
    Some(())
}

fn print_character(character: char, also_special: &str, out: &mut String) {
    if r"^$\.*+?()[]{}|".contains(character) || also_special.contains(character) {
        out.extend(['\\', character]);
    } else if (' '..='~').contains(&character) || character > '\u{FFFF}' {
        // Beyond four digits, no escape works in both JavaScript and Python.
        out.push(character);
    } else {
        let _ = write!(out, r"\u{:04X}", u32::from(character));
    }
}
