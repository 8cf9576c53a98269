// Package e2e tests the diewith binary from outside, with real processes.
// With -tags fallback it tests the portable variant.
package e2e
