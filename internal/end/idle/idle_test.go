package idle

import (
	"errors"
	"testing"
	"time"

	"github.com/diewith/diewith/internal/sys/inspect"
	"github.com/diewith/diewith/internal/sys/peers"
	"github.com/diewith/diewith/internal/sys/proc"
)

func TestSignsBetweenTwoSamples(t *testing.T) {
	const (
		processor = "it keeps using the processor"
		starting  = "it keeps starting processes"
		writing   = "it keeps writing"
		visited   = "it has had a connection"
	)
	parent, child := proc.Identity{PID: 2}, proc.Identity{PID: 3}
	visits := []inspect.Visit{{Client: peers.Address{Port: 50000}}}
	// A pair is two samples that are 100 s apart, and the one process of each.
	type pair struct {
		earlier, now Sample
		was, is      Process
	}
	for name, c := range map[string]struct {
		change           func(*pair)
		why              string
		silent, fullCore bool
	}{
		"nothing":               {func(*pair) {}, "", true, false},
		"housekeeping":          {func(p *pair) { p.is.CPU = 400 * time.Millisecond }, "", true, false},
		"a little work":         {func(p *pair) { p.is.CPU = 600 * time.Millisecond }, processor, true, false},
		"spinning":              {func(p *pair) { p.is.CPU = 97 * time.Second }, processor, true, true},
		"caught running once":   {func(p *pair) { p.is.Running = true }, "", true, false},
		"starved":               {func(p *pair) { p.was.Running, p.is.Running = true, true }, processor, true, false},
		"a busy make":           {func(p *pair) { p.is.CPU, p.is.Reaped = 200*time.Second, 9 }, starting, true, true},
		"a new child":           {func(p *pair) { p.now.Processes[child] = Process{} }, starting, true, false},
		"a write":               {func(p *pair) { p.is.Written, p.is.WriteCalls = 8, 1 }, writing, false, false},
		"writes that fail":      {func(p *pair) { p.is.WriteCalls = 1e6 }, "", true, false},
		"threads' wake-ups":     {func(p *pair) { p.is.Eventfd, p.is.Written, p.is.WriteCalls = true, 80, 10 }, "", true, false},
		"a line among wake-ups": {func(p *pair) { p.is.Eventfd, p.is.Written, p.is.WriteCalls = true, 96, 11 }, writing, false, false},
		"a byte among wake-ups": {func(p *pair) { p.is.Eventfd, p.is.Written, p.is.WriteCalls = true, 81, 11 }, writing, false, false},
		"a mapped file":         {func(p *pair) { p.is.Dirtied = 4096 }, writing, false, false},
		"a lock":                {func(p *pair) { p.is.Lock = true }, "it holds a lock on a file", true, false},
		"a sleep call":          {func(p *pair) { p.is.InSleepCall = true }, "it is waiting in a sleep call", true, false},
		"a listener":            {func(p *pair) { p.now.Listener = "it listens" }, "", true, false},
		"a connection":          {func(p *pair) { p.now.Connection = "it talks" }, "it talks", false, false},
		"one that has closed":   {func(p *pair) { p.earlier.Connection = "it talks" }, visited, false, false},
		"a visit in between":    {func(p *pair) { p.now.Visits = visits }, visited, false, false},
		"an old visit":          {func(p *pair) { p.earlier.Visits, p.now.Visits = visits, visits }, "", true, false},
		"hidden before":         {func(p *pair) { p.earlier.Unreadable = errors.New("no") }, "it cannot be examined: no", false, false},
		"hidden now":            {func(p *pair) { p.now.Unreadable = errors.New("no") }, "it cannot be examined: no", false, false},
		"an old child is reaped": {func(p *pair) {
			var old Process
			old.CPU = time.Hour
			p.earlier.Processes[child], p.is.CPU = old, time.Hour
		}, starting, true, false},
	} {
		p := pair{earlier: Sample{Processes: map[proc.Identity]Process{}}, now: Sample{At: 100 * time.Second, Processes: map[proc.Identity]Process{}}}
		c.change(&p)
		p.earlier.Processes[parent], p.now.Processes[parent] = p.was, p.is
		got := Between(p.earlier, p.now)
		if got.Why() != c.why || got.Idle() != (c.why == "") || got.Silent() != c.silent || got.FullCore() != c.fullCore {
			t.Errorf("%s: got %q from %+v, want %+v", name, got.Why(), got, c)
		}
	}
}

func TestWhichSocketsLeadOutOfATree(t *testing.T) {
	const network, program = "it has a network connection", "it has a connection to another program"
	here, there := peers.Address{Port: 1}, peers.Address{Port: 2}
	out, back := peers.SocketInfo{Protocol: peers.TCP, Local: here, Remote: there}, peers.SocketInfo{Protocol: peers.TCP, Local: there, Remote: here}
	for name, c := range map[string]struct {
		sockets              peers.Sockets
		connection, listener string
	}{
		"a port":            {peers.Sockets{{Protocol: peers.UDP, Listening: true, Local: there}}, "", "it listens on port 2"},
		"a Unix listener":   {peers.Sockets{{Protocol: peers.Unix, Listening: true}}, "", "it listens on a Unix socket"},
		"a waiting client":  {peers.Sockets{{Protocol: peers.TCP, Listening: true, Waiting: []uint64{0}}}, "it has a client waiting", ""},
		"a connection":      {peers.Sockets{out}, network, ""},
		"one to itself":     {peers.Sockets{out, back}, "", ""},
		"a dead one":        {peers.Sockets{{Protocol: peers.TCP, PeerGone: true, Remote: there}}, "", ""},
		"a daemon":          {peers.Sockets{{ID: 1, Protocol: peers.Unix, Peer: 2}}, program, ""},
		"its own child":     {peers.Sockets{{ID: 1, Protocol: peers.Unix, Peer: 9}, {ID: 9, Protocol: peers.Unix, Peer: 1}}, "", ""},
		"its host's stderr": {peers.Sockets{{ID: 9, Protocol: peers.Unix, Peer: 2}}, "", ""},
	} {
		if connection, listener := describe(c.sockets, map[uint64]bool{9: true}); connection != c.connection || listener != c.listener {
			t.Errorf("%s: got %q and %q", name, connection, listener)
		}
	}
}
