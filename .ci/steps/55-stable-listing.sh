#!/usr/bin/env bash
# `tools/list` is the same bytes whatever the features of serde_json and the build profile, and MCP
# Inspector's strict lint finds nothing in it or in any example. Other programs judge the same tools.
set -euo pipefail

# The features also change how arguments deserialise, so all of these tests run again.
cargo test --locked --quiet --workspace --all-features --test tools \
  --features serde_json/preserve_order,serde_json/arbitrary_precision

# The same tools in a release build, collected by `server!` in the linker's order.
package=target/stable-listing
mkdir -p $package/src
cp Cargo.lock $package/
cat >$package/Cargo.toml <<'MANIFEST'
[package]
name = "test"
version = "1.0.0"
edition = "2024"

[[bin]]
name = "zoo"
path = "src/main.rs"

[dependencies]
chrono = { version = "0.4", default-features = false, features = ["alloc", "serde"] }
mcp-lathe = { path = "../..", default-features = false }
schemars = { version = "1", features = ["chrono04", "uuid1"] }
uuid = { version = "1", default-features = false, features = ["serde"] }

# Optimising other people's crates too would take minutes.
[profile.release.package]
"*".opt-level = 0
mcp-lathe.opt-level = 3
mcp-lathe-schema.opt-level = 3

[workspace]
MANIFEST
cat >$package/src/main.rs <<'MAIN'
#[allow(dead_code)]
#[path = "../../../tests/tools/zoo.rs"]
mod zoo;

fn main() -> std::process::ExitCode {
    mcp_lathe::server!().run()
}
MAIN
cargo build --quiet --release --manifest-path $package/Cargo.toml
$package/target/release/zoo <tests/tools/listing-request.json | cmp - tests/tools/listing.json

tests/clients/run.sh lint "$PWD/$package/target/release/zoo"
tests/judges/run.sh "$PWD/$package/target/release/zoo"

cargo build --locked --quiet --workspace --all-features --examples
for example in examples/*; do
  program=$PWD/target/debug/examples/$(basename "$example" .rs)
  case $example in
    examples/axum_app) STAFF_KEY=staff tests/clients/run.sh lint_http "$program" staff ;;
    examples/conformance_client.rs | examples/extension) ;;
    *) tests/clients/run.sh lint "$program" ;;
  esac
done
