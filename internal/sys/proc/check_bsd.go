//go:build darwin || freebsd || openbsd || netbsd || model

package proc

import (
	"fmt"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/sys/kernel"
)

// Check says why the process table cannot be trusted, or returns nil. Every
// function that reads the table fails with the same error.
func Check() error {
	checked.once.Do(func() {
		if err := checkLayout(); err != nil {
			checked.err = fmt.Errorf("cannot read this kernel's process table: %w", err)
		}
	})
	return checked.err
}

var checked struct {
	once sync.Once
	err  error
}

// checkLayout compares our own record with what other system calls say.
func checkLayout() error {
	// The parent may die, or move us to another group, during the read.
	parent, group := kernel.Getppid(), unix.Getpgrp()
	own, err := datedRow(os.Getpid())
	switch {
	case err != nil:
		return err
	case own.PPID != parent && own.PPID != kernel.Getppid():
		return fmt.Errorf("it gives our parent as %d, not %d", own.PPID, parent)
	case own.PGID != group && own.PGID != unix.Getpgrp():
		return fmt.Errorf("it gives our process group as %d, not %d", own.PGID, group)
	case own.UID != uint32(os.Getuid()):
		return fmt.Errorf("it gives our user as %d, not %d", own.UID, os.Getuid())
	case own.Zombie:
		return fmt.Errorf("it gives us, process %d, as a zombie", own.PID)
	case own.birth == 0 || own.birth > present()+futureBirthAllowance():
		return fmt.Errorf("it gives our start as %d µs when the time is %d µs", own.birth, present())
	}
	return nil
}
