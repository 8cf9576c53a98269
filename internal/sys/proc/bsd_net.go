//go:build darwin || freebsd || openbsd || netbsd || model

package proc

import (
	"math"

	"github.com/diewith/diewith/internal/sys/proc/kinfo"
)

// Selectors from sys/sys/sysctl.h, which are the same on OpenBSD.
const (
	kernProcAll  = 0
	kernProcPID  = 1
	kernProcArgv = 1
	kernProcEnv  = 3
)

// selectRecords also passes the size of a record and the most that we accept.
func selectRecords(name string, selector, value int) ([]byte, error) {
	return sysctl(name, selector, value, host().layout().Size, math.MaxInt32)
}

type netBSD struct{}

func (netBSD) layout() kinfo.Layout { return kinfo.NetBSD() }

// boot has no name. Births are wall-clock times, so boots do not share them.
func (netBSD) boot() (string, error) { return "", nil }

func (netBSD) record(pid int) ([]byte, error) { return selectRecords("kern.proc2", kernProcPID, pid) }

func (netBSD) records(Birth) ([]byte, error) { return selectRecords("kern.proc2", kernProcAll, 0) }

func (netBSD) args(pid int) ([]string, error) {
	data, err := sysctl("kern.proc_args", pid, kernProcArgv)
	return kinfo.Strings(data), err
}

func (netBSD) environ(pid int) ([]string, error) {
	data, err := sysctl("kern.proc_args", pid, kernProcEnv)
	return kinfo.Strings(data), err
}
