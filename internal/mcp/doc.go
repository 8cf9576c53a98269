// Package mcp holds what is particular to MCP servers: their entries in hosts'
// config files, and the proxy that lets them sleep. Nothing below it knows the protocol.
package mcp
