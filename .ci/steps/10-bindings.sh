#!/usr/bin/env bash
# The checked-in bindings match their pins, and are exact whichever features serde_json has.
set -euo pipefail

cargo build --locked --workspace --all-features
target/debug/mcp-codegen update --check

# The workspace's tests have covered the case of neither feature.
for features in arbitrary_precision preserve_order "arbitrary_precision preserve_order"; do
  SERDE_JSON_FEATURES=$features cargo test --workspace --all-features --test generator -- --nocapture is_exact
done

# Broken bindings can be regenerated only if the generator builds without them.
cargo check --locked -p mcp-codegen --no-default-features --features cli

# The generator as a build script's library.
project=target/build-script
mkdir -p "$project/src"
cp Cargo.lock "$project"
cat >"$project/Cargo.toml" <<'END'
[workspace]
[package]
name = "build-script"
edition = "2024"
[profile.dev]
debug = false
[dependencies]
serde = "1"
serde_json = "1"
[build-dependencies]
mcp-codegen = { path = "../../mcp-codegen", default-features = false }
END
cat >"$project/build.rs" <<'END'
fn main() -> Result<(), Box<dyn std::error::Error>> {
    let schema = mcp_codegen::spec::Specs::new(None).revision("2026-07-28")?;
    let source = mcp_codegen::Generator::new().generate(&schema)?;
    Ok(std::fs::write(std::env::var("OUT_DIR")? + "/mcp.rs", source)?)
}
END
cat >"$project/src/main.rs" <<'END'
include!(concat!(env!("OUT_DIR"), "/mcp.rs"));
fn main() {
    assert_eq!(json::to_string(&TextContent::new("hi")), r#"{"type":"text","text":"hi"}"#);
}
END
cargo run --manifest-path "$project/Cargo.toml"

# The module's own test fails until its crate reads doubles exactly.
report=$(cargo test --quiet --manifest-path "$project/Cargo.toml" 2>&1) && exit 1
grep 'cargo add serde_json --features float_roundtrip' <<<"$report"
cargo test --quiet --manifest-path "$project/Cargo.toml" --features serde_json/float_roundtrip
