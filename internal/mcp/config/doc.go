// Package config puts diewith in front of the servers in MCP hosts' config
// files, and takes it out again.
//
// A file is parsed into nodes that know their place in its text. A change is a
// few splices into that text, so every other byte stays as it was.
package config
