package ledger

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/diewith/diewith/internal/format/ledger"
	"github.com/diewith/diewith/test/testbed"
)

func TestRecordNamesTheRunAndItsProcesses(t *testing.T) {
	testbed.OnlyLinux(t) // it compares start times, which a model gives in another unit
	b := newBed(t)
	r := b.startRun("--name files --scope work", obedient)
	command, record := r.ready[0], r.record
	if record.Version != 1 || record.Name != "files" || record.Scope != "work" ||
		record.Launcher != ledger.Process(b.Pin(os.Getpid()).Identity) ||
		record.Front != ledger.Process(r.front.Identity) || record.Keeper != ledger.Process(r.front.Keeper().Identity) ||
		record.Spawn.Command != ledger.Process(command.Identity) || record.Spawn.Group != command.PGID {
		t.Errorf("the record is %+v for the command %+v", record, command.Info)
	}
	for path, want := range map[string]os.FileMode{b.Ledger: 0o700, record.File.Path(): 0o600} {
		info, err := os.Stat(path)
		b.Check(err)
		if info.Mode().Perm() != want {
			t.Errorf("%s has mode %v, want %v", path, info.Mode(), want)
		}
	}
}

func TestNameDefaultsToTheCommandsBaseName(t *testing.T) {
	b := newBed(t)
	b.startRun("", obedient)
	b.wantNames("ps", "actor")
}

func TestRecordHoldsNoArgumentsOrEnvironment(t *testing.T) {
	b := newBed(t)
	b.Env = append(b.Env, "TOKEN=hush-hush")
	r := b.startRun("", obedient, "--token=hush-hush")
	data, err := os.ReadFile(r.record.File.Path())
	b.Check(err)
	if strings.Contains(string(data), "hush") {
		t.Errorf("a token shows in:\n%s", data)
	}
}

func TestRecordStaysUntilTheTreeIsEmpty(t *testing.T) {
	b := newBed(t)
	r := b.startRun("--grace none", "spawn [ "+stubborn+" ] line")
	r.Send("")
	r.Expect("got-TERM")
	b.wantRecords(1)
	r.ready[0].Signal(syscall.SIGKILL)
	r.Finish()
	b.wantRecords(0)
}

func TestCommandThatCannotStartLeavesNoRecord(t *testing.T) {
	b := newBed(t)
	b.wantExit(b.Run(wrap("", "./absent")...), 127)
	b.wantRecords(0)
}

func TestUnwritableLedgerStopsNoCommand(t *testing.T) {
	b := newBed(t)
	b.Env = append(b.Env, "DIEWITH_STATE_DIR="+filepath.Join(b.WriteFile("file", "", 0o600), "ledger"))
	b.wantSilentExit(b.Run(wrap("", act("exit 7")...)...), 7)
}

func TestUnsafeDirectoryIsRefused(t *testing.T) {
	for fault, spoil := range map[string]func(b bed){
		"is a link": func(b bed) {
			b.Check(os.Rename(b.Ledger, b.Ledger+"-target"))
			b.Check(os.Symlink(b.Ledger+"-target", b.Ledger))
		},
		"is open to other users": func(b bed) { b.Check(os.Chmod(b.Ledger, 0o770)) },
		"belongs to another user": func(b bed) {
			testbed.RequireRoot(b.t)
			b.Check(os.Chown(b.Ledger, testbed.Nobody, testbed.Nobody))
		},
	} {
		t.Run(fault, func(t *testing.T) {
			b := newBed(t)
			b.Env = append(b.Env, "DIEWITH_STATE_DIR="+b.Ledger+"/")
			orphan := b.startRun("", obedient).crash()
			spoil(b)
			b.wantExit(b.diewith("ps"), 125, fault)
			b.wantExit(b.diewith("sweep"), 125, fault)
			b.wantAlive(orphan.ready...)

			p := b.Start(wrap("", act("say ready line exit 7")...)...)
			p.Expect("ready")
			b.wantRecords(1)
			p.Send("")
			b.wantExit(p.Finish(), 7, fault)
		})
	}
}
