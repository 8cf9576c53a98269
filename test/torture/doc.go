// Torture grows random process trees under diewith, and kills something at a
// random instant. It needs root, and runs in a PID namespace of its own.
//
// A round's configuration, tree, victims and delays all follow from the seed and
// the round's number, so -only replays it; the scheduler's choices do not repeat.
// docs/guarantees.md gives the method in full.
package main
