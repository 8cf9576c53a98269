package ending

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/test/testbed"
)

func TestAPlainRunLeavesAJobThatIsInUseAndNamesIt(t *testing.T) {
	for name, script := range map[string]string{
		"in a session of its own": "detach [ " + serving + " ]",
		"in a group of its own":   "group [ " + serving + " ]",
		"it has lost its parent":  "spawn [ spawn [ " + serving + " ] ] wait",
	} {
		t.Run(name, func(t *testing.T) {
			isolated(t, func(b bed) {
				run := b.Start(wrap("", act(script+" detach [ listen other say unused hold ] say ready hold")...)...)
				daemon, unused := b.use(run), b.pin(run, "unused")
				run.Expect("ready")
				run.Signal(syscall.SIGTERM)
				b.WantExit(run.Wait(), 143)
				run.ExpectStderr(fmt.Sprintf("in use: actor (%d), as it is serving a client", daemon.PID))
				b.wantAlive(daemon)
				b.wantGone(unused)
			})
		})
	}
}

func TestAJobInUseKeepsTheWrapperThatWouldPassTheSignalOn(t *testing.T) {
	isolated(t, func(b bed) {
		run := b.Start(wrap("", act("detach [ on TERM [ forward TERM ] spawn [ "+serving+" ] say npm hold ] line")...)...)
		daemon, npm := b.use(run), b.pin(run, "npm")
		run.Send("")
		b.WantExit(run.Wait(), 0)
		b.wantAlive(daemon, npm)
	})
}

func TestTheCommandsOwnChildIsEndedThoughItHasAClient(t *testing.T) {
	for _, flags := range []string{"", "--order main-first", "--order all"} {
		t.Run(flags, func(t *testing.T) {
			isolated(t, func(b bed) {
				// The command and the shell in between die first, which leaves the server an orphan.
				run := b.Start(wrap(flags, act("spawn [ spawn [ "+serving+" ] hold ] hold")...)...)
				server := b.use(run)
				run.Signal(syscall.SIGTERM)
				b.WantSilentExit(run.Finish(), 143)
				b.wantGone(server)
			})
		})
	}
}

func TestAJobInUseIsEndedWhereNothingMayStay(t *testing.T) {
	for flags, code := range map[string]int{"--spare-in-use=0": 0, "--fail-on-leak": 123, "DIEWITH_SPARE_IN_USE=0": 0} {
		t.Run(flags, func(t *testing.T) {
			isolated(t, func(b bed) {
				if strings.HasPrefix(flags, "DIEWITH") {
					b.Env, flags = append(b.Env, flags), ""
				}
				run := b.Start(wrap(flags, act("detach [ "+serving+" ] line")...)...)
				daemon := b.use(run)
				run.Send("")
				b.WantExit(run.Finish(), code, "ended 1 process")
				b.wantGone(daemon)
			})
		})
	}
}

func TestTheClipboardOutlivesTheRunThatFilledIt(t *testing.T) {
	isolated(t, func(b bed) {
		xvfb, xclip := testbed.RequireTool(t, "Xvfb"), testbed.RequireTool(t, "xclip")
		display := b.Start(xvfb, "-displayfd", "1", "-nolisten", "tcp", "-noreset")
		b.Env = append(b.Env, "DISPLAY=:"+strings.TrimSpace(display.ExpectStdout("\n")))
		run := b.Start(wrap("", shell("printf kept | xclip")...)...)
		b.WantExit(run.Wait(), 0)
		run.ExpectStderr("as it has a window")
		// xclip's daemon claims the selection only after its parent has exited.
		b.Eventually("the clipboard has the text", func() bool { return b.Run(xclip, "-o").Stdout == "kept" })
		display.Signal(syscall.SIGTERM)
		run.Finish()
	})
}

func TestAJobEndedAloneLeavesWhatIsInUseUnlessThatIsNamed(t *testing.T) {
	isolated(t, func(b bed) {
		b.startDisplay()
		run := b.Start(wrap("", act("detach [ spawn [ "+windowed+"spawn [ "+windowed+"say helper hold ] say window hold ] say shell hold ] hold")...)...)
		job, window, helper := b.pin(run, "shell"), b.pin(run, "window"), b.pin(run, "helper")
		b.record()
		b.want(b.diewith("stop", itoa(job.PID)), 0, ": 1 process; left alone", "which is a window")
		b.wantGone(job)
		b.wantAlive(window, helper)
		b.want(b.diewith("stop", itoa(window.PID)), 0, ": 2 processes\n")
		b.wantGone(window, helper)
	})
}

// These give what an actor starts the variables of a hook of Claude Code, and of its shell commands.
const (
	claudeHook = "env CLAUDECODE=1 env CLAUDE_PID=1 env AI_AGENT=claude-code_harness "
	claudeJob  = "env CLAUDECODE=1 env CLAUDE_PID=1 env AI_AGENT=claude-code_agent "
)

func TestWhatAnAgentDetachesStaysEvenIfItStartsDuringTheStop(t *testing.T) {
	const script = "spawn [ " + claudeJob + "detach [ say job hold ] hold ] on TERM [ " + claudeHook + "detach [ say hook hold ] line exit 0 ] say ready hold"
	for name, c := range map[string]struct {
		flags          string
		isAgent, stays bool
	}{"an agent": {"", true, true}, "another command": {"", false, false}, "turned off": {"--spare-detached=0", true, false}} {
		t.Run(name, func(t *testing.T) {
			isolated(t, func(b bed) {
				command := act(script)
				if c.isAgent {
					command = asAgent(b, command)
				}
				run := b.Start(wrap("--grace 1h --order all "+c.flags, command...)...)
				job := b.pin(run, "job")
				run.Expect("ready")
				run.Signal(syscall.SIGTERM)
				hook := b.pin(run, "hook")
				run.Send("")
				b.WantExit(run.Wait(), 0)
				b.wantGone(job)
				if hook.Gone() == c.stays {
					t.Errorf("want the hook to stay: %t%s", c.stays, run)
				}
				if c.stays {
					run.ExpectStderr(fmt.Sprintf("(%d), as it is a hook of Claude Code", hook.PID))
				}
			})
		})
	}
}

func TestASweepLeavesWhatAnAgentHasDetached(t *testing.T) {
	isolated(t, func(b bed) {
		run := b.Start(wrap("", asAgent(b, act(claudeHook+"detach [ say hook hold ] say ready hold"))...)...)
		hook, agent := b.pin(run, "hook"), b.pin(run, "ready")
		b.record()
		b.Pin(run.PID).Crash()
		b.want(b.diewith("sweep"), 0, "meant to stay: ")
		b.wantGone(agent)
		b.wantAlive(hook)
	})
}

func TestAPatternSparesANestedRunWhoseCommandItMatches(t *testing.T) {
	isolated(t, func(b bed) {
		inner := b.WriteFile("inner", `exec "$1" --no-parent -- "$2" 'report USR1 say daemon hold'`, 0o644)
		run := b.Start(wrap("--spare say.daemon", shell(`sh "$1" "$2" "$3" & read line`, inner, testbed.Diewith(), testbed.Actor())...)...)
		daemon := b.pin(run, "daemon")
		front := b.Pin(b.Pin(daemon.PPID).PPID)
		b.Eventually("the front hides its arguments", func() bool {
			args, _ := proc.Args(front.PID)
			return !strings.Contains(strings.Join(args, " "), "daemon")
		})
		run.Send("")
		b.WantExit(run.Wait(), 0)
		b.wantAlive(front, daemon)
	})
}

// As open does on macOS, a service starts a process with the environment of whoever asks.
func TestAStrangerThatAServiceStartsWithTheRunsVariableIsLeftAndNamed(t *testing.T) {
	for name, start := range map[string]string{"in its session": "", "in a new session": "setsid"} {
		t.Run(name, func(t *testing.T) {
			isolated(t, func(b bed) {
				service := b.Start(shell(`read marker; env "$marker" `+start+` "$@"; :`, act("spawn [ say child hold ] say stranger hold")...)...)
				run := b.Start(wrap("", act("spawn [ detach [ say daemon hold ] ] wait say ready hold")...)...)
				daemon := b.pin(run, "daemon")
				run.Expect("ready")
				service.Send(tree.MarkerVariable + "=" + b.record().ID)
				stranger, child := b.pin(service, "stranger"), b.pin(service, "child")
				if testbed.Portable {
					run.Signal(syscall.SIGTERM)
					b.want(run.Finish(), 143, "may be strangers: ", fmt.Sprintf("(%d)", stranger.PID))
				} else {
					b.Pin(run.PID).Crash()
					b.want(b.diewith("sweep"), 0, "may be strangers: ", fmt.Sprintf("(%d)", stranger.PID))
				}
				b.wantGone(daemon)
				b.wantAlive(stranger, child)
			})
		})
	}
}

// A script stands in for osascript, and names the window's owner.
func TestOnMacOSAJobWithAWindowIsLeft(t *testing.T) {
	if testbed.ChosenModel() != testbed.MacOS {
		t.Skip("tests a feature that only the model of macOS has")
	}
	isolated(t, func(b bed) {
		b.Env = append(b.Env, "PATH="+b.Dir+":"+os.Getenv("PATH"))
		run := b.Start(wrap("", act("detach [ say window hold ] detach [ say unused hold ] say ready hold")...)...)
		window, unused := b.pin(run, "window"), b.pin(run, "unused")
		b.WriteFile("osascript", fmt.Sprintf("#!/bin/sh\necho %d\n", window.PID), 0o755)
		run.Expect("ready")
		run.Signal(syscall.SIGTERM)
		b.WantExit(run.Wait(), 143)
		run.ExpectStderr(fmt.Sprintf("in use: actor (%d), as it has a window", window.PID))
		b.wantAlive(window)
		b.wantGone(unused)
	})
}
