// Package mcp tests diewith between the official MCP TypeScript client and real
// servers, and tests mcp run --sleep line by line with the server in ./server.
// Install the real ones with: npm ci --prefix test/mcp
package mcp
