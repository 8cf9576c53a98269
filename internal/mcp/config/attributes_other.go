//go:build !linux

package config

import "os"

// copyAttributes does nothing where access control lists are out of reach without cgo.
func copyAttributes(string, *os.File) error { return nil }
