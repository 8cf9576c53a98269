package bpf

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

const kernelTypesPath = "/sys/kernel/btf/vmlinux"

func checkArchitecture() error {
	if strconv.IntSize != 64 || binary.NativeEndian.Uint16([]byte{1, 0}) != 1 {
		return unsupported("a 64-bit little-endian build, and this one is for " + runtime.GOARCH + ": use amd64, arm64 or riscv64")
	}
	return nil
}

// host holds the facts that can explain a failed load. They are never a reason
// not to try, since distributions backport features.
type host struct {
	release    string
	hasBTF     bool
	hasCaps    bool
	executable string
}

func inspectHost() host {
	var name unix.Utsname
	_ = unix.Uname(&name) // fails only for a bad address
	executable, err := os.Executable()
	if err != nil {
		executable = "PROGRAM"
	}
	return host{
		release:    unix.ByteSliceToString(name.Release[:]),
		hasBTF:     unix.Access(kernelTypesPath, unix.F_OK) == nil,
		hasCaps:    hasCapability(unix.CAP_SYS_ADMIN) || hasCapability(unix.CAP_BPF) && hasCapability(unix.CAP_PERFMON),
		executable: executable,
	}
}

func hasCapability(capability uint) bool {
	var sets [2]unix.CapUserData
	err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0])
	return err == nil && sets[capability/32].Effective&(1<<(capability%32)) != 0
}

func (h host) olderThan(major, minor int) bool {
	var hasMajor, hasMinor int
	if _, err := fmt.Sscanf(h.release, "%d.%d", &hasMajor, &hasMinor); err != nil {
		return false
	}
	return hasMajor < major || hasMajor == major && hasMinor < minor
}

// explain turns a failed load into one line with a remedy. What privilege cannot
// cure comes first.
func (h host) explain(failure error) error {
	denied := func(message string) error { return &unavailableError{message, os.ErrPermission} }
	switch {
	case h.olderThan(5, 8):
		return unsupported("Linux 5.8 or later, and this is " + h.release + ": boot a newer kernel")
	case !h.hasBTF:
		return unsupported(kernelTypesPath + ": mount /sys, or boot a kernel built with CONFIG_DEBUG_INFO_BTF=y")
	case !h.hasCaps:
		return denied("eBPF needs CAP_BPF and CAP_PERFMON: run as root, or run `setcap cap_bpf,cap_perfmon+ep " +
			strconv.Quote(h.executable) + "`; in a container, add `--cap-add BPF --cap-add PERFMON`")
	case errors.Is(failure, unix.ENOSYS):
		return unsupported("the bpf system call: allow it in the seccomp profile, or boot a kernel built with CONFIG_BPF_SYSCALL=y")
	case errors.Is(failure, unix.EPERM) && h.olderThan(5, 11):
		return denied("eBPF was refused: on Linux " + h.release + " it needs 16 MiB of locked memory (`ulimit -l unlimited`), " +
			"and CAP_BPF and CAP_PERFMON outside any user namespace")
	case errors.Is(failure, unix.EPERM):
		return denied("eBPF needs CAP_BPF and CAP_PERFMON outside any user namespace: run as the host's root, " +
			"and allow the bpf system call in the seccomp profile or security policy")
	}
	detail, _, _ := strings.Cut(failure.Error(), "\n")
	return &unavailableError{
		"eBPF failed to load (" + detail + "): it needs a kernel built with CONFIG_BPF_EVENTS=y, " +
			"not locked down, and a security policy that allows it",
		failure,
	}
}
