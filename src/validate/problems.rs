//! Error messages about a value, worded so that a model can fix the call in one retry.

use std::collections::{HashMap, HashSet};
use std::fmt::{self, Write};

use crate::util::text::clip;

const MAX_LINES: usize = 40;
const MAX_BYTES: usize = 3_000;
/// How many items of an array are listed for the same field.
const MAX_ALIKE: usize = 3;
const MAX_NAMES: usize = 30;

/// Why arguments were refused. Its text is the whole message for the model.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ArgumentError(String);

impl ArgumentError {
    pub(super) fn new(problems: Vec<Problem>) -> Self {
        let lines = list(&problems, "arguments");
        Self(format!("Invalid arguments:\n{lines}"))
    }

    pub(super) fn unusable_schema(reason: impl fmt::Display) -> Self {
        Self(format!("The server cannot check these arguments: {reason}"))
    }
}

impl fmt::Display for ArgumentError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for ArgumentError {}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Segment {
    Key(String),
    Index(usize),
}

impl Segment {
    pub fn key(key: &str) -> Self {
        Self::Key(clip(key, 64).into_owned())
    }
}

#[derive(Clone)]
pub(super) struct Problem {
    pub path: Vec<Segment>,
    pub message: String,
    /// Whether the message is from the type's `Deserialize`. The path may then end above the value.
    pub is_from_reader: bool,
}

impl Problem {
    pub fn new(path: Vec<Segment>, message: String) -> Self {
        Self {
            path,
            message,
            is_from_reader: false,
        }
    }

    pub fn from_reader(path: Vec<Segment>, message: String) -> Self {
        Self {
            is_from_reader: true,
            ..Self::new(path, message)
        }
    }

    pub fn at_root(message: String) -> Self {
        Self::new(Vec::new(), message)
    }

    /// The path as in `rows[0].label`, or `rows[].label` without `indices`. An empty one is `root`.
    pub fn path_text(&self, indices: bool, root: &str) -> String {
        let plain = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-' | '$');
        let mut text = String::new();
        for segment in &self.path {
            let _ = match segment {
                Segment::Index(index) if indices => write!(text, "[{index}]"),
                Segment::Index(_) => write!(text, "[]"),
                Segment::Key(key) if key.is_empty() || !key.chars().all(plain) => {
                    write!(text, "[{key:?}]")
                }
                Segment::Key(key) if text.is_empty() => write!(text, "{key}"),
                Segment::Key(key) => write!(text, ".{key}"),
            };
        }
        if text.is_empty() { root.into() } else { text }
    }
}

/// Adds the problems in `more` whose paths are not in `problems` yet.
pub(super) fn add_new(problems: &mut Vec<Problem>, more: impl IntoIterator<Item = Problem>) {
    let known: HashSet<_> = problems.iter().map(|it| it.path.clone()).collect();
    problems.extend(more.into_iter().filter(|it| !known.contains(&it.path)));
}

/// A line for each problem, within limits. `root` names the value at the root.
pub(super) fn list(problems: &[Problem], root: &str) -> String {
    let mut alike = HashMap::<String, usize>::new();
    let (mut lines, mut bytes) = (Vec::new(), 0);
    for problem in problems {
        let count = alike.entry(problem.path_text(false, "")).or_default();
        *count += 1;
        if *count > MAX_ALIKE {
            continue;
        }
        if lines.len() == MAX_LINES || bytes > MAX_BYTES {
            break;
        }
        let path = problem.path_text(true, root);
        let line = format!("- {}: {}", clip(&path, 200), clip(&problem.message, 600));
        bytes += line.len();
        lines.push(line);
    }
    if lines.len() < problems.len() {
        lines.push("- and more like these".into());
    }
    lines.join("\n")
}

/// Describes a value for an error message, given its JSON text.
pub(super) fn describe_value(text: &str) -> String {
    match text.as_bytes().first() {
        Some(b'{') => "an object".into(),
        Some(b'[') => "an array".into(),
        Some(b'"') => format!("the string {}", clip(text, 50)),
        Some(b'n') => "null".into(),
        Some(b't' | b'f') => format!("the boolean {text}"),
        _ => format!("the number {}", clip(text, 50)),
    }
}

pub(super) fn quoted_list(names: &[impl AsRef<str>]) -> String {
    let quote = |name: &str| format!("{:?}", clip(name, 64));
    let quoted = names.iter().take(MAX_NAMES).map(|it| quote(it.as_ref()));
    let more = (names.len() > MAX_NAMES).then(|| format!("and {} more", names.len() - MAX_NAMES));
    quoted.chain(more).collect::<Vec<_>>().join(", ")
}
