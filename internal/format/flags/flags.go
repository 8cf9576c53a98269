// Package flags parses GNU-style options from a table. The same table gives
// the help text, the man page and the shell completions, so none can drift.
package flags

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/diewith/diewith/internal/format/text"
)

// Flag is one option.
type Flag struct {
	// Long has no dashes. Either it or Short may be missing.
	Long  string
	Short byte
	// Value names the argument in the help; "" makes the flag a switch.
	Value string
	// Choices, if set, are the only values allowed.
	Choices []string
	Help    string
	// Heading, if set, starts a new group of flags in the help.
	Heading string
	// Variable is an environment variable that stands in for an absent flag.
	Variable string
	// Listed says that Variable may hold several values, separated by commas.
	Listed bool
	// Set takes the value. A switch calls it with "" when it is turned on.
	Set func(value string) error
	// Off, if set, is called when a switch is turned off, as by --flag=0.
	Off func()
}

// Spelling gives "-v, --verbose" or "--grace D".
func (f *Flag) Spelling() string {
	var names []string
	if f.Short != 0 {
		names = append(names, "-"+string(f.Short))
	}
	if f.Long != "" {
		names = append(names, "--"+f.Long)
	}
	return strings.TrimSpace(strings.Join(names, ", ") + " " + f.Value)
}

func (f *Flag) apply(source, value string) error {
	var err error
	switch {
	case f.Value == "":
		var on bool
		if on, err = parseSwitch(value); on {
			err = f.Set("")
		} else if err == nil && f.Off != nil {
			f.Off()
		}
	case f.Choices != nil && !slices.Contains(f.Choices, value):
		err = fmt.Errorf("%q is not a choice; use one of: %s", value, strings.Join(f.Choices, ", "))
	default:
		err = f.Set(value)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", source, err)
	}
	return nil
}

func parseSwitch(value string) (bool, error) {
	switch strings.ToLower(strings.TrimSpace(value)) {
	case "1", "true", "yes", "on":
		return true, nil
	case "0", "false", "no", "off":
		return false, nil
	}
	return false, fmt.Errorf("%q is neither on nor off; use 1 or 0", value)
}

// Set is a command's options.
type Set []Flag

// Parse applies the options at the start of args, and then the environment
// variables of those that were absent. It returns the rest, which starts with
// "--" if that is what ended the options.
func (s Set) Parse(args []string, getenv func(string) string) (rest []string, err error) {
	p := parser{set: s, args: args, given: make([]bool, len(s))}
	for len(p.args) > 0 && err == nil {
		word := p.args[0]
		if word == "--" || len(word) < 2 || word[0] != '-' {
			break
		}
		p.args = p.args[1:]
		if word[1] == '-' {
			err = p.long(word[2:])
		} else {
			err = p.shorts(word)
		}
	}
	for i := 0; i < len(s) && err == nil; i++ {
		if flag := &s[i]; flag.Variable != "" && !p.given[i] {
			err = flag.applyVariable(getenv(flag.Variable))
		}
	}
	return p.args, err
}

func (f *Flag) applyVariable(value string) error {
	values := []string{value}
	if f.Listed {
		values = strings.FieldsFunc(value, func(r rune) bool { return r == ',' || r == ' ' })
	}
	for _, value := range values {
		if value == "" {
			continue
		}
		if err := f.apply(f.Variable, value); err != nil {
			return err
		}
	}
	return nil
}

type parser struct {
	set   Set
	args  []string
	given []bool
}

func (p *parser) long(word string) error {
	name, value, attached := strings.Cut(word, "=")
	i := slices.IndexFunc(p.set, func(f Flag) bool { return f.Long == name && name != "" })
	if i < 0 {
		return p.unknown("--"+name, name)
	}
	return p.take(i, "--"+name, value, attached)
}

func (p *parser) shorts(word string) error {
	for at := 1; at < len(word); at++ {
		i := slices.IndexFunc(p.set, func(f Flag) bool { return f.Short == word[at] && f.Short != 0 })
		if i < 0 {
			return p.unknown(word, word[1:])
		}
		name, tail := "-"+word[at:at+1], word[at+1:]
		if p.set[i].Value != "" {
			return p.take(i, name, tail, tail != "")
		}
		if err := p.take(i, name, "", false); err != nil {
			return err
		}
	}
	return nil
}

func (p *parser) take(i int, name, value string, attached bool) error {
	flag := &p.set[i]
	switch {
	case attached:
	case flag.Value == "":
		value = "1"
	case len(p.args) == 0 || p.args[0] == "--":
		return fmt.Errorf("%s needs a value: %s %s", name, name, flag.Value)
	default:
		value, p.args = p.args[0], p.args[1:]
	}
	p.given[i] = true
	return flag.apply(name, value)
}

func (p *parser) unknown(word, name string) error {
	name, _, _ = strings.Cut(strings.ReplaceAll(strings.ToLower(name), "_", "-"), "=")
	for _, flag := range p.set {
		if len(name) > 2 && flag.Long != "" && (strings.HasPrefix(flag.Long, name) || strings.HasPrefix(name, flag.Long)) {
			return fmt.Errorf("unknown flag %s; did you mean --%s?", word, flag.Long)
		}
	}
	longs := make([]string, len(p.set))
	for i := range p.set {
		longs[i] = p.set[i].Long
	}
	if closest := text.Closest(name, longs); closest != "" && len(name) > 2 {
		return fmt.Errorf("unknown flag %s; did you mean --%s?", word, closest)
	}
	return fmt.Errorf("unknown flag %s; -h lists the flags", word)
}

// Help lists the options, one to a line, under their headings.
func (s Set) Help() string {
	width := 0
	for i := range s {
		width = max(width, len(s[i].Spelling()))
	}
	var help strings.Builder
	for i := range s {
		if heading := s[i].Heading; heading != "" || i == 0 {
			fmt.Fprintf(&help, "\n%s:\n", cmp.Or(heading, "Flags"))
		}
		fmt.Fprintf(&help, "  %-*s  %s\n", width, s[i].Spelling(), s[i].Help)
	}
	return help.String()
}
