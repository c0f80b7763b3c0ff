#!/usr/bin/env bash
# Programs that others wrote judge the schemas and results of tests/tools/zoo.rs.
#   run.sh PROGRAM [SEED]
set -euo pipefail

scripts=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=.ci/lib.sh
. "$scripts/../../.ci/lib.sh"
tools=$scripts/../../target/judges
if [ ! -e "$tools/installed" ]; then
  npm install --silent --no-audit --no-fund --prefix "$tools/node" node@22 \
    @modelcontextprotocol/{client@2.6.0,sdk@1.32.3} @openai/codex@0.177.4
  python3 -m venv "$tools/python"
  "$tools/python/bin/pip" install --quiet --no-compile 'jsonschema[format-nongpl]==4.*'
  touch "$tools/installed"
fi
export PATH="$tools/node/node_modules/.bin:$tools/python/bin:$PATH" PYTHONDONTWRITEBYTECODE=1
HOME=$(mktemp -d)
trap 'rm -rf "$HOME"' EXIT
cd "$HOME"

loopback_only timeout 600 python "$scripts/zoo.py" "$1" calls.jsonl "${2:-0}"
# Node finds packages from the folder of the script.
cp "$scripts/zoo.mjs" "$tools/node/"
for library in sdk client; do
  loopback_only timeout 120 node "$tools/node/zoo.mjs" $library "$1" calls.jsonl
done
loopback_only python "$scripts/codex.py" "$1"
