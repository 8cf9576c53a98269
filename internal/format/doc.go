// Package format holds the packages for what diewith writes and parses: records,
// logs, traces, command lines, and text from other processes.
package format
