// Package tree finds the processes of a run and signals them.
//
// Finding is split from signalling. A [Finder] proves that a process belongs to
// the run, in the best way that the system allows; an [Ender] decides what each
// one gets. Listings are only hints: no signal is sent on a bare number.
package tree
