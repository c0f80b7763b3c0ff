//! One item for each further feature. `EXTRA_TOOLS` adds that many tools at run time.

use mcp_lathe::Tool;
use mcp_lathe::prelude::*;
use mcp_lathe::serde_json::{Value, json};

include!("../../../extra_schema.rs");

#[mcp_type]
struct Row {
    id: u32,
    name: String,
    score: f64,
}

#[mcp_type]
struct Table {
    rows: Vec<Row>,
}

#[mcp_type]
struct Confirm {
    sure: bool,
}

/// Adds two integers.
#[mcp_tool]
async fn add(a: i64, b: i64) -> i64 {
    a + b
}

/// Adds two integers in a plain function.
#[mcp_tool]
fn add_plain(a: i64, b: i64) -> i64 {
    a + b
}

/// Books seats.
#[mcp_tool]
async fn book(
    #[schemars(regex(pattern = "^[A-Z]{2}[0-9]{1,4}$"))] flight: String,
    #[schemars(range(min = 1, max = 9))] seats: u8,
    #[schemars(length(min = 1, max = 80))] name: String,
) -> String {
    format!("{seats} on {flight} for {name}")
}

/// Returns rows.
#[mcp_tool]
async fn table(count: u32) -> Table {
    let row = |id| Row {
        id,
        name: format!("row {id}"),
        score: f64::from(id) / 8.0,
    };
    Table {
        rows: (0..count).map(row).collect(),
    }
}

/// Returns an image.
#[mcp_tool]
async fn image(bytes: usize) -> Content {
    Content::image(vec![0xA5; bytes], "image/png")
}

/// Reports progress.
#[mcp_tool]
async fn count(steps: u32, ctx: Context) -> &'static str {
    for step in 1..=steps {
        ctx.progress(step, steps);
    }
    "counted"
}

/// Asks before it deletes.
#[mcp_tool]
async fn purge(folder: String, ctx: Context) -> Result<String, ToolError> {
    let answer: Confirm = ctx.elicit("confirm", format!("Delete {folder}?")).await?;
    Ok(format!("{folder} {}", answer.sure))
}

/// Reviews a patch.
#[mcp_prompt]
async fn review(patch: String) -> String {
    format!("Review {patch}")
}

/// One note.
#[mcp_resource(uri = "notes://{id}")]
async fn note(id: u64) -> String {
    format!("Note {id}")
}

fn main() -> std::process::ExitCode {
    let count = std::env::var("EXTRA_TOOLS").map_or(0, |count| count.parse().expect("a count"));
    let extra = (0..count).map(|index: usize| {
        let schema = extra_schema(index);
        Tool::new(
            format!("extra_{index}"),
            "Says its number.",
            schema,
            move |_, _| async move { Ok(index) },
        )
    });
    mcp_lathe::server!().tools(extra).run()
}
