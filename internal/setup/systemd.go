//go:build linux || darwin || freebsd || openbsd || netbsd

package setup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

const unitName = "diewith-watcher.service"

// systemd is the user's own instance, which reads units from dir.
type systemd struct{ dir string }

func findSystemd(home string) *Service {
	searched, err := systemctl("show", "--property=UnitPath", "--value")
	// The manager goes by its own environment, which may lack the shell's XDG_CONFIG_HOME.
	m := systemd{filepath.Join(home, ".config/systemd/user")}
	moved := filepath.Join(os.Getenv("XDG_CONFIG_HOME"), "systemd/user")
	if filepath.IsAbs(moved) && (isAmong(moved, searched) || err != nil && exists(filepath.Join(moved, unitName))) {
		m.dir = moved
	}
	service := &Service{Path: filepath.Join(m.dir, unitName), Directory: filepath.Dir(m.loginLink()), manager: m}
	switch {
	case errors.Is(err, exec.ErrNotFound):
		service.Unavailable = errors.New("this system has neither systemd nor launchd")
	case err != nil:
		service.Unavailable = fmt.Errorf("no systemd is running for this user (%w)", err)
	case !isAmong(m.dir, searched):
		service.Unavailable = fmt.Errorf("this user's systemd does not read %s", m.dir)
	}
	return service
}

// isAmong looks in a list that systemctl has printed, with quotes around the paths that need them.
func isAmong(dir, list string) bool {
	return strings.Contains(" "+strings.TrimSpace(list)+" ", " "+dir+" ") || strings.Contains(list, strconv.Quote(dir))
}

func systemctl(args ...string) (string, error) {
	return control(append([]string{"systemctl", "--user"}, args...)...)
}

func (systemd) describe(line, variables []string) string {
	var settings strings.Builder
	for _, variable := range variables {
		settings.WriteString("Environment=" + unitWord(variable) + "\n")
	}
	words := make([]string, len(line))
	for i, word := range line {
		words[i] = unitWord(word)
	}
	return `[Unit]
Description=diewith: end the processes that agents have left behind
Documentation=man:diewith(1)

[Service]
ExecStart=` + strings.Join(words, " ") + "\n" + settings.String() + `Restart=on-failure
RestartSec=10
# 1 means that another watcher is running, and 203 that diewith has been removed.
RestartPreventExitStatus=1 203

[Install]
WantedBy=default.target
`
}

// unitWord quotes a word with the escapes of C, which systemd reads, and keeps % from being a specifier.
func unitWord(word string) string { return strings.ReplaceAll(strconv.Quote(word), "%", "%%") }

func (systemd) comment(text string) string { return "# " + text }

// loginLink is what systemctl enable makes of the unit's WantedBy.
func (m systemd) loginLink() string { return filepath.Join(m.dir, "default.target.wants", unitName) }

func (m systemd) isEnabled() bool { return exists(m.loginLink()) }

func (systemd) enable() error {
	_, err := systemctl("enable", unitName) // it also reads the file afresh
	return err
}

func (m systemd) disable() error {
	err := os.Remove(m.loginLink())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	// These only tidy the memory of a manager that is running.
	_, _ = systemctl("reset-failed", unitName)
	_, _ = systemctl("daemon-reload")
	return nil
}

func (systemd) start() error {
	_, err := systemctl("start", unitName)
	return err
}

func (systemd) stop() error {
	state, err := systemctl("show", "--property=ActiveState", "--value", unitName)
	if err == nil && strings.TrimSpace(state) != "inactive" {
		_, err = systemctl("stop", unitName)
	}
	return err
}
