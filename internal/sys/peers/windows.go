package peers

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/diewith/diewith/internal/sys/kernel"
)

// windowOwners prints the PID of the owner of each ordinary window, even a minimised
// one. It needs no permission. A login with no desktop gets no list, and prints nothing.
const windowOwners = `ObjC.import("CoreGraphics");
const allWindows = 0, ordinaryLayer = 0;
(ObjC.deepUnwrap(ObjC.castRefToObject($.CGWindowListCopyWindowInfo(allWindows, 0))) || [])
	.filter(w => w.kCGWindowLayer === ordinaryLayer).map(w => w.kCGWindowOwnerPID).join(" ")`

// Windows returns an entry for each of this user's processes that has a native macOS
// window. No socket shows such a window, so a caller adds the entries of a tree's
// members to its sockets before it calls Uses.
//
// On macOS this runs osascript, which takes about a tenth of a second, so an answer is
// used again for a second. Elsewhere it returns nothing, at no cost.
func Windows() (Sockets, error) {
	if kernel.System != kernel.MacOS {
		return nil, nil
	}
	lastWindows.Lock()
	defer lastWindows.Unlock()
	if time.Since(lastWindows.at) > time.Second {
		lastWindows.windows, lastWindows.err = askForWindows()
		lastWindows.at = time.Now()
	}
	return slices.Clone(lastWindows.windows), lastWindows.err
}

var lastWindows struct {
	sync.Mutex
	at      time.Time
	windows Sockets
	err     error
}

func askForWindows() (windows Sockets, _ error) {
	program, err := exec.LookPath("osascript")
	if err != nil {
		program = "/usr/bin/osascript"
	}
	const timeLimit = 3 * time.Second
	ctx, cancel := context.WithTimeout(context.Background(), timeLimit)
	defer cancel()
	command := exec.CommandContext(ctx, program, "-l", "JavaScript", "-e", windowOwners)
	command.WaitDelay = time.Second
	output, err := command.Output()
	if command.Process == nil && errors.Is(err, fs.ErrNotExist) {
		return nil, nil // a system without osascript has no desktop
	}
	seen := map[int]bool{}
	for word := range strings.FieldsSeq(string(output)) {
		pid, notANumber := strconv.Atoi(word)
		if notANumber != nil {
			err = errors.Join(err, notANumber)
			break
		}
		if !seen[pid] {
			seen[pid] = true
			// The ID only has to differ from every socket's.
			windows = append(windows, SocketInfo{ID: ^uint64(pid), Holder: pid, window: true})
		}
	}
	if err != nil {
		return nil, fmt.Errorf("osascript cannot say which processes have a window: %w", err)
	}
	return windows, nil
}
