# Generated from diewith's flag tables by make generate. DO NOT EDIT.
# shellcheck shell=bash disable=SC2207

_diewith_signals='HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM CHLD CONT STOP TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO SYS'

_diewith_words() {
	COMPREPLY=($(compgen -W "$1" -- "$cur"))
}

_diewith_files() {
	local IFS=$'\n'
	compopt -o filenames 2>/dev/null
	COMPREPLY=($(compgen -f -- "$cur"))
}

_diewith_pids() {
	_diewith_words "$(ps -A -o pid= 2>/dev/null)"
}

_diewith_signal_pair() {
	if [[ $after_colon ]]; then
		_diewith_words "$_diewith_signals 0"
	else
		compopt -o nospace 2>/dev/null
		COMPREPLY=($(compgen -W "$_diewith_signals" -S : -- "$cur"))
	fi
}

# $1 is the index of the command. Its own completion needs bash-completion.
_diewith_wrapped() {
	if declare -F _command_offset >/dev/null; then
		_command_offset "$1"
	elif ((COMP_CWORD == $1)); then
		COMPREPLY=($(compgen -c -- "$cur"))
	else
		_diewith_files
	fi
}

_diewith() {
	local cur=${COMP_WORDS[COMP_CWORD]} mode=run after_colon='' i
	COMPREPLY=()
	for ((i = 1; i < COMP_CWORD; i++)); do
		if [[ ${COMP_WORDS[i]} == -- ]]; then
			_diewith_wrapped $((i + 1))
			return
		fi
	done
	if ((COMP_CWORD > 1)); then
		case ${COMP_WORDS[1]} in
		setup | orphans | ps | stop | sweep | mcp | guard | trace | doctor | pause) mode=${COMP_WORDS[1]} ;;
		esac
	fi
	if ((COMP_CWORD > 2)); then
		case ${mode}_${COMP_WORDS[2]} in
		mcp_list | mcp_wrap | mcp_unwrap | mcp_run) mode+=_${COMP_WORDS[2]} ;;
		esac
	fi

	# Step back to the flag. Readline makes words of the = and : in --flag=A:B.
	i=$((COMP_CWORD - 1))
	if [[ $cur == [=:] ]]; then
		cur='' i=$COMP_CWORD
	fi
	if ((i > 2)) && [[ ${COMP_WORDS[i]} == : ]]; then
		after_colon=1 i=$((i - 2))
	fi
	if [[ ${COMP_WORDS[i]} == = ]]; then
		i=$((i - 1))
	fi

	case "$mode ${COMP_WORDS[i]}" in
	'run --grace') : ;;
	'run --timeout') : ;;
	'run --spare') : ;;
	'run --on-stop') : ;;
	'run --stop-signal') _diewith_words "$_diewith_signals" ;;
	'run --order') _diewith_words 'parents-first all main-first' ;;
	'run --stop-delay') : ;;
	'run --max-memory') : ;;
	'run --max-processes') : ;;
	'run --ppid') _diewith_pids ;;
	'run --pid') _diewith_pids ;;
	'run --watch-fd') : ;;
	'run --create-time') : ;;
	'run --name') : ;;
	'run --scope') : ;;
	'run --status-fd') : ;;
	'run --ok-exit') : ;;
	'run --pass') _diewith_words "$_diewith_signals" ;;
	'run --rewrite') _diewith_signal_pair ;;
	'run --contain') _diewith_words 'none pidns cgroup' ;;
	'run --backend') _diewith_words 'auto pidfd pdeath poll bpf' ;;
	'run --poll-interval') : ;;
	'run --log') _diewith_files ;;
	'run --log-format') _diewith_words 'text json' ;;
	"run ${COMP_WORDS[0]}") _diewith_words 'setup orphans ps stop sweep mcp guard trace doctor pause -- --grace --timeout --spare --spare-in-use --spare-detached --on-stop --stop-signal --order --stop-delay --wait-all --max-memory --max-processes --ppid --pid --watch-fd --no-parent --create-time --name --scope --replace --status-fd --fail-on-leak --reraise --ok-exit --pass --rewrite --group --contain --backend --poll-interval --trace --log --log-format -v --verbose -q --quiet --version -h --help' ;;
	'run '*) _diewith_words '-- --grace --timeout --spare --spare-in-use --spare-detached --on-stop --stop-signal --order --stop-delay --wait-all --max-memory --max-processes --ppid --pid --watch-fd --no-parent --create-time --name --scope --replace --status-fd --fail-on-leak --reraise --ok-exit --pass --rewrite --group --contain --backend --poll-interval --trace --log --log-format -v --verbose -q --quiet --version -h --help' ;;
	'setup '*) _diewith_words '--yes --dry-run --undo -h --help' ;;
	'orphans --older') : ;;
	'orphans --port') : ;;
	'orphans --grace') : ;;
	'orphans --after') : ;;
	'orphans --spare') : ;;
	'orphans '*) if [[ $cur == -* ]]; then _diewith_words '--end --suspects --yes --all --older --port --grace --json --watch --after --spare --dry-run --history -h --help'; else _diewith_pids; fi ;;
	'ps --name') : ;;
	'ps --scope') : ;;
	'ps --launcher') _diewith_pids ;;
	'ps '*) _diewith_words '--name --scope --launcher --tree --live --all --json -h --help' ;;
	'stop --name') : ;;
	'stop --scope') : ;;
	'stop --launcher') _diewith_pids ;;
	'stop --port') : ;;
	'stop --in') : ;;
	'stop --older') : ;;
	'stop --grace') : ;;
	'stop '*) _diewith_words '--name --scope --launcher --port --in --older --only --yes --dry-run --grace --json -h --help' ;;
	'sweep --name') : ;;
	'sweep --scope') : ;;
	'sweep --launcher') _diewith_pids ;;
	'sweep --grace') : ;;
	'sweep '*) _diewith_words '--name --scope --launcher --active --all --dry-run --grace --json -h --help' ;;
	'mcp mcp') _diewith_words 'list wrap unwrap run -h --help' ;;
	'mcp_list --server') : ;;
	'mcp_list '*) if [[ $cur == -* ]]; then _diewith_words '--server --json -h --help'; else _diewith_files; fi ;;
	'mcp_wrap --server') : ;;
	'mcp_wrap --sleep') : ;;
	'mcp_wrap --grace') : ;;
	'mcp_wrap --timeout') : ;;
	'mcp_wrap --spare') : ;;
	'mcp_wrap --on-stop') : ;;
	'mcp_wrap --stop-signal') _diewith_words "$_diewith_signals" ;;
	'mcp_wrap --order') _diewith_words 'parents-first all main-first' ;;
	'mcp_wrap --stop-delay') : ;;
	'mcp_wrap --max-memory') : ;;
	'mcp_wrap --max-processes') : ;;
	'mcp_wrap --ok-exit') : ;;
	'mcp_wrap --pass') _diewith_words "$_diewith_signals" ;;
	'mcp_wrap --rewrite') _diewith_signal_pair ;;
	'mcp_wrap --contain') _diewith_words 'none pidns cgroup' ;;
	'mcp_wrap --backend') _diewith_words 'auto pidfd pdeath poll bpf' ;;
	'mcp_wrap --poll-interval') : ;;
	'mcp_wrap --log') _diewith_files ;;
	'mcp_wrap --log-format') _diewith_words 'text json' ;;
	'mcp_wrap '*) if [[ $cur == -* ]]; then _diewith_words '--server --yes --dry-run --all --sleep --stateless --grace --timeout --spare --spare-in-use --spare-detached --on-stop --stop-signal --order --stop-delay --wait-all --max-memory --max-processes --fail-on-leak --reraise --ok-exit --pass --rewrite --group --contain --backend --poll-interval --trace --log --log-format -v --verbose -q --quiet -h --help'; else _diewith_files; fi ;;
	'mcp_unwrap --server') : ;;
	'mcp_unwrap '*) if [[ $cur == -* ]]; then _diewith_words '--server --yes --dry-run --all -h --help'; else _diewith_files; fi ;;
	'mcp_run --sleep') : ;;
	'mcp_run --grace') : ;;
	'mcp_run --timeout') : ;;
	'mcp_run --spare') : ;;
	'mcp_run --on-stop') : ;;
	'mcp_run --stop-signal') _diewith_words "$_diewith_signals" ;;
	'mcp_run --order') _diewith_words 'parents-first all main-first' ;;
	'mcp_run --stop-delay') : ;;
	'mcp_run --max-memory') : ;;
	'mcp_run --max-processes') : ;;
	'mcp_run --ppid') _diewith_pids ;;
	'mcp_run --pid') _diewith_pids ;;
	'mcp_run --watch-fd') : ;;
	'mcp_run --create-time') : ;;
	'mcp_run --name') : ;;
	'mcp_run --scope') : ;;
	'mcp_run --status-fd') : ;;
	'mcp_run --ok-exit') : ;;
	'mcp_run --pass') _diewith_words "$_diewith_signals" ;;
	'mcp_run --rewrite') _diewith_signal_pair ;;
	'mcp_run --contain') _diewith_words 'none pidns cgroup' ;;
	'mcp_run --backend') _diewith_words 'auto pidfd pdeath poll bpf' ;;
	'mcp_run --poll-interval') : ;;
	'mcp_run --log') _diewith_files ;;
	'mcp_run --log-format') _diewith_words 'text json' ;;
	'mcp_run '*) _diewith_words '--sleep --stateless --grace --timeout --spare --spare-in-use --spare-detached --on-stop --stop-signal --order --stop-delay --wait-all --max-memory --max-processes --ppid --pid --watch-fd --no-parent --create-time --name --scope --replace --status-fd --fail-on-leak --reraise --ok-exit --pass --rewrite --group --contain --backend --poll-interval --trace --log --log-format -v --verbose -q --quiet -h --help' ;;
	'guard --parent-pgid') : ;;
	'guard --grace') : ;;
	'guard '*) _diewith_words '--parent-pgid --grace -h --help' ;;
	'trace --log') _diewith_files ;;
	'trace --log-format') _diewith_words 'text json' ;;
	'trace '*) if [[ $cur == -* ]]; then _diewith_words '--log --log-format -h --help'; else _diewith_pids; fi ;;
	'doctor --backend') _diewith_words 'auto pidfd pdeath poll bpf' ;;
	'doctor '*) _diewith_words '--backend --json -h --help' ;;
	'pause '*) _diewith_words '-h --help' ;;
	esac
}

complete -F _diewith diewith
