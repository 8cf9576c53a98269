package diewith

import (
	"context"
	"os/exec"
)

// Init must be the first call in main. In an ordinary start it returns at once.
// When this package has run the program again to watch a command, it does that
// job and exits. Package initialisers run in those processes too, so they must
// not have effects such as writing to stdout.
//
// Without Init, starting a command fails with [ErrNoInit]. It also fails in a setuid
// program, or one with file capabilities.
func Init() { serve() }

// Wrap changes cmd so that its tree dies with this process. Use it where other
// code, such as an MCP SDK, will start cmd.
//
// It replaces cmd.Path and cmd.Args, and the Cancel of [exec.CommandContext], which
// then stops the tree gracefully, so that Wait returns when it is gone. Every other
// field keeps its meaning, or is refused by name: SysProcAttr's Ptrace, a Chroot
// that hides this program, and CLONE_NEWPID.
//
// cmd.Process will be the watcher, which passes signals on, and exits once the
// tree is gone with the command's status, or 128+N if signal N killed that.
// Killing it ends the tree gracefully. When it decides to end a tree, it says
// why in one line on cmd.Stderr, or in [Options.LogFile].
//
// A command that cannot be started shows as the status 126 or 127. A Cancel of your
// own that kills the watcher, or a short WaitDelay, makes Wait return while the tree
// is still being ended. The run shows in `diewith ps`, and this program's
// DIEWITH_STATE_DIR applies whatever cmd.Env is.
func Wrap(cmd *exec.Cmd, options Options) error { return wrap(cmd, options, 0, 0) }

// Start is [Wrap] and then cmd.Start. If the command cannot be started, it returns
// the error that cmd.Start alone would have. Call cmd.Wait as usual. For the
// command's own PID and a [Result], use [Group.Start].
func Start(cmd *exec.Cmd, options Options) error {
	status, _, err := start(context.Background(), cmd, options, 0)
	if err == nil {
		_ = status.pipe.Close()
	}
	return err
}
