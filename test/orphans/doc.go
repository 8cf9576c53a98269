// Package orphans tests `diewith orphans` from end to end. Each test has a PID
// namespace of its own, so the command sees only what that test started.
package orphans
