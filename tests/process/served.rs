//! This program's other roles: the server under test, and a child of one of its tools.

use std::io::{Read, Write};
use std::process::{Command, ExitCode};
use std::time::Duration;

use mcp_lathe::Limits;
use mcp_lathe::prelude::*;

pub const ROLE: &str = "MCP_LATHE_TEST_ROLE";

pub fn main(role: &str) -> ExitCode {
    let (usual, moment) = (Limits::default(), Duration::from_millis(200));
    let limits = match role {
        "child" => return make_noise(),
        "quick to stop" => Limits {
            shutdown: moment,
            ..usual
        },
        "one connection" => Limits {
            connections: 1,
            slow_sender: 5 * moment,
            ..usual
        },
        _ => usual,
    };
    mcp_lathe::server!().client_logging().limits(limits).run()
}

fn make_noise() -> ExitCode {
    let taken = std::io::stdin().read_to_end(&mut Vec::new()).unwrap();
    print!("noise, and {taken} bytes of input; ");
    std::io::stdout().flush().unwrap();
    ExitCode::SUCCESS
}

#[mcp_tool]
fn noisy() -> Result<bool, ToolError> {
    make_noise();
    Ok(Command::new(std::env::current_exe()?)
        .env(ROLE, "child")
        .status()?
        .success())
}

#[mcp_tool(read_only)]
async fn add(a: i64, b: i64) -> i64 {
    a + b
}

/// Its progress says that it has begun.
#[mcp_tool]
fn block(milliseconds: u64, ctx: Context) -> &'static str {
    ctx.progress(0, 1);
    std::thread::sleep(Duration::from_millis(milliseconds));
    "finished"
}

#[mcp_tool]
async fn until_cancelled(ctx: Context) {
    mcp_lathe::tracing::info!("the call has begun");
    ctx.cancelled().await;
    mcp_lathe::tracing::info!("the call was cancelled");
}

#[mcp_type]
enum Mood {
    Quick,
    Stuck,
    Panicking,
}

#[mcp_tool]
fn moody(mood: Mood, ctx: Context) -> &'static str {
    match mood {
        Mood::Quick => {}
        Mood::Stuck => {
            ctx.progress(0, 1);
            ctx.block_on(ctx.cancelled());
            mcp_lathe::tracing::info!("the call was cancelled");
        }
        Mood::Panicking => panic!("as it was told"),
    }
    "done"
}

#[mcp_tool]
fn log_in(_password: String) -> Result<(), ToolError> {
    Err(std::io::Error::other("users.db is locked").into())
}

#[mcp_tool]
fn seal(number: u8) -> Handle<u8> {
    Handle::new(number)
}

#[mcp_tool]
fn open(handle: Handle<u8>) -> u8 {
    *handle
}
