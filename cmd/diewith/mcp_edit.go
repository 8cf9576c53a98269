//go:build linux || darwin || freebsd || openbsd || netbsd

package main

import (
	"bufio"
	"cmp"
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
	"github.com/diewith/diewith/internal/sys/spawn"
)

// mcpEditor is wrap or unwrap.
type mcpEditor struct {
	mcpChoice
	yes, dryRun bool
	// verb is the subcommand's name.
	verb string
	plan func(*mcpSurvey, *mcpconfig.Config) (*mcpconfig.Change, error)
	// warnings are shown once each, just before the question.
	warnings []string
}

func mcpWrapCommand() *command {
	e := &mcpEditor{verb: "wrap"}
	e.plan = e.planWrap
	c := e.build("Put diewith mcp run in front of each stdio server, with any of its flags that are given\n" +
		"here. Upgrade entries in the older form, and repair diewith's path where that is stale.")
	offered, refused := e.flags.table()
	c.flags, c.refused = append(c.flags, offered...), refused
	return c
}

func mcpUnwrapCommand() *command {
	e := &mcpEditor{verb: "unwrap"}
	e.plan = func(_ *mcpSurvey, config *mcpconfig.Config) (*mcpconfig.Change, error) {
		return config.Unwrap(e.includes)
	}
	return e.build("Take diewith and its flags out of each server's entry.")
}

func (e *mcpEditor) build(about string) *command {
	return e.command(&command{
		usage: "diewith mcp " + e.verb + " [flags] [FILE...]",
		about: about + "\nShow the changes, and ask first. With no FILE, find this user's configs.",
		flags: []flag{flags.Switch("yes", "do not ask", &e.yes), flags.Switch("dry-run", "show the changes, and make none", &e.dryRun)},
	}, e.run)
}

func (e *mcpEditor) planWrap(survey *mcpSurvey, config *mcpconfig.Config) (*mcpconfig.Change, error) {
	change, err := config.Wrap(e.includes)
	for _, name := range e.flags.awake {
		e.caution("%s gets no --sleep, as diewith cannot tell whether a server in a container is idle", name)
	}
	if unfit := e.flags.try(survey.wrapper.Path); unfit != nil {
		return nil, fmt.Errorf("%s: it was left alone, as %w", config.Path, unfit)
	}
	if err != nil || len(change.Edits) == 0 {
		return change, err
	}
	if err := survey.wrapper.CheckPath(); err != nil {
		return nil, err
	}
	if strings.Contains(survey.wrapper.Path, "/.pnpm/") {
		e.caution("pnpm has diewith's version in its path, so run diewith mcp wrap again after each upgrade")
	}
	if !config.UserLevel {
		e.caution("%s is not a user-level config, and %s is a path on this machine; anyone who shares the file may not have it",
			config.Path, survey.wrapper.Path)
	}
	for _, edit := range change.Edits {
		if travel := edit.Host.Travel; travel != "" && config.UserLevel {
			e.caution("%s; a wrapped server starts there only if %s is there too", travel, survey.wrapper.Path)
		}
		if edit.State == mcpconfig.NotWrapped && edit.Reason != "" {
			e.caution("%s: %s", serverLabel(edit.Server), edit.Reason)
		}
	}
	if config.ByHand() {
		e.caution("%s", change.Edits[0].Host.Caution)
	}
	return change, nil
}

func (e *mcpEditor) caution(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(e.warnings, warning) {
		e.warnings = append(e.warnings, warning)
	}
}

func (e *mcpEditor) run() (int, error) {
	survey, err := e.survey()
	if err != nil {
		return spawn.ExitFailure, err
	}
	changes := e.propose(survey)
	e.reportUnasked(survey)
	for _, warning := range e.warnings {
		warn("%s", warning)
	}
	switch {
	case len(changes) == 0:
	case e.dryRun:
		fmt.Println("nothing was changed, as this is a dry run")
	case !e.yes && !stdinIsTerminal():
		survey.failed(usagef("nothing was changed, as there is no terminal to ask on; add --yes to make these changes"))
	case !e.yes && !confirmed(fmt.Sprintf("Change %s?", counted(len(changes), "file"))):
		fmt.Println("nothing was changed")
	default:
		e.save(survey, changes)
	}
	return survey.outcome()
}

// propose shows what there is to do, and returns the changes that we can make.
func (e *mcpEditor) propose(survey *mcpSurvey) (changes []*mcpconfig.Change) {
	servers, edits := 0, 0
	for _, config := range survey.Configs {
		if servers += len(config.Servers); config.Unasked {
			continue
		}
		if !e.dryRun {
			for _, draft := range config.RemoveDrafts() {
				fmt.Println("removed", text.Printable(draft)+", a copy that a killed diewith had left")
			}
		}
		e.reportSkipped(survey, config)
		change, err := e.plan(survey, config)
		if survey.failed(err) || len(change.Edits) == 0 {
			continue
		}
		edits += len(change.Edits)
		if config.ByHand() {
			survey.failed(printToPaste(change))
		} else if !survey.failed(change.CheckWritable()) && !survey.failed(printDiff(change)) {
			changes = append(changes, change)
			if caution := change.Edits[0].Host.Caution; caution != "" {
				e.caution("%s", caution)
			}
		}
	}
	switch {
	case len(survey.Failures) > 0:
	case servers == 0:
		fmt.Println(text.Printable(e.noServers()))
	case edits == 0:
		fmt.Println("nothing to", e.verb)
	}
	return changes
}

func (e *mcpEditor) reportSkipped(survey *mcpSurvey, config *mcpconfig.Config) {
	for _, s := range config.Servers {
		// What keeps an entry from being wrapped does not keep it from being unwrapped.
		if s.State != mcpconfig.Skipped || !e.includes(s) || e.verb == "unwrap" && s.Clashes {
			continue
		}
		err := fmt.Errorf("%s:%d: skipped %s: %s", config.Path, s.Line, serverLabel(s), s.Reason)
		if len(e.servers) > 0 { // it was asked for by name
			survey.failed(err)
		} else {
			complain(0, err)
		}
	}
}

// reportUnasked counts the servers that are left as they are because of the file
// that they are in. One that was asked for by name, and is nowhere else, is a failure.
func (e *mcpEditor) reportUnasked(survey *mcpSurvey) {
	left, handled := 0, map[string]bool{}
	for config, s := range survey.servers(&e.mcpChoice) { // the unasked files come last
		protected := s.State == mcpconfig.Wrapped && !s.Outdated
		switch {
		case !config.Unasked:
			handled[s.Name] = true
		case e.verb == "wrap" && (protected || s.State == mcpconfig.Remote), e.verb == "unwrap" && s.Diewith == "":
		case len(e.servers) > 0 && !handled[s.Name]:
			survey.failed(fmt.Errorf("%s:%d: skipped %s: %s", config.Path, s.Line, s.Name, cmp.Or(s.Reason, "name the file to have it edited")))
		default:
			left++
		}
	}
	if left > 0 {
		e.caution("this leaves out %s of this directory's files or of plugins; see diewith mcp list", counted(left, "server"))
	}
}

// saveWhole holds back the signals that would leave a copy of the config, secrets
// and all, and then dies of one that came.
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

func (e *mcpEditor) save(survey *mcpSurvey, changes []*mcpconfig.Change) {
	var restart []string
	for _, change := range changes {
		if survey.failed(saveWhole(change)) {
			continue
		}
		fmt.Printf("%sped %s in %s\n", e.verb, counted(len(change.Edits), "server"), text.Printable(change.Path))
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
		fmt.Fprintf(out, "@@ line %d: %s @@\n", edit.Line, text.Printable(serverLabel(edit.Server)))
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
		for _, line := range edit.New {
			fmt.Fprintln(out, "   ", line)
		}
	}
	return out.Flush()
}

func warn(format string, args ...any) { complain(0, fmt.Errorf("warning: "+format, args...)) }

func counted(count int, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}

func stdinIsTerminal() bool {
	_, err := unix.IoctlGetWinsize(unix.Stdin, unix.TIOCGWINSZ)
	return err == nil
}

func confirmed(question string) bool {
	fmt.Fprint(os.Stderr, question, " [y/N] ")
	reply, _ := bufio.NewReader(os.Stdin).ReadString('\n') // no reply is a no
	reply = strings.ToLower(strings.TrimSpace(reply))
	return reply == "y" || reply == "yes"
}
