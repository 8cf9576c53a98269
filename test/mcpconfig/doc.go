// Package mcpconfig tests diewith mcp on files, and the entries that it writes, each test in a home of its own.
package mcpconfig
