//! Lays a [`Guide`] out for reading.

use std::collections::BTreeMap;
use std::fmt;

use super::{Entry, Guide, Impact, Section, join};

/// A change that this many types share is listed once.
const SHARED: usize = 3;
const WIDTH: usize = 100;
const INDENT: &str = "                    ";

fn mark(impact: Impact) -> &'static str {
    match impact {
        Impact::Both => "breaks both",
        Impact::Senders => "breaks senders",
        Impact::Receivers => "breaks receivers",
        Impact::Neither | Impact::Wording => "breaks neither",
    }
}

fn line(f: &mut fmt::Formatter<'_>, impact: Impact, text: &str) -> fmt::Result {
    writeln!(f, "  {:<18}{text}", mark(impact))
}

/// Lists names on indented lines.
fn names(f: &mut fmt::Formatter<'_>, entries: &[&Entry]) -> fmt::Result {
    let mut row = String::new();
    for (index, entry) in entries.iter().enumerate() {
        if !row.is_empty() && INDENT.len() + row.len() + entry.subject.len() + 4 > WIDTH {
            writeln!(f, "{INDENT} {}", std::mem::take(&mut row))?;
        }
        let comma = if index + 1 < entries.len() { "," } else { "" };
        row.extend([" ", &entry.subject, comma]);
    }
    writeln!(f, "{INDENT} {row}")
}

impl Guide {
    fn section(&self, f: &mut fmt::Formatter<'_>, section: Section, title: &str) -> fmt::Result {
        let entries = self.changes.iter().filter(|entry| entry.section == section);
        let mut groups = BTreeMap::<_, Vec<&Entry>>::new();
        for entry in entries.filter(|entry| entry.change.impact != Impact::Wording) {
            let change = &entry.change;
            let key = (change.impact, &change.path, &change.message);
            groups.entry(key).or_default().push(entry);
        }
        if groups.is_empty() {
            return Ok(());
        }
        writeln!(f, "{title}")?;
        let (shared, single): (Vec<_>, Vec<_>) =
            groups.into_values().partition(|g| g.len() >= SHARED);
        for group in shared {
            let change = &group[0].change;
            let text = format!("{change}, for {} types:", group.len());
            line(f, change.impact, &text)?;
            names(f, &group)?;
        }
        let mut single: Vec<_> = single.into_iter().flatten().collect();
        if section == Section::Member {
            single.sort_by_key(|entry| (&entry.subject, &entry.change.path));
        } else {
            single.sort_by_key(|entry| (entry.change.impact, &entry.subject));
        }
        for entry in single {
            let (change, place) = (&entry.change, join(&entry.subject, &entry.change.path));
            line(f, change.impact, &format!("{place}: {}", change.message))?;
        }
        writeln!(f)
    }
}

impl fmt::Display for Guide {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.section(f, Section::Method, "Methods")?;
        self.section(f, Section::Type, "Types")?;
        self.section(f, Section::Member, "Members and values")?;
        let count =
            |of: fn(Impact) -> bool| self.changes.iter().filter(|e| of(e.change.impact)).count();
        match (
            count(|impact| impact != Impact::Wording),
            count(|impact| impact == Impact::Wording),
        ) {
            (0, 0) => write!(f, "No changes."),
            (changes, prose) => write!(
                f,
                "Changes: {changes}. Breaking for senders: {}. Breaking for receivers: {}. \
                 To prose alone, not shown: {prose}.",
                count(Impact::breaks_senders),
                count(Impact::breaks_receivers),
            ),
        }
    }
}
