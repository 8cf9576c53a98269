// Package mcp tests diewith between the official MCP TypeScript client and a
// real server that npx starts. Install both with: npm ci --prefix test/mcp
package mcp
