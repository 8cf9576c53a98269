package role

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/end/result"
	"github.com/diewith/diewith/internal/format/eventlog"
	"github.com/diewith/diewith/internal/format/text"
	"github.com/diewith/diewith/internal/run/plan"
	"github.com/diewith/diewith/internal/sys/signals"
)

// exitFor turns a result into the exit status. It dies of the command's signal
// instead, where that is wanted and possible.
func exitFor(request *plan.Request, outcome *result.Result, log *eventlog.Logger) (code int) {
	code = outcome.Code(request.OKExits)
	switch sig := outcome.Status.Signal(); {
	case outcome.Cause.Reason.IsLimit():
		return result.ExitLimit
	case outcome.Cause.Reason == result.Timeout:
		return result.ExitTimeout
	case code == 0 && request.FailOnLeak && outcome.Leaked():
		leaked := outcome.Ended
		if leaked.Count == 0 {
			leaked = outcome.Left
		}
		for _, sink := range log.AndStderr() {
			line := "the command succeeded, but leaked " + text.Count(leaked.Count, "process")
			if sink != log || !log.Wants(eventlog.Notice) { // otherwise the line about the stop has named them
				line += ": " + leaked.String()
			}
			sink.Logf(eventlog.Error, "leak", outcome.PID, "%s", line)
			sink.Flush()
		}
		return result.ExitLeak
	// A shell leaves a loop only for a child that has died of SIGINT. The kernel
	// does not let PID 1 kill itself.
	case code != 0 && sig != 0 && (sig == unix.SIGINT || request.Reraise) && os.Getpid() != 1:
		log.Flush()
		signals.Die(sig)
	}
	return code
}
