// Package run holds the packages that take one command from its launch to its
// result: the front, the keeper, and what passes between them.
package run
