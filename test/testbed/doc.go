// Package testbed runs real processes for the end-to-end tests, the torture run
// and the benchmarks, and fails whoever leaks one.
//
// Every process that a [Bed] starts has a session of its own, and inherits the
// two descriptors that test/actor describes. Tests wait on those, not on clocks.
package testbed
