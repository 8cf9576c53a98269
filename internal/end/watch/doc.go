// Package watch tells when the launcher, or anything else that a run depends
// on, is gone.
//
// Events are hints; one check decides. A pidfd, a parent-death signal, a kqueue
// event, an eBPF record and a poll tick all lead to the same question, whether
// this exact process has exited, so a wrong or repeated wake-up ends nothing.
package watch
