package choose

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/diewith/diewith/internal/format/display"
	"github.com/diewith/diewith/internal/survey/orphans"
	"github.com/diewith/diewith/internal/sys/proc"
)

// addPort adds the job of each process that listens on a port.
func (c *chooser) addPort(port int) error {
	what := fmt.Sprintf("port %d", port)
	holders, err := c.holdersOf(port)
	switch {
	case err != nil:
		return err
	case len(holders) == 0 && c.OnlyRuns:
		return &NoSingleRunError{What: what}
	case len(holders) == 0:
		return c.whyNoHolder(port)
	}
	for _, holder := range holders {
		if slices.ContainsFunc(holders, func(parent proc.Info) bool { return parent.PID == holder.PPID }) {
			continue // a worker goes with the server that gave it the socket
		}
		target, err := c.targetOf(holder.PID, what)
		if err != nil {
			return fmt.Errorf("%s: %w", what, err)
		}
		if workplace := c.workplace(c.treeOf(holder), holder); workplace != "" {
			return fmt.Errorf("%s is held by %s, which is %s; to end that: diewith stop %d", what, holder.Describe(), workplace, holder.PID)
		}
		// The port is not free until each of them has gone, in use or not.
		target.Named = holders
		c.add(target)
	}
	return nil
}

// holdersOf returns the processes that listen on a port, apart from those that this
// command inherited the socket from.
func (c *chooser) holdersOf(port int) (holders []proc.Info, _ error) {
	found, err := c.inspector.Holding(port, c.Rows)
	if err != nil {
		return nil, fmt.Errorf("%w, so cannot tell who holds port %d: %w", ErrUnreadable, port, err)
	}
	for _, pid := range found {
		run := c.runOf(pid)
		if run != nil && !slices.Contains(run.Diewith(), pid) || run == nil && !c.OnlyRuns && sharesNamespace(pid, "net") {
			holders = append(holders, c.At(pid))
		}
	}
	// An ancestor that still has the socket which it gave to the server is not meant.
	if others := slices.DeleteFunc(slices.Clone(holders), func(p proc.Info) bool { return c.IsOurs(p.PID) }); len(others) > 0 {
		return others, nil
	}
	return holders, nil
}

// whyNoHolder explains a port that no process was seen to hold.
func (m *machine) whyNoHolder(port int) error {
	users, known, _ := m.inspector.PortOwners(port) // without an answer, the last sentence is true
	if known && len(users) == 0 {
		return fmt.Errorf("nothing listens on port %d", port)
	}
	// Another user's sockets are hidden, but a container's forwarder has the port among its arguments.
	for _, p := range m.Rows {
		if args, _ := proc.Args(p.PID); !m.mayName(p) && slices.Contains(args, strconv.Itoa(port)) {
			if reason, remedy := orphans.Managed(m.survey, p.PID); reason != "" {
				return fmt.Errorf("port %d seems to be held by %s, which is left to its manager, as %s. %s", port, p.Describe(), reason, remedy)
			}
		}
	}
	if len(users) > 0 {
		return fmt.Errorf("port %d is held by a process of user %s that is hidden from us; try: sudo diewith stop --port %[1]d", port, display.Numbers(users, " and "))
	}
	return fmt.Errorf("no process that we may examine holds port %d; try: sudo diewith stop --port %[1]d", port)
}
