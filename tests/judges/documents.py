"""Seeded documents for a published schema, mistakes in them, and the documented repairs."""

import json
import struct
import uuid
from collections.abc import Iterator
from random import Random
from typing import Any

Json = Any
Path = tuple[str | int, ...]

MAX_DEPTH = 4
TEXTS = [
    "",
    "a",
    "ab",
    "ABC",
    "x",
    "ſ",
    "abc-12",
    "é",
    "😀",
    'a"\\',
    "7",
    "true",
    "null",
    "[1]",
]
STRANGERS: list[Json] = [
    *(None, True, 0, -1, 7, 300, 5_000_000_000, 1.5, 2.0),
    *("", "Zz", "Unit", "Small", "7", "4.0", "false"),
    *([], [1, 2], ["a", 1], {}, {"Unit": None}, {"path": "a", "line": 3}, {"from": 1}),
]


def double(rng: Random) -> float:
    """A finite double with all its digits, which a careless parser would round."""
    if rng.random() < 0.7:
        return rng.uniform(-250, 250)
    number: float = struct.unpack("d", rng.randbytes(8))[0]
    return number if abs(number) < float("inf") else 0.5


def string(schema: Json, rng: Random) -> str:
    formats = {
        "uuid": str(uuid.UUID(int=rng.getrandbits(128))),
        "date": f"2026-07-{rng.randint(10, 28)}",
        "date-time": f"2026-07-28T{rng.randint(10, 23)}:00:00Z",
        "ipv4": f"192.0.2.{rng.randint(0, 255)}",
    }
    return formats.get(schema.get("format"), rng.choice(TEXTS))


def sample(schema: Json, root: Json, rng: Random, depth: int = 0) -> Json:
    """A value of the right shape, which may still break a constraint."""
    if "$ref" in schema:
        return sample(root["$defs"][schema["$ref"].split("/")[-1]], root, rng, depth)
    is_deep = depth > MAX_DEPTH
    if "anyOf" in schema:
        return sample(
            rng.choice(schema["anyOf"][: 1 if is_deep else None]), root, rng, depth
        )
    if "enum" in schema:
        return rng.choice(schema["enum"])
    match schema.get("type", "boolean"):
        case "null":
            return None
        case "boolean":
            return rng.random() < 0.5
        case "integer":
            low, high = (
                schema.get("minimum", -(2**63)),
                schema.get("maximum", 2**63 - 1),
            )
            return rng.choice([low, high, rng.randint(low, high)])
        case "number":
            return double(rng)
        case "string":
            return string(schema, rng)
        case "array":
            longest = schema.get("maxItems", 0 if is_deep else 3)
            length = rng.randint(schema.get("minItems", 0), longest)
            items = schema.get("prefixItems", [schema["items"]] * length)
            return [sample(item, root, rng, depth + 1) for item in items]
    members = {
        key: sample(member, root, rng, depth + 1)
        for key, member in schema["properties"].items()
        if key in schema.get("required", []) or (not is_deep and rng.random() < 0.5)
    }
    others = [
        *schema.get("patternProperties", {}).values(),
        schema.get("additionalProperties"),
    ]
    for _ in range(rng.randrange(3) if others[0] else 0):
        other = {} if others[0] is True else others[0]
        members[str(rng.getrandbits(rng.choice([8, 64])))] = sample(
            other, root, rng, depth + 1
        )
    keys = rng.sample(list(members), len(members))
    return {key: members[key] for key in keys}


def places(value: Json, path: Path = ()) -> Iterator[tuple[Path, Json]]:
    yield path, value
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from places(value[key], (*path, key))


def replaced(value: Json, path: Path, new: Json) -> Json:
    if not path:
        return new
    copy = value.copy()
    copy[path[0]] = replaced(value[path[0]], path[1:], new)
    return copy


def without(members: Json, unwanted: str) -> Json:
    return {key: value for key, value in members.items() if key != unwanted}


def mistaken(arguments: Json, rng: Random) -> Json:
    """Changes one value. The result may happen to be valid."""
    path, value = rng.choice(list(places(arguments))[1:])
    changes = [rng.choice(STRANGERS), rng.choice(STRANGERS), json.dumps(value)]
    if isinstance(value, dict):
        changes += [
            {**value, key: 1} for key in rng.sample(["stray", "line", "to", "y"], 2)
        ]
        changes += [without(value, key) for key in value] + [list(value.values())]
    if isinstance(value, list):
        changes += [value[1:], value + value[:1]]
    return replaced(arguments, path, rng.choice(changes))


def repairs(arguments: Json) -> Iterator[Json]:
    """What each repair in docs/schemas.md would make of the arguments, at each place."""
    for path, value in places(arguments):
        if isinstance(value, dict):
            for key in (key for key in value if value[key] in (None, "")):
                yield replaced(arguments, path, without(value, key))
        elif value == []:
            yield replaced(arguments, path, {})
        elif isinstance(value, str):
            try:
                meant = json.loads(value)
            except ValueError:
                continue
            if meant is not None and not isinstance(meant, str):
                yield replaced(arguments, path, meant)
