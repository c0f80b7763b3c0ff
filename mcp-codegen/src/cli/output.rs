//! What commands print.

use std::io::{self, Write};

/// The option of the commands that report something.
#[derive(clap::Args)]
pub struct Format {
    /// Print the report as JSON
    #[arg(long)]
    pub json: bool,
}

impl Format {
    /// Prints `report` as JSON, or else `text` with its control characters escaped.
    pub fn print(&self, report: &impl serde::Serialize, text: &str) -> anyhow::Result<()> {
        if self.json {
            print(&escape_controls(&serde_json::to_string_pretty(report)?))
        } else {
            print(&printable(text))
        }
    }
}

/// Prints text as it is, ending in one line break. A closed pipe is not an error.
pub fn print(text: &str) -> anyhow::Result<()> {
    match writeln!(io::stdout(), "{}", text.trim_end_matches('\n')) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// Escapes control and bidirectional characters, with which a server's text could alter the
/// display.
pub fn printable(text: &str) -> String {
    escape(text, |character| character.escape_default().to_string())
}

/// Does for JSON text what [`printable`] does, without changing its meaning.
pub fn escape_controls(json: &str) -> String {
    escape(json, |character| format!("\\u{:04x}", u32::from(character)))
}

fn escape(text: &str, escaped: fn(char) -> String) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        if is_control_or_bidi(character) {
            safe.push_str(&escaped(character));
        } else {
            safe.push(character);
        }
    }
    safe
}

fn is_control_or_bidi(character: char) -> bool {
    let reorders = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    reorders || (character.is_control() && !matches!(character, '\n' | '\t'))
}
