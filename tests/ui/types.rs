use std::fs::File;
use std::rc::Rc;

use mcp_lathe::prelude::*;

#[derive(Default)]
struct Plain;

/// As it looks to us when the derive comes from another major version of schemars.
#[derive(mcp_lathe::serde::Deserialize)]
#[serde(crate = "mcp_lathe::serde")]
struct OtherSchemars;

#[mcp_tool]
fn unusable_parameter(_name: String, _file: File) {}

#[mcp_tool]
fn unusable_among_attributes(#[arg(default)] _count: u8, #[arg(default)] _plain: Plain) {}

#[mcp_tool]
fn no_schema(#[arg(flatten)] _all: OtherSchemars) {}

#[mcp_tool]
fn header_on_a_number(#[arg(header = "Ratio")] _ratio: f64) {}

#[mcp_tool]
fn default_of_another_type(#[arg(default = 1.5)] _count: u8) {}

#[mcp_tool]
fn state_that_cannot_be_cloned(_file: State<File>) {}

#[mcp_tool]
fn unsized_parameter(_name: &std::ffi::OsStr) {}

#[mcp_tool]
fn neither_named_nor_supplied(_: File) {}

#[mcp_resource(uri = "notes://all")]
fn neither_a_variable_nor_supplied(_plain: Plain) -> String {
    String::new()
}

#[mcp_tool]
fn unusable_result() -> Result<File, ToolError> {
    todo!()
}

#[mcp_prompt]
fn unusable_prompt() -> u8 {
    0
}

#[mcp_tool]
fn unusable_error() -> Result<u8, Plain> {
    Ok(0)
}

#[mcp_tool]
fn hidden_error() -> Option<Result<u8, String>> {
    None
}

#[mcp_tool]
async fn not_send() {
    let _held = Rc::new(0);
    std::future::ready(()).await;
}

#[mcp_prompt]
fn bad_completer(#[arg(complete = names)] name: String) -> String {
    name
}

fn names() -> Result<Vec<String>, ToolError> {
    Ok(Vec::new())
}

#[mcp_resource(uri = "notes://{id}", list = notes)]
fn bad_lister(id: String) -> String {
    id
}

async fn notes(_ctx: Context) -> Vec<String> {
    Vec::new()
}

fn main() {
    let _ = Server::new("a", "1").mount(Plain);
}
