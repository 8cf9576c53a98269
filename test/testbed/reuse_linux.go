package testbed

import (
	"os"
	"strconv"
	"testing"
)

// notReused in a test's output has InOwnNamespace begin it again, in a new
// namespace, up to reuseTries times in all.
const (
	notReused  = "the PID was not handed out again"
	reuseTries = 5
)

// OfferPID makes a free PID the next one that the test's own namespace hands out.
func OfferPID(t *testing.T, pid int) {
	t.Helper()
	if !InNamespace() {
		t.Fatal("only a test in its own namespace may choose PIDs")
	}
	if err := os.WriteFile("/proc/sys/kernel/ns_last_pid", []byte(strconv.Itoa(pid-1)), 0); err != nil {
		t.Fatal(err)
	}
}

// NeedPID ends the test unless the intended process got the offered PID. The Go
// runtime can start a thread at any moment, which takes the number and keeps it,
// so the test is then begun again. One that has failed already stays failed.
func NeedPID(t *testing.T, got, offered int) {
	t.Helper()
	switch {
	case got == offered:
	case t.Failed():
		t.FailNow()
	default:
		t.Fatalf("%s: offered %d, got %d", notReused, offered, got)
	}
}
