package proxy

import (
	"errors"
	"os"
	"time"

	"github.com/diewith/diewith/internal/end/idle"
	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/run/keeper"
	"github.com/diewith/diewith/internal/sys/inspect"
	"github.com/diewith/diewith/internal/sys/proc"
)

// look is a server's processes at one moment.
type look struct {
	idle.Sample
	watches inspect.Watches
}

// since returns a clause that says why the server must stay awake, or "". Being idle
// is not enough: one that listens or watches files may be given work at any moment.
func (now look) since(earlier look) string {
	switch {
	case now.Listener != "":
		return now.Listener
	case now.watches.Files:
		return "it watches files"
	}
	why := idle.Between(earlier.Sample, now.Sample).Why()
	if why == "" && now.watches.Messages != earlier.watches.Messages {
		return "it gets messages from the system, and so may be watching files"
	}
	return why
}

func takeLook(at time.Duration, processes []proc.Info) look {
	taken := look{Sample: idle.Take(at, processes, &inspect.Inspector{})}
	for id := range taken.Processes {
		watches, err := inspect.WatchesOf(id.PID)
		if err != nil && !id.Gone() {
			taken.Unreadable = err
		}
		taken.watches.Files = taken.watches.Files || watches.Files
		taken.watches.Messages += watches.Messages
	}
	return taken
}

func (w *waking) look(now time.Duration) string {
	earlier := w.latest
	processes, err := w.processes()
	w.latest = takeLook(now, processes)
	if err != nil {
		w.latest.Unreadable = err
	}
	return w.latest.since(earlier)
}

// processes finds the server's tree as a sweep would, which needs no subreaper.
func (w *waking) processes() (found []proc.Info, _ error) {
	for _, child := range proc.ChildrenAnyhow(w.front.Info().PID) {
		info, err := proc.Read(child)
		if args, _ := proc.Args(child); err != nil || len(args) == 0 || args[0] != keeper.Name {
			continue
		}
		snapshot := tree.NewSnapshot(info.Birth)
		if err := snapshot.Refresh(); err != nil {
			return nil, err
		}
		tree.Track(tree.Evidence{Run: w.told.ID, Keeper: info.Identity, User: os.Getuid()}, snapshot).Walk(func(member *tree.Member) {
			found = append(found, member.Info())
		})
	}
	if len(found) == 0 {
		return nil, errors.New("its processes were not found")
	}
	return found, nil
}
