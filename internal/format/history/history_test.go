package history

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func inDirectory(t *testing.T) (file string) {
	dir := filepath.Join(t.TempDir(), "state")
	t.Setenv("DIEWITH_STATE_DIR", dir)
	if err := Check(); err != nil {
		t.Fatal(err)
	}
	return filepath.Join(dir, fileName)
}

func TestFormat1Opens(t *testing.T) {
	const stored = `{"format":1,"time":"2027-01-02T03:04:05Z","dry_run":false,"ended":true,"reason":"why","pid":7,"processes":3,` +
		`"footprint_bytes":9,"ports":[80],"cwd":"/d","command":"npm run dev"}` + "\r\n"
	if err := os.WriteFile(inDirectory(t), []byte(stored), 0o600); err != nil {
		t.Fatal(err)
	}
	got, err := Read()
	if err != nil || len(got) != 1 || !got[0].Ended || got[0].Time.Hour() != 3 || got[0].Memory != 9 || got[0].Ports[0] != 80 || got[0].Directory != "/d" {
		t.Errorf("it reads as %+v, %v", got, err)
	}
}

func TestTheOldestEntriesMakeRoom(t *testing.T) {
	file := inDirectory(t)
	for pid := range 12 {
		if err := Append(Entry{PID: pid, Command: strings.Repeat("x", sizeLimit/10)}); err != nil {
			t.Fatal(err)
		}
	}
	got, err := Read()
	if info, _ := os.Stat(file); err != nil || info.Size() > sizeLimit || len(got) != 9 || got[0].PID != 3 {
		t.Errorf("%d entries are left in %d bytes: %v", len(got), info.Size(), err)
	}
}

func TestWhatAKilledWriterOrALaterReleaseLeftCostsNoEntry(t *testing.T) {
	file := inDirectory(t)
	for path, content := range map[string]string{file: `{"format":1,"pid":1}` + "\n" + `{"format":2}` + "\n" + `{"format":1,"pi`, file + ".new": "{"} {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if err := Append(Entry{PID: 2}); err != nil {
		t.Fatal(err)
	}
	if got, err := Read(); len(got) != 2 || got[1].PID != 2 || err == nil || !strings.Contains(err.Error(), "left out 2") {
		t.Errorf("it reads as %+v, %v", got, err)
	}
}
