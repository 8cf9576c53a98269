// Package hosts tests diewith with the real Claude Code, Codex, Gemini CLI and
// OpenCode, which talk to a mock model. Install them with:
// npm ci --prefix test/real/hosts
package hosts
