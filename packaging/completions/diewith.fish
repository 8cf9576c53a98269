# Generated from diewith's flag tables by make generate. DO NOT EDIT.

# Tests for run, a subcommand, or wrapped, which is what follows --.
function __diewith_in --argument-names mode
    set -l words (commandline -opc)
    if contains -- -- $words
        test $mode = wrapped
    else if contains -- "$words[2]_$words[3]" mcp_list mcp_wrap mcp_unwrap mcp_run
        test $mode = "$words[2]_$words[3]"
    else if contains -- "$words[2]" setup orphans ps stop sweep mcp guard trace doctor pause
        test $mode = $words[2]
    else
        test $mode = run
    end
end

function __diewith_at_first_word
    test (count (commandline -opc)) -eq 1
end

function __diewith_signals
    printf '%s\n' HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM CHLD CONT STOP TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO SYS
end

function __diewith_signal_pair
    if set -l from (string match -r -- '\w+:' (commandline -ct))
        printf "$from%s\n" (__diewith_signals) 0
    else
        printf '%s:\n' (__diewith_signals)
    end
end

function __diewith_wrapped
    set -l words (commandline -opc)
    set -e words[1..(contains -i -- -- $words)]
    set -l line (string escape -- $words) (commandline -ct)
    complete --do-complete="$line"
end

complete -c diewith -f
complete -c diewith -n '__diewith_in wrapped' -a '(__diewith_wrapped)'
complete -c diewith -n __diewith_at_first_word -a setup -d 'wrap your MCP servers, and start the watcher for leftovers'
complete -c diewith -n __diewith_at_first_word -a orphans -d 'find and end processes that have lost their launcher'
complete -c diewith -n __diewith_at_first_word -a ps -d 'list the trees that diewith has started'
complete -c diewith -n __diewith_at_first_word -a stop -d 'end the runs that are named'
complete -c diewith -n __diewith_at_first_word -a sweep -d 'end the trees that have lost their diewith'
complete -c diewith -n __diewith_at_first_word -a mcp -d 'put diewith in front of the servers in MCP hosts\' configs'
complete -c diewith -n __diewith_at_first_word -a guard -d 'end a host\'s registered process groups when it dies'
complete -c diewith -n __diewith_at_first_word -a trace -d 'log the forks, execs and exits of a running tree'
complete -c diewith -n __diewith_at_first_word -a doctor -d 'show what is protected, and prove that diewith works here'
complete -c diewith -n __diewith_at_first_word -a pause -d 'run no command; reap orphans until SIGTERM or SIGINT'

complete -c diewith -n '__diewith_in run' -l grace -x -d 'from SIGTERM to SIGKILL: 2, 2.5, 500ms, 0 or none (default 3s)'
complete -c diewith -n '__diewith_in run' -l timeout -x -d 'stop the tree after this long, and exit 124'
complete -c diewith -n '__diewith_in run' -l spare -x -d 'leave running the descendants whose command line matches (repeatable)'
complete -c diewith -n '__diewith_in run' -l spare-in-use -d 'leave whatever has a window or a client outside, not only such jobs; =0 leaves none'
complete -c diewith -n '__diewith_in run' -l spare-detached -d 'leave whatever has a session of its own; =0 ends even what an agent has detached'
complete -c diewith -n '__diewith_in run' -l on-stop -x -d 'run this shell command once the tree is gone, for up to 30s or the grace period'
complete -c diewith -n '__diewith_in run' -l stop-signal -x -a '(__diewith_signals)' -d 'stop the tree with this signal (default TERM)'
complete -c diewith -n '__diewith_in run' -l order -x -a 'parents-first all main-first' -d 'who is stopped first: parents-first (default), all, or main-first'
complete -c diewith -n '__diewith_in run' -l stop-delay -x -d 'hold SIGTERM back for this long; a second one ends the wait'
complete -c diewith -n '__diewith_in run' -l wait-all -d 'when the command exits, wait for its descendants instead'
complete -c diewith -n '__diewith_in run' -l max-memory -x -d 'the most memory that the run may hold: 512M, 2G, 1.5GiB or 50%'
complete -c diewith -n '__diewith_in run' -l max-processes -x -d 'the most processes that the run may have, the command among them'
complete -c diewith -n '__diewith_in run' -l ppid -x -a '(__fish_complete_pids)' -d 'the launcher, a parent or further ancestor; start nothing if it is gone'
complete -c diewith -n '__diewith_in run' -l pid -x -a '(__fish_complete_pids)' -d 'also watch this process (repeatable)'
complete -c diewith -n '__diewith_in run' -l watch-fd -x -d 'also stop when the other end of this pipe or socket closes'
complete -c diewith -n '__diewith_in run' -l no-parent -d 'do not watch the parent'
complete -c diewith -n '__diewith_in run' -l create-time -x -d 'when the process of --ppid or --pid started, as psutil gives it'
complete -c diewith -n '__diewith_in run' -l name -x -d 'the run\'s name in ps and sweep (default: the command\'s base name)'
complete -c diewith -n '__diewith_in run' -l scope -x -d 'a label that ps and sweep can select runs by'
complete -c diewith -n '__diewith_in run' -l replace -d 'first stop the earlier run with this --name, scope and directory'
complete -c diewith -n '__diewith_in run' -l status-fd -x -d 'write the command\'s PID, and later the result, there as JSON lines'
complete -c diewith -n '__diewith_in run' -l fail-on-leak -d 'exit 123 if the command succeeds, but a process outlives it by 100ms'
complete -c diewith -n '__diewith_in run' -l reraise -d 'die of the signal that killed the command, instead of exiting 128+N'
complete -c diewith -n '__diewith_in run' -l ok-exit -x -d 'report this exit status as 0 (repeatable)'
complete -c diewith -n '__diewith_in run' -l pass -x -a '(__diewith_signals)' -d 'only forward this signal, such as INT, and begin no stop (repeatable)'
complete -c diewith -n '__diewith_in run' -l rewrite -x -a '(__diewith_signal_pair)' -d 'give the command signal TO for FROM; 0 drops it (repeatable)'
complete -c diewith -n '__diewith_in run' -l group -d 'forward signals to the command\'s process group'
complete -c diewith -n '__diewith_in run' -l contain -x -a 'none pidns cgroup' -d 'have the kernel hold the tree: none (default), pidns or cgroup'
complete -c diewith -n '__diewith_in run' -l backend -x -a 'auto pidfd pdeath poll bpf' -d 'how to learn of a death: auto (default), pidfd, pdeath, poll or bpf'
complete -c diewith -n '__diewith_in run' -l poll-interval -x -d 'how often the poll backend checks (default 100ms)'
complete -c diewith -n '__diewith_in run' -l trace -d 'log every fork, exec and exit in the tree'
complete -c diewith -n '__diewith_in run' -l log -r -F -d 'append to this file instead of stderr'
complete -c diewith -n '__diewith_in run' -l log-format -x -a 'text json' -d 'text (default) or json'
complete -c diewith -n '__diewith_in run' -s v -l verbose -d 'log every step'
complete -c diewith -n '__diewith_in run' -s q -l quiet -d 'log only why a command could not be started'
complete -c diewith -n '__diewith_in run' -l version -d 'show the version'
complete -c diewith -n '__diewith_in run' -s h -l help -d 'show this help'

complete -c diewith -n '__diewith_in setup' -l yes -d 'do not ask'
complete -c diewith -n '__diewith_in setup' -l dry-run -d 'show the changes, and make none'
complete -c diewith -n '__diewith_in setup' -l undo -d 'take out what setup has put in, and keep any changes made since'
complete -c diewith -n '__diewith_in setup' -s h -l help -d 'show this help'

complete -c diewith -n '__diewith_in orphans' -l end -d 'end the abandoned trees, or the jobs chosen by --port or PID; asks first'
complete -c diewith -n '__diewith_in orphans' -l suspects -d 'with --end, also end the suspects that are neither in use nor meant to stay'
complete -c diewith -n '__diewith_in orphans' -l yes -d 'with --end, do not ask'
complete -c diewith -n '__diewith_in orphans' -l all -d 'also list the detached, such as daemons and nohup jobs'
complete -c diewith -n '__diewith_in orphans' -l older -x -d 'only the trees that started at least this long ago'
complete -c diewith -n '__diewith_in orphans' -l port -x -d 'say who holds this TCP or UDP port (repeatable)'
complete -c diewith -n '__diewith_in orphans' -l grace -x -d 'from SIGTERM to SIGKILL (default: the run\'s own, or 2s outside a run)'
complete -c diewith -n '__diewith_in orphans' -l json -d 'print JSON'
complete -c diewith -n '__diewith_in orphans' -l watch -d 'keep running, and end the leftovers that do nothing of use, without asking'
complete -c diewith -n '__diewith_in orphans' -l after -x -d 'with --watch, how long the evidence must hold (default 10m)'
complete -c diewith -n '__diewith_in orphans' -l spare -x -d 'with --watch, keep each tree that has a matching command line (repeatable)'
complete -c diewith -n '__diewith_in orphans' -l dry-run -d 'with --watch or --end, only say what would be ended'
complete -c diewith -n '__diewith_in orphans' -l history -d 'list what the watcher has ended, or would have'
complete -c diewith -n '__diewith_in orphans' -s h -l help -d 'show this help'
complete -c diewith -n '__diewith_in orphans' -x -a '(__fish_complete_pids)'

complete -c diewith -n '__diewith_in ps' -l name -x -d 'only runs with this name'
complete -c diewith -n '__diewith_in ps' -l scope -x -d 'only runs in this scope'
complete -c diewith -n '__diewith_in ps' -l launcher -x -a '(__fish_complete_pids)' -d 'only runs that this process launched'
complete -c diewith -n '__diewith_in ps' -l tree -d 'show the agents too, and the jobs of each run and agent'
complete -c diewith -n '__diewith_in ps' -l live -d 'show all that and the leftovers on a full screen, and end them from there'
complete -c diewith -n '__diewith_in ps' -l all -d 'list the agents in the table or JSON too; with --live, the detached leftovers'
complete -c diewith -n '__diewith_in ps' -l json -d 'print JSON'
complete -c diewith -n '__diewith_in ps' -s h -l help -d 'show this help'

complete -c diewith -n '__diewith_in stop' -l name -x -d 'only runs with this name'
complete -c diewith -n '__diewith_in stop' -l scope -x -d 'only runs in this scope'
complete -c diewith -n '__diewith_in stop' -l launcher -x -a '(__fish_complete_pids)' -d 'only runs that this process launched'
complete -c diewith -n '__diewith_in stop' -l port -x -d 'the job that listens on this port (repeatable)'
complete -c diewith -n '__diewith_in stop' -l in -x -d 'the jobs and leftovers that work in or under DIR, even a deleted one (repeatable)'
complete -c diewith -n '__diewith_in stop' -l older -x -d 'with --in, only those that started at least this long ago'
complete -c diewith -n '__diewith_in stop' -l only -d 'never end a whole run for a PID or a port'
complete -c diewith -n '__diewith_in stop' -l yes -d 'do not ask'
complete -c diewith -n '__diewith_in stop' -l dry-run -d 'print the plan, and end nothing'
complete -c diewith -n '__diewith_in stop' -l grace -x -d 'from SIGTERM to SIGKILL (default: the run\'s own, or 2s outside a run)'
complete -c diewith -n '__diewith_in stop' -l json -d 'print JSON'
complete -c diewith -n '__diewith_in stop' -s h -l help -d 'show this help'

complete -c diewith -n '__diewith_in sweep' -l name -x -d 'only runs with this name'
complete -c diewith -n '__diewith_in sweep' -l scope -x -d 'only runs in this scope'
complete -c diewith -n '__diewith_in sweep' -l launcher -x -a '(__fish_complete_pids)' -d 'only runs that this process launched'
complete -c diewith -n '__diewith_in sweep' -l active -d 'end live runs too; needs a filter or --all'
complete -c diewith -n '__diewith_in sweep' -l all -d 'allow --active with no filter, or a name that several launchers use'
complete -c diewith -n '__diewith_in sweep' -l dry-run -d 'say what would be ended, and change nothing'
complete -c diewith -n '__diewith_in sweep' -l grace -x -d 'from SIGTERM to SIGKILL (default: the run\'s own, or 2s outside a run)'
complete -c diewith -n '__diewith_in sweep' -l json -d 'print JSON'
complete -c diewith -n '__diewith_in sweep' -s h -l help -d 'show this help'

complete -c diewith -n '__diewith_in mcp' -s h -l help -d 'show this help'
complete -c diewith -n '__diewith_in mcp' -a list -d 'show each host\'s servers, and which are wrapped'
complete -c diewith -n '__diewith_in mcp' -a wrap -d 'put diewith in front of each stdio server'
complete -c diewith -n '__diewith_in mcp' -a unwrap -d 'take diewith out again'
complete -c diewith -n '__diewith_in mcp' -a run -d 'run one server; this is what wrap writes'

complete -c diewith -n '__diewith_in mcp_list' -l server -x -d 'only the entries with this name (repeatable)'
complete -c diewith -n '__diewith_in mcp_list' -l json -d 'print JSON'
complete -c diewith -n '__diewith_in mcp_list' -s h -l help -d 'show this help'
complete -c diewith -n '__diewith_in mcp_list' -F

complete -c diewith -n '__diewith_in mcp_wrap' -l server -x -d 'only the entries with this name (repeatable)'
complete -c diewith -n '__diewith_in mcp_wrap' -l yes -d 'do not ask'
complete -c diewith -n '__diewith_in mcp_wrap' -l dry-run -d 'show the changes, and make none'
complete -c diewith -n '__diewith_in mcp_wrap' -l all -d 'also change the entries that were wrapped by hand'
complete -c diewith -n '__diewith_in mcp_wrap' -l sleep -x -d 'stop a server that nobody has called after this long, until it is needed'
complete -c diewith -n '__diewith_in mcp_wrap' -l stateless -d 'a call leaves nothing in the server\'s memory, so it may sleep again'
complete -c diewith -n '__diewith_in mcp_wrap' -l grace -x -d 'from SIGTERM to SIGKILL: 2, 2.5, 500ms, 0 or none (default 3s)'
complete -c diewith -n '__diewith_in mcp_wrap' -l timeout -x -d 'stop the tree after this long, and exit 124'
complete -c diewith -n '__diewith_in mcp_wrap' -l spare -x -d 'leave running the descendants whose command line matches (repeatable)'
complete -c diewith -n '__diewith_in mcp_wrap' -l spare-in-use -d 'spare what has a window, or a client outside (default; =0 turns it off)'
complete -c diewith -n '__diewith_in mcp_wrap' -l spare-detached -d 'leave whatever has a session of its own; =0 ends even what an agent has detached'
complete -c diewith -n '__diewith_in mcp_wrap' -l on-stop -x -d 'run this shell command once the tree is gone, for up to 30s or the grace period'
complete -c diewith -n '__diewith_in mcp_wrap' -l stop-signal -x -a '(__diewith_signals)' -d 'stop the tree with this signal (default TERM)'
complete -c diewith -n '__diewith_in mcp_wrap' -l order -x -a 'parents-first all main-first' -d 'who is stopped first: parents-first (default), all, or main-first'
complete -c diewith -n '__diewith_in mcp_wrap' -l stop-delay -x -d 'hold SIGTERM back for this long; a second one ends the wait'
complete -c diewith -n '__diewith_in mcp_wrap' -l wait-all -d 'when the command exits, wait for its descendants instead'
complete -c diewith -n '__diewith_in mcp_wrap' -l max-memory -x -d 'the most memory that the run may hold: 512M, 2G, 1.5GiB or 50%'
complete -c diewith -n '__diewith_in mcp_wrap' -l max-processes -x -d 'the most processes that the run may have, the command among them'
complete -c diewith -n '__diewith_in mcp_wrap' -l fail-on-leak -d 'exit 123 if the command succeeds, but a process outlives it by 100ms'
complete -c diewith -n '__diewith_in mcp_wrap' -l reraise -d 'die of the signal that killed the command, instead of exiting 128+N'
complete -c diewith -n '__diewith_in mcp_wrap' -l ok-exit -x -d 'report this exit status as 0 (repeatable)'
complete -c diewith -n '__diewith_in mcp_wrap' -l pass -x -a '(__diewith_signals)' -d 'only forward this signal, such as INT, and begin no stop (repeatable)'
complete -c diewith -n '__diewith_in mcp_wrap' -l rewrite -x -a '(__diewith_signal_pair)' -d 'give the command signal TO for FROM; 0 drops it (repeatable)'
complete -c diewith -n '__diewith_in mcp_wrap' -l group -d 'forward signals to the command\'s process group'
complete -c diewith -n '__diewith_in mcp_wrap' -l contain -x -a 'none pidns cgroup' -d 'have the kernel hold the tree: none (default), pidns or cgroup'
complete -c diewith -n '__diewith_in mcp_wrap' -l backend -x -a 'auto pidfd pdeath poll bpf' -d 'how to learn of a death: auto (default), pidfd, pdeath, poll or bpf'
complete -c diewith -n '__diewith_in mcp_wrap' -l poll-interval -x -d 'how often the poll backend checks (default 100ms)'
complete -c diewith -n '__diewith_in mcp_wrap' -l trace -d 'log every fork, exec and exit in the tree'
complete -c diewith -n '__diewith_in mcp_wrap' -l log -r -F -d 'append to this file instead of stderr'
complete -c diewith -n '__diewith_in mcp_wrap' -l log-format -x -a 'text json' -d 'text (default) or json'
complete -c diewith -n '__diewith_in mcp_wrap' -s v -l verbose -d 'log every step'
complete -c diewith -n '__diewith_in mcp_wrap' -s q -l quiet -d 'log only why a command could not be started'
complete -c diewith -n '__diewith_in mcp_wrap' -s h -l help -d 'show this help'
complete -c diewith -n '__diewith_in mcp_wrap' -F

complete -c diewith -n '__diewith_in mcp_unwrap' -l server -x -d 'only the entries with this name (repeatable)'
complete -c diewith -n '__diewith_in mcp_unwrap' -l yes -d 'do not ask'
complete -c diewith -n '__diewith_in mcp_unwrap' -l dry-run -d 'show the changes, and make none'
complete -c diewith -n '__diewith_in mcp_unwrap' -l all -d 'also change the entries that were wrapped by hand'
complete -c diewith -n '__diewith_in mcp_unwrap' -s h -l help -d 'show this help'
complete -c diewith -n '__diewith_in mcp_unwrap' -F

complete -c diewith -n '__diewith_in mcp_run' -l sleep -x -d 'stop a server that nobody has called after this long, until it is needed'
complete -c diewith -n '__diewith_in mcp_run' -l stateless -d 'a call leaves nothing in the server\'s memory, so it may sleep again'
complete -c diewith -n '__diewith_in mcp_run' -l grace -x -d 'from SIGTERM to SIGKILL: 2, 2.5, 500ms, 0 or none (default 3s)'
complete -c diewith -n '__diewith_in mcp_run' -l timeout -x -d 'stop the tree after this long, and exit 124'
complete -c diewith -n '__diewith_in mcp_run' -l spare -x -d 'leave running the descendants whose command line matches (repeatable)'
complete -c diewith -n '__diewith_in mcp_run' -l spare-in-use -d 'spare what has a window, or a client outside (default; =0 turns it off)'
complete -c diewith -n '__diewith_in mcp_run' -l spare-detached -d 'leave whatever has a session of its own; =0 ends even what an agent has detached'
complete -c diewith -n '__diewith_in mcp_run' -l on-stop -x -d 'run this shell command once the tree is gone, for up to 30s or the grace period'
complete -c diewith -n '__diewith_in mcp_run' -l stop-signal -x -a '(__diewith_signals)' -d 'stop the tree with this signal (default TERM)'
complete -c diewith -n '__diewith_in mcp_run' -l order -x -a 'parents-first all main-first' -d 'who is stopped first: parents-first (default), all, or main-first'
complete -c diewith -n '__diewith_in mcp_run' -l stop-delay -x -d 'hold SIGTERM back for this long; a second one ends the wait'
complete -c diewith -n '__diewith_in mcp_run' -l wait-all -d 'when the command exits, wait for its descendants instead'
complete -c diewith -n '__diewith_in mcp_run' -l max-memory -x -d 'the most memory that the run may hold: 512M, 2G, 1.5GiB or 50%'
complete -c diewith -n '__diewith_in mcp_run' -l max-processes -x -d 'the most processes that the run may have, the command among them'
complete -c diewith -n '__diewith_in mcp_run' -l ppid -x -a '(__fish_complete_pids)' -d 'the launcher, a parent or further ancestor; start nothing if it is gone'
complete -c diewith -n '__diewith_in mcp_run' -l pid -x -a '(__fish_complete_pids)' -d 'also watch this process (repeatable)'
complete -c diewith -n '__diewith_in mcp_run' -l watch-fd -x -d 'watch this pipe or socket in place of stdin'
complete -c diewith -n '__diewith_in mcp_run' -l no-parent -d 'do not watch the parent'
complete -c diewith -n '__diewith_in mcp_run' -l create-time -x -d 'when the process of --ppid or --pid started, as psutil gives it'
complete -c diewith -n '__diewith_in mcp_run' -l name -x -d 'the run\'s name in ps and sweep (default: the command\'s base name)'
complete -c diewith -n '__diewith_in mcp_run' -l scope -x -d 'a label that ps and sweep can select runs by'
complete -c diewith -n '__diewith_in mcp_run' -l replace -d 'first stop the earlier run with this --name, scope and directory'
complete -c diewith -n '__diewith_in mcp_run' -l status-fd -x -d 'write the command\'s PID, and later the result, there as JSON lines'
complete -c diewith -n '__diewith_in mcp_run' -l fail-on-leak -d 'exit 123 if the command succeeds, but a process outlives it by 100ms'
complete -c diewith -n '__diewith_in mcp_run' -l reraise -d 'die of the signal that killed the command, instead of exiting 128+N'
complete -c diewith -n '__diewith_in mcp_run' -l ok-exit -x -d 'report this exit status as 0 (repeatable)'
complete -c diewith -n '__diewith_in mcp_run' -l pass -x -a '(__diewith_signals)' -d 'only forward this signal, such as INT, and begin no stop (repeatable)'
complete -c diewith -n '__diewith_in mcp_run' -l rewrite -x -a '(__diewith_signal_pair)' -d 'give the command signal TO for FROM; 0 drops it (repeatable)'
complete -c diewith -n '__diewith_in mcp_run' -l group -d 'forward signals to the command\'s process group'
complete -c diewith -n '__diewith_in mcp_run' -l contain -x -a 'none pidns cgroup' -d 'have the kernel hold the tree: none (default), pidns or cgroup'
complete -c diewith -n '__diewith_in mcp_run' -l backend -x -a 'auto pidfd pdeath poll bpf' -d 'how to learn of a death: auto (default), pidfd, pdeath, poll or bpf'
complete -c diewith -n '__diewith_in mcp_run' -l poll-interval -x -d 'how often the poll backend checks (default 100ms)'
complete -c diewith -n '__diewith_in mcp_run' -l trace -d 'log every fork, exec and exit in the tree'
complete -c diewith -n '__diewith_in mcp_run' -l log -r -F -d 'append to this file instead of stderr'
complete -c diewith -n '__diewith_in mcp_run' -l log-format -x -a 'text json' -d 'text (default) or json'
complete -c diewith -n '__diewith_in mcp_run' -s v -l verbose -d 'log every step'
complete -c diewith -n '__diewith_in mcp_run' -s q -l quiet -d 'log only why a command could not be started'
complete -c diewith -n '__diewith_in mcp_run' -s h -l help -d 'show this help'

complete -c diewith -n '__diewith_in guard' -l parent-pgid -x -d 'the host\'s process group, which is never signalled (default: the parent\'s)'
complete -c diewith -n '__diewith_in guard' -l grace -x -d 'from SIGTERM to SIGKILL (default 3s)'
complete -c diewith -n '__diewith_in guard' -s h -l help -d 'show this help'

complete -c diewith -n '__diewith_in trace' -l log -r -F -d 'append to this file instead of stderr'
complete -c diewith -n '__diewith_in trace' -l log-format -x -a 'text json' -d 'text (default) or json'
complete -c diewith -n '__diewith_in trace' -s h -l help -d 'show this help'
complete -c diewith -n '__diewith_in trace' -x -a '(__fish_complete_pids)'

complete -c diewith -n '__diewith_in doctor' -l backend -x -a 'auto pidfd pdeath poll bpf' -d 'how to learn of a death: auto (default), pidfd, pdeath, poll or bpf'
complete -c diewith -n '__diewith_in doctor' -l json -d 'print JSON'
complete -c diewith -n '__diewith_in doctor' -s h -l help -d 'show this help'

complete -c diewith -n '__diewith_in pause' -s h -l help -d 'show this help'
