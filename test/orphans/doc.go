// Package orphans tests `diewith orphans` and `diewith stop` from end to end. Each
// test has a PID namespace of its own, so they see only what that test started.
package orphans
