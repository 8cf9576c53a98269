package mcpconfig

import (
	"errors"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/test/testbed"
)

// answer runs wrap on a terminal, and calls meanwhile while the question is open.
func (h *home) answer(reply string, meanwhile func()) testbed.Result {
	master, slave := h.OpenTerminal()
	defer master.Close()
	defer slave.Close()
	cmd := h.Command(testbed.Diewith(), "mcp", "wrap")
	cmd.Stdin = slave
	p := h.StartCommand(cmd)
	p.ExpectStderr("Change 1 file? [y/N] ")
	p.ExpectStdout(`+ "command"`)
	meanwhile()
	_, err := master.WriteString(reply)
	h.Check(err)
	return p.Finish()
}

func TestItAsks(t *testing.T) {
	h := newHome(t)
	for reply, want := range map[string]string{"y\n": "wrapped", "Yes\r": "wrapped", "n\n": "not wrapped", "\n": "not wrapped", "\x04": "not wrapped"} {
		h.write(cursorFile, oneServer)
		if result := h.answer(reply, func() { h.expectContent(cursorFile, oneServer) }); result.Code != 0 {
			t.Errorf("%q gives %+v", reply, result)
		}
		h.expectStates("", want)
	}
}

func TestHostsWriteDuringTheQuestionIsKept(t *testing.T) {
	h := newHome(t)
	h.write(cursorFile, oneServer)
	sameSize := strings.Replace(oneServer, "KEY", "NEW", 1)
	result := h.answer("y\n", func() { h.write(cursorFile, sameSize) })
	if result.Code != 125 || !strings.Contains(result.Stderr, "changed since it was read") {
		t.Errorf("%+v", result)
	}
	h.expectContent(cursorFile, sameSize)
	h.expectNoDraft(".cursor")
}

func TestAccessListIsKept(t *testing.T) {
	h := newHome(t)
	const (
		name, noID = "system.posix_acl_access", "\xff\xff\xff\xff"
		// The owner may write and user 12345 read. The group may not, though the mode says 0640.
		list = "\x02\x00\x00\x00" + "\x01\x00\x06\x00" + noID + "\x02\x00\x04\x00\x39\x30\x00\x00" +
			"\x04\x00\x00\x00" + noID + "\x10\x00\x04\x00" + noID + "\x20\x00\x00\x00" + noID
	)
	path := h.write(cursorFile, oneServer)
	if err := unix.Setxattr(path, name, []byte(list), 0); errors.Is(err, unix.ENOTSUP) || errors.Is(err, unix.EINVAL) {
		t.Skipf("no such access control list can be set here: %v", err)
	}
	h.mcp("wrap --yes", 0, "wrapped 1 server")
	kept := make([]byte, len(list))
	if _, err := unix.Getxattr(path, name, kept); err != nil || string(kept) != list {
		t.Errorf("the list is %q: %v", kept, err)
	}
}
