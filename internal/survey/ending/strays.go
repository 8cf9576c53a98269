package ending

import (
	"context"
	"syscall"

	"github.com/diewith/diewith/internal/end/drive"
	"github.com/diewith/diewith/internal/end/stop"
	"github.com/diewith/diewith/internal/sys/peers"
	"github.com/diewith/diewith/internal/sys/proc"
)

// A stray is a process that a target started, and that lost its parent between two scans.
// Outside a run nothing adopts it for us, but its stdout still shows where it came from.

// endStrays ends the strays of the steps that have an Output.
func (p *Plan) endStrays(ctx context.Context, steps []*Step) error {
	byOutput := map[peers.Stream]*Step{}
	for _, step := range steps {
		if step.part != nil && step.Output.HasPeer() {
			byOutput[step.Output] = step
		}
	}
	const rounds = 3
	for round := 0; round < rounds && len(byOutput) > 0; round++ {
		strays, err := p.findStrays(byOutput)
		if err != nil || len(strays) == 0 {
			return err
		}
		var drivers []*drive.Driver
		for step, processes := range strays {
			options := step.options
			if round > 0 { // a tree that keeps starting successors gets no more grace for it
				options.Policy = stop.NewPolicy(0, "")
			}
			step.part.Add(processes...)
			step.driver = step.newDriver(options)
			drivers = append(drivers, step.driver)
		}
		p.refresh()
		drive.End(ctx, p.refresh, drivers...)
		for step := range strays {
			before := step.Aftermath
			step.Goes = nil
			step.conclude()
			step.Ended.Join(before.Ended)
			step.Killed.Join(before.Killed)
		}
	}
	return nil
}

func (p *Plan) findStrays(byOutput map[peers.Stream]*Step) (map[*Step][]proc.Info, error) {
	table, err := proc.Table()
	rows := make(map[int]proc.Info, len(table))
	for _, process := range table {
		rows[process.PID] = process
	}
	strays := map[*Step][]proc.Info{}
	for _, process := range table {
		if process.Zombie || !p.planned.Precedes(process.Identity) {
			continue
		}
		output, _ := peers.StreamOf(process.PID, syscall.Stdout)
		step := byOutput[output]
		if step == nil || step.part.Has(process.Identity) || step.part.Excludes(process) {
			continue
		}
		// A job that is to be left may keep the stream on another descriptor, and give it
		// to a child as its stdout. A stray descends from nothing older but the adopter.
		older := rows[process.PPID]
		for steps := len(rows); steps > 0 && older.PID != 0 && p.planned.Precedes(older.Identity); steps-- {
			older = rows[older.PPID]
		}
		if older.PID == step.Processes[0].PPID && !process.Gone() {
			strays[step] = append(strays[step], process)
		}
	}
	return strays, err
}
