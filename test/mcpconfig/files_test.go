package mcpconfig

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/diewith/diewith/test/testbed"
)

// expectNoDraft checks that a directory has only the one file.
func (h *home) expectNoDraft(dir string) {
	h.t.Helper()
	if entries, err := os.ReadDir(h.path(dir)); err != nil || len(entries) != 1 {
		h.t.Errorf("%s has %v: %v", dir, entries, err)
	}
}

func TestBadFilesDoNotStopTheOthers(t *testing.T) {
	h := newHome(t)
	const broken = "{\"mcpServers\": {\n\"s\": {\"command\": \"a\",\n\"env\": {\"KEY\": SECRET}}}}"
	h.write("broken", broken)
	h.write("package.json", `{"name": "x"}`)
	h.Check(os.Truncate(h.write("huge", oneServer), 256<<20+1))
	h.Check(syscall.Mkfifo(h.path("fifo"), 0o600))
	h.Check(os.Symlink("loop", h.path("loop")))
	h.write("good", oneServer)
	const files = "broken package.json huge fifo . absent loop good"
	says := []string{
		"diewith: broken:3: ", "package.json: it has no table", "huge: it is over 256 MB", "fifo: it is not a regular file",
		".: it is not a regular file", "absent: cannot be read: no such file", "loop: cannot be read",
	}
	h.mcp("list "+files, 125, append(says, "not wrapped")...)
	h.mcp("wrap --yes "+files, 125, says...)
	h.expectContent("broken", broken)
	h.expectStates("good", "wrapped")
}

func TestLinkModeAndOwnerAreKept(t *testing.T) {
	testbed.RequireRoot(t)
	h := newHome(t)
	target := h.write("dotfiles/mcp.json", oneServer)
	h.Check(os.Chown(target, testbed.Nobody, 12345))
	h.Check(os.Chmod(target, 0o660))
	for _, link := range []string{cursorFile, ".gemini/settings.json"} {
		h.Check(os.Mkdir(filepath.Dir(h.path(link)), 0o755))
		h.Check(os.Symlink("../dotfiles/mcp.json", h.path(link)))
	}
	reader, err := os.Open(target)
	h.Check(err)
	defer reader.Close()

	h.mcp("wrap --yes", 0)
	h.expectStates("dotfiles/mcp.json", "wrapped")
	if _, err := os.Readlink(h.path(cursorFile)); err != nil {
		t.Errorf("the link is gone: %v", err)
	}
	var st syscall.Stat_t
	h.Check(syscall.Stat(target, &st))
	if st.Mode&0o7777 != 0o660 || st.Uid != testbed.Nobody || st.Gid != 12345 {
		t.Errorf("mode %o, owner %d:%d", st.Mode, st.Uid, st.Gid)
	}
	if info, err := reader.Stat(); err != nil || info.Size() != int64(len(oneServer)) {
		t.Errorf("the file was written in place, under a reader: %v", err)
	}
	h.expectNoDraft("dotfiles")
}

func TestFilesThatCannotBeReplaced(t *testing.T) {
	for says, prepare := range map[string]func(h *home, path string){
		"it is read-only":     func(h *home, path string) { h.Check(os.Chmod(path, 0o444)) },
		"it has 2 hard links": func(h *home, path string) { h.Check(os.Link(path, h.path("other"))) },
		".cursor is read-only": func(h *home, path string) {
			testbed.RequireRoot(h.t)
			h.AsOrdinaryUser().Check(os.Chown(path, testbed.Nobody, testbed.Nobody))
		},
		"its owner and group cannot be kept": func(h *home, path string) {
			testbed.RequireRoot(h.t)
			h.AsOrdinaryUser().Check(os.Chmod(path, 0o666))
			h.Check(os.Chmod(filepath.Dir(path), 0o777))
		},
	} {
		t.Run(says, func(t *testing.T) {
			h := newHome(t)
			prepare(h, h.write(cursorFile, oneServer))
			if result := h.mcp("wrap --yes", 125, says); strings.Contains(result.Stdout, "restart") {
				t.Errorf("it claims success: %s", result.Stdout)
			}
			h.expectContent(cursorFile, oneServer)
			h.expectNoDraft(".cursor")
		})
	}
}

func TestFailedWriteLosesNothing(t *testing.T) {
	h := newHome(t)
	content := oneServer + strings.Repeat("\n", 4096)
	h.write(cursorFile, content)
	result := h.Run(testbed.Shell(`trap '' XFSZ; ulimit -f 1; exec "$@"`, testbed.Diewith(), "mcp", "wrap", "--yes")...)
	if result.Code != 125 || !strings.Contains(result.Stderr, "left alone: file too large") {
		t.Errorf("%+v", result)
	}
	h.expectContent(cursorFile, content)
	h.expectNoDraft(".cursor")
}
