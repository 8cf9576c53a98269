// Package mcpconfig tests diewith mcp on files, each test in a home of its own.
package mcpconfig
