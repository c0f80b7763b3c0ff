//! The list as a reference page, in which a server's text is escaped.

use mcp_lathe::client::ListKind;
use mcp_lathe_schema::keywords::elements;
use serde_json::Value;

use super::{Signature, heading, notes};
use crate::cli::live::catalogue::{Catalogue, text};
use crate::cli::live::paint::line;
use crate::cli::live::schema_view::SchemaView;
use crate::cli::output::printable;

pub fn reference(catalogue: &Catalogue) -> String {
    let mut blocks = vec![format!("# {}", inline(&catalogue.title()))];
    blocks.extend(catalogue.instructions.as_deref().map(paragraphs));
    for (kind, items) in catalogue.lists() {
        blocks.push(format!("## {}", heading(kind)));
        for item in items {
            let signature = Signature::of(kind, item);
            blocks.push(format!("### {}", inline(&signature.name)));
            // An indented block has no fence that its contents could close.
            let rest = signature.rest("    ");
            blocks.push(format!("    {}{rest}", line(&signature.name)));
            blocks.push(paragraphs(text(&item["description"])));
            blocks.push(table("Parameter", &parameter_rows(kind, item)));
            blocks.push(table("Result", &property_rows(&item["outputSchema"])));
            blocks.push(format!("*{}*", notes(item, "bytes in a prompt")));
        }
    }
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n\n") + "\n"
}

fn parameter_rows(kind: ListKind, item: &Value) -> String {
    if kind == ListKind::Tools {
        return property_rows(&item["inputSchema"]);
    }
    let rows = elements(&item["arguments"]).map(|argument| {
        let (name, description) = (text(&argument["name"]), text(&argument["description"]));
        row(name, "string", argument["required"] == true, description)
    });
    rows.collect()
}

fn property_rows(schema: &Value) -> String {
    let rows = SchemaView::of(schema).fields().into_iter().map(|it| {
        let description = it.shape.keyword("description").map_or("", text);
        row(&it.name, &it.shape.notation(2), it.required, description)
    });
    rows.collect()
}

fn row(name: &str, type_name: &str, required: bool, description: &str) -> String {
    let [name, type_name, description] = [name, type_name, description].map(inline);
    let required = if required { "yes" } else { "no" };
    format!("\n| {name} | {type_name} | {required} | {description} |")
}

fn table(subject: &str, rows: &str) -> String {
    if rows.is_empty() {
        return String::new();
    }
    format!("| {subject} | Type | Required | Description |\n|---|---|---|---|{rows}")
}

fn paragraphs(prose: &str) -> String {
    Vec::from_iter(prose.trim().lines().map(inline)).join("\n")
}

/// Joins text into one line, and escapes everything that Markdown would read as markup.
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
