//! The list as a reference page, in which a server's text stays text.

use mcp_lathe::client::ListKind;
use serde_json::Value;

use super::{Signature, heading, hints, prompt_bytes};
use crate::cli::live::offer::{Offer, text};
use crate::cli::live::paint::line;
use crate::cli::live::shape::{Shape, elements};
use crate::cli::output::printable;

pub fn reference(offer: &Offer) -> String {
    let mut blocks = vec![format!("# {}", inline(&offer.title()))];
    blocks.push(paragraphs(
        offer.instructions.as_deref().unwrap_or_default(),
    ));
    for kind in ListKind::ALL
        .into_iter()
        .filter(|kind| !offer.items(*kind).is_empty())
    {
        blocks.push(format!("## {}", heading(kind)));
        for item in offer.items(kind) {
            let signature = Signature::of(kind, item);
            blocks.push(format!("### {}", inline(&signature.name)));
            // An indented block has no fence that its contents could close.
            let rest = Vec::from_iter(signature.rest().iter().map(|part| line(part)));
            blocks.push(format!(
                "    {}{}",
                line(&signature.name),
                rest.join("\n    ")
            ));
            blocks.push(paragraphs(text(&item["description"])));
            blocks.push(table("Parameter", parameters(kind, item)));
            blocks.push(table("Result", fields(&item["outputSchema"])));
            let size = format!("{} bytes in a prompt", prompt_bytes(item));
            blocks.push(format!(
                "*{}*",
                [&[size.as_str()], &hints(item)[..]].concat().join(", ")
            ));
        }
    }
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n\n") + "\n"
}

/// A name, a type, whether it is required, and a description.
type Row = (String, String, bool, String);

fn parameters(kind: ListKind, item: &Value) -> Vec<Row> {
    if kind == ListKind::Tools {
        return fields(&item["inputSchema"]);
    }
    let arguments = elements(&item["arguments"]);
    arguments
        .map(|one| {
            (
                text(&one["name"]).to_owned(),
                "string".to_owned(),
                one["required"] == true,
                text(&one["description"]).to_owned(),
            )
        })
        .collect()
}

fn fields(schema: &Value) -> Vec<Row> {
    let fields = Shape::of(schema).fields().into_iter();
    fields
        .map(|field| {
            let description = field
                .shape
                .keyword("description")
                .map_or("", text)
                .to_owned();
            (
                field.name,
                field.shape.notation(2),
                field.required,
                description,
            )
        })
        .collect()
}

fn table(subject: &str, rows: Vec<Row>) -> String {
    if rows.is_empty() {
        return String::new();
    }
    let rows = rows.into_iter().map(|(name, kind, required, description)| {
        let required = if required { "yes" } else { "no" };
        format!(
            "\n| {} | {} | {required} | {} |",
            inline(&name),
            inline(&kind),
            inline(&description)
        )
    });
    format!(
        "| {subject} | Type | Required | Description |\n|---|---|---|---|{}",
        String::from_iter(rows)
    )
}

fn paragraphs(prose: &str) -> String {
    Vec::from_iter(prose.trim().lines().map(inline)).join("\n")
}

/// One line in which nothing is markup.
fn inline(words: &str) -> String {
    let words = printable(&Vec::from_iter(words.split_whitespace()).join(" "));
    let mut escaped = String::with_capacity(words.len());
    let mut previous = None;
    for character in words.chars() {
        let opens_block = previous.is_none() && "-+=".contains(character);
        let emphasises = character == '_' && !previous.is_some_and(char::is_alphanumeric);
        if opens_block || emphasises || "\\`*[]<>&|#~$".contains(character) {
            escaped.push('\\');
        }
        escaped.push(character);
        previous = Some(character);
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_stays_text() {
        assert_eq!(
            inline("- <b>a|b</b>\n[x](y) read_file _i_"),
            r"\- \<b\>a\|b\</b\> \[x\](y) read_file \_i_"
        );
    }
}
