package ending

import (
	"context"
	"slices"
	"syscall"

	"github.com/diewith/diewith/internal/end/drive"
	"github.com/diewith/diewith/internal/end/stop"
	"github.com/diewith/diewith/internal/sys/peers"
	"github.com/diewith/diewith/internal/sys/proc"
)

// A stray is a process that a target started, and that lost its parent between two scans. Outside a
// run we are not its subreaper, but its stdout still shows which target it came from.

// endStrays ends the strays of the steps that have an Output.
func (p *Plan) endStrays(ctx context.Context, steps []*Step) {
	byOutput := map[peers.Stream]*Step{}
	for _, step := range steps {
		if step.subset != nil && step.Output.HasPeer() {
			byOutput[step.Output] = step
		}
	}
	const rounds = 3
	for round := 0; round < rounds && len(byOutput) > 0; round++ {
		p.Refresh()
		strays := p.findStrays(byOutput)
		if len(strays) == 0 {
			return
		}
		var drivers []*drive.Driver
		for step, processes := range strays {
			options := step.options
			if round > 0 { // a tree that keeps starting successors gets no more grace for it
				options.Policy = stop.NewPolicy(0, "")
			}
			step.subset.Add(processes...)
			step.driver = step.newDriver(options)
			drivers = append(drivers, step.driver)
		}
		drive.End(ctx, p.Refresh, drivers...)
		for step := range strays {
			before := step.Aftermath
			step.Goes = nil
			step.conclude()
			step.Ended.Join(before.Ended)
			step.Killed.Join(before.Killed)
		}
	}
}

func (p *Plan) findStrays(byOutput map[peers.Stream]*Step) map[*Step][]proc.Info {
	table, strays := p.options.Runs.Table, map[*Step][]proc.Info{}
	for _, process := range table.Rows {
		if process.Zombie || !p.planned.Precedes(process.Identity) {
			continue
		}
		output, _ := peers.StreamOf(process.PID, syscall.Stdout)
		step := byOutput[output]
		if step == nil || step.subset.Has(process.Identity) || step.subset.Excludes(process) {
			continue
		}
		// A job that is to be left may keep the stream on another descriptor, and give it
		// to a child as its stdout. A stray descends from nothing older but the adopter.
		ancestors := table.Ancestors(process)
		older := slices.IndexFunc(ancestors, func(ancestor proc.Info) bool { return !p.planned.Precedes(ancestor.Identity) })
		if older >= 0 && ancestors[older].PID == step.Processes[0].PPID && !process.Gone() {
			strays[step] = append(strays[step], process)
		}
	}
	return strays
}
