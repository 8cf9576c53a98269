//go:build !linux && !freebsd

package title

// SetName does nothing: ps shows the first argument here.
func SetName(string) {}

// publish has nothing to do, as sysctl reads the arguments from our memory.
func publish([]byte) {}
