//go:build linux || darwin || freebsd || openbsd || netbsd

package setup

import (
	"context"
	"fmt"
	"hash/crc32"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/diewith/diewith/internal/format/ledger"
	"github.com/diewith/diewith/internal/format/text"
)

// manager is systemd or launchd.
type manager interface {
	// describe returns the text of a service file. Each variable is NAME=VALUE.
	describe(line, variables []string) string
	comment(text string) string
	isEnabled() bool
	// enable has the service started at each login.
	enable() error
	// disable ends that. It works even where the manager cannot be reached.
	disable() error
	start() error
	// stop returns once the service has exited, and succeeds if it was not running.
	stop() error
}

// Service is the watcher's place with the user's service manager.
type Service struct {
	// Path is the service's file, which need not exist.
	Path string
	// Unavailable says why no service can be started, or is nil.
	Unavailable error

	// Directory is the deepest that Install may make.
	Directory string

	manager manager
}

// FindService asks the service manager where the watcher's file belongs.
func FindService() (*Service, error) {
	home, err := os.UserHomeDir()
	if err != nil {
		return nil, err
	}
	if runtime.GOOS == "darwin" {
		return findLaunchd(home), nil
	}
	return findSystemd(home), nil
}

// Exists reports whether there is a service file.
func (s *Service) Exists() bool { return exists(s.Path) }

// sealed adds a last line by which setup knows a file of its own that nobody has edited.
func (s *Service) sealed(body string) string {
	seal := fmt.Sprintf("Written by diewith setup, which leaves this file alone once you edit it. Checksum: %08x", crc32.ChecksumIEEE([]byte(body)))
	return body + s.manager.comment(seal) + "\n"
}

// contentFor passes on the variables that say where diewith keeps its files, so that
// the watcher and the user's shell see the same ones.
func (s *Service) contentFor(line []string) string {
	var variables []string
	for _, name := range []string{ledger.DirectoryVariable, "XDG_STATE_HOME"} {
		if dir := os.Getenv(name); filepath.IsAbs(dir) {
			variables = append(variables, name+"="+dir)
		}
	}
	return s.sealed(s.manager.describe(line, variables))
}

func (s *Service) content() string {
	content, _ := os.ReadFile(s.Path) // one that cannot be read counts as edited
	return string(content)
}

// IsEdited reports whether there is a service file that is not as some setup wrote it.
func (s *Service) IsEdited() bool {
	content := s.content()
	lastLine := strings.LastIndexByte(strings.TrimSuffix(content, "\n"), '\n') + 1
	return s.Exists() && content != s.sealed(content[:lastLine])
}

// Runs reports whether the service file is the one that Install would write for a command line.
func (s *Service) Runs(line []string) bool { return s.content() == s.contentFor(line) }

// IsEnabled reports whether the service starts at each login.
func (s *Service) IsEnabled() bool { return s.manager.isEnabled() }

// Install has a command line run at each login, and stops the service if it is running.
// A file that has been edited keeps its own command line.
func (s *Service) Install(line []string) error {
	if err := s.manager.stop(); err != nil {
		return err
	}
	if !s.IsEdited() {
		if err := ledger.ReplaceFile(s.Path, []byte(s.contentFor(line)), 0o644); err != nil {
			return fmt.Errorf("cannot write the watcher's service: %w", err)
		}
	}
	return s.manager.enable()
}

// Start starts the installed service now.
func (s *Service) Start() error { return s.manager.start() }

// Remove stops the service for good, and deletes its file unless that has been edited.
func (s *Service) Remove() error {
	if s.Unavailable == nil {
		if err := s.manager.stop(); err != nil {
			return err
		}
	}
	if !s.IsEdited() {
		if err := os.Remove(s.Path); err != nil {
			return err
		}
	}
	return s.manager.disable()
}

// control runs a service manager's command, and returns its stdout. An error has what it said.
func control(line ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	var said strings.Builder
	cmd := exec.CommandContext(ctx, line[0], line[1:]...)
	cmd.Stderr = &said
	output, err := cmd.Output()
	if message := strings.Join(strings.Fields(said.String()), " "); err != nil && message != "" {
		return "", fmt.Errorf("%s: %s", text.ShellLine(line), message)
	} else if err != nil {
		return "", fmt.Errorf("%s: %w", text.ShellLine(line), err)
	}
	return string(output), nil
}
