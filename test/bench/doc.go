// Bench measures diewith beside tini, dumb-init, catatonit and bubblewrap, and
// prints Markdown tables that judge each figure against its target:
//
//	go run ./test/bench [-quick] [-chart FILE] [-diewith PATH]... [FIGURE...]
//
// It needs Linux, a C compiler with a static libc, and root or unprivileged user
// namespaces; trace needs the right to load eBPF. A missing peer is left out
// with a message. It exits 1 if a figure could not be measured, and 0 if a target
// was only missed.
//
// # Common to all figures
//
// Everything runs in a PID namespace of its own, with no controlling terminal.
// diewith is built from the checkout with no tags or linker flags, and runs with
// its defaults and with its ledger on, in a private directory under TMPDIR.
// Each -diewith measures a given binary instead, in a column of its own; only
// the portable variant is always built. The peers run as:
//
//	tini -s -g -p SIGTERM --
//	dumb-init --
//	catatonit --
//	bwrap --die-with-parent --unshare-pid --dev-bind / / --
//
// Wrappers take turns, and each round starts one wrapper further on. A cell is
// the median, with the first and third quartiles; a ratio is one of medians.
// Except in cases, launchers and trees are forks of a small static C program
// (workload/workload.c), asleep in a read. A kB is 1,024 bytes.
//
// # The figures
//
// cases: the end-to-end suite's eight tree shapes under its five ways to die,
// once each. A case passes if the tree and the wrapper are gone within 5 s of
// the last step, which allows for diewith's grace period of 3 s.
//
// stop, group, sessions, huge: a launcher starts the wrapper, whose command forks
// the rest of the tree. 50 ms after the last process has reported, the launcher
// gets SIGKILL. The time runs from just before that call until the hang-up of a
// FIFO that the command opened and the tree inherited. No wrapper ever holds it,
// and the kernel closes a process's files after releasing its memory, so this is
// the exit of the tree's last process, whether or not it has been reaped. The next
// sample waits until the wrapper too is gone and all are reaped. There are 100
// rounds of one process, 15 of 1,000 and 5 of 10,000. A peer "leaves it running"
// if a tree of that layout, of at most three processes, is still there after
// 500 ms. Linear means that a process costs at most 1.5 times as much in the tree
// of 10,000 as in that of 1,000. bubblewrap's trees get SIGKILL from the kernel;
// the others' get SIGTERM.
//
// start: from just before the wrapper's execve until its parent's wait returns,
// with /bin/true as the command; 300 rounds. As PID 1, the new PID namespace and
// its /proc are made before the clock starts.
//
// memory: 50 one-process trees run, each under its own wrapper. After 1 s, the
// Pss in smaps_rollup is summed over all the wrappers' processes, and divided
// by 50; 3 rounds. Kernel memory is not counted.
//
// idle: the voluntary and involuntary context switches of all threads of all the
// wrapper's processes, in 10 s that begin 2 s after the command has started.
//
// orphans: as PID 1, timed like start. The command forks 10,000 children, one
// after another, that each fork and exit, and it exits once /proc shows that the
// last orphan has been reaped; 20 rounds.
//
// million: the command makes a million children of the keeper, with CLONE_PARENT,
// that exit at once, and reads the keeper's RssAnon after each tenth; one run.
//
// signal: as PID 1. The command sends SIGUSR1 to the wrapper, and times its return
// to sigtimedwait; 10 rounds of 100 signals, 5 ms apart.
//
// guard: the Pss of one diewith guard, 1 s after 100 groups were registered,
// divided by 100, against 100 trees under tini measured as in memory; 3 rounds.
// The guard must then end them all.
//
// crowd: stop, with and without 10,000 unrelated sleeping processes in the same
// PID namespace, in 4 alternating pairs of blocks of 25 samples.
//
// ps: the wall time of diewith ps with 100 and with 1,000 live one-process trees,
// in 2 alternating pairs of blocks of 10 samples, after checking that it lists
// them all.
//
// sweep: 1,000 trees of two processes that ignore SIGTERM are orphaned, by
// stopping and then killing both of each one's diewith processes. The figure is the
// wall time of diewith sweep, with its default grace period of 2 s, after which no
// process may be left; 3 rounds.
//
// portable: the build with -tags fallback. Its stop is timed as above, with a
// further random delay of up to one poll interval before the SIGKILL; 50 samples.
// Its idle share is the running time in schedstat of all its threads, over 20 s
// that begin 2 s after the command has started, with 1,000 unrelated processes.
// A rescan of the process table, which grows rarer as it grows dearer, may fall
// outside those 20 s.
//
// trace: the command forks, execs and waits for 20,000 static programs that exit
// at once, one after another. It runs under diewith with and without --trace,
// logging JSON to a file; 8 rounds. The target applies to the time that the
// command measures around its own loop; the total, timed like start, adds loading
// the eBPF programs and draining the log. Exits are counted in the log, and lost
// events come from its summary. strace -f -o FILE, which is much slower, runs the
// same command once.
package main
