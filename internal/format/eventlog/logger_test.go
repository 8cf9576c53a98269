package eventlog

import (
	"bufio"
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestStalledReaderLosesLinesAndIsToldHowMany(t *testing.T) {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	defer w.Close()
	log := New(Options{}, int(w.Fd()))
	filler := strings.Repeat("x", 1000)
	const lines = 2 * queueLimit / 1000
	for range lines {
		log.Logf(Notice, "test", 1, "%s", filler)
	}
	log.Logf(Verbose, "test", 1, "not wanted")
	log.Log(Entry{Message: "vital", Vital: true})
	log.Flush() // must return, though nobody reads

	var whole, vital, dropped int
	for scanner := bufio.NewScanner(r); dropped == 0 && scanner.Scan(); {
		switch line := scanner.Text(); line {
		case "diewith: " + filler:
			whole++
		case "diewith: vital":
			vital++
		default:
			if _, err := fmt.Sscanf(line, "diewith: the log was read too slowly; lines dropped: %d", &dropped); err != nil {
				t.Fatalf("unexpected line %.80q", line)
			}
		}
	}
	log.Flush()
	if whole+dropped != lines || dropped != log.Dropped() || vital != 1 {
		t.Errorf("%d whole, %d dropped and %d vital of %d", whole, dropped, vital, lines)
	}
}
