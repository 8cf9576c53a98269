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
	"github.com/diewith/diewith/internal/sys/usage"
)

// Sample shows the session the processes of the server that is running.
func (p *proxy) Sample(at time.Duration) idle.Sample {
	processes, err := p.server.processes()
	if err != nil {
		return idle.Sample{At: at, Unreadable: err}
	}
	return idle.Take(at, processes, &inspect.Inspector{})
}

// Watches shows the session whether those processes watch files.
func (*proxy) Watches(sample idle.Sample) (all inspect.Watches, _ error) {
	for id := range sample.Processes {
		watches, err := inspect.WatchesOf(id.PID)
		if err != nil && !id.Gone() {
			return all, err
		}
		all.Files = all.Files || watches.Files
		all.Messages += watches.Messages
	}
	return all, nil
}

func (r *serverRun) memory() (total uint64) {
	processes, _ := r.processes() // none, and so 0, if they cannot be read
	for _, process := range processes {
		total += usage.Share(process.PID)
	}
	return total
}

// processes finds the server's tree as a sweep would, which needs no subreaper.
func (r *serverRun) processes() (found []proc.Info, _ error) {
	for _, child := range proc.ChildrenAnyhow(r.front.Info().PID) {
		info, err := proc.Read(child)
		if args, _ := proc.Args(child); err != nil || len(args) == 0 || args[0] != keeper.Name {
			continue
		}
		table := tree.NewTable(info.Birth)
		if err := table.Refresh(); err != nil {
			return nil, err
		}
		tree.Track(tree.Signature{Run: r.told.ID, Keeper: info.Identity, User: os.Getuid()}, table).Walk(func(member *tree.Member) {
			found = append(found, member.Info())
		})
	}
	if len(found) == 0 {
		return nil, errors.New("its processes were not found")
	}
	return found, nil
}
