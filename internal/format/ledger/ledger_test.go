package ledger

import (
	"bytes"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"
)

// golden must open in every later release. Add files beside it; never edit it.
const golden = "5f0c2a9e41d7b368"

func goldenData(t testing.TB) []byte {
	t.Helper()
	data, err := os.ReadFile(File{Dir: "testdata", ID: golden}.Path())
	must(t, err)
	return data
}

func goldenRecord() Record {
	return Record{
		Version: 1, ID: golden, Name: "files", Scope: "work", Within: []string{"0b7e55c1a2d94f03"},
		Boot: "3c1f6f0e-8a57-4d1b-9c42-7e5d0a6b2f19", Namespace: "pid:[4026531836]", User: 1000, Terminal: 34816,
		Launcher: Process{PID: 4100, Birth: 91200}, Front: Process{PID: 4211, Birth: 91877}, Keeper: Process{PID: 4216, Birth: 91878},
		Spare: []string{`^firefox\b`}, SpareDetached: true, Contain: "cgroup", Cgroup: "/sys/fs/cgroup/app/diewith-" + golden,
		Spawn: Spawn{Command: Process{PID: 4222, Birth: 91879}, Group: 4222, Session: 4222, SessionToken: "/autogroup-311"},
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestVersion1RecordStillOpens(t *testing.T) {
	if got, err := Parse(goldenData(t)); err != nil || !reflect.DeepEqual(got, goldenRecord()) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestUnknownFieldsAndLinesAreIgnored(t *testing.T) {
	data := append(bytes.Replace(goldenData(t), []byte(`"id"`), []byte(`"later":[1],"id"`), 1), "{}\n"...)
	if got, err := Parse(data); err != nil || !reflect.DeepEqual(got, goldenRecord()) {
		t.Errorf("got %+v, %v", got, err)
	}
}

// A stop can come before the command has started, and the keeper removes the record before its report is read.
func TestLaterLinesCountInAnyOrderAndOutlastTheFile(t *testing.T) {
	record, file := goldenRecord(), File{Dir: t.TempDir() + "/ledger", ID: golden}
	must(t, file.Create(&record))
	finish := file.Follow()
	want := Additions{StopGrace: new(time.Duration(0)), KilledCount: 11, Killed: []string{"node (4230)"}, Survivors: []Process{{PID: 7, Birth: 8}}}
	file.Add(Additions{StopGrace: want.StopGrace})
	must(t, file.AddSpawn(record.Spawn))
	file.Add(Additions{Survivors: want.Survivors})
	file.Add(Additions{KilledCount: want.KilledCount, Killed: want.Killed})
	if entries, _, _ := Read([]string{file.Dir}); len(entries) != 1 || entries[0].Spawn != record.Spawn || file.StopGrace() == nil {
		t.Errorf("the ledger has %+v", entries)
	}
	file.Remove()
	if got := finish(); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestEveryTruncationIsAnErrorOrLacksOnlyTheSpawn(t *testing.T) {
	data, want := goldenData(t), goldenRecord()
	want.Spawn = Spawn{}
	for length := range data {
		got, err := Parse(data[:length])
		if hasFirstLine := length >= bytes.IndexByte(data, '\n'); hasFirstLine != (err == nil) || err == nil && !reflect.DeepEqual(got, want) {
			t.Errorf("%d bytes gave %+v, %v", length, got, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(goldenData(f))
	f.Add([]byte(`{"version":2,"id":7}`))
	f.Add([]byte(`{"version":1,"id":"a","front":{"pid":2},"keeper":{"pid":3}}` + "\nnull\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		record, err := Parse(data)
		if err != nil {
			return
		}
		if record.Version != Version || record.ID == "" || record.Front.PID <= 0 || record.Keeper.PID <= 1 {
			t.Fatalf("accepted %+v", record)
		}
		written := append(lineOf(record), lineOf(record.Spawn)...)
		again, err := Parse(written)
		if len(written) <= MaxSize && (err != nil || !bytes.Equal(append(lineOf(again), lineOf(again.Spawn)...), written)) {
			t.Fatalf("%s came back as %+v, %v", written, again, err)
		}
	})
}

func TestReaderNeverSeesHalfARecord(t *testing.T) {
	file, record := File{Dir: filepath.Join(t.TempDir(), "ledger"), ID: golden}, goldenRecord()
	record.Spare = []string{strings.Repeat("x", MaxSize/4)}
	written := make(chan error, 1)
	go func() {
		var err error
		for i := 0; i < 100 && err == nil; i++ {
			file.Remove()
			if err = file.Create(&record); err == nil {
				err = file.AddSpawn(record.Spawn)
			}
		}
		written <- err
	}()
	for finished := false; !finished; {
		finished = len(written) > 0
		entries, skipped, err := Read([]string{file.Dir})
		if len(skipped) > 0 || err != nil || finished && (len(entries) != 1 || !reflect.DeepEqual(entries[0].Record, record)) {
			t.Errorf("read %d records, skipped %v: %v", len(entries), skipped, err)
			break
		}
	}
	must(t, <-written)
}

func TestOnlyStaleDraftsAreRemoved(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "ledger")
	must(t, makeDirectory(dir))
	for name, age := range map[string]time.Duration{"0123456789abcdef.draft": time.Hour, "fresh.draft": 0, "notes.txt": time.Hour} {
		must(t, os.WriteFile(filepath.Join(dir, name), nil, 0o600))
		must(t, os.Chtimes(filepath.Join(dir, name), time.Time{}, time.Now().Add(-age)))
	}
	_, skipped, err := Read([]string{dir})
	left, _ := filepath.Glob(dir + "/*")
	if want := []string{dir + "/fresh.draft", dir + "/notes.txt"}; err != nil || len(skipped) > 0 || !reflect.DeepEqual(left, want) {
		t.Errorf("left %v, skipped %v: %v", left, skipped, err)
	}
}

func TestMakingTheDirectoryLeavesTheTargetOfALinkAlone(t *testing.T) {
	target, link := t.TempDir(), filepath.Join(t.TempDir(), "ledger")
	must(t, os.Chmod(target, 0o755))
	must(t, os.Symlink(target, link))
	must(t, makeDirectory(link))
	info, err := os.Stat(target)
	must(t, err)
	if info.Mode().Perm() != 0o755 {
		t.Errorf("the target's mode became %v", info.Mode())
	}
}

func TestDraftOfAReplacementGoesWithTheRecord(t *testing.T) {
	file := File{Dir: filepath.Join(t.TempDir(), "ledger"), ID: golden}
	must(t, file.Create(&Record{ID: golden}))
	must(t, os.WriteFile(filepath.Join(file.Dir, golden+draftSuffix), nil, 0o600))
	file.Remove()
	if left, err := os.ReadDir(file.Dir); err != nil || len(left) > 0 {
		t.Errorf("the ledger holds %v, %v", left, err)
	}
}
