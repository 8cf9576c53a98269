// An MCP host. Its arguments are the server's command line. It calls a tool,
// leaves the server busy, and closes the client at a line on stdin.
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const [command, ...args] = process.argv.slice(2);
// The SDK passes on almost no environment unless it is told to.
const { DIEWITH_STATE_DIR, npm_config_cache } = process.env;
const client = new Client({ name: "diewith-test", version: "0" });
await client.connect(
  new StdioClientTransport({ command, args, cwd: fileURLToPath(new URL(".", import.meta.url)), env: { DIEWITH_STATE_DIR, npm_config_cache } }),
);

// An idle server exits by itself when its stdin closes. A busy one does not.
const hour = 3600;
client
  .callTool({ name: "trigger-long-running-operation", arguments: { duration: hour, steps: 1 } }, undefined, { timeout: hour * 1000 })
  .catch(() => {}); // close() rejects it

// Requests are taken in order, so this answer also says that the work has begun.
const sum = await client.callTool({ name: "get-sum", arguments: { a: 19, b: 23 } });
console.log(sum.content[0].text);
console.log("ready");

await once(process.stdin, "data");
await client.close();
console.log("closed");
