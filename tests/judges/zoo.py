"""Python's `jsonschema` and JSON parser judge what the tools of tests/tools/zoo.rs accept and return.

Usage: zoo.py PROGRAM CALLS_FILE [SEED]. Some of the calls are saved for the TypeScript clients.
"""

import json
import struct
import subprocess
import sys
from collections import Counter
from random import Random

from documents import Json, mistaken, repairs, sample
from jsonschema import Draft202012Validator

ROUNDS = 600
META = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
}


def request(server: "subprocess.Popen[bytes]", method: str, params: Json) -> Json:
    assert server.stdin and server.stdout
    message = {
        "jsonrpc": "2.0",
        "id": 1,
        "method": method,
        "params": {**params, "_meta": META},
    }
    server.stdin.write(json.dumps(message).encode() + b"\n")
    server.stdin.flush()
    return json.loads(server.stdout.readline())["result"]


def validator(schema: Json) -> Draft202012Validator:
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(
        schema, format_checker=Draft202012Validator.FORMAT_CHECKER
    )


def same(sent: Json, got: Json, defaults: Json) -> bool:
    """Whether `got` is `sent`, apart from defaults that were filled in or left out."""
    if isinstance(sent, dict) and isinstance(got, dict):
        kept = all(
            same(sent[k], got[k], defaults) if k in got else sent[k] == [] for k in sent
        )
        return kept and all(
            got[key] == defaults.get(key) for key in got.keys() - sent.keys()
        )
    if isinstance(sent, list) and isinstance(got, list):
        return len(sent) == len(got) and all(
            same(*pair, defaults) for pair in zip(sent, got)
        )
    return isinstance(sent, bool) == isinstance(got, bool) and bool(sent == got)


def is_echo(name: str, sent: Json, output: Json) -> bool:
    got = output["result"] if list(output) == ["result"] else output
    if name == "set":
        sent = sorted(sent)
    if name == "defaults":
        # An `f32` holds the nearest value that it can.
        single = [struct.pack("f", it.get("ratio", 0.1)) for it in (sent, got)]
        defaults = {"ratio": 0, "computed": 7, "size": "Medium"}
        return single[0] == single[1] and same(
            {**sent, "ratio": 0}, {**got, "ratio": 0}, defaults
        )
    return same(sent, got, {})


def is_past_unpublished_limit(result: Json) -> bool:
    """The range of an `f32` is enforced and not published."""
    return "value.ratio: out of range" in result["content"][0]["text"]


def verdict(
    tool: Json, judges: list[Draft202012Validator], sent: Json, result: Json
) -> str:
    name, (inputs, outputs) = tool["name"], judges
    if result.get("isError"):
        if not inputs.is_valid(sent):
            return "invalid, refused"
        return (
            "past a limit, refused"
            if is_past_unpublished_limit(result)
            else "WRONGLY REFUSED"
        )
    output = result["structuredContent"]
    if not outputs.is_valid(output):
        return "WRONG OUTPUT"
    if inputs.is_valid(sent):
        return "valid, echoed" if is_echo(name, sent["value"], output) else "WRONG ECHO"
    meanings = (meant for meant in repairs(sent) if inputs.is_valid(meant))
    is_repaired = any(is_echo(name, meant["value"], output) for meant in meanings)
    return "invalid, repaired" if is_repaired else "WRONGLY ACCEPTED"


def judge(server: "subprocess.Popen[bytes]", tool: Json, rng: Random) -> list[Json]:
    schema, calls = tool["inputSchema"], []
    judges = [validator(schema), validator(tool["outputSchema"])]
    for _ in range(ROUNDS):
        sent = sample(schema, schema, rng)
        while not judges[0].is_valid(sent):
            sent = sample(schema, schema, rng)
        if rng.random() < 0.7:
            sent = mistaken(sent, rng)
        call = {"name": tool["name"], "arguments": sent}
        result = request(server, "tools/call", call)
        calls.append(
            {
                "call": call,
                "result": result,
                "verdict": verdict(tool, judges, sent, result),
            }
        )
    assert any(call["verdict"] == "valid, echoed" for call in calls), tool["name"]
    return calls


def main(program: str, calls_file: str, seed: str = "0") -> None:
    rng = Random(seed)
    with subprocess.Popen(
        [program], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as server:
        tools = request(server, "tools/list", {})["tools"]
        echoes = [
            tool for tool in tools if "value" in tool["inputSchema"]["properties"]
        ]
        calls = [call for tool in echoes for call in judge(server, tool, rng)]
    print(len(echoes), "types:", dict(Counter(call["verdict"] for call in calls)))
    wrong = {
        (it["call"]["name"], it["verdict"]): it
        for it in calls
        if it["verdict"].isupper()
    }
    assert not wrong, "\n".join(json.dumps(call) for call in wrong.values())
    with open(calls_file, "w") as file:
        file.writelines(json.dumps(call) + "\n" for call in calls[::10])


if __name__ == "__main__":
    main(*sys.argv[1:])
