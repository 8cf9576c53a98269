// Package probe answers two questions that only another process can: whether a
// signal went to our whole process group, and who adopts our orphans. Each probe
// is a plain fork that runs no Go runtime, so it costs almost nothing.
package probe

import "github.com/diewith/diewith/internal/tree"

// Witness is a process in our group that has every signal blocked. A signal that
// reached it too was sent to the group. The nil Witness knows nothing.
type Witness struct {
	process *tree.Child
	socket  int
}
