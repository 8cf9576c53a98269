// Package engine runs a command and ends its tree.
//
// An ordinary run is two processes. The front is the one that the launcher
// started; it relays signals and the exit status. The keeper, its child, owns
// the tree and runs the supervisor's loop. If the keeper is killed, the front
// runs that same loop in its place. As PID 1, or standing in for another init,
// one process runs the loop by itself.
package engine
