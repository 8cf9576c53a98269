// Package spawn starts a command the way that a shell would, and then lets go
// of what only the command should hold.
package spawn
