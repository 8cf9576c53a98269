package testbed

import (
	"os"

	"golang.org/x/sys/unix"
)

// LauncherPipes makes a child's stdin, stdout and stderr as a launcher of the bed's
// user does: three pipes, in that order. Closing their far ends is its death.
func (b *Bed) LauncherPipes() (streams []*os.File, closeFarEnds func()) {
	b.t.Helper()
	var far []*os.File
	closeAll := func(files []*os.File) {
		for _, file := range files {
			_ = file.Close()
		}
	}
	b.t.Cleanup(func() { closeAll(append(far, streams...)) })
	// A busy machine can interrupt a launcher between two pipes, and other files then
	// take the numbers that show their order. So this takes three that follow on.
	var previous uint64
	for len(streams) < 3 {
		var (
			fds  [2]int
			stat unix.Stat_t
		)
		b.Check(unix.Pipe2(fds[:], unix.O_CLOEXEC))
		b.Check(unix.Fstat(fds[0], &stat))
		if stat.Ino != previous+1 {
			closeAll(append(far, streams...))
			streams, far = nil, nil
		}
		if b.user != nil {
			b.Check(unix.Fchown(fds[0], int(b.user.Uid), -1))
		}
		near := min(len(streams), 1)
		streams, far = append(streams, os.NewFile(uintptr(fds[near]), "near")), append(far, os.NewFile(uintptr(fds[1-near]), "far"))
		previous = stat.Ino
	}
	return streams, func() { closeAll(far) }
}
