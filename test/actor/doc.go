// Actor plays the processes in diewith's tests, from a script:
//
//	actor 'SCRIPT' [PROGRAM [ARG...]]
//
// Descriptor 3 carries its reports, one "WORD PID PPID" to a line, and reaches
// EOF once every actor is gone. Every actor exits when descriptor 4 closes, so
// a failed test leaves none behind.
//
//	say WORD         report WORD
//	hold             wait for ever
//	line             wait for a line or EOF on stdin
//	sleep DURATION
//	exit CODE
//	raise SIG        signal itself
//	ignore SIG       survive SIG; children do not inherit this
//	report SIG       survive SIG, and report got-SIG each time
//	on SIG [ ... ]   run a script at each SIG
//	spawn [ ... ]    start another actor
//	group [ ... ]    the same, in a process group of its own
//	detach [ ... ]   the same, in a session of its own
//	daemon [ ... ]   the same, with an empty environment too
//	filter [ ... ]   start another actor, whose stdin is a pipe that only we hold
//	forward SIG      signal the children started so far
//	times N [ ... ]  repeat a script
//	thread [ ... ]   run a script on a thread that then exits
//	wait             wait for the children started so far
//	setsid
//	listen PATH      listen on a Unix socket
//	accept           wait for a client there, and keep its connection
//	connect PATH     connect to an actor's socket, wait to be accepted, and keep the connection
//	env ENTRY        append ENTRY, as it is, to the environment of what it starts
//	mute             close descriptor 3 and stderr, so that no test waits for us
//	hop              fork and exit every millisecond, for 20 s at most
//	launch           start PROGRAM and report "launched PID"; %PID in an ARG is ours
//	launch-detached  the same, in a session of its own
//	nest [ ... ]     start another actor, with PROGRAM as its wrapper
//	exec             become PROGRAM
//
// On Linux there are also:
//
//	subreaper
//	name WORD              set the process's name; WORD is URL-escaped
//	exit-first-thread      go on with the script on another thread
//	crowd N                fork N copies that only wait to be signalled
//	blocker                fork a copy that has every signal blocked
//	childless              wait for all children, such as those
//	orphans N              make N short-lived processes that are our parent's to reap
//	storm                  ignore SIGTERM and fork without end, for 20 s at most; report
//	                       "refused" when a limit is first met
//	deny CALL:ERRNO        refuse a system call with seccomp, here and below; ERRNO
//	                       is ENOSYS, EPERM, or SIGSYS for that signal
package main
