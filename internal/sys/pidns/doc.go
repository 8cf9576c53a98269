// Package pidns makes a keeper the PID 1 of a namespace of its own, so that the
// kernel ends the tree with it.
package pidns
