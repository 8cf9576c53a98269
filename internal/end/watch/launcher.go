package watch

import (
	"errors"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/end/agents"
	"github.com/diewith/diewith/internal/end/probe"
	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/internal/sys/signals"
)

// ErrLauncherGone says that the launcher died before we could look for it.
var ErrLauncherGone = errors.New("the launcher is already gone, and so are the other ends of stdin and stdout, so the command " +
	"was not started; to run it all the same, add --no-parent")

// findLauncher is for a run that was not told its launcher. beyond lists the ancestors to watch
// besides the parent. adopted says that the furthest watched process has probably adopted us, and did
// not start us.
func findLauncher(parent int) (beyond []int, adopted bool, err error) {
	child := os.Getpid()
	// nohup says that the command is to outlive whoever ran the shell.
	for !signals.WasIgnored(unix.SIGHUP) && parent > 1 {
		if args, _ := proc.Args(parent); !isShellAroundOneCommand(args) {
			break
		}
		shell, err := proc.Read(parent)
		if err != nil || shell.PPID == 0 {
			break
		}
		child, parent = parent, shell.PPID
		beyond = append(beyond, parent)
	}
	// A child is born into its parent's session, and can only leave it to lead one.
	ours, ourErr := proc.Session(child)
	theirs, err := proc.Session(parent)
	adopted = ourErr == nil && err == nil && ours != 0 && ours != child && theirs != ours
	noInput, noOutput := lostOtherEnd(unix.Stdin), lostOtherEnd(unix.Stdout)
	if !noInput || !noOutput || !adopted && parent != 1 && probe.Reaper() != parent {
		return beyond, adopted, nil
	}
	// If we are in the session of the process that adopts orphans, we may be its real child, as in a
	// pipeline of a container's script. Such a script would not have closed stderr too.
	if !adopted && ours == theirs && !lostOtherEnd(unix.Stderr) {
		return beyond, true, nil
	}
	return nil, true, ErrLauncherGone
}

// lostOtherEnd reports whether fd is a pipe or socket that nobody else has open.
func lostOtherEnd(fd int) bool {
	fds := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN | unix.POLLOUT}}
	Await(fds, 0)
	return fds[0].Revents&(unix.POLLHUP|unix.POLLERR) != 0 && CheckDescriptor(fd) == nil
}

// isShellAroundOneCommand recognises "sh -c COMMAND". bash replaces itself with
// such a command, while dash stays in between and outlives the real launcher.
func isShellAroundOneCommand(args []string) bool {
	if len(args) < 3 || !strings.HasSuffix(args[0], "sh") || strings.HasSuffix(args[0], "ssh") {
		return false
	}
	script, found := agents.ScriptAmong(args[1:])
	return found && isOneCommand(script)
}

// isOneCommand reports whether a script is a single simple command.
func isOneCommand(script string) bool {
	script = strings.Trim(script, " \t\r\n;")
	if first, _, _ := strings.Cut(script, " "); first == "." || first == "source" || first == "eval" {
		return false
	}
	var quote byte
	for i := 0; i < len(script); i++ {
		switch char := script[i]; {
		case char == quote:
			quote = 0
		case quote == '\'':
		case char == '\\':
			i++
		case char == '`' || strings.HasPrefix(script[i:], "$("):
			return false
		case quote != 0:
		case char == '\'' || char == '"':
			quote = char
		case char == '&' && i > 0 && strings.IndexByte("<>", script[i-1]) >= 0: // as in 2>&1
		case strings.IndexByte(";&|()\n", char) >= 0:
			return false
		}
	}
	return true
}
