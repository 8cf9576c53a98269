//go:build linux || darwin || freebsd || openbsd || netbsd

package engine

import (
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
)

// processors is our GOMAXPROCS. With two, the runtime has no reason to start a
// thread when the loop blocks; with more, the collector would start several.
const processors = 2

// runtimeVariables are meant for the command, if it is written in Go.
var runtimeVariables = [...]string{"GOMAXPROCS", "GOGC", "GOMEMLIMIT", "GODEBUG", "GOTRACEBACK"}

// helperEnvironment is the environment of a keeper or a gate.
func helperEnvironment() []string {
	return append(slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(runtimeVariables[:], name)
	}), "GOMAXPROCS=2")
}

// settleRuntime undoes, in the process that the launcher started, the settings
// that were meant for the command.
func settleRuntime() {
	if runtime.GOMAXPROCS(0) != processors {
		runtime.GOMAXPROCS(processors)
	}
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		debug.SetGCPercent(100)
		debug.SetMemoryLimit(1 << 62)
	}
}

func reserveThreads() {}
