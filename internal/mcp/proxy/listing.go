package proxy

import (
	"fmt"
	"math/rand/v2"
	"os"
	"time"

	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/format/eventlog"
	"github.com/diewith/diewith/internal/format/ledger"
	"github.com/diewith/diewith/internal/mcp/sleep"
	"github.com/diewith/diewith/internal/run/plan"
	"github.com/diewith/diewith/internal/sys/platform"
	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/internal/sys/spawn"
)

// listing is the proxy's record in the ledger, by which ps and stop know the
// server under one ID, asleep or awake.
type listing struct {
	// file is zero if there is no record.
	file   ledger.File
	record *ledger.Record
	// serverMemory is what the server had when it was last put to sleep.
	serverMemory uint64
}

// newListing also returns the environment for the server's runs, which nests them in the record.
func newListing(request *plan.Request, launcher int) (_ listing, environment []string) {
	id := fmt.Sprintf("%016x", rand.Uint64())
	environment = tree.WithRun(spawn.Environment(), id)
	l := listing{record: request.Record(environment)}
	l.record.Sleep = &ledger.Sleep{Since: time.Now().Unix()}
	if self, err := proc.Read(os.Getpid()); err == nil && self.PID != 1 { // as with any run, PID 1 has none
		l.record.Locate(self, launcher)
		l.record.Keeper, l.record.NoSubreaper, l.file = l.record.Front, platform.Portable, request.RecordFile(id)
	}
	return l, environment
}

// show brings the record and the log up to date, and reports whether they were not.
func (l *listing) show(session *sleep.Session, log *eventlog.Logger) (changed bool) {
	state, asleep, why := l.record.Sleep, session.Phase() == sleep.Asleep, session.Why()
	if why == state.Why || session.Phase() == sleep.Over {
		return false
	}
	if asleep != state.Asleep {
		state.Since = time.Now().Unix()
	}
	state.Asleep, state.Why, state.Saved = asleep, why, 0
	if asleep {
		state.Saved = l.serverMemory
	}
	_ = l.file.Create(l.record) // the server's run warns of a ledger that cannot be used
	if asleep {
		log.Logf(eventlog.Verbose, "asleep", os.Getpid(), "the server is asleep")
	} else {
		log.Logf(eventlog.Verbose, "awake", os.Getpid(), "the server is awake: %s", why)
	}
	return true
}

func (l *listing) remove() {
	l.file.Remove()
	l.file = ledger.File{}
}
