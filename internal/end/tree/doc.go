// Package tree finds the processes of a run, and is the only package that
// signals them.
//
// A [Finder] proves that a process belongs to the run, and gives a [Member]. An
// [Ender] decides which signal each member gets. A Member cannot be made from a
// bare PID, and it repeats its proof before every signal.
package tree
