//go:build !model

package proc

import (
	"os"
	"slices"
	"testing"
)

// A signal to a thread's number reaches that thread's whole process.
func TestAThreadDoesNotPassForAProcessThatHadItsNumber(t *testing.T) {
	own, err := Read(os.Getpid())
	if err != nil || own.Serial == 0 {
		t.Skipf("tests a feature that this kernel does not have: %v", err)
	}
	threads, _ := NumberedEntries("/proc/self/task")
	thread, err := Read(slices.DeleteFunc(threads, func(id int) bool { return id == own.PID })[0])
	if err != nil {
		t.Fatal(err)
	}
	if former := (Identity{PID: thread.PID, Birth: thread.Birth, Serial: own.Serial}); !former.Gone() {
		t.Errorf("%+v is taken for %+v", thread.Identity, former)
	}
}
