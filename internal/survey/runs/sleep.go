package runs

import (
	"slices"

	"github.com/diewith/diewith/internal/sys/proc"
)

// joinSleepers makes one run of each proxy that lets its server sleep and the run of
// that server. It has the proxy's ID, which lasts, and is stopped through the proxy.
func (s *Survey) joinSleepers() {
	proxies := map[string]*Run{}
	s.Runs = slices.DeleteFunc(s.Runs, func(run *Run) bool {
		if run.Sleep != nil {
			proxies[run.ID] = run
			return false
		}
		if len(run.Within) == 0 {
			return false
		}
		proxy := proxies[run.Within[len(run.Within)-1]]
		if proxy == nil || proxy.server != nil || run.Launcher != proxy.Keeper && run.Launcher != proxy.Launcher {
			return false
		}
		proxy.server, proxy.Spawn, proxy.Members, proxy.Shielded = run, run.Spawn, run.Members, run.Shielded
		proxy.tracked, proxy.cgroup = run.tracked, run.cgroup
		return true
	})
}

// Proxy returns the process that stands in for a server that may sleep.
func (r *Run) Proxy() (_ proc.Info, found bool) {
	info, found := r.snapshot.Find(proc.Identity(r.Keeper))
	return info, found && r.Sleep != nil && !info.Zombie
}
