"""Runs Codex against a mock model, and checks what the model is told of the zoo's `paged` tool.

Usage: codex.py PROGRAM. It needs an empty HOME.
"""

import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from documents import Json, places

MESSAGE = {
    "type": "message",
    "role": "assistant",
    "content": [{"type": "output_text", "text": "."}],
}
EVENTS = [
    {"type": "response.created", "response": {"id": "1"}},
    {"type": "response.output_item.done", "item": MESSAGE},
    {"type": "response.completed", "response": {"id": "1"}},
]
CONFIG = """
model = "mock"
model_provider = "mock"

[model_providers.mock]
name = "mock"
base_url = "http://127.0.0.1:{port}/v1"
wire_api = "responses"

[mcp_servers.zoo]
command = {program}
required = true
"""
requests: list[Json] = []


class Model(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        requests.append(
            json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        )
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in EVENTS:
            self.wfile.write(
                f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode()
            )


def main(program: str) -> None:
    model = HTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=model.serve_forever, daemon=True).start()
    folder = Path.home() / ".codex"
    folder.mkdir()
    config = CONFIG.format(port=model.server_port, program=json.dumps(program))
    (folder / "config.toml").write_text(config)
    command = ["codex", "exec", "--skip-git-repo-check", "hello"]
    subprocess.run(command, stdin=subprocess.DEVNULL, check=True, timeout=120)

    parts = (part for _, part in places(requests[0]["tools"]) if isinstance(part, dict))
    tool = next(part for part in parts if str(part.get("name")).endswith("paged"))
    shown = tool["parameters"]["properties"]
    print("Codex shows its model", json.dumps(shown))
    for name, facts in {
        "limit": ["# of rows, as the rules allow.", "From 1 to 100.", "Default: 10."],
        "depth": ["At most 7.", "Default: 2."],
        "tags": ["At most 4 items.", "At least 2 characters.", "Matches `^[a-z]+$`."],
    }.items():
        for fact in facts:
            assert fact in json.dumps(shown[name]), (
                f"the model is not told of {name}: {fact}"
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
