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
//
// docs/platforms.md has the limits that a user may meet. These are the rare ones:
//
//   - Before Linux 6.9, a process is known by its PID and its start time, in ticks of 10 ms.
//   - With no subreaper, the numbers of the run's session and group are trusted while each scan finds a
//     process in them. PIDs would have to wrap round to those numbers between two scans to mislead it.
//   - On macOS and NetBSD, "younger than the run" can be wrong across a step of the clock.
//   - In a macOS sandbox such as Codex's, each scan tries up to 99,999 PIDs.
//   - On FreeBSD with security.bsd.see_other_uids=0, another user's process looks dead,
//     unless it is the parent.
//   - On OpenBSD, if a session's leader exits before a scan has seen a member in another
//     group, --spare-detached spares that member.
//   - On OpenBSD and NetBSD, a younger process that a debugger in the tree attaches to is
//     taken for that debugger's child.
package tree
