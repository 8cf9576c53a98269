// An MCP server that ignores SIGTERM and holds a port: the same one each time that
// it starts in this directory.
import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";

process.on("SIGTERM", () => {});
setTimeout(() => process.exit(2), 60_000);
const listener = createServer().listen(existsSync("port") ? Number(readFileSync("port")) : 0, "127.0.0.1");
await once(listener, "listening");
writeFileSync("port", String(listener.address().port));
await new McpServer({ name: "port-holder", version: "0" }).connect(new StdioServerTransport());
