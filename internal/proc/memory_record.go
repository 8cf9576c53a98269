//go:build freebsd || openbsd || netbsd

package proc

import "os"

func residentBytes(pid int) (uint64, error) {
	r, err := datedRow(pid)
	return r.Pages * uint64(os.Getpagesize()), err
}
