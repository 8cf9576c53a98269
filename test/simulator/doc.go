// Package simulator runs the real driver, finders and limiter on a made-up kernel, and the
// watcher's verdict on made-up snapshots.
//
// Before each call that a stop makes, a process may fork, exit, detach or be reaped, and a
// stranger may take a PID that has just been freed. The front or the keeper may be killed
// at any step. A schedule is a function of its seed alone:
//
//	go test ./test/simulator -schedules 1000000   # many
//	go test ./test/simulator -seed 4711 -v        # one again, with each event
//
// timeline_test.go has scripted trees, for which the time of every signal is known.
//
// What it assumes of a kernel is tested on the real one in internal/end/tree and test/run.
// It has no sockets or terminals, and stands in for the keeper's loop.
package simulator
