// An MCP host that connects to the server in its arguments, closes it, and connects again.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const [command, ...args] = process.argv.slice(2);
// The SDK passes on almost no environment unless it is told to.
const env = { DIEWITH_STATE_DIR: process.env.DIEWITH_STATE_DIR };
for (const round of ["connected", "reconnected"]) {
  const client = new Client({ name: "diewith-test", version: "0" });
  await client.connect(new StdioClientTransport({ command, args, env }));
  console.log(round);
  await client.close();
}
