//go:build linux || darwin || freebsd || openbsd || netbsd

package main

import (
	"fmt"
	"strings"
)

const fishTemplate = `# @NOTICE@

# Tests for run, a subcommand, or wrapped, which is what follows --.
function __diewith_in --argument-names mode
    set -l words (commandline -opc)
    if contains -- -- $words
        test $mode = wrapped
    else if contains -- "$words[2]_$words[3]" @NESTED@
        test $mode = "$words[2]_$words[3]"
    else if contains -- "$words[2]" @SUBCOMMANDS@
        test $mode = $words[2]
    else
        test $mode = run
    end
end

function __diewith_at_first_word
    test (count (commandline -opc)) -eq 1
end

function __diewith_signals
    printf '%s\n' @SIGNALS@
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
@BODY@
`

func fishCompletion() string {
	values := valueCompleters{
		words: "-x -a '%s'", file: "-r -F", signal: "-x -a '(__diewith_signals)'",
		signalPair: "-x -a '(__diewith_signal_pair)'", pid: "-x -a '(__fish_complete_pids)'", other: "-x",
	}
	escape := strings.NewReplacer(`\`, `\\`, "'", `\'`).Replace
	var body strings.Builder
	for _, sub := range subcommands() {
		fmt.Fprintf(&body, "complete -c diewith -n __diewith_at_first_word -a %s -d '%s'\n", sub.name, escape(sub.summary))
	}
	for _, m := range allModes() {
		start := "complete -c diewith -n '__diewith_in " + m.name + "'"
		body.WriteString("\n")
		for _, f := range m.flags {
			body.WriteString(start)
			if f.Short != 0 {
				body.WriteString(" -s " + string(f.Short))
			}
			if f.Long != "" {
				body.WriteString(" -l " + f.Long)
			}
			if f.Value != "" {
				body.WriteString(" " + values.of(f))
			}
			fmt.Fprintf(&body, " -d '%s'\n", escape(f.Help))
		}
		for _, inner := range m.nested {
			fmt.Fprintf(&body, "%s -a %s -d '%s'\n", start, inner.name, escape(inner.summary))
		}
		switch m.operand {
		case "PID":
			fmt.Fprintln(&body, start, values.pid)
		case "FILE":
			fmt.Fprintln(&body, start, "-F")
		}
	}
	return fillTemplate(fishTemplate, body.String())
}
