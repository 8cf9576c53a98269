// Package hosts tests diewith mcp with the real Gemini CLI and Codex. Install
// both with: npm ci --prefix test/real/hosts
package hosts
