package supervise

import (
	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/end/result"
	"github.com/diewith/diewith/internal/end/stop"
)

// obeyHost carries out what the launcher has asked for through the control socket.
func (s *Supervisor) obeyHost() {
	cause := result.Cause{Reason: result.Signal, Text: "the launcher ended the run", PID: s.Started.Origin.PID}
	for _, request := range s.Control.Requests() {
		switch {
		case request.Kill:
			s.lastRouted = unix.SIGKILL
			s.driver.Fire(stop.Force, cause)
		case request.Stop:
			s.driver.Fire(stop.Died, cause)
		default:
			s.lastRouted = s.forwarding.Rewrites.Apply(request.Signal)
			s.forward(s.lastRouted)
		}
	}
}
