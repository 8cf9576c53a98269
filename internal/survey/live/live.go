// Package live is the full-screen view of diewith ps --live.
//
// It draws with golang.org/x/term, which has no initialiser. Those of the larger
// terminal libraries would run at the start of every wrapped command.
package live

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/term"

	"github.com/diewith/diewith/internal/format/text"
	"github.com/diewith/diewith/internal/survey/overview"
	"github.com/diewith/diewith/internal/sys/signals"
	"github.com/diewith/diewith/internal/sys/usage"
)

// Interval is the time between two looks at the machine.
const Interval = 2 * time.Second

// Check says why there can be no screen, or returns nil.
func Check() error {
	if !term.IsTerminal(int(os.Stdin.Fd())) || !term.IsTerminal(int(os.Stdout.Fd())) {
		return errors.New("--live needs a terminal as its stdin and stdout")
	}
	if os.Getenv("TERM") == "dumb" {
		return errors.New("--live needs a terminal that can move its cursor, and TERM is dumb")
	}
	return nil
}

// session is the screen while it runs. Only its loop touches it.
type session struct {
	screen
	terminal terminal

	// requests asks for a view. One is under way at a
	// time, and again says that another is wanted as soon as that has come.
	requests       chan overview.Reach
	views          chan overview.View
	looking, again bool
	due            *time.Timer

	// outcomes has one message for each of the endings that are under way.
	outcomes chan string
	endings  int
}

// Run shows the screen until the user quits, or a signal says to.
// It restores the terminal, and then finishes any ending that was begun.
func Run(observer *overview.Observer, withDetached bool) (ended syscall.Signal, err error) {
	s := &session{requests: make(chan overview.Reach, 1), views: make(chan overview.View, 1), outcomes: make(chan string), due: time.NewTimer(0)}
	s.folded, s.marked, s.withDetached = map[identity]bool{}, map[identity]bool{}, withDetached
	s.colour, s.knowsCPU = os.Getenv("NO_COLOR") == "", usage.Check() == nil
	// A process that is stuck in the kernel can hold up a look, and must not hold up the keys.
	s.terminal.background(func() {
		for reach := range s.requests {
			view := observer.Look(reach)
			observer.Measure(view, view.Parts)
			s.views <- view
		}
	})
	ended, err = s.loop()
	close(s.requests)
	if s.endings > 0 {
		fmt.Fprintln(os.Stderr, "diewith: waiting for what is being ended")
	}
	for range s.endings {
		fmt.Fprintln(os.Stderr, text.Printable(<-s.outcomes))
	}
	return ended, err
}

func (s *session) loop() (ended syscall.Signal, err error) {
	arrivals := make(chan os.Signal, 8)
	signal.Notify(arrivals, syscall.SIGWINCH, syscall.SIGCONT, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	defer signal.Stop(arrivals)
	defer s.terminal.leave()
	err = s.terminal.enter()
	typed := s.readKeys()
	for err == nil {
		s.width, s.height = s.terminal.size()
		if err = s.terminal.draw(s.lines()); err != nil {
			break
		}
		select {
		case <-s.due.C:
			s.look()
		case view := <-s.views:
			s.show(view)
		case s.message = <-s.outcomes:
			s.endings--
			s.look()
		case keys, open := <-typed:
			s.width, s.height = s.terminal.size() // a key can overtake SIGWINCH
			if quit, err := s.press(keys); quit || !open || err != nil {
				return 0, err
			}
			typed = s.readKeys()
		case sig := <-arrivals:
			switch sig {
			case syscall.SIGWINCH:
				s.terminal.shown = nil
			case syscall.SIGCONT:
				err = s.terminal.enter()
			default:
				return sig.(syscall.Signal), nil
			}
		}
	}
	return 0, err
}

// readKeys reads once, and yields nothing if the terminal has gone. The next read waits
// until these keys have been acted on: one that was under way at Ctrl-Z or q would take
// what is then typed for the shell.
func (s *session) readKeys() <-chan []key {
	typed := make(chan []key, 1)
	s.terminal.background(func() {
		defer close(typed)
		buf := make([]byte, 4096)
		if n, err := os.Stdin.Read(buf); err == nil {
			typed <- decode(string(buf[:n]))
		}
	})
	return typed
}

func (s *session) look() {
	s.again = s.looking
	if s.looking {
		return
	}
	s.looking = true
	if s.withDetached {
		s.requests <- overview.Everything
	} else {
		s.requests <- overview.Leftovers
	}
}

func (s *session) show(view overview.View) {
	switch {
	case s.again:
		s.due.Reset(0)
	case !s.looked:
		s.due.Reset(Interval / 4) // it takes two looks to know who is busy
	default:
		s.due.Reset(Interval)
	}
	s.view, s.looked, s.looking = view, true, false
	s.arrange()
}

func (s *session) press(keys []key) (quit bool, err error) {
	for _, k := range keys {
		switch withDetached := s.withDetached; {
		case k == ctrlC:
			return true, nil
		case k == ctrlZ:
			return false, s.suspend()
		case k == ctrlL:
			s.terminal.shown = nil
		case s.question != nil:
			s.begin(s.answer(k))
		case s.helping:
			s.helping = false
		case s.typing:
			s.edit(k)
		case k == "q":
			return true, nil
		default:
			s.browse(k)
			if s.question != nil {
				return false, nil // what was typed ahead, or pasted, is no answer
			} else if s.withDetached != withDetached {
				s.look()
			}
		}
	}
	return false, nil
}

// begin starts an ending, if one was agreed to.
func (s *session) begin(agreed *question) {
	if agreed == nil {
		return
	}
	s.endings++
	s.terminal.background(func() { s.outcomes <- agreed.carryOut() })
}

// suspend does what Ctrl-Z would, were the terminal not raw.
func (s *session) suspend() error {
	s.terminal.leave()
	signals.SuspendGroup()
	return s.terminal.enter()
}
