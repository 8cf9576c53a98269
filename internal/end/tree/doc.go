// Package tree finds the processes of a run, and is the only package that
// signals them.
//
// A [Finder] proves that a process belongs to the run, and gives a [Member]. An
// [Ender] decides which signal each member gets. A Member cannot be made from a
// bare PID, and it repeats its proof before every signal.
//
// A subreaper finds its descendants through /proc's lists of children, or else the
// whole table ([Descendants]). With no usable /proc it tries PIDs, and finds its own
// children and the sessions that they are in. Where there is no subreaper, [Tracked]
// reads the table: a few times in the first second and then at most once a second,
// when a member may have forked ([Forks]), and throughout a stop. Package drive
// paces those scans.
package tree
