//go:build linux || darwin || freebsd || openbsd || netbsd

package main

import (
	"fmt"
	"strings"
)

const zshTemplate = `#compdef diewith
# @NOTICE@

local -a signal_names=(@SIGNALS@)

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
	@SUBCOMMAND_PATTERN@)
		mode=$words[2]
		shift words
		((CURRENT--))
		;;
	esac
fi
if ((CURRENT > 2)); then
	case ${mode}_$words[2] in
	@NESTED_PATTERN@)
		mode+=_$words[2]
		shift words
		((CURRENT--))
		;;
	esac
fi

@BODY@
`

var zshValues = valueCompleters{
	words: "(%s)", file: "_files", signal: "{compadd -a signal_names}", signalPair: "_diewith_signal_pair", pid: "_pids", other: " ",
}

func zshCompletion() string {
	var body strings.Builder
	body.WriteString("local -a subcommands=(\n")
	for _, sub := range subcommands() {
		fmt.Fprintf(&body, "\t%s\n", shellLine([]string{sub.name + ":" + sub.summary}))
	}
	body.WriteString(")\n\ncase $mode in\n")
	for _, m := range allModes() {
		var specs []string
		for _, f := range m.flags {
			for _, name := range dashedNames(f) {
				specs = append(specs, shellLine([]string{zshSpec(f, name)}))
			}
		}
		switch {
		case m.name == "run":
			specs = append(specs, "'1: :_diewith_first_word'")
		case m.nested != nil:
			var choices []string
			for _, inner := range m.nested {
				choices = append(choices, fmt.Sprintf(`%s\:%q`, inner.name, inner.summary))
			}
			specs = append(specs, shellLine([]string{"1:subcommand:((" + strings.Join(choices, " ") + "))"}))
		case m.operand != "":
			position := "1"
			if m.repeated {
				position = "*"
			}
			specs = append(specs, fmt.Sprintf("'%s:%s:%s'", position, m.operand, zshValues.of(flag{Value: m.operand})))
		}
		fmt.Fprintf(&body, "%s)\n\t_arguments -s \\\n\t\t%s\n\t;;\n", m.name, strings.Join(specs, " \\\n\t\t"))
	}
	return fillTemplate(zshTemplate, body.String()+"esac\n")
}

// zshSpec describes one name of a flag to _arguments.
func zshSpec(f flag, name string) string {
	escape := strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, ":", `\:`).Replace
	if strings.Contains(f.Help, "(repeatable)") {
		name = "*" + name
	}
	if f.Value == "" {
		return name + "[" + escape(f.Help) + "]"
	}
	joiner := "+"
	if strings.Contains(name, "--") {
		joiner = "="
	}
	return name + joiner + "[" + escape(f.Help) + "]:" + escape(f.Value) + ":" + zshValues.of(f)
}
