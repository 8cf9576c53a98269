//go:build linux || darwin || freebsd || openbsd || netbsd

package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/format/flags"
	"github.com/diewith/diewith/internal/format/text"
	mcpconfig "github.com/diewith/diewith/internal/mcp/config"
	"github.com/diewith/diewith/internal/sys/signals"
)

// mcpEditor shows changes to hosts' configs, and makes them.
type mcpEditor struct {
	mcpChoice
	consent
	// verb is "wrap" or "unwrap".
	verb string
	// warnings are shown once each, just before the question.
	warnings []string
}

func mcpWrapCommand() *command {
	e := &mcpEditor{verb: "wrap"}
	c := e.build("Put diewith mcp run in front of each stdio server, with any of its flags that are given\n" +
		"here. Upgrade entries in the older form, and repair diewith's path where that is stale.")
	offered, refused := e.flags.table()
	c.flags, c.refused = append(c.flags, offered...), refused
	return c
}

func mcpUnwrapCommand() *command {
	e := &mcpEditor{verb: "unwrap"}
	return e.build("Take diewith and its flags out of each entry that wrap has put them in.")
}

func (e *mcpEditor) build(about string) *command {
	return e.command(&command{
		usage: "diewith mcp " + e.verb + " [flags] [FILE...]",
		about: about + "\nShow the changes, and ask first. With no FILE, find this user's configs.",
		flags: append(e.switches(), flags.Switch("all", "also change the entries that were wrapped by hand", &e.all)),
	}, e.run)
}

func (e *mcpEditor) run() error {
	configs, err := e.read()
	if err != nil {
		return err
	}
	changes := e.propose(configs)
	if len(changes) > 0 {
		agreed, err := e.obtain(fmt.Sprintf("Change %s?", text.Count(len(changes), "file")))
		configs.fail(err)
		if agreed {
			saveChanges(configs, changes, "wrapped")
		}
	}
	return errors.Join(configs.Failures...)
}

func (e *mcpEditor) plan(wrapper mcpconfig.Wrapper, config *mcpconfig.Config) (*mcpconfig.Change, error) {
	if e.verb == "unwrap" {
		return config.Unwrap(e.includes)
	}
	e.flags.unfit = nil
	change, err := config.Wrap(e.includes)
	for _, name := range e.flags.awake {
		e.caution("%s gets no --sleep, as diewith cannot tell whether a server in a container is idle", name)
	}
	if e.flags.unfit != nil {
		return nil, fmt.Errorf("%s: it was left alone, as %w", config.Path, e.flags.unfit)
	}
	if err != nil || !slices.ContainsFunc(change.Edits, func(edit mcpconfig.Edit) bool { return len(edit.NewWrapper) > 0 }) {
		return change, err
	}
	if strings.Contains(wrapper.Path, "/.pnpm/") {
		e.caution("pnpm has diewith's version in its path, so run this again after each upgrade")
	}
	if !config.UserLevel {
		e.caution("%s is not a user-level config, and %s is a path on this machine; anyone who shares the file may not have it, "+
			"and you must name the file to diewith mcp unwrap before you remove diewith",
			config.Path, wrapper.Path)
	}
	if config.Travels != "" {
		e.caution("%s: %s; a wrapped server starts there only if %s is there too", config.Path, config.Travels, wrapper.Path)
	}
	for _, edit := range change.Edits {
		if edit.State == mcpconfig.NotWrapped && edit.Reason != "" {
			e.caution("%s: %s", edit.Label(), edit.Reason)
		}
	}
	return change, wrapper.CheckPath()
}

func (e *mcpEditor) caution(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(e.warnings, warning) {
		e.warnings = append(e.warnings, warning)
	}
}

// propose shows what there is to do, and returns the changes that diewith can make.
func (e *mcpEditor) propose(configs *mcpConfigs) (changes []*mcpconfig.Change) {
	servers, edits := 0, 0
	for _, config := range configs.Configs {
		servers += len(config.Servers)
		if config.Unasked {
			continue
		}
		if !e.dryRun {
			for _, draft := range config.RemoveDrafts() {
				fmt.Println("removed", text.Printable(draft)+", a copy that a killed diewith had left")
			}
		}
		for _, s := range config.Servers {
			if reason := e.whyLeft(config, s); reason != "" && e.includes(s) {
				e.reportSkipped(configs, config.Skipping(s, reason))
			}
		}
		change, err := e.plan(configs.wrapper, config)
		if err == nil {
			edits += len(change.Edits)
			err = e.show(configs, change)
		}
		configs.fail(err)
		if err == nil && len(change.Edits) > 0 && !config.PasteOnly() {
			changes = append(changes, change)
		}
	}
	switch {
	case len(configs.Failures) > 0:
	case servers == 0:
		fmt.Println(text.Printable(e.noServers()))
	case edits == 0:
		fmt.Println("nothing to", e.verb)
	}
	e.reportUnasked(configs)
	e.printWarnings()
	return changes
}

func (e *mcpEditor) printWarnings() {
	for _, warning := range e.warnings {
		warn("%s", warning)
	}
}

// show prints a change, or says why it cannot be made.
func (e *mcpEditor) show(configs *mcpConfigs, change *mcpconfig.Change) error {
	for _, refusal := range change.Refusals {
		e.reportSkipped(configs, refusal)
	}
	if len(change.Edits) == 0 {
		return nil
	}
	if caution := change.Edits[0].Host.Caution; caution != "" && (!change.PasteOnly() || e.verb == "wrap") {
		e.caution("%s", caution)
	}
	if change.PasteOnly() {
		return printToPaste(change)
	}
	if err := change.CheckWritable(); err != nil {
		return err
	}
	return printDiff(change)
}

// whyLeft says why an entry is not changed as the user might expect, or is "".
func (e *mcpEditor) whyLeft(config *mcpconfig.Config, s *mcpconfig.Server) string {
	wraps := e.verb == "wrap"
	wouldChange := !wraps || s.Outdated || len(e.flags.given) > 0
	switch {
	// What keeps an entry from being wrapped does not keep it from being unwrapped.
	case s.State == mcpconfig.Skipped && (wraps || !s.Clashes):
		return s.Reason
	case s.HandWritten && !e.all && wouldChange:
		return "it was wrapped by hand, and does not start without " + s.Diewith + "; diewith mcp " + e.verb + " --all changes it too"
	case wraps && s.Diewith != "" && config.Travels != "" && len(e.files) == 0 && (wouldChange || s.State == mcpconfig.Stale):
		return config.Travels + "; name the file to have it edited"
	}
	return ""
}

// reportSkipped counts a skipped server as a failure only if it was asked for by name.
func (e *mcpEditor) reportSkipped(configs *mcpConfigs, skipped error) {
	if len(e.servers) > 0 {
		configs.fail(skipped)
	} else {
		complain(0, skipped)
	}
}

// reportUnasked counts the servers that are left as they are because of the file
// that they are in. One that was asked for by name, and is nowhere else, is a failure.
func (e *mcpEditor) reportUnasked(configs *mcpConfigs) {
	left, handled := 0, map[string]bool{}
	for config, s := range configs.servers(&e.mcpChoice) { // the unasked files come last
		upToDate := (s.State == mcpconfig.Wrapped || s.State == mcpconfig.Uncovered) && !s.Outdated
		switch {
		case !config.Unasked:
			handled[s.Name] = true
		case e.verb == "wrap" && (upToDate || s.State == mcpconfig.Remote), e.verb == "unwrap" && s.Diewith == "":
		case len(e.servers) > 0 && !handled[s.Name]:
			configs.fail(config.Skipping(s, cmp.Or(s.Reason, "name the file to have it edited")))
		default:
			left++
		}
	}
	if left > 0 {
		e.caution("this leaves out %s of this directory's files or of plugins; see diewith mcp list", text.Count(left, "server"))
	}
}

// saveWhole saves a change with the fatal signals held back, and then dies of any that arrived.
// Otherwise Ctrl-C could leave a draft of the config, with its secrets.
func saveWhole(change *mcpconfig.Change) error {
	arrived := make(chan os.Signal, 1)
	for _, sig := range []os.Signal{unix.SIGINT, unix.SIGTERM, unix.SIGHUP, unix.SIGQUIT} {
		if !signal.Ignored(sig) {
			signal.Notify(arrived, sig)
		}
	}
	err := change.Save()
	signal.Stop(arrived)
	if len(arrived) > 0 {
		complain(0, err)
		signals.Die((<-arrived).(unix.Signal))
	}
	return err
}

// saveChanges says what it has done. The verb is for the servers that end up with diewith in front.
func saveChanges(configs *mcpConfigs, changes []*mcpconfig.Change, verb string) {
	var restart []string
	for _, change := range changes {
		err := saveWhole(change)
		if err != nil {
			configs.fail(err)
			continue
		}
		wrapped := slices.DeleteFunc(slices.Clone(change.Edits), func(edit mcpconfig.Edit) bool { return len(edit.NewWrapper) == 0 })
		if len(wrapped) > 0 {
			fmt.Printf("%s %s in %s\n", verb, text.Count(len(wrapped), "server"), text.Printable(change.Path))
		}
		if unwrapped := len(change.Edits) - len(wrapped); unwrapped > 0 {
			fmt.Printf("unwrapped %s in %s\n", text.Count(unwrapped, "server"), text.Printable(change.Path))
		}
		for _, edit := range change.Edits {
			host := edit.Host.Name
			if !edit.Host.Known() {
				host = "the host that reads " + change.Path
			}
			if !slices.Contains(restart, host) {
				restart = append(restart, host)
			}
		}
	}
	if len(restart) > 0 {
		fmt.Println("for this to take effect, restart", text.Printable(strings.Join(restart, ", ")))
	}
}

func printDiff(change *mcpconfig.Change) error {
	out, path := bufio.NewWriter(os.Stdout), text.Printable(change.Path)
	fmt.Fprintf(out, "--- %s\n+++ %s\n", path, path)
	for _, edit := range change.Edits {
		fmt.Fprintf(out, "@@ line %d: %s @@\n", edit.Line, text.Printable(edit.Label()))
		for _, line := range edit.Old {
			fmt.Fprintln(out, "-", line)
		}
		for _, line := range edit.New {
			fmt.Fprintln(out, "+", line)
		}
	}
	return out.Flush()
}

func printToPaste(change *mcpconfig.Change) error {
	out := bufio.NewWriter(os.Stdout)
	fmt.Fprintf(out, "%s was not changed. To change it yourself, paste these settings over each entry's own:\n", text.Printable(change.Path))
	for _, edit := range change.Edits {
		fmt.Fprintf(out, "  # %s, at line %d\n", text.Printable(edit.Name), edit.Line)
		if edit.HidesSecret {
			fmt.Fprintf(out, "  # put your own value back where this has %s\n", text.Hidden)
		}
		for _, line := range edit.New {
			fmt.Fprintln(out, "   ", line)
		}
	}
	return out.Flush()
}
