// An official TypeScript client lists the tools of tests/tools/zoo.rs and repeats the saved calls.
// It compiles each output schema, and holds each result to it.
// Usage: node zoo.mjs sdk|client PROGRAM CALLS_FILE
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

const [library, command, callsFile] = process.argv.slice(2);
const modules = {
  sdk: ["sdk/client/index.js", "sdk/client/stdio.js"],
  client: ["client", "client/stdio"],
}[library];
const loaded = await Promise.all(modules.map((name) => import(`@modelcontextprotocol/${name}`)));
const { Client, StdioClientTransport } = Object.assign({}, ...loaded);

const client = new Client({ name: "judge", version: "1.0.0" });
await client.connect(new StdioClientTransport({ command }));
const { tools } = await client.listTools();

// JavaScript would round a larger integer before the server saw it.
let isExact;
const noteRounding = (_, value, { source }) => {
  isExact &&= !/^-?\d+$/.test(source) || Number.isSafeInteger(value);
  return value;
};
let count = 0;
for (const line of readFileSync(callsFile, "utf8").trim().split("\n")) {
  isExact = true;
  const { call, result } = JSON.parse(line, noteRounding);
  if (!isExact) continue;
  const got = await client.callTool(call);
  assert.deepEqual([got.isError, got.structuredContent], [result.isError, result.structuredContent], line);
  count += 1;
}
assert.ok(count > 1000);

// Each published pattern takes the same strings here as the server does.
const { properties } = tools.find((tool) => tool.name === "words").inputSchema.properties.value;
const texts = ["a", "ABC", "x", "ſ", "\u212A", "é", "ab\n", "\nab", "abcdef", "ab-12", "ab-١", "😀"];
for (const [key, { pattern }] of Object.entries(properties)) {
  for (const text of texts) {
    const value = { any_case: "a", [key]: text };
    const { isError } = await client.callTool({ name: "words", arguments: { value } });
    assert.equal(!isError, new RegExp(pattern, "u").test(text), `${pattern} on ${JSON.stringify(text)}`);
  }
}
await client.close();
console.log(`ok: ${library} listed ${tools.length} tools and made ${count} calls`);
