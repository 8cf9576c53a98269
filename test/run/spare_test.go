package run

import (
	"syscall"
	"testing"
)

func TestSparedDaemonAndItsChildrenStay(t *testing.T) {
	b := newBed(t)
	daemon := b.WriteFile("build-daemon", "#!/bin/sh\n\"$@\"; :\n", 0o755)
	script := `"$1" 'say doomed hold' & "$2" "$1" "$3" & read line`
	p := b.Start(wrap(longGrace+" --spare nothing --spare ^/bin/sh.[^-].*build-daemon", shell(script, act("")[0], daemon, alive)...)...)
	doomed, kept := b.Pin(p.Expect("doomed").PID), p.Expect("ready")
	p.Send("")
	wantExit(t, p.Wait(), 0)
	p.ExpectStderr("; spared 2 processes")
	if !doomed.Gone() || b.Pin(kept.PPID).Gone() {
		t.Errorf("the wrong processes were ended%s", p)
	}
	wantRunning(t, p, b.Pin(kept.PID))
	wantNoRecords(t, b)
}

func TestSpareNeverMatchesTheCommand(t *testing.T) {
	p := newBed(t).Start(act("launch hold", wrap("--spare . --spare-detached --grace 0", act("ignore TERM say ready hold")...)...)...)
	p.Expect("ready")
	p.Signal(syscall.SIGKILL)
	wantPhrases(t, p.Finish().Stderr, "SIGKILL")
}

func TestSpareDetachedLeavesOnlyOtherSessions(t *testing.T) {
	b := newBed(t)
	script := "group [ say doomed hold ] detach [ spawn [ " + alive + " ] ] hold"
	p := b.Start(wrap("--spare-detached --grace 1h", act(script)...)...)
	doomed, kept := b.Pin(p.Expect("doomed").PID), b.Pin(p.Expect("ready").PID)
	p.Signal(syscall.SIGTERM)
	wantExit(t, p.Wait(), 143)
	if !doomed.Gone() {
		t.Error("a group in the command's session was spared")
	}
	wantRunning(t, p, kept)
}

func TestOrphansOfASparedLeaderStay(t *testing.T) {
	b := newBed(t)
	// The pattern matches the leader alone; its grandchild has been orphaned.
	script := "detach [ spawn [ spawn [ " + alive + " ] ] wait say leader hold ] line"
	p := b.Start(wrap(longGrace+" --spare leader.hold$", act(script)...)...)
	kept := b.Pin(p.Expect("ready").PID)
	p.Expect("leader")
	p.Send("")
	wantExit(t, p.Wait(), 0)
	wantRunning(t, p, kept)
}
