package main

import (
	"slices"

	"github.com/diewith/diewith/test/testbed"
)

func mcpServer() string { return testbed.Program("mcp-server", "test/mcp/server") }

// asServer returns the command line of a server that soon sleeps, and that starts
// the tree each time that it wakes.
func (s *scene) asServer(flags, tree []string) []string {
	command := testbed.Shell(`"$@" >/dev/null & exec `+testbed.Quote(mcpServer()), tree...)
	return slices.Concat([]string{s.diewith, "mcp", "run", "--sleep", "5ms"}, flags, []string{"--"}, command)
}

// awaitDozing plays the host until the idle server has been given EOF.
func (s *scene) awaitDozing() {
	s.catcher.Expect("ready")
	s.catcher.Send(`{"jsonrpc":"2.0","id":1,"method":"initialize"}`)
	s.catcher.ExpectStdout(`"id":1`)
	s.catcher.Send(`{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	s.catcher.Expect("eof")
}
