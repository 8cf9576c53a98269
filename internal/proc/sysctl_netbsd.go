package proc

import (
	"math"
	"time"

	"github.com/diewith/diewith/internal/proc/kinfo"
)

// birthLag is how far the clock that dates a fork can trail the present: fork
// calls getmicrotime, which advances once a tick, and HZ is 100 by default.
const birthLag = 10 * time.Millisecond

// Selectors from sys/sys/sysctl.h.
const (
	kernProcAll  = 0
	kernProcPID  = 1
	kernProcArgv = 1
	kernProcEnv  = 3
)

// Boot is always "". Births are wall-clock times, so boots do not share them.
func Boot() (string, error) { return "", nil }

func layout() kinfo.Layout { return kinfo.NetBSD() }

func sysctlProcess(pid int) ([]byte, error) { return sysctlRecords(kernProcPID, pid) }

func sysctlTable() ([]byte, error) { return sysctlRecords(kernProcAll, 0) }

// sysctlRecords also passes the size of a record and the most that we accept.
func sysctlRecords(selector, value int) ([]byte, error) {
	return sysctl("kern.proc2", selector, value, layout().Size, math.MaxInt32)
}

func sysctlArgs(pid int) ([]string, error) {
	data, err := sysctl("kern.proc_args", pid, kernProcArgv)
	return kinfo.Strings(data), err
}

func sysctlEnviron(pid int) ([]string, error) {
	data, err := sysctl("kern.proc_args", pid, kernProcEnv)
	return kinfo.Strings(data), err
}
