// Package transparency tests that a program under diewith keeps the output, files,
// signals and clean-up that it has when it is run directly, and that diewith
// finds its launcher and its tree in awkward surroundings.
package transparency
