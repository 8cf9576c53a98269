// Package self looks after diewith's own Go runtime: its threads, descriptors and settings.
package self

import (
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
)

// runtimeVariables are meant for the command, if it is written in Go.
var runtimeVariables = [...]string{"GOMAXPROCS", "GOGC", "GOMEMLIMIT", "GODEBUG", "GOTRACEBACK"}

// HelperEnvironment turns the command's environment into that of a keeper or a
// gate. It keeps the run's marker, so that a gate can be found by it too.
func HelperEnvironment(environment []string) []string {
	return append(slices.DeleteFunc(slices.Clone(environment), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(runtimeVariables[:], name)
	}), "GOMAXPROCS=1")
}

// SettleRuntime undoes, in the process that the launcher started, the settings that were meant
// for the command. It also keeps to one Go processor, as the collector starts a thread for each.
func SettleRuntime() {
	runtime.GOMAXPROCS(1)
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		debug.SetGCPercent(100)
		debug.SetMemoryLimit(1 << 62)
	}
}
