//go:build linux || darwin || freebsd || openbsd || netbsd

package early

import "github.com/diewith/diewith/internal/sys/title"

// A run hides its arguments from ps, so they must be copied before any is parsed.
// Variables are initialised before every init function, whatever its file.
var _ = func() bool {
	title.Detach()
	return true
}()
