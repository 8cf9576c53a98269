#compdef diewith
# Generated from diewith's flag tables by make generate. DO NOT EDIT.

local -a signal_names=(HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM CHLD CONT STOP TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO SYS)

_diewith_signal_pair() {
	if compset -P '*:'; then
		compadd -- $signal_names 0
	else
		compadd -S : -- $signal_names
	fi
}

_diewith_first_word() {
	local -a choices=('--:the command to run follows')
	((CURRENT == 2)) && choices+=($subcommands)
	_describe subcommand choices
}

local -i dashes=${words[(i)--]}
if ((dashes < CURRENT)); then
	shift $dashes words
	((CURRENT -= dashes))
	_normal
	return
fi

local mode=run
if ((CURRENT > 2)); then
	case $words[2] in
	setup | orphans | ps | stop | sweep | mcp | guard | trace | doctor | pause)
		mode=$words[2]
		shift words
		((CURRENT--))
		;;
	esac
fi
if ((CURRENT > 2)); then
	case ${mode}_$words[2] in
	mcp_list | mcp_wrap | mcp_unwrap | mcp_run)
		mode+=_$words[2]
		shift words
		((CURRENT--))
		;;
	esac
fi

local -a subcommands=(
	'setup:wrap your MCP servers, and start the watcher for leftovers'
	'orphans:find and end processes that have lost their launcher'
	'ps:list the trees that diewith has started'
	'stop:end the runs that are named'
	'sweep:end the trees that have lost their diewith'
	'mcp:put diewith in front of the servers in MCP hosts'\'' configs'
	'guard:end a host'\''s registered process groups when it dies'
	'trace:log the forks, execs and exits of a running tree'
	'doctor:show what is protected, and prove that diewith works here'
	'pause:run no command; reap orphans until SIGTERM or SIGINT'
)

case $mode in
run)
	_arguments -s \
		'--grace=[from SIGTERM to SIGKILL\: 2, 2.5, 500ms, 0 or none (default 3s)]:DURATION: ' \
		'--timeout=[stop the tree after this long, and exit 124]:DURATION: ' \
		'*--spare=[leave running the descendants whose command line matches (repeatable)]:REGEX: ' \
		'--spare-in-use[leave whatever has a window or a client outside, not only such jobs; =0 leaves none]' \
		'--spare-detached[leave whatever has a session of its own; =0 ends even what an agent has detached]' \
		'--on-stop=[run this shell command once the tree is gone, for up to 30s or the grace period]:COMMAND: ' \
		'--stop-signal=[stop the tree with this signal (default TERM)]:SIGNAL:{compadd -a signal_names}' \
		'--order=[who is stopped first\: parents-first (default), all, or main-first]:ORDER:(parents-first all main-first)' \
		'--stop-delay=[hold SIGTERM back for this long; a second one ends the wait]:DURATION: ' \
		'--wait-all[when the command exits, wait for its descendants instead]' \
		'--max-memory=[the most memory that the run may hold\: 512M, 2G, 1.5GiB or 50%]:SIZE: ' \
		'--max-processes=[the most processes that the run may have, the command among them]:COUNT: ' \
		'--ppid=[the launcher, a parent or further ancestor; start nothing if it is gone]:PID:_pids' \
		'*--pid=[also watch this process (repeatable)]:PID:_pids' \
		'--watch-fd=[also stop when the other end of this pipe or socket closes]:FD: ' \
		'--no-parent[do not watch the parent]' \
		'--create-time=[when the process of --ppid or --pid started, as psutil gives it]:SECONDS: ' \
		'--name=[the run'\''s name in ps and sweep (default\: the command'\''s base name)]:NAME: ' \
		'--scope=[a label that ps and sweep can select runs by]:SCOPE: ' \
		'--replace[first stop the earlier run with this --name, scope and directory]' \
		'--status-fd=[write the command'\''s PID, and later the result, there as JSON lines]:FD: ' \
		'--fail-on-leak[exit 123 if the command succeeds, but a process outlives it by 100ms]' \
		'--reraise[die of the signal that killed the command, instead of exiting 128+N]' \
		'*--ok-exit=[report this exit status as 0 (repeatable)]:CODE: ' \
		'*--pass=*** forward this signal, such as INT, and begin no stop (repeatable)]:SIGNAL:{compadd -a signal_names}' \
		'*--rewrite=[give the command signal TO for FROM; 0 drops it (repeatable)]:FROM\:TO:_diewith_signal_pair' \
		'--group[forward signals to the command'\''s process group]' \
		'--contain=[have the kernel hold the tree\: none (default), pidns or cgroup]:MODE:(none pidns cgroup)' \
		'--backend=[how to learn of a death\: auto (default), pidfd, pdeath, poll or bpf]:BACKEND:(auto pidfd pdeath poll bpf)' \
		'--poll-interval=[how often the poll backend checks (default 100ms)]:DURATION: ' \
		'--trace[log every fork, exec and exit in the tree]' \
		'--log=[append to this file instead of stderr]:FILE:_files' \
		'--log-format=[text (default) or json]:FORMAT:(text json)' \
		'-v[log every step]' \
		'--verbose[log every step]' \
		'-q[log only why a command could not be started]' \
		'--quiet[log only why a command could not be started]' \
		'--version[show the version]' \
		'-h[show this help]' \
		'--help[show this help]' \
		'1: :_diewith_first_word'
	;;
setup)
	_arguments -s \
		'--yes[do not ask]' \
		'--dry-run[show the changes, and make none]' \
		'--undo[take out what setup has put in, and keep any changes made since]' \
		'-h[show this help]' \
		'--help[show this help]'
	;;
orphans)
	_arguments -s \
		'--end[end the abandoned trees, or the jobs chosen by --port or PID; asks first]' \
		'--suspects[with --end, also end the suspects that are neither in use nor meant to stay]' \
		'--yes[with --end, do not ask]' \
		'--all[also list the detached, such as daemons and nohup jobs]' \
		'--older=[only the trees that started at least this long ago]:DURATION: ' \
		'*--port=[say who holds this TCP or UDP port (repeatable)]:N: ' \
		'--grace=[from SIGTERM to SIGKILL (default\: the run'\''s own, or 2s outside a run)]:DURATION: ' \
		'--json[print JSON]' \
		'--watch[keep running, and end the leftovers that do nothing of use, without asking]' \
		'--after=[with --watch, how long the evidence must hold (default 10m)]:DURATION: ' \
		'*--spare=[with --watch, keep each tree that has a matching command line (repeatable)]:REGEX: ' \
		'--dry-run[with --watch or --end, only say what would be ended]' \
		'--history[list what the watcher has ended, or would have]' \
		'-h[show this help]' \
		'--help[show this help]' \
		'*:PID:_pids'
	;;
ps)
	_arguments -s \
		'--name=[only runs with this name]:NAME: ' \
		'--scope=[only runs in this scope]:SCOPE: ' \
		'--launcher=[only runs that this process launched]:PID:_pids' \
		'--tree[show the agents too, and the jobs of each run and agent]' \
		'--live[show all that and the leftovers on a full screen, and end them from there]' \
		'--all[list the agents in the table or JSON too; with --live, the detached leftovers]' \
		'--json[print JSON]' \
		'-h[show this help]' \
		'--help[show this help]'
	;;
stop)
	_arguments -s \
		'--name=[only runs with this name]:NAME: ' \
		'--scope=[only runs in this scope]:SCOPE: ' \
		'--launcher=[only runs that this process launched]:PID:_pids' \
		'*--port=[the job that listens on this port (repeatable)]:N: ' \
		'*--in=[the jobs and leftovers that work in or under DIR, even a deleted one (repeatable)]:DIR: ' \
		'--older=[with --in, only those that started at least this long ago]:DURATION: ' \
		'--only[never end a whole run for a PID or a port]' \
		'--yes[do not ask]' \
		'--dry-run[print the plan, and end nothing]' \
		'--grace=[from SIGTERM to SIGKILL (default\: the run'\''s own, or 2s outside a run)]:DURATION: ' \
		'--json[print JSON]' \
		'-h[show this help]' \
		'--help[show this help]'
	;;
sweep)
	_arguments -s \
		'--name=[only runs with this name]:NAME: ' \
		'--scope=[only runs in this scope]:SCOPE: ' \
		'--launcher=[only runs that this process launched]:PID:_pids' \
		'--active[end live runs too; needs a filter or --all]' \
		'--all[allow --active with no filter, or a name that several launchers use]' \
		'--dry-run[say what would be ended, and change nothing]' \
		'--grace=[from SIGTERM to SIGKILL (default\: the run'\''s own, or 2s outside a run)]:DURATION: ' \
		'--json[print JSON]' \
		'-h[show this help]' \
		'--help[show this help]'
	;;
mcp)
	_arguments -s \
		'-h[show this help]' \
		'--help[show this help]' \
		'1:subcommand:((list\:"show each host'\''s servers, and which are wrapped" wrap\:"put diewith in front of each stdio server" unwrap\:"take diewith out again" run\:"run one server; this is what wrap writes"))'
	;;
mcp_list)
	_arguments -s \
		'*--server=[only the entries with this name (repeatable)]:NAME: ' \
		'--json[print JSON]' \
		'-h[show this help]' \
		'--help[show this help]' \
		'*:FILE:_files'
	;;
mcp_wrap)
	_arguments -s \
		'*--server=[only the entries with this name (repeatable)]:NAME: ' \
		'--yes[do not ask]' \
		'--dry-run[show the changes, and make none]' \
		'--all[also change the entries that were wrapped by hand]' \
		'--sleep=[stop a server that nobody has called after this long, until it is needed]:DURATION: ' \
		'--stateless[a call leaves nothing in the server'\''s memory, so it may sleep again]' \
		'--grace=[from SIGTERM to SIGKILL\: 2, 2.5, 500ms, 0 or none (default 3s)]:DURATION: ' \
		'--timeout=[stop the tree after this long, and exit 124]:DURATION: ' \
		'*--spare=[leave running the descendants whose command line matches (repeatable)]:REGEX: ' \
		'--spare-in-use[spare what has a window, or a client outside (default; =0 turns it off)]' \
		'--spare-detached[leave whatever has a session of its own; =0 ends even what an agent has detached]' \
		'--on-stop=[run this shell command once the tree is gone, for up to 30s or the grace period]:COMMAND: ' \
		'--stop-signal=[stop the tree with this signal (default TERM)]:SIGNAL:{compadd -a signal_names}' \
		'--order=[who is stopped first\: parents-first (default), all, or main-first]:ORDER:(parents-first all main-first)' \
		'--stop-delay=[hold SIGTERM back for this long; a second one ends the wait]:DURATION: ' \
		'--wait-all[when the command exits, wait for its descendants instead]' \
		'--max-memory=[the most memory that the run may hold\: 512M, 2G, 1.5GiB or 50%]:SIZE: ' \
		'--max-processes=[the most processes that the run may have, the command among them]:COUNT: ' \
		'--fail-on-leak[exit 123 if the command succeeds, but a process outlives it by 100ms]' \
		'--reraise[die of the signal that killed the command, instead of exiting 128+N]' \
		'*--ok-exit=[report this exit status as 0 (repeatable)]:CODE: ' \
		'*--pass=*** forward this signal, such as INT, and begin no stop (repeatable)]:SIGNAL:{compadd -a signal_names}' \
		'*--rewrite=[give the command signal TO for FROM; 0 drops it (repeatable)]:FROM\:TO:_diewith_signal_pair' \
		'--group[forward signals to the command'\''s process group]' \
		'--contain=[have the kernel hold the tree\: none (default), pidns or cgroup]:MODE:(none pidns cgroup)' \
		'--backend=[how to learn of a death\: auto (default), pidfd, pdeath, poll or bpf]:BACKEND:(auto pidfd pdeath poll bpf)' \
		'--poll-interval=[how often the poll backend checks (default 100ms)]:DURATION: ' \
		'--trace[log every fork, exec and exit in the tree]' \
		'--log=[append to this file instead of stderr]:FILE:_files' \
		'--log-format=[text (default) or json]:FORMAT:(text json)' \
		'-v[log every step]' \
		'--verbose[log every step]' \
		'-q[log only why a command could not be started]' \
		'--quiet[log only why a command could not be started]' \
		'-h[show this help]' \
		'--help[show this help]' \
		'*:FILE:_files'
	;;
mcp_unwrap)
	_arguments -s \
		'*--server=[only the entries with this name (repeatable)]:NAME: ' \
		'--yes[do not ask]' \
		'--dry-run[show the changes, and make none]' \
		'--all[also change the entries that were wrapped by hand]' \
		'-h[show this help]' \
		'--help[show this help]' \
		'*:FILE:_files'
	;;
mcp_run)
	_arguments -s \
		'--sleep=[stop a server that nobody has called after this long, until it is needed]:DURATION: ' \
		'--stateless[a call leaves nothing in the server'\''s memory, so it may sleep again]' \
		'--grace=[from SIGTERM to SIGKILL\: 2, 2.5, 500ms, 0 or none (default 3s)]:DURATION: ' \
		'--timeout=[stop the tree after this long, and exit 124]:DURATION: ' \
		'*--spare=[leave running the descendants whose command line matches (repeatable)]:REGEX: ' \
		'--spare-in-use[spare what has a window, or a client outside (default; =0 turns it off)]' \
		'--spare-detached[leave whatever has a session of its own; =0 ends even what an agent has detached]' \
		'--on-stop=[run this shell command once the tree is gone, for up to 30s or the grace period]:COMMAND: ' \
		'--stop-signal=[stop the tree with this signal (default TERM)]:SIGNAL:{compadd -a signal_names}' \
		'--order=[who is stopped first\: parents-first (default), all, or main-first]:ORDER:(parents-first all main-first)' \
		'--stop-delay=[hold SIGTERM back for this long; a second one ends the wait]:DURATION: ' \
		'--wait-all[when the command exits, wait for its descendants instead]' \
		'--max-memory=[the most memory that the run may hold\: 512M, 2G, 1.5GiB or 50%]:SIZE: ' \
		'--max-processes=[the most processes that the run may have, the command among them]:COUNT: ' \
		'--ppid=[the launcher, a parent or further ancestor; start nothing if it is gone]:PID:_pids' \
		'*--pid=[also watch this process (repeatable)]:PID:_pids' \
		'--watch-fd=[watch this pipe or socket in place of stdin]:FD: ' \
		'--no-parent[do not watch the parent]' \
		'--create-time=[when the process of --ppid or --pid started, as psutil gives it]:SECONDS: ' \
		'--name=[the run'\''s name in ps and sweep (default\: the command'\''s base name)]:NAME: ' \
		'--scope=[a label that ps and sweep can select runs by]:SCOPE: ' \
		'--replace[first stop the earlier run with this --name, scope and directory]' \
		'--status-fd=[write the command'\''s PID, and later the result, there as JSON lines]:FD: ' \
		'--fail-on-leak[exit 123 if the command succeeds, but a process outlives it by 100ms]' \
		'--reraise[die of the signal that killed the command, instead of exiting 128+N]' \
		'*--ok-exit=[report this exit status as 0 (repeatable)]:CODE: ' \
		'*--pass=*** forward this signal, such as INT, and begin no stop (repeatable)]:SIGNAL:{compadd -a signal_names}' \
		'*--rewrite=[give the command signal TO for FROM; 0 drops it (repeatable)]:FROM\:TO:_diewith_signal_pair' \
		'--group[forward signals to the command'\''s process group]' \
		'--contain=[have the kernel hold the tree\: none (default), pidns or cgroup]:MODE:(none pidns cgroup)' \
		'--backend=[how to learn of a death\: auto (default), pidfd, pdeath, poll or bpf]:BACKEND:(auto pidfd pdeath poll bpf)' \
		'--poll-interval=[how often the poll backend checks (default 100ms)]:DURATION: ' \
		'--trace[log every fork, exec and exit in the tree]' \
		'--log=[append to this file instead of stderr]:FILE:_files' \
		'--log-format=[text (default) or json]:FORMAT:(text json)' \
		'-v[log every step]' \
		'--verbose[log every step]' \
		'-q[log only why a command could not be started]' \
		'--quiet[log only why a command could not be started]' \
		'-h[show this help]' \
		'--help[show this help]'
	;;
guard)
	_arguments -s \
		'--parent-pgid=[the host'\''s process group, which is never signalled (default\: the parent'\''s)]:PGID: ' \
		'--grace=[from SIGTERM to SIGKILL (default 3s)]:DURATION: ' \
		'-h[show this help]' \
		'--help[show this help]'
	;;
trace)
	_arguments -s \
		'--log=[append to this file instead of stderr]:FILE:_files' \
		'--log-format=[text (default) or json]:FORMAT:(text json)' \
		'-h[show this help]' \
		'--help[show this help]' \
		'1:PID:_pids'
	;;
doctor)
	_arguments -s \
		'--backend=[how to learn of a death\: auto (default), pidfd, pdeath, poll or bpf]:BACKEND:(auto pidfd pdeath poll bpf)' \
		'--json[print JSON]' \
		'-h[show this help]' \
		'--help[show this help]'
	;;
pause)
	_arguments -s \
		'-h[show this help]' \
		'--help[show this help]'
	;;
esac
