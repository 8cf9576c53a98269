//go:build linux || darwin || freebsd || openbsd || netbsd

package main

import (
	"fmt"
	"strings"
)

const bashTemplate = `# @NOTICE@
# shellcheck shell=bash disable=SC2207

_diewith_signals='@SIGNALS@'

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
		@SUBCOMMAND_PATTERN@) mode=${COMP_WORDS[1]} ;;
		esac
	fi
	if ((COMP_CWORD > 2)); then
		case ${mode}_${COMP_WORDS[2]} in
		@NESTED_PATTERN@) mode+=_${COMP_WORDS[2]} ;;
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
@BODY@
	esac
}

complete -F _diewith diewith
`

func bashCompletion() string {
	values := valueCompleters{
		words: `_diewith_words '%s'`, file: "_diewith_files", signal: `_diewith_words "$_diewith_signals"`,
		signalPair: "_diewith_signal_pair", pid: "_diewith_pids", other: ":",
	}
	var body strings.Builder
	for _, m := range allModes() {
		var names []string
		for _, f := range m.flags {
			for _, name := range dashedNames(f) {
				names = append(names, name)
				if f.Value != "" {
					fmt.Fprintf(&body, "\t'%s %s') %s ;;\n", m.name, name, values.of(f))
				}
			}
		}
		words := strings.Join(names, " ")
		switch {
		case m.name == "run":
			fmt.Fprintf(&body, "\t\"run ${COMP_WORDS[0]}\") _diewith_words '%s -- %s' ;;\n", strings.Join(namesOf(subcommands()), " "), words)
			fmt.Fprintf(&body, "\t'run '*) _diewith_words '-- %s' ;;\n", words)
		case m.nested != nil:
			fmt.Fprintf(&body, "\t'%s %[1]s') _diewith_words '%s %s' ;;\n", m.name, strings.Join(namesOf(m.nested), " "), words)
		case m.operand != "":
			fmt.Fprintf(&body, "\t'%s '*) if [[ $cur == -* ]]; then _diewith_words '%s'; else %s; fi ;;\n",
				m.name, words, values.of(flag{Value: m.operand}))
		default:
			fmt.Fprintf(&body, "\t'%s '*) _diewith_words '%s' ;;\n", m.name, words)
		}
	}
	return fillTemplate(bashTemplate, body.String())
}
