//go:build linux || darwin || freebsd || openbsd || netbsd

package setup

import (
	"errors"
	"fmt"
	"html"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// agentLabel also names the file, as launchd.plist(5) expects.
const agentLabel = "diewith.watcher"

// launchd runs the file at path in the domain of the user's desktop login, where notifications can be shown.
type launchd struct{ domain, path string }

func findLaunchd(home string) *Service {
	m := launchd{fmt.Sprint("gui/", os.Getuid()), filepath.Join(home, "Library/LaunchAgents", agentLabel+".plist")}
	service := &Service{Path: m.path, Directory: filepath.Dir(m.path), manager: m}
	_, err := control("launchctl", "print", m.domain)
	if err != nil {
		service.Unavailable = fmt.Errorf("this user is not logged in at the Mac's desktop (%w)", err)
	}
	return service
}

// describe has the watcher started again after any exit but 0, at most once a minute.
func (launchd) describe(line, variables []string) string {
	var arguments, environment strings.Builder
	for _, word := range line {
		fmt.Fprintf(&arguments, "\t\t<string>%s</string>\n", html.EscapeString(word))
	}
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		fmt.Fprintf(&environment, "\t\t<key>%s</key><string>%s</string>\n", name, html.EscapeString(value))
	}
	return `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
	<key>Label</key><string>` + agentLabel + `</string>
	<key>ProgramArguments</key>
	<array>
` + arguments.String() + `	</array>
	<key>EnvironmentVariables</key>
	<dict>
` + environment.String() + `	</dict>
	<key>RunAtLoad</key><true/>
	<key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
	<key>ThrottleInterval</key><integer>60</integer>
</dict>
</plist>
`
}

func (launchd) comment(text string) string { return "<!-- " + text + " -->" }

func (m launchd) target() string { return m.domain + "/" + agentLabel }

// isEnabled asks whether the agent is loaded, as each login loads every enabled file in LaunchAgents.
func (m launchd) isEnabled() bool {
	_, err := control("launchctl", "print", m.target())
	return err == nil
}

func (m launchd) enable() error {
	_, err := control("launchctl", "enable", m.target())
	return err
}

// disable has work to do only if the file stays.
func (m launchd) disable() (err error) {
	if exists(m.path) {
		_, err = control("launchctl", "disable", m.target())
	}
	return err
}

func (m launchd) start() error {
	_, err := control("launchctl", "bootstrap", m.domain, m.path)
	return err
}

// stop waits, as bootout may return while the agent is still exiting, and bootstrap would then fail.
func (m launchd) stop() error {
	if !m.isEnabled() {
		return nil
	}
	_, err := control("launchctl", "bootout", m.target())
	for began := time.Now(); time.Since(began) < 30*time.Second; time.Sleep(50 * time.Millisecond) {
		if !m.isEnabled() {
			return nil
		}
	}
	return errors.Join(err, errors.New("launchd has not stopped the watcher"))
}
