// Package barefork forks on Linux without an exec. The child has one thread, and a Go
// runtime that is not safe to call. So every function that it runs must be nosplit,
// allocate nothing, and make only the raw system calls of this package.
package barefork
