// Package usage measures the memory and CPU time of processes, and the memory of
// the machine. The keeper and the library link it, so it parses /proc itself.
//
// There are three figures for a process's memory. [Held] is what ending it would
// give back, [Estimate] is a cheap upper bound on that, and [Share] is what people
// are used to seeing. On macOS all three are the physical footprint. Every figure
// is in bytes, and is 0 for a process that is gone or that cannot be read.
package usage

// Level is how much of the whole machine is taken. It is cheap to read, so a rise
// in it can say when processes are worth measuring. A figure that the system does
// not give is 0.
type Level struct {
	// Memory is what no file backs, in RAM and in swap.
	Memory uint64
	// Tasks counts processes and threads.
	Tasks uint64
}
