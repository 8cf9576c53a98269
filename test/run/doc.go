// Package run tests the diewith binary from outside, with real processes.
// With -tags fallback it tests the portable variant.
package run
