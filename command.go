package diewith

import "os/exec"

// Init must be the first call in main. In an ordinary start it returns at once.
// When this package has run the program again to watch a command, it does that
// job and exits. Package initialisers run in those processes too, so they must
// not have effects such as writing to stdout.
func Init() { serve() }

// Wrap changes cmd so that its tree dies with this process. Use it where other
// code, such as an MCP SDK, will start cmd.
//
// It replaces cmd.Path and cmd.Args; every other field keeps its meaning.
// cmd.Process will be the watcher, which passes signals on, and exits once the
// tree is gone with the command's status, or 128+N if signal N killed that.
// Killing it ends the tree gracefully. When it decides to end a tree, it says
// why in one line on cmd.Stderr.
func Wrap(cmd *exec.Cmd, options Options) error { return wrap(cmd, options, 0) }

// Start is [Wrap] and then cmd.Start. Call cmd.Wait as usual.
func Start(cmd *exec.Cmd, options Options) error {
	if err := Wrap(cmd, options); err != nil {
		return err
	}
	return cmd.Start()
}
