package proc

import (
	"bytes"

	"github.com/diewith/diewith/internal/proc/kinfo"
)

// birthLag is how far the clock that dates a fork can trail the present.
const birthLag = 0

// Boot names this boot of the machine.
func Boot() (string, error) {
	id, err := sysctl("kern.bootsessionuuid")
	return string(bytes.TrimRight(id, "\x00")), err
}

func layout() kinfo.Layout { return kinfo.Darwin() }

func sysctlProcess(pid int) ([]byte, error) { return sysctl("kern.proc.pid", pid) }

func sysctlTable() ([]byte, error) { return sysctl("kern.proc.all") }

func sysctlArgs(pid int) ([]string, error) {
	args, _, err := procArgs(pid)
	return args, err
}

// sysctlEnviron finds nothing in a program whose code signature restricts it:
// the kernel leaves the variables out while System Integrity Protection is on.
func sysctlEnviron(pid int) ([]string, error) {
	_, env, err := procArgs(pid)
	return env, err
}

func procArgs(pid int) (args, env []string, err error) {
	data, err := sysctl("kern.procargs2", pid)
	if err != nil {
		return nil, nil, err
	}
	return kinfo.ProcArgs2(data)
}
