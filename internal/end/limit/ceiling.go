package limit

// race notices a command that starts jobs faster than they can be ended.
type race struct {
	// last is what the run held at the last overrun, and lost counts the overruns in
	// a row at which it held more than at the one before.
	last uint64
	lost int
}

// hopeless records an overrun, and reports whether the command must take the blame.
func (r *race) hopeless(held, limit uint64) bool {
	const mostLost = 3
	r.lost++
	if r.last == 0 || held <= r.last {
		r.lost = 0
	}
	r.last = held
	return r.lost >= mostLost && held/2 >= limit
}

// ceiling is how much something that is being ended may hold before it gets SIGKILL
// at once. It leaves room to clean up in, which can take memory and a few helpers.
func ceiling(limits Limits, passed resource, held uint64) Limits {
	const leastMemory, mostMemory, leastProcesses = 16 << 20, 256 << 20, 8
	if passed == memory {
		limits.Memory = held + min(max(limits.Memory/10, leastMemory), mostMemory)
	} else {
		limits.Processes = held + max(limits.Processes/10, leastProcesses)
	}
	return limits
}
