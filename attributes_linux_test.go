package diewith_test

import (
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/diewith/diewith"
)

func TestAttributesThatWouldBreakTheWatcherAreRefusedByName(t *testing.T) {
	for field, attr := range map[string]*syscall.SysProcAttr{
		"Cloneflags": {Cloneflags: syscall.CLONE_NEWPID}, "Unshareflags": {Unshareflags: syscall.CLONE_NEWPID},
		"Chroot": {Chroot: t.TempDir()}, "Ptrace": {Ptrace: true},
	} {
		cmd := exec.Command("true")
		cmd.SysProcAttr = attr
		if err := diewith.Wrap(cmd, diewith.Options{}); err == nil || !strings.Contains(err.Error(), "SysProcAttr."+field) || cmd.Args[0] != "true" {
			t.Errorf("%s gave %v", field, err)
		}
	}
}
