package ledger

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"unicode"
)

func TestPsDescribesActiveAndOrphanedRuns(t *testing.T) {
	b := newBed(t)
	live := b.startRun("--name live --scope work", "spawn [ say ready hold ] say ready hold")
	lost := b.startRun("--name lost", obedient).crash()
	got := b.onlyRow("ps --name live")
	if got.ID != live.record.ID || got.Scope != "work" || got.State != "active" || got.Processes != 2 || got.Memory == 0 || got.Age < 0 ||
		got.PID != live.record.Spawn.Command.PID || got.DiewithPID != live.PID || got.LauncherPID != os.Getpid() || got.Contain != "none" {
		t.Errorf("the live run is %+v", got)
	}
	if got := b.onlyRow("ps --name lost"); got.State != "orphaned" || got.Processes != 1 || got.PID != lost.ready[0].PID {
		t.Errorf("the orphaned run is %+v", got)
	}
	want := fmt.Sprintf(`^ID +NAME +SCOPE +STATE +PID +LAUNCHER +AGE +PROCESSES +MEMORY +CPU +PORTS +CONTAIN +COMMAND
%[2]s +live +work +active +\d+ +%[1]d +\d+s +2 +[\d.]+M +([\d.]+s +-|\? +\?) +none +\S+/actor 'spawn .* hold'
%[3]s +lost +- +orphaned +\d+ +%[1]d +\d+s +1 +[\d.]+M +([\d.]+s +-|\? +\?) +none +\S+/actor 'say ready hold'
$`, os.Getpid(), live.record.ID, lost.record.ID)
	if table := b.diewith("ps").Stdout; !regexp.MustCompile(want).MatchString(table) {
		t.Errorf("the table is:\n%s", table)
	}
}

func TestPsOfNothingIsAnEmptyArray(t *testing.T) {
	newBed(t).wantNames("ps")
}

func TestPsFiltersCombine(t *testing.T) {
	b := newBed(t)
	b.startRun("--name a --scope x", obedient)
	b.startRun("--name b --scope x", obedient)
	launcher := b.Start(act("launch wait", wrap("--name c", act(obedient)...)...)...)
	b.awaitRun(launcher, launcher.Expect("launched").PID, 1)
	b.wantNames("ps", "a", "b", "c")
	b.wantNames("ps --scope x", "a", "b")
	b.wantNames("ps --scope=", "c")
	b.wantNames("ps --scope x --name b", "b")
	b.wantNames("ps --scope x --name c")
	b.wantNames("ps --launcher "+itoa(launcher.PID), "c")
}

func TestPsTreeNamesEachProcess(t *testing.T) {
	b := newBed(t)
	r := b.startRun("", "spawn [ spawn [ say ready hold ] hold ] hold")
	command, leaf := r.record.Spawn.Command.PID, r.ready[0]
	b.wantPhrases(b.diewith("ps --tree").Stdout, fmt.Sprintf("actor (%d), actor (%d), actor (%d)\n", command, leaf.PPID, leaf.PID))
	if tree := b.onlyRow("ps --tree").Tree; len(tree) != 3 || tree[0].PID != command || tree[2].PID != leaf.PID || tree[2].PPID != tree[1].PID {
		t.Errorf("the tree is %+v", tree)
	}
}

func TestControlCharactersInNamesAreEscaped(t *testing.T) {
	b := newBed(t)
	const name = "a\x1b[2J\r\nb\x7f\u009b\u202eé"
	args := wrap("--name NAME --scope SCOPE", act(obedient)...)
	args[2], args[4] = name, name
	p := b.Start(args...)
	b.awaitRun(p, p.PID, 1).crash()
	if got := b.onlyRow("ps"); got.Name != name || got.Scope != name {
		t.Errorf("JSON changed the name: %+v", got)
	}
	for _, args := range []string{"ps", "ps --json", "sweep --dry-run --json", "sweep"} {
		output := b.diewith(args).Stdout
		if !strings.Contains(output, `\r\nb`) || strings.ContainsFunc(output, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }) {
			t.Errorf("%s printed %q", args, output)
		}
	}
}

// openai/codex 30408
func TestServersThatALiveHostForgotAreListedAndEnded(t *testing.T) {
	b := newBed(t)
	const servers = 20
	host := b.Start(act("times "+itoa(servers)+" [ launch ] wait say reaped hold", wrap("--name forgotten", act(obedient)...)...)...)
	host.ExpectN("ready", servers)
	wanted := b.startRun("--name wanted", obedient)
	rows := b.rows("ps --name forgotten")
	for _, row := range rows {
		if row.Memory == 0 || row.State != "active" {
			t.Errorf("a server is %+v", row)
		}
	}
	if swept := b.rows("sweep --active --name forgotten"); len(rows) != servers || len(swept) != servers {
		t.Errorf("%d were listed and %d swept, want %d", len(rows), len(swept), servers)
	}
	host.Expect("reaped")
	b.wantAlive(wanted.ready...)
	b.wantNames("ps", "wanted")
}
