// Package watch tells when the launcher, or anything else that a run depends
// on, is gone.
//
// Events are hints; one check decides. A pidfd, a parent-death signal, a kqueue
// event, an eBPF record and a poll tick all lead to the same question, whether
// this exact process has exited, so a wrong or repeated wake-up ends nothing.
//
// Without a pidfd, the parent is gone once getppid no longer names it. Any other
// process is gone once its PID is vacant, is a zombie's, or has another start time.
// A failed read is not a death, and a start time never overrules intact ancestry.
//
// A launcher can die before we have looked for it. That shows in a parent that is in
// another session, or that adopts orphans. The command is then not started if stdin
// and stdout have lost their other ends, and otherwise runs with a warning.
package watch
