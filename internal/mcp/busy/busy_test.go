package busy

import (
	"errors"
	"testing"
	"time"

	"github.com/diewith/diewith/internal/sys/peers"
	"github.com/diewith/diewith/internal/sys/proc"
)

func TestVerdicts(t *testing.T) {
	type processes = map[proc.Identity]Process
	server, other := proc.Identity{PID: 2}, proc.Identity{PID: 3}
	idle := processes{server: {CPU: time.Second}}
	earlier := Evidence{Processes: idle}
	sockets := func(all ...peers.SocketInfo) Evidence { return Evidence{Processes: idle, Sockets: all} }
	for name, c := range map[string]struct {
		now  Evidence
		want string
	}{
		"nothing":       {sockets(), ""},
		"housekeeping":  {Evidence{Processes: processes{server: {CPU: 1400 * time.Millisecond}}}, ""},
		"work":          {Evidence{Processes: processes{server: {CPU: 1600 * time.Millisecond}}}, "it keeps using the processor"},
		"starved work":  {Evidence{Processes: processes{server: {CPU: time.Second, Running: true}}}, "it keeps using the processor"},
		"a reaped job":  {Evidence{Processes: processes{server: {CPU: time.Second, Reaped: 1}}}, "it keeps starting processes"},
		"a new process": {Evidence{Processes: processes{other: {}}}, "it keeps starting processes"},
		"a watch":       {Evidence{Processes: processes{server: {WatchesFiles: true}}}, "it watches files"},
		"hidden":        {Evidence{Unreadable: errors.New("hidden")}, "it cannot be examined: hidden"},
		"a port":        {sockets(peers.SocketInfo{Protocol: peers.UDP, Listening: true, Local: peers.Address{Port: 53}}), "it listens on port 53"},
		"a socket":      {sockets(peers.SocketInfo{Protocol: peers.Unix, Listening: true}), "it listens on a Unix socket"},
		"a connection":  {sockets(peers.SocketInfo{Protocol: peers.TCP}), "it has a network connection"},
		"a dead one":    {sockets(peers.SocketInfo{Protocol: peers.TCP, PeerGone: true}), ""},
		"a daemon":      {sockets(peers.SocketInfo{ID: 1, Protocol: peers.Unix, Peer: 2}), "it has a connection to another program"},
		"its own child": {sockets(peers.SocketInfo{ID: 1, Protocol: peers.Unix, Peer: 2}, peers.SocketInfo{ID: 2, Protocol: peers.Unix, Peer: 1}), ""},
	} {
		c.now.At = earlier.At.Add(100 * time.Second)
		if got := c.now.Since(earlier); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
