// Package tracelog writes a tree's events, and their summary, to the log.
package tracelog
