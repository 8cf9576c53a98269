// Bench measures diewith beside tini, dumb-init, catatonit and bubblewrap, and
// prints Markdown tables that judge each figure against its target:
//
//	go run ./test/bench [-quick] [-chart FILE] [-diewith PATH]... [FIGURE...]
//
// Each -diewith measures a given binary in a column of its own, in place of this
// checkout's; only the portable variant is always built. A missing peer is left
// out with a message. It exits 1 if a figure could not be measured, and 0 if a
// target was only missed. docs/performance.md has the method of each figure.
package main
