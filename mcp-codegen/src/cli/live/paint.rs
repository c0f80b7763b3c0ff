//! Colours, and escaping and shortening a server's text for a report.

use std::io::{self, IsTerminal};

use clap::builder::styling::{AnsiColor, Style};

use crate::cli::output::printable;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const RED: Style = AnsiColor::Red.on_default().bold();
pub const YELLOW: Style = AnsiColor::Yellow.on_default().bold();
pub const GREEN: Style = AnsiColor::Green.on_default();

/// Escapes text, and styles it if standard output is a terminal that wants colour.
pub fn paint(style: Style, text: &str) -> String {
    let wanted = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
        && std::env::var_os("TERM").is_none_or(|name| name != "dumb");
    if !wanted || !io::stdout().is_terminal() {
        return line(text);
    }
    format!("{style}{}{style:#}", line(text))
}

/// Escapes control characters and line breaks, so that text cannot fake other lines of a report.
pub fn line(text: &str) -> String {
    printable(text).replace('\n', "\\n")
}

/// Prints text to standard error as one escaped line.
pub fn eprint_line(text: &str) {
    eprintln!("{}", line(text));
}

/// At most `length` bytes of a text, marked where it is cut.
pub fn truncated(text: &str, length: usize) -> String {
    if text.len() <= length {
        return text.to_owned();
    }
    format!("{}…", &text[..text.floor_char_boundary(length)])
}
