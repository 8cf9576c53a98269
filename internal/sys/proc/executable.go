//go:build linux || darwin || freebsd || openbsd || netbsd

package proc

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// executableFromArgs finds this program the way that its launcher did.
func executableFromArgs() (string, error) {
	path, err := exec.LookPath(os.Args[0])
	if err != nil && !errors.Is(err, exec.ErrDot) {
		return "", fmt.Errorf("cannot find this program's own file (start it by its full path): %w", err)
	}
	return filepath.Abs(path)
}
