mod markdown;
mod summary;

use std::path::PathBuf;

use mcp_lathe::client::ListKind;
use mcp_lathe_schema::keywords::elements;
use serde_json::{Map, Value, json};

use super::catalogue::{Catalogue, text};
use super::paint::line;
use super::schema_view::SchemaView;
use super::target::{self, Target};
use crate::cli::Outcome;
use crate::cli::output::{self, Format, escape_controls};

/// Show a server's tools, prompts and resources
#[derive(clap::Args)]
#[command(after_help = "Examples:
  mcp-codegen list -- npx -y @modelcontextprotocol/server-everything
  mcp-codegen list --login https://tools.example.com/mcp
  mcp-codegen list --markdown --out TOOLS.md -- cargo run -q
  mcp-codegen list --contract --out mcp-contract.json http://127.0.0.1:8080/mcp")]
pub struct Args {
    #[command(flatten)]
    format: Format,
    /// Print a reference in Markdown
    #[arg(long, conflicts_with_all = ["json", "contract"])]
    markdown: bool,
    /// Print a contract file, which `diff` and `bindings` read
    #[arg(long, conflicts_with = "json")]
    contract: bool,
    /// Write the Markdown or the contract to this file
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    target: Target,
}

pub fn run(args: &Args) -> anyhow::Result<Outcome> {
    anyhow::ensure!(
        args.out.is_none() || args.markdown || args.contract,
        "--out needs --markdown or --contract"
    );
    let catalogue = || args.target.with_client(Catalogue::of);
    let document = if args.markdown {
        markdown::reference(&catalogue()?)
    } else if args.contract {
        escape_controls(&args.target.with_client(target::contract)?.to_string())
    } else if args.format.json {
        let catalogue = catalogue()?;
        let mut report = json!(catalogue);
        for kind in ListKind::ALL {
            let items = catalogue.items(kind).iter();
            let sizes = items.map(|item| (identity(item), prompt_bytes(item)));
            report["promptBytes"][kind.member()] = Value::from_iter(sizes);
        }
        return args.format.print(&report, "").map(|()| Outcome::Success);
    } else {
        summary::of(&catalogue()?)
    };
    match &args.out {
        Some(path) => mcp_codegen::files::write_atomic(path, document)?,
        None => output::print(&document)?,
    }
    Ok(Outcome::Success)
}

fn heading(kind: ListKind) -> &'static str {
    match kind {
        ListKind::Tools => "Tools",
        ListKind::Prompts => "Prompts",
        ListKind::Resources => "Resources",
        ListKind::ResourceTemplates => "Resource templates",
    }
}

/// The URI, URI template or name by which requests refer to an item.
pub fn identity(item: &Value) -> &str {
    ["uri", "uriTemplate", "name"]
        .iter()
        .find_map(|key| item[key].as_str())
        .unwrap_or_default()
}

/// The size of what hosts show a model of an item, as compact JSON.
fn prompt_bytes(item: &Value) -> usize {
    let keys = [
        "name",
        "description",
        "inputSchema",
        "arguments",
        "uri",
        "uriTemplate",
    ];
    let shown = keys
        .into_iter()
        .filter_map(|key| Some((key.to_owned(), item.get(key)?.clone())));
    Value::from(Map::from_iter(shown)).to_string().len()
}

/// An item as it would be declared in code.
struct Signature {
    name: String,
    /// `None` for a resource or template, which has no parameter list.
    parameters: Option<Vec<String>>,
    /// The return type with its arrow, or empty.
    returns: String,
}

impl Signature {
    fn of(kind: ListKind, item: &Value) -> Self {
        const DEPTH: usize = 2;
        let (parameters, returns) = match kind {
            ListKind::Tools => {
                let fields = SchemaView::of(&item["inputSchema"]).fields();
                let parameters = fields.iter().map(|field| field.notation(DEPTH));
                let output = item.get("outputSchema").filter(|it| it.is_object());
                let returns = output.map(|schema| SchemaView::of(schema).notation(DEPTH + 1));
                (Some(parameters.collect()), returns)
            }
            ListKind::Prompts => {
                let parameters = elements(&item["arguments"]).map(|it| {
                    let mark = if it["required"] == true { "" } else { "?" };
                    format!("{}{mark}", text(&it["name"]))
                });
                (Some(parameters.collect()), None)
            }
            _ => (None, item["mimeType"].as_str().map(str::to_owned)),
        };
        Self {
            name: identity(item).to_owned(),
            parameters,
            returns: returns.map_or_else(String::new, |it| format!(" -> {it}")),
        }
    }

    /// The escaped text after the name. If it is too long, each parameter gets an indented line.
    fn rest(&self, indent: &str) -> String {
        const WIDTH: usize = 96;
        let Some(parameters) = &self.parameters else {
            return line(&self.returns);
        };
        let whole = format!("({}){}", parameters.join(", "), self.returns);
        if parameters.is_empty() || self.name.len() + whole.len() <= WIDTH {
            return line(&whole);
        }
        let indented = |parameter: &String| format!("{indent}    {},\n", line(parameter));
        let parameters = String::from_iter(parameters.iter().map(indented));
        format!("(\n{parameters}{indent}){}", line(&self.returns))
    }
}

/// An item's size followed by `unit`, and then the hints that it sets.
fn notes(item: &Value, unit: &str) -> String {
    let mut notes = format!("{} {unit}", prompt_bytes(item));
    for (key, word) in [
        ("readOnlyHint", "read-only"),
        ("destructiveHint", "destructive"),
        ("idempotentHint", "idempotent"),
        ("openWorldHint", "open-world"),
    ] {
        if item["annotations"][key] == true {
            notes.extend([", ", word]);
        }
    }
    notes
}
