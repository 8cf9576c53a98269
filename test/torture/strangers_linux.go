package main

import (
	"context"
	"os"
	"slices"
	"strconv"

	"github.com/diewith/diewith"
	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/format/ledger"
	"github.com/diewith/diewith/test/testbed"
)

// These steps put a stranger where diewith might take it for a member.

// record waits for the run's record. It reports false if the run is over already.
func (s *scene) record() (found ledger.Entry, _ bool) {
	s.bed.Eventually("the run is on record", func() bool {
		entries, _, _ := ledger.Read([]string{s.bed.Ledger})
		for _, entry := range entries {
			if len(entry.Within) == 0 {
				found = entry
			}
		}
		return found.ID != "" || s.front.Gone()
	})
	return found, found.ID != ""
}

// startBystander starts a process that fails the round if diewith signals it.
func (s *scene) startBystander(marker string) {
	cmd := s.bed.Command(testbed.Act(bystander + "line")...)
	cmd.Env = append(cmd.Env, tree.MarkerVariable+"="+marker)
	s.bystanders = append(s.bystanders, s.bed.StartCommand(cmd))
}

// sweepActive ends the run with sweep --active, beside a stranger that has its marker.
func (s *scene) sweepActive() {
	// Without a subreaper, the marker is how members are found.
	if record, found := s.record(); found && !record.NoSubreaper {
		s.startBystander(record.ID)
	}
	s.bed.Run(s.diewith, "sweep", "--active", "--launcher", strconv.Itoa(s.launcher.PID), "--grace", "100ms")
}

// sweepShifted sweeps from a time namespace, where every start time reads differently.
func (s *scene) sweepShifted() {
	if _, found := s.record(); found {
		if result := s.bed.Run("unshare", "--time", "--boottime", "100", s.diewith, "sweep", "--json"); result.Stdout != "[]\n" {
			s.t.Errorf("a sweep in a time namespace: %+v", result)
		}
	}
}

// adoptBeside has the library adopt and stop a process, beside a stranger whose
// marker has an empty ID.
func (s *scene) adoptBeside() {
	adoptee := s.bed.Start(testbed.Act("say ready hold", s.bed.Dir)...)
	adoptee.Expect("ready")
	s.startBystander("abc,")
	children, err := diewith.Children(os.Getpid(), func(args []string) bool { return slices.Contains(args, s.bed.Dir) })
	s.bed.Check(err)
	var group diewith.Group
	for _, child := range children {
		_, err = group.Adopt(child, diewith.Options{})
		s.bed.Check(err)
	}
	s.bed.Check(group.Shutdown(context.Background()))
	adoptee.Finish()
}
