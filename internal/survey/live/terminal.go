package live

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"sync"

	"golang.org/x/term"
)

// These use the alternate screen with no cursor. Wrapping is off, so a terminal that
// thinks a character wider than we do cannot scroll.
const (
	enterScreen = "\x1b[?1049h\x1b[?25l\x1b[?7l"
	leaveScreen = "\x1b[m\x1b[?7h\x1b[?25h\x1b[?1049l"
)

// style is the parameters of a terminal's "select graphic rendition".
type style string

const (
	plain   style = ""
	bold    style = "1"
	reverse style = "7"
	red     style = "31"
	yellow  style = "33"
	cyan    style = "36"
)

// line is printable text that fits the screen.
type line struct {
	text  string
	style style
}

// terminal is stdin and stdout while the screen has them.
type terminal struct {
	// mutex lets a goroutine that panics restore the terminal.
	mutex sync.Mutex
	saved *term.State
	shown []line
}

// enter may be called again, after a shell has had the terminal.
func (t *terminal) enter() error {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	before, err := term.MakeRaw(int(os.Stdin.Fd()))
	if err != nil {
		return fmt.Errorf("cannot take over the terminal: %w", err)
	}
	t.saved, t.shown = cmp.Or(t.saved, before), nil
	_, err = os.Stdout.WriteString(enterScreen)
	return err
}

// leave fails only if the terminal has gone, and then there is nothing to restore.
func (t *terminal) leave() {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.saved != nil {
		_, _ = os.Stdout.WriteString(leaveScreen)
		_ = term.Restore(int(os.Stdin.Fd()), t.saved)
		t.saved = nil
	}
}

// background is the go statement, with the terminal restored before a panic is shown.
func (t *terminal) background(work func()) {
	go func() {
		finished := false
		defer func() {
			if !finished {
				t.leave()
			}
		}()
		work()
		finished = true
	}()
}

func (t *terminal) size() (width, height int) {
	width, height, _ = term.GetSize(int(os.Stdout.Fd()))
	return cmp.Or(max(width, 0), 80), cmp.Or(max(height, 0), 24) // a serial line has no size
}

// draw writes the lines that have changed.
func (t *terminal) draw(lines []line) error {
	var out strings.Builder
	for i, l := range lines {
		if i >= len(t.shown) || t.shown[i] != l {
			fmt.Fprintf(&out, "\x1b[%dH\x1b[2K\x1b[%sm%s\x1b[m", i+1, l.style, l.text)
		}
	}
	t.shown = lines
	_, err := os.Stdout.WriteString(out.String())
	return err
}
