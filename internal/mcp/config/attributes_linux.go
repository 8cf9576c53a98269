package config

import (
	"errors"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// copyAttributes keeps a file's extended attributes. Its access control list is
// one, and without that its mode could let the whole group read its secrets.
func copyAttributes(from string, to *os.File) error {
	const (
		accessList = "system.posix_acl_access"
		// Linux allows no more for a value, or for the list of names.
		maxBytes = 64 << 10
	)
	fd, buffer := int(to.Fd()), make([]byte, maxBytes)
	_ = unix.Fremovexattr(fd, accessList) // the directory may have given the draft one
	size, err := unix.Listxattr(from, buffer)
	if errors.Is(err, unix.ENOTSUP) {
		return nil
	} else if err != nil {
		return err
	}
	for name := range strings.FieldsFuncSeq(string(buffer[:size]), func(r rune) bool { return r == 0 }) {
		size, err := unix.Getxattr(from, name, buffer)
		if err == nil {
			err = unix.Fsetxattr(fd, name, buffer[:size], 0)
		}
		// The system labels a new file by itself, and may not let us.
		if err != nil && !strings.HasPrefix(name, "security.") {
			return err
		}
	}
	return nil
}
