mod arguments;
mod ask;
mod content;

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Result, anyhow};
use mcp_lathe::client::{Client, ClientError, ListKind, ToolResultExt};
use mcp_lathe::protocol::codes;
use mcp_lathe::types::{CallToolResult, ProgressNotificationParams};
use mcp_lathe_schema::tasks::Task;
use serde_json::Value;

use super::paint::{eprint_line, truncated};
use super::target::{self, ConnectOptions};
use crate::cli::Outcome;
use crate::cli::output::Format;

/// Call a tool
#[derive(clap::Args)]
#[command(
    override_usage = "mcp-codegen call [OPTIONS] <TOOL> [KEY=VALUE]... <URL | -- COMMAND...>",
    after_help = r#"Examples:
  mcp-codegen call add a=1 b=2 -- cargo run -q
  mcp-codegen call search query=lathe tags=wood tags=metal page.size=5 http://127.0.0.1:8080/mcp
  mcp-codegen call store '{"note": {"id": 7}}' parent:=null -- python server.py
  mcp-codegen call purge folder=tmp --answer sure=true -- ./server"#
)]
pub struct Args {
    /// The tool's name
    tool: String,
    /// KEY=VALUE, typed by the tool's schema; KEY:=JSON; a JSON object; or the server's URL
    #[arg(value_name = "KEY=VALUE")]
    words: Vec<String>,
    /// The command that starts a stdio server
    #[arg(last = true)]
    command: Vec<OsString>,
    /// Start from the JSON object in this file, or on standard input with -
    #[arg(long, value_name = "FILE")]
    args_file: Option<PathBuf>,
    /// Fill in this field of any form that the server sends, instead of asking
    #[arg(long = "answer", value_name = "KEY=VALUE")]
    answers: Vec<String>,
    /// Save images, audio and other binary content here [default: the current folder]
    #[arg(long, value_name = "DIR")]
    out_dir: Option<PathBuf>,
    /// Show a structured result even if it breaks the tool's output schema
    #[arg(long)]
    no_validate: bool,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    access: ConnectOptions,
}

pub fn run(mut args: Args) -> Result<Outcome> {
    let position = args.words.iter().rposition(|word| target::is_url(word));
    let url = position.map(|index| args.words.remove(index));
    let transport = args.access.transport(url.as_deref(), &args.command)?;
    let given = args.args_file.as_deref().map(arguments::read).transpose()?;
    let settings = ask::register_handlers(args.access.settings(), &args.answers)?;
    let result = target::with_client(settings, transport, async |client| {
        call(client, &args, given).await
    })?;

    if args.format.json {
        args.format.print(&result, "")?;
    }
    if !args.format.json || args.out_dir.is_some() {
        let folder = args.out_dir.unwrap_or_default();
        content::show(&result, &args.tool, &folder, args.format.json)?;
    }
    Ok(Outcome::findings_if(result.failed()))
}

async fn call(client: &Client, args: &Args, given: Option<Value>) -> Result<CallToolResult> {
    let tools: Vec<Value> = match client.list(ListKind::Tools).await {
        Err(ClientError::Rpc(_)) => Vec::new(),
        tools => tools?,
    };
    // A tool that is not listed may still be an alias.
    let listed = tools.iter().find(|tool| tool["name"] == args.tool);
    let schema = listed.map_or(&Value::Null, |tool| &tool["inputSchema"]);
    let arguments = arguments::build(schema, given, &args.words)?;

    let mut call = client
        .call(&args.tool, arguments)
        .on_progress(show_progress)
        .on_task_status(show_task_status);
    if args.no_validate {
        call = call.unvalidated();
    }
    call.await.map_err(|error| {
        let advice = match (&error, error.code()) {
            (ClientError::InvalidOutput(_), _) => "--no-validate shows such results".to_owned(),
            (ClientError::Rpc(refusal), Some(codes::MISSING_CAPABILITY))
                if refusal.data.as_ref().is_some_and(|data| {
                    data["requiredCapabilities"]["elicitation"].is_object()
                }) =>
            {
                "the tool has a question; run this at a terminal, or pass --answer KEY=VALUE"
                    .to_owned()
            }
            (ClientError::Rpc(_), _) if listed.is_none() && !tools.is_empty() => {
                let names = Vec::from_iter(tools.iter().filter_map(|tool| tool["name"].as_str()));
                format!("the server lists {}", truncated(&names.join(", "), 600))
            }
            _ => return error.into(),
        };
        anyhow!("{error}\nhelp: {advice}")
    })
}

fn show_progress(report: ProgressNotificationParams) {
    let total = report.total.map_or_else(String::new, |it| format!("/{it}"));
    let message = report.message.unwrap_or_default();
    eprint_line(format!("progress {}{total} {message}", report.progress).trim_end());
}

fn show_task_status(task: &Task) {
    let status = format!("task {} is {}", task.task_id, task.status);
    match &task.status_message {
        Some(message) => eprint_line(&format!("{status}: {message}")),
        None => eprint_line(&status),
    }
}
