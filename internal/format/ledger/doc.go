// Package ledger keeps one small file for each run, so that runs can be listed
// and, after a crash, ended.
//
// # Format 1
//
// ID.json has a JSON object on each line, and testdata has an example. A line counts only
// with its newline, and readers ignore the fields that they do not know.
//
//   - The first line is a [Record]. It is written whole, before the command starts.
//   - A [Spawn] is appended just before the command runs.
//   - [Additions] may be appended during a stop.
//
// A process is a pid, a birth (its raw start time) and, where the kernel gives one, a serial
// that is never reused. A record's execute bit says that another run is nested in it.
package ledger
