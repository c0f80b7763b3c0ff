//! The list as a person reads it at a terminal.

use super::{Signature, heading, notes, prompt_bytes};
use crate::cli::live::catalogue::{Catalogue, text};
use crate::cli::live::paint::{BOLD, DIM, GREEN, line, paint, truncated};

pub fn of(catalogue: &Catalogue) -> String {
    let title = paint(BOLD, &catalogue.title());
    let mut lines = vec![format!("{title}, speaking {}", catalogue.protocol_version)];
    for (kind, items) in catalogue.lists() {
        let (heading, count) = (paint(BOLD, heading(kind)), items.len());
        let bytes: usize = items.iter().map(prompt_bytes).sum();
        lines.push(format!("\n{heading} ({count}, {bytes} bytes in a prompt)"));
        for item in items {
            let signature = Signature::of(kind, item);
            let name = paint(GREEN, &signature.name);
            lines.push(format!("\n  {name}{}", signature.rest("  ")));
            if let Some(first) = text(&item["description"]).trim().lines().next() {
                lines.push(format!("    {}", line(&truncated(first, 200))));
            }
            lines.push(format!("    {}", paint(DIM, &notes(item, "bytes"))));
        }
    }
    if lines.len() == 1 {
        lines.push("It lists nothing.".to_owned());
    }
    lines.join("\n")
}
