package ledger

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/diewith/diewith/test/testbed"
)

// onlyOurs has the screen leave out the machine's leftovers.
const onlyOurs = " --scope="

// live is diewith ps --live, typed at a shell in tmux.
type live struct {
	*testbed.Tmux
	bed bed
}

func (b bed) startLive(variables, flags string) live {
	b.t.Helper()
	testbed.RequireTool(b.t, "tmux")
	l := live{b.StartTmux(80, 24, "env", "PS1=prompt: ", "sh", "-i"), b}
	// The script waits for the screen, so that it is one job with it.
	b.WriteFile("show", `stty -g >before; `+variables+` sh -c 'echo $$ >pid; exec "$0" ps --live`+flags+`' `+testbed.Diewith()+`
		code=$?; stty -g >after; echo "status $code"`, 0o644)
	l.See("prompt:")
	l.Press("sh show", "Enter")
	l.See("q quit")
	return l
}

func (l live) match(pattern string) {
	l.bed.t.Helper()
	l.Await(pattern, regexp.MustCompile("(?m)"+pattern).MatchString)
}

// shrinkTo waits for the terminal, which tmux resizes some time after it has cut its own screen.
func (l live) shrinkTo(lines string) {
	l.bed.t.Helper()
	l.Do("resize-window", "-x", "80", "-y", lines)
	terminal := strings.TrimSpace(l.Do("display-message", "-p", "#{pane_tty}"))
	l.bed.Eventually("the terminal has shrunk", func() bool { return l.bed.Run("stty", "-F", terminal, "size").Stdout == lines+" 80\n" })
}

func (l live) wantSelected(process testbed.Pinned) {
	l.bed.t.Helper()
	l.match(`^> \D+ ` + itoa(process.PID) + ` `)
}

// pick selects a row by filtering for it, and clears the filter again.
func (l live) pick(word string, process testbed.Pinned) {
	l.bed.t.Helper()
	l.Press("/", word, "Enter")
	l.See("Filter: " + word + "  (Esc")
	l.wantSelected(process)
	l.Press("Escape")
	l.Await("no filter", func(shown string) bool { return !strings.Contains(shown, "Filter:") })
}

func (l live) wantRestored(status string) {
	l.bed.t.Helper()
	if shown := l.See("status "+status, "sh show"); strings.Contains(shown, "q quit") {
		l.bed.t.Errorf("the screen is still shown:\n%s", shown)
	}
	before, err := os.ReadFile(filepath.Join(l.bed.Dir, "before"))
	l.bed.Check(err)
	l.bed.WantFile("after", string(before))
	if flags := l.Do("display-message", "-p", "#{alternate_on} #{cursor_flag} #{wrap_flag}"); flags != "0 1 1\n" {
		l.bed.t.Errorf("the alternate screen, the cursor and wrapping are %s", flags)
	}
}

func TestLiveEndsTheSelectedJobAfterShowingWhatWillGo(t *testing.T) {
	b := newBed(t)
	a := b.startAgent("--name agent", act("detach [ spawn [ say server hold ] say npm hold ] say ready hold"))
	npm, server := a.pin("npm"), a.pin("server")
	l := b.startLive("", onlyOurs)
	l.See("1 run, 1 job: 3 processes")
	l.Press("Down")
	l.wantSelected(npm)
	b.WriteFile("pasted", "xy", 0o644)
	l.Do("load-buffer", "pasted", ";", "paste-buffer")
	shown := l.See("2 processes will go", "  "+itoa(npm.PID)+" ", "  "+itoa(server.PID)+" ")
	if strings.Contains(shown, "  "+itoa(a.ready[0].PID)+" ") {
		t.Errorf("the agent is listed:\n%s", shown)
	}
	l.Press("n")
	l.See("Nothing was ended")
	b.wantAlive(npm, server)

	l.Press("x")
	l.See("will go")
	l.Press("y")
	l.See("Ended the job", "1 run: 1 process", "no longer listed")
	b.wantGone(npm, server)
	// The selection has not passed to the run.
	l.Press("x")
	l.See("Select a row first")
	b.wantAlive(a.ready[0])

	l.Press("Up", "x")
	l.See("End the run agent", "1 process will go")
	l.Press("y")
	l.See("Ended the run", "diewith -- claude")
	b.wantGone(a.ready[0], a.front)
	l.Press("q")
	l.wantRestored("0")
}

func TestLiveEndsMarkedRowsWithOneQuestionOnceEachHasBeenShown(t *testing.T) {
	b := newBed(t)
	a := b.startAgent("", act("times 3 [ detach [ say job hold ] ] say ready hold"))
	jobs := []testbed.Pinned{a.pin("job"), a.pin("job"), a.pin("job")}
	l := b.startLive("", onlyOurs)
	l.See("3 jobs")
	for _, job := range jobs[:2] {
		l.pick(itoa(job.PID), job)
		l.Press("Space")
		l.match(`^.\*\D+ ` + itoa(job.PID) + ` `)
	}
	l.See("2 rows marked")
	l.shrinkTo("6")
	l.match(`\A(.*\n){5}↑↓ move .*\n\z`)
	l.Press("x")
	l.See("End 2 rows?", "2 processes will go", "y show the next rows")
	l.Press("y")
	l.See("y end them")
	b.wantAlive(jobs...)
	l.Press("y")
	l.See("Ended 2 rows.")
	b.wantGone(jobs[:2]...)
	b.wantAlive(jobs[2], a.ready[0])
}

func TestLiveSaysThatARunHadGoneAndLeavesItsSuccessor(t *testing.T) {
	b := newBed(t)
	first := b.startRun("--name web", obedient)
	l := b.startLive("", onlyOurs)
	l.wantSelected(first.ready[0])
	l.Press("x")
	l.See("will go")
	second := b.startRun("--name web --replace", obedient)
	first.Wait()
	l.Press("y")
	l.See("It had gone: the run web")
	b.wantAlive(second.ready...)
}

func TestLiveEndsNothingOnAScreenTooSmallToShowIt(t *testing.T) {
	b := newBed(t)
	r := b.startRun("", obedient)
	l := b.startLive("", onlyOurs)
	l.wantSelected(r.ready[0])
	l.Press("x")
	l.See("will go")
	l.shrinkTo("2")
	l.match(`\A.*\ny end them.*\n\z`)
	for _, key := range []string{"y", "x"} {
		l.Press(key)
		l.See("too small")
		l.Press("y")
		l.match(`\A\n↑↓ move`)
	}
	l.Press("q")
	l.Do("resize-window", "-x", "80", "-y", "24")
	l.See("status 0")
	b.wantAlive(r.ready...)
}

func TestLiveHasHelpThatAnyKeyCloses(t *testing.T) {
	l := newBed(t).startLive("", onlyOurs)
	l.Press("?")
	l.See("mark a row", "QUIET is", "any key")
	l.Press("q")
	l.See("? help")
}

func TestLiveSelectionFollowsTheProcessAsRowsMove(t *testing.T) {
	b := newBed(t)
	first := b.startAgent("--name first", act(obedient))
	second := b.startAgent("--name second", act("detach [ times 3 [ spawn [ say worker hold ] ] say job hold ] say ready hold"))
	job := second.pin("job")
	second.ExpectN("worker", 3)
	l := b.startLive("", onlyOurs)
	l.pick("second", second.ready[0])
	l.Press("Left")
	l.match(`^  run .*\n> run \+ .*\n\n`)
	l.Press("Right", "Down")
	l.wantSelected(job)
	l.Press("s", "s")
	l.match(`MEMORY▾.*\n  run +` + itoa(second.ready[0].PID) + ` .*\n> └ job .*\n  run `)
	l.Press("End")
	l.wantSelected(first.ready[0])
	b.wantSilentExit(b.diewith("stop second"), 0)
	l.Press("a") // this has it look again at once
	l.See("1 run: ")
	l.wantSelected(first.ready[0])
	l.Press("/", "nothing like it")
	l.See("Nothing matches")
}

func TestLiveTellsABusyJobFromAQuietOne(t *testing.T) {
	testbed.KernelLimit(t, "it does not give CPU time", testbed.OpenBSD)
	b := newBed(t)
	a := b.startAgent("", act("launch-detached say ready hold", shell("while :; do :; done")...))
	loop := a.pin("launched")
	l := b.startLive("", onlyOurs)
	l.match(`job +` + itoa(loop.PID) + ` +- +[1-9]\d*% +- `)
	loop.Signal(syscall.SIGKILL)
	l.match(`run +\d+ +- +0% +\d+s\+? `)
}

func TestLiveFitsTheWindowAndKeepsTextAsText(t *testing.T) {
	b := newBed(t)
	b.startAgent("", act("times 20 [ detach [ hold ] ] say ready hold", "\x1b]2;taken\a\x1b[2J\r\n\u202e"+strings.Repeat("界", 50)))
	l := b.startLive("", onlyOurs)
	l.match(`\Adiewith  1 run, 20 jobs(.*\n){16}── rows 1 to 14 of 21 ─{58}\n(.*\n){6}↑↓ move .* q quit\n\z`)
	l.Press("End")
	l.match(`^> └ job .*\n── rows 8 to 21 `)
	l.Do("resize-window", "-x", "300", "-y", "40")
	l.match(`\A.*\n.*DIRECTORY(.*\n){31}─{300}\n(.*\n){6}↑↓ move .*\n\z`)
	l.See(`\x1b]2;taken\a\x1b[2J\r\n\u202e`)
	l.Do("resize-window", "-x", "12", "-y", "5")
	l.match(`^>.*\n.*\n↑↓.*q quit\n\z`)
	if title := l.Do("display-message", "-p", "#{pane_title}"); strings.Contains(title, "taken") {
		t.Errorf("the title is %s", title)
	}
}

func TestLiveHonoursNoColor(t *testing.T) {
	for variables, want := range map[string]bool{"NO_COLOR=1": false, "NO_COLOR=": true} {
		t.Run(variables, func(t *testing.T) {
			l := newBed(t).startLive(variables, onlyOurs)
			l.See("no agents, runs or leftovers", "diewith -- claude")
			if shown := l.Do("capture-pane", "-p", "-e"); regexp.MustCompile(`\x1b\[[\d;]*3[0-8]m`).MatchString(shown) != want {
				t.Errorf("want colour: %t, in %q", want, shown)
			}
		})
	}
}

func TestLiveRestoresTheTerminalHoweverItEnds(t *testing.T) {
	for _, sig := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT} {
		t.Run(sig.String(), func(t *testing.T) {
			b := newBed(t)
			l := b.startLive("", onlyOurs)
			pid, err := os.ReadFile(filepath.Join(b.Dir, "pid"))
			b.Check(err)
			b.wantSilentExit(b.Run(shell("kill -"+itoa(int(sig))+" "+string(pid))...), 0)
			l.wantRestored(itoa(128 + int(sig)))
		})
	}
	t.Run("Ctrl-Z, then Ctrl-C", func(t *testing.T) {
		l := newBed(t).startLive("", onlyOurs)
		l.Press("C-z")
		l.See("Stopped")
		l.Press("fg", "Enter")
		l.See("q quit")
		l.Press("C-c")
		l.wantRestored("0")
	})
}

func TestLiveFinishesAnEndingAfterItQuits(t *testing.T) {
	b := newBed(t)
	a := b.startAgent("--grace none", act("detach [ on TERM [ say asked line exit 0 ] say job hold ] say ready hold"))
	job := a.pin("job")
	l := b.startLive("", onlyOurs)
	l.See("1 job")
	l.Press("Down", "x")
	l.See("will go")
	l.Press("y", "q")
	l.See("waiting for what is being ended")
	// What is typed once the screen has given up the terminal is the shell's.
	l.Press("echo $((6*7)) typed ahead", "Enter")
	l.See("typed ahead")
	a.Expect("asked")
	a.Send("")
	l.wantRestored("0")
	l.See("42 typed ahead")
	b.wantGone(job)
}

func TestLiveShowsALeftoverWithItsEvidenceAndEndsIt(t *testing.T) {
	testbed.KernelLimit(t, "it does not show what a process holds", testbed.OpenBSD, testbed.Sandbox)
	t.Parallel()
	if !testbed.InOwnNamespace(t) {
		return
	}
	b := bed{testbed.New(t), t}
	// The host has exited. Of what it left, one has nobody on its pipes and one has no pipes.
	host := b.Start(shell(`true | sh -c 'exec 5<&0; setsid "$0" "say lost hold" <&5 &' "$1" | true &
		"$1" 'say daemon hold' >/dev/null 2>&1 & exec "$1" 'line say done'`, testbed.Actor())...)
	lost, daemon := b.Pin(host.Expect("lost").PID), b.Pin(host.Expect("daemon").PID)
	host.Send("")
	host.Wait()
	l := b.startLive("", "")
	l.See("its stdin has no writer", "Not shown: 1 detached leftover")
	l.match(`^> abandoned +` + itoa(lost.PID) + ` `)
	l.Press("a")
	l.match(`^  detached +` + itoa(daemon.PID) + ` `)
	l.Press("x")
	l.See("End the leftover", "1 process will go")
	l.Press("y")
	l.See("Ended the leftover")
	b.wantGone(lost)
	b.wantAlive(daemon)
}

func TestLiveIsAUsageErrorWithNoTerminal(t *testing.T) {
	b := newBed(t)
	b.wantExit(b.diewith("ps --live"), 2, "needs a terminal", "ps --tree")
	b.wantExit(b.diewith("ps --live --json"), 2, "prints no JSON")
	result := b.StartOnTerminal(b.Command(testbed.Diewith(), "ps", "--live")).Finish()
	b.wantExit(result, 2)
	b.wantPhrases(result.Stdout, "TERM is dumb")
}
