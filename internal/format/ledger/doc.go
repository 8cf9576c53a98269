// Package ledger keeps one small file for each run, so that runs can be listed
// and, after a crash, ended. docs/formats.md gives the format.
package ledger
