package launch

import "golang.org/x/sys/unix"

// Tripwire has the kernel kill the command's process group if the front and the keeper are both
// killed. It is a pipe that only those two hold, and whose closing is set to send SIGKILL. Only the
// command is killed if it shares the launcher's group, or the run has --spare-in-use. A run with
// --spare, or with a limit of under 64 open files, has no tripwire. The zero value does nothing.
type Tripwire struct {
	// Ends holds two pipes, since the command may later make a group of its own.
	Ends []int
	// CommandOnly leaves the rest of the group alone, as some of it may be in use.
	CommandOnly bool
}

// Withhold keeps the tripwire from any later spawn.
func (t Tripwire) Withhold() {
	for _, fd := range t.Ends {
		unix.CloseOnExec(fd)
	}
}

// Disarm disarms the tripwire, for the front and the keeper alike.
func (t Tripwire) Disarm() {
	for _, fd := range t.Ends {
		_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETFL, 0)
	}
}
