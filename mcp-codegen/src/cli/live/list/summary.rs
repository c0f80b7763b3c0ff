//! The list as a person reads it at a terminal.

use super::{Signature, heading, notes, prompt_bytes};
use crate::cli::live::offer::{Offer, text};
use crate::cli::live::paint::{BOLD, DIM, GREEN, clipped, line, paint};

pub fn of(offer: &Offer) -> String {
    let title = paint(BOLD, &offer.title());
    let mut lines = vec![format!("{title}, speaking {}", offer.protocol_version)];
    for (kind, items) in offer.lists() {
        let (heading, count) = (paint(BOLD, heading(kind)), items.len());
        let bytes: usize = items.iter().map(prompt_bytes).sum();
        lines.push(format!("\n{heading} ({count}, {bytes} bytes in a prompt)"));
        for item in items {
            let signature = Signature::of(kind, item);
            let name = paint(GREEN, &signature.name);
            lines.push(format!("\n  {name}{}", signature.rest("  ")));
            if let Some(first) = text(&item["description"]).trim().lines().next() {
                lines.push(format!("    {}", line(&clipped(first, 200))));
            }
            lines.push(format!("    {}", paint(DIM, &notes(item, "bytes"))));
        }
    }
    if lines.len() == 1 {
        lines.push("It lists nothing.".to_owned());
    }
    lines.join("\n")
}
