//go:build linux

package main

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// describeMachine names the hardware, the kernel and the Go version.
func describeMachine() string {
	var (
		system unix.Utsname
		memory unix.Sysinfo_t
	)
	_, _ = unix.Uname(&system), unix.Sysinfo(&memory) // they fail only on a bad pointer
	model, kind := "an unnamed processor", ""
	cpuinfo, _ := os.ReadFile("/proc/cpuinfo") // the model is optional
	for line := range strings.Lines(string(cpuinfo)) {
		switch key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) {
		case "model name":
			model = strings.TrimSpace(value)
		case "flags":
			if slices.Contains(strings.Fields(value), "hypervisor") {
				kind = "virtual "
			}
		}
	}
	return fmt.Sprintf("Measured on %d %sCPUs (%s) with %.0f GiB of memory, Linux %s, %s, %s",
		runtime.NumCPU(), kind, model, float64(memory.Totalram)*float64(memory.Unit)/(1<<30),
		unix.ByteSliceToString(system.Release[:]), runtime.GOARCH, runtime.Version())
}
