// Hog takes memory for the tests of the limits, from a script in its arguments:
//
//	hog WORD...
//
// It reports on descriptor 3, and exits when descriptor 4 closes, as test/actor
// does. Sizes are in MiB.
//
//	take SIZE       fill private memory
//	share SIZE      fill shared memory that has no name
//	lend SIZE       fill private memory, and let the kernel take it back (MADV_FREE)
//	map FILE        read all of a file through a mapping
//	grow SIZE RATE  take that much, at RATE MiB a second
//	fork N          make N copies, which share all of that and only wait
//	dirty           write to all that the last take filled, which parts it from the copies
//	hide            forbid debugging, and so the reading of exact figures
//	survive         report got-TERM at each SIGTERM, and go on
//	tally           at SIGTERM, print the MiB taken and the seconds spent growing, and exit
//	termed          wait for SIGTERM, after survive
//	setsid
//	say WORD
//	line            wait for a line or EOF on stdin
//	hold            wait for ever
package main
