package testbed

import (
	"fmt"
	"runtime"
	"slices"
)

// Attempt runs what would be a test outside of go test, and returns its failures.
func Attempt(run func(T)) (failures []string) {
	var a attempt
	isolate(func() { run(&a) })
	for _, cleanup := range slices.Backward(a.cleanups) {
		isolate(cleanup)
	}
	return a.failures
}

// isolate gives f a goroutine for Fatalf to end.
func isolate(f func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		f()
	}()
	<-done
}

type attempt struct {
	failures []string
	cleanups []func()
}

func (*attempt) Helper() {}

func (a *attempt) Cleanup(f func()) { a.cleanups = append(a.cleanups, f) }

func (a *attempt) Errorf(format string, args ...any) {
	a.failures = append(a.failures, fmt.Sprintf(format, args...))
}

func (a *attempt) Fatalf(format string, args ...any) {
	a.Errorf(format, args...)
	runtime.Goexit()
}
