// Package models tests what goes wrong on macOS and the BSDs unless diewith
// allows for it. Each test holds for every build. It is meant to be run under
// each of the kernel models too:
//
//	TESTBED_MODEL=macos go test -tags fallback ./test/models
package models
