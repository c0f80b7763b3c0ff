#!/usr/bin/env bash
# Rehearses a spec update in a copy of the sources. After `update`, the runtime must follow each
# change by itself or fail to compile, and never send the old form.
set -euo pipefail

cargo build --locked --quiet --workspace --all-features
repository=$PWD copy=$PWD/target/rehearsal
target/debug/mcp-codegen generate --schema examples/extension/schema.json --out examples/extension/generated.rs --check

# Makes one change to a fresh copy, and regenerates.
rehearse() {
  mkdir -p "$copy"
  cd "$repository"
  git ls-files -z | tar --null -T - -cf - | tar -xf - -C "$copy"
  cd "$copy"
  rm -rf spec && cp -RL "$MCP_SPEC_DIR" spec && chmod -R u+w spec
  python3 .ci/rehearsal.py "$1" spec/2026-07-28/schema.json schema/mcp-pins.json
  "$repository/target/debug/mcp-codegen" update --spec-dir spec >/dev/null
}

# fails_with PLACE WORDS: the build has an error that names that place in the runtime, with those words.
fails_with() {
  errors=$(cargo check --quiet --message-format short --no-default-features 2>&1) && exit 1
  grep -F "$1" <<<"$errors" | grep -F "$2" || { echo "$errors" && exit 1; }
}

rehearse rename
fails_with src/call/results.rs STRUCTURED_CONTENT

rehearse require
fails_with dispatch::lists "the schema requires another member of list_prompts_result"

rehearse remove
cat >examples/add.rs <<'MAIN'
//! A server that can complete an argument.
#[mcp_lathe::mcp_prompt]
fn ask(sure: bool) -> String {
    sure.to_string()
}

fn main() -> std::process::ExitCode {
    mcp_lathe::server!().run()
}
MAIN
# Without the dev-dependencies of an example, this builds much sooner.
printf '[[bin]]\nname = "rehearsal"\npath = "examples/add.rs"\n' >>Cargo.toml
cargo build --quiet --no-default-features --bin rehearsal
listed() { "$repository/target/debug/mcp-codegen" list --json --protocol "$1" -- target/debug/rehearsal; }
listed 2025-11-25 | grep -c '"completions"'
newest=$(listed 2026-07-28)
[[ $newest != *'"completions"'* ]]
meta='"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}'
target/debug/rehearsal <<<"{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"completion/complete\",\"params\":{$meta}}" | grep -F -- -32601
