package terminal

import "golang.org/x/sys/unix"

// SaveModes returns a function that gives the terminal its present modes back, if
// our group is in the foreground then.
func SaveModes() (restore func()) {
	var modes *unix.Termios
	with(func(fd int) {
		if saved, err := unix.IoctlGetTermios(fd, getModes); err == nil {
			modes = saved
		}
	})
	return func() {
		with(func(fd int) {
			if modes != nil && HeldOn(fd) {
				_ = unix.IoctlSetTermios(fd, setModes, modes)
			}
		})
	}
}
