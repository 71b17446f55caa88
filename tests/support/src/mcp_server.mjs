// An MCP server over stdio. `echo` and `other` return their arguments and the server's argv; `fail` returns an error.
import { createInterface } from "node:readline";

const tools = ["echo", "other", "fail"].map((name) => ({ name, description: name, inputSchema: { type: "object" } }));
const results = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: "test-server", version: "1" },
  }),
  "tools/list": () => ({ tools }),
  "tools/call": ({ name, arguments: input }) => ({
    content: [{ type: "text", text: JSON.stringify({ tool: name, input, argv: process.argv.slice(2) }) }],
    isError: name === "fail",
  }),
};

// With `--linger`, the server keeps running after its standard input closes.
if (process.argv.includes("--linger")) setInterval(() => {}, 1000);

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) continue;
  const reply = results[method] ? { result: results[method](params) } : { error: { code: -32601, message: method } };
  console.log(JSON.stringify({ jsonrpc: "2.0", id, ...reply }));
}
