// Package differential runs real programs directly and under diewith, ends both
// runs in the same way, and requires the same output, files, exit status and
// signals received.
package differential
