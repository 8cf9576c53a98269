//go:build darwin || freebsd || openbsd || netbsd || model

package proc

import (
	"errors"
	"math/bits"
	"os"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/sys/kernel"
	"github.com/diewith/diewith/internal/sys/proc/kinfo"
)

type openBSD struct{}

func (openBSD) layout() kinfo.Layout { return kinfo.OpenBSD() }

// boot has no name. PIDs are random, so two boots are most unlikely to give out
// the same one in the same microsecond.
func (openBSD) boot() (string, error) { return "", nil }

func (openBSD) record(pid int) ([]byte, error) { return selectRecords("kern.proc", kernProcPID, pid) }

func (openBSD) records(Birth) ([]byte, error) { return selectRecords("kern.proc", kernProcAll, 0) }

func (openBSD) args(pid int) ([]string, error) { return sysctlVector(pid, kernProcArgv) }

func (openBSD) environ(pid int) ([]string, error) { return sysctlVector(pid, kernProcEnv) }

func sysctlVector(pid int, selector int32) ([]string, error) {
	const (
		ctlKern, kernProcArgs = 1, 55
		smallest, largest     = 16 << 10, 4 << 20
	)
	for room := smallest; ; room *= 4 {
		buf := make([]byte, room)
		size, base, err := kernel.SysctlInto([4]int32{ctlKern, kernProcArgs, int32(pid), selector}, buf)
		if err == nil {
			return kinfo.Vector(buf[:size], base, bits.UintSize/8)
		}
		if !errors.Is(err, unix.ENOMEM) || room >= largest {
			return nil, os.NewSyscallError("sysctl kern.procargs", err)
		}
	}
}
