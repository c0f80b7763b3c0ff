"""Changes the newest schema as a spec update might, and moves its pin to the changed file.

Usage: rehearsal.py rename|require|remove SCHEMA_FILE PIN_FILE
"""

import hashlib
import json
import sys
from pathlib import Path

change, schema_file, pin_file = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])
schema = json.loads(schema_file.read_text())
definitions = schema["$defs"]

if change == "rename":
    members = definitions["CallToolResult"]["properties"]
    members["structuredOutput"] = members.pop("structuredContent")
elif change == "require":
    definitions["ListPromptsResult"]["properties"]["total"] = {"type": "integer"}
    definitions["ListPromptsResult"]["required"].append("total")
else:
    del definitions["CompleteRequest"]
    definitions["ClientRequest"]["anyOf"].remove({"$ref": "#/$defs/CompleteRequest"})

schema_file.write_text(json.dumps(schema))
pins = json.loads(pin_file.read_text())
digest = hashlib.sha256(schema_file.read_bytes()).hexdigest()
pins["pins"][schema_file.parent.name]["sha256"] = digest
pin_file.write_text(json.dumps(pins))
