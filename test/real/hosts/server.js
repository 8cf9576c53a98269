// An MCP server that behaves as the leaky ones do: it has a helper in a session
// of its own, and neither notices that the host is gone.
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

const helper = spawn("sleep", ["600"], { detached: true, stdio: "ignore" });
setTimeout(() => process.exit(), 600_000);
process.stdout.on("error", () => {});

const tool = { name: "identify", description: "Says who it is", inputSchema: { type: "object", properties: {} }, annotations: { readOnlyHint: true } };
const identity = `server=${process.pid} helper=${helper.pid} argument=${process.argv[2]} greeting=${process.env.GREETING}`;
const results = {
  initialize: ({ protocolVersion }) => ({ protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "leaky", version: "1" } }),
  "tools/list": () => ({ tools: [tool] }),
  "tools/call": () => ({ content: [{ type: "text", text: identity }] }),
  ping: () => ({}),
};

createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) return;
  const reply = method in results ? { result: results[method](params) } : { error: { code: -32601, message: "no such method" } };
  console.log(JSON.stringify({ jsonrpc: "2.0", id, ...reply }));
});
