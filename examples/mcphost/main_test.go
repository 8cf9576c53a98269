//go:build linux || darwin || freebsd || openbsd || netbsd

package main

import (
	"fmt"
	"syscall"
	"testing"

	"github.com/diewith/diewith/test/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func TestNothingOutlivesTheHostAfterAToolCall(t *testing.T) {
	var tags []string
	if testbed.Portable {
		tags = append(tags, "fallback")
	}
	program := testbed.Program("mcphost", "examples/mcphost", tags...)
	for name, way := range map[string]struct {
		end  func(*testbed.Process)
		code int
	}{
		"killed": {func(host *testbed.Process) { host.Signal(syscall.SIGKILL) }, -1},
		"closed": {func(host *testbed.Process) { _ = host.Stdin.Close() }, 0},
	} {
		t.Run(name, func(t *testing.T) {
			b := testbed.New(t)
			host := b.Start(program)
			var serverPID, helperPID int
			_, err := fmt.Sscanf(host.ExpectStdout("kill -9"), "hello from server %d, which has started helper %d", &serverPID, &helperPID)
			b.Check(err)
			server, helper := b.Pin(serverPID), b.Pin(helperPID)
			way.end(host)
			if result := host.Finish(); result.Code != way.code || len(b.Records()) > 0 {
				t.Errorf("the host exited with %d and left the records %v%s", result.Code, b.Records(), host)
			}
			server.AwaitGone()
			helper.AwaitGone()
		})
	}
}
