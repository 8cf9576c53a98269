package proc

// Counter is how far the kernel has come in handing out PIDs. It is zero where
// that is unknown, and then anything may have happened.
type Counter struct {
	newest int
	// forks tells whether the numbers have come round in between.
	forks uint64
}

// Unmoved reports whether no process or thread has been made since then.
func (c Counter) Unmoved(then Counter) bool { return c == then && c.forks != 0 }

// MayHaveIssued reports whether pid can have been handed out since then.
func (c Counter) MayHaveIssued(pid int, then Counter) bool {
	// Half of the fewest PIDs that Linux has by default.
	const safeForks = 1 << 14
	switch {
	case then.forks == 0 || then.newest == 0 || c.forks-then.forks > safeForks:
		return true
	case c.newest < then.newest:
		return pid > then.newest || pid <= c.newest
	default:
		return pid > then.newest && pid <= c.newest
	}
}
