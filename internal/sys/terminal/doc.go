// Package terminal answers questions about the controlling terminal. It holds
// no descriptor between calls, since one would delay the terminal's EOF.
package terminal
