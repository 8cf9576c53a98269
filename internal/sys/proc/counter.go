package proc

// Counter is how far the kernel has come in handing out PIDs. It is zero where
// that is unknown, and then anything may have happened.
type Counter struct {
	newest int
	// forks tells whether the numbers have come round in between.
	forks uint64
}

// comparesWith is false if the numbers may have come round since then. The count
// of forks is the whole machine's, so it moves for other PID namespaces too.
func (c Counter) comparesWith(then Counter) bool {
	// Half of the fewest PIDs that Linux has by default.
	const safeForks = 1 << 14
	return then.forks != 0 && then.newest != 0 && c.forks-then.forks <= safeForks
}

// ProcessesSince lists the processes that were made since then and still exist. It
// reports false if there are too many numbers to try.
func (c Counter) ProcessesSince(then Counter) (pids []int, known bool) {
	const mostTried = 1024
	if !c.comparesWith(then) || c.newest < then.newest || c.newest > then.newest+mostTried {
		return nil, false
	}
	for pid := then.newest + 1; pid <= c.newest; pid++ {
		if IsProcess(pid) {
			pids = append(pids, pid)
		}
	}
	return pids, true
}

// MayHaveIssued reports whether pid can have been handed out since then.
func (c Counter) MayHaveIssued(pid int, then Counter) bool {
	switch {
	case !c.comparesWith(then):
		return true
	case c.newest < then.newest:
		return pid > then.newest || pid <= c.newest
	default:
		return pid > then.newest && pid <= c.newest
	}
}
