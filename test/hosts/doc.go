// Package hosts tests what hosts, test runners and reloaders need from a run, and
// the command line that they write.
package hosts
