//go:build linux || darwin || freebsd || openbsd || netbsd

package main

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/diewith/diewith/internal/format/flags"
	"github.com/diewith/diewith/internal/format/text"
	mcpconfig "github.com/diewith/diewith/internal/mcp/config"
	"github.com/diewith/diewith/internal/setup"
	"github.com/diewith/diewith/internal/survey/watcher"
)

const (
	setupSleep = "5m"
	// watcherStartLimit is how long a service manager may take to get the watcher running.
	watcherStartLimit = 20 * time.Second
)

// setupRun is one call of diewith setup, with or without --undo.
type setupRun struct {
	editor  mcpEditor
	configs *mcpConfigs
	record  *setup.Record
	service *setup.Service
}

func setupCommand() *command {
	s, undo := &setupRun{editor: mcpEditor{verb: "wrap"}}, false
	return &command{
		usage: "diewith setup [flags]",
		about: "Wrap this user's MCP servers, with --sleep " + setupSleep + " wherever that works. Test the watcher for\n" +
			"leftovers on this machine, and start it as a service of the user's own. Show the whole\n" +
			"plan, and ask first. Run it again whenever you have added a server.",
		flags: append(s.editor.switches(), flags.Switch("undo", "take out what setup has put in, and keep any changes made since", &undo)),
		run: func([]string) (int, error) {
			if err := s.read(undo); err != nil {
				return 0, err
			}
			act := s.install
			if undo {
				act = s.undo
			}
			s.configs.fail(act())
			return 0, errors.Join(s.configs.Failures...)
		},
	}
}

func (s *setupRun) read(undo bool) (err error) {
	s.record, err = setup.ReadRecord()
	if err != nil {
		return err
	}
	s.configs = &mcpConfigs{Inventory: &mcpconfig.Inventory{}}
	if undo { // only the files that setup has changed, wherever the hosts' variables point today
		s.editor.files = s.record.Files()
	}
	if !undo || len(s.editor.files) > 0 {
		s.configs, err = s.editor.read()
	}
	if err != nil {
		return err
	}
	s.service, err = setup.FindService()
	return err
}

func (s *setupRun) install() error {
	if err := s.configs.wrapper.CheckPath(); err != nil {
		return err
	}
	fmt.Println("1. MCP servers")
	s.leaveOutPasteOnly()
	s.offerSleep()
	changes := s.editor.propose(s.configs)

	fmt.Println("\n2. The watcher's test")
	line := []string{s.configs.wrapper.Path, "orphans", "--watch"}
	fault := watcher.Prove()
	if fault == nil {
		fmt.Println("passed: a real case and a real counter-case of each rule got the right verdict")
	} else {
		line = append(line, "--dry-run")
		fmt.Println("FAILED, so the watcher gets --dry-run, and will end nothing:", text.Printable(fault.Error()))
	}

	fmt.Println("\n3. The watcher")
	starts := s.proposeService(line, fault == nil)
	printWouldEnd(fault == nil)
	fmt.Println()
	if len(changes) == 0 && !starts {
		fmt.Println("nothing to change")
		return nil
	}
	agreed, err := s.editor.obtain("Go ahead?")
	if !agreed {
		return err
	}

	// The record comes first, so that even a setup that is killed can be undone.
	s.record.NoteChanges(changes)
	if starts {
		s.record.NoteNewDirectories(s.service.Directory)
	}
	if err := s.record.Save(); err != nil {
		return err
	}
	saveChanges(s.configs, changes, "wrapped")
	if starts {
		err = s.startWatcher(line)
	}
	fmt.Println("diewith doctor shows what is protected, and diewith setup --undo takes all this out again")
	return err
}

// leaveOutPasteOnly keeps setup from advising entries that switch a host's malware check off.
func (s *setupRun) leaveOutPasteOnly() {
	s.configs.Configs = slices.DeleteFunc(s.configs.Configs, func(c *mcpconfig.Config) bool {
		if c.PasteOnly() && len(c.Servers) > 0 {
			s.editor.caution("%s is left alone; diewith mcp wrap says why, and shows what you could paste into it", c.Path)
		}
		return c.PasteOnly()
	})
}

// offerSleep gives a server --sleep only once. If it has lost the flag since, the user wants it awake.
func (s *setupRun) offerSleep() {
	s.editor.flags.offeredSleep = map[*mcpconfig.Server]bool{}
	for config, server := range s.configs.servers(&s.editor.mcpChoice) {
		s.editor.flags.offeredSleep[server] = server.Diewith == "" || !s.record.Has(config.Path, server)
	}
}

// proposeService says what will become of the watcher's service, and whether there is anything to do.
func (s *setupRun) proposeService(line []string, proved bool) (starts bool) {
	say := func(format string, args ...any) { fmt.Println(text.Printable(fmt.Sprintf(format, args...))) }
	instance, running := watcher.Running()
	switch {
	case s.service.Unavailable != nil && running:
		say("it is running, as process %d; nothing starts it at your next login, as %v", instance.PID, s.service.Unavailable)
	case s.service.Unavailable != nil:
		say("it cannot be installed, as %v", s.service.Unavailable)
		say("start it yourself, now and at each login, with:")
		say("  nohup %s >/dev/null 2>&1 &", shellLine(line))
	case s.service.IsEdited() && !proved:
		say("%s has been edited, so setup leaves it alone; add --dry-run to it yourself", s.service.Path)
	case (s.service.IsEdited() || s.service.Runs(line)) && running && s.service.IsEnabled():
		say("it is installed in %s, and running as process %d", s.service.Path, instance.PID)
	case s.service.IsEdited():
		say("start %s, now and at each login; it has been edited, and stays as it is", s.service.Path)
		return true
	default:
		say("write %s, to run this now and at each login:", s.service.Path)
		say("  %s", shellLine(line))
		return true
	}
	return false
}

func printWouldEnd(proved bool) {
	trees, err := watcher.WouldEnd()
	switch {
	case err != nil:
		fmt.Println("what it would end among today's processes is not known:", text.Printable(err.Error()))
	case len(trees) == 0:
		fmt.Println("it would end none of today's processes")
	case proved:
		fmt.Println("among today's processes, it would end these, if they stay as they are for", watcher.DefaultAfter.Minutes(), "minutes:")
	default:
		fmt.Println("among today's processes, it would end these, were it not a dry run:")
	}
	for _, tree := range trees {
		fmt.Println(text.Printable(fmt.Sprintf("  %d  %s (%s, in %s): %s", tree.PID, tree.Command, text.Count(tree.Processes, "process"), tree.Directory, tree.Reason)))
	}
}

func (s *setupRun) startWatcher(line []string) error {
	if err := s.service.Install(line); err != nil {
		return err
	}
	if other, running := watcher.Running(); running {
		fmt.Printf("installed the watcher; it takes over at your next login from the one that you started, process %d\n", other.PID)
		return nil
	}
	if err := s.service.Start(); err != nil {
		return err
	}
	for began := time.Now(); time.Since(began) < watcherStartLimit; time.Sleep(20 * time.Millisecond) {
		if instance, running := watcher.Running(); running {
			fmt.Println("the watcher is running, as process", instance.PID)
			return nil
		}
	}
	return fmt.Errorf("the watcher is installed, but has not started; to see why, run: %s", shellLine(line))
}

func (s *setupRun) undo() error {
	var changes []*mcpconfig.Change
	for _, config := range s.configs.Configs {
		change, err := s.proposeRestoring(config)
		s.configs.fail(err)
		if err == nil && len(change.Edits) > 0 {
			changes = append(changes, change)
		}
	}
	removes := s.service.Exists()
	switch {
	case removes && s.service.IsEdited():
		fmt.Println("stop the watcher, and start it no more;", text.Printable(s.service.Path), "has been edited, and stays")
	case removes:
		fmt.Println("stop the watcher, and remove", text.Printable(s.service.Path))
	}
	if s.record.Exists() {
		fmt.Println("remove", text.Printable(s.record.Path)+", the record of what setup did")
	} else if !removes {
		fmt.Println("nothing to undo")
		return nil
	}
	s.editor.printWarnings()
	agreed, err := s.editor.obtain("Undo setup?")
	if !agreed {
		return err
	}
	saveChanges(s.configs, changes, "restored")
	if removes {
		err = s.service.Remove()
	}
	if instance, running := watcher.Running(); running {
		warn("a watcher is still running, as process %d; kill it if you started it by hand", instance.PID)
	}
	if err != nil || len(s.configs.Failures) > 0 {
		s.configs.fail(err)
		return errors.New("setup is only partly undone; mend what is named above, and run this again")
	}
	fmt.Println("setup is undone")
	return s.record.Remove()
}

// proposeRestoring shows how a file's entries go back to what they were before setup.
func (s *setupRun) proposeRestoring(config *mcpconfig.Config) (*mcpconfig.Change, error) {
	path := config.Path
	change, err := config.SetWrappers(func(server *mcpconfig.Server) []string {
		before, changedSince := s.record.WrapperBefore(path, server)
		if changedSince {
			s.editor.caution("%s in %s has other flags than setup gave it, so it stays; diewith mcp unwrap takes diewith out", server.Label(), path)
		}
		if server.Clashes && len(before) > 0 && server.Diewith == "" {
			s.editor.caution("%s in %s is wrapped again, as before setup, though %s", server.Label(), path, server.Reason)
		}
		return before
	})
	if err != nil {
		return nil, err
	}
	return change, s.editor.show(s.configs, change)
}
