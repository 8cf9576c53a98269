package ledger

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

func TestDraftOfARunThatIsStartingIsKept(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "ledger")
	must(t, makeDirectory(dir))
	draft := filepath.Join(dir, golden+draftSuffix)
	must(t, os.WriteFile(draft, nil, 0o600))
	_, _, err := Read([]string{dir})
	must(t, err)
	_, err = os.Stat(draft)
	must(t, err)
}

func TestRecordIsWrittenBeforeItGetsItsName(t *testing.T) {
	file, record := File{Dir: filepath.Join(t.TempDir(), "ledger"), ID: golden}, goldenRecord()
	must(t, makeDirectory(file.Dir))
	writes, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	must(t, err)
	defer unix.Close(writes)
	_, err = unix.InotifyAddWatch(writes, file.Dir, unix.IN_MODIFY)
	must(t, err)
	wroteUnderItsName := func() bool {
		events := make([]byte, 4096)
		n, _ := unix.Read(writes, events) // it fails if there is none
		return bytes.Contains(events[:max(n, 0)], []byte(golden+recordSuffix))
	}
	must(t, file.Create(&record))
	if wroteUnderItsName() {
		t.Error("a reader could have seen the record unfinished")
	}
	must(t, file.AddSpawn(record.Spawn))
	if !wroteUnderItsName() {
		t.Error("the watch sees no write at all")
	}
}
