package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/sys/proc"
)

func (s *scene) checkRemains() {
	if records := s.bed.Records(); len(records) > 0 {
		record, _ := os.ReadFile(records[0])
		s.t.Errorf("records are left: %v\n%s%s", records, record, s.catcher)
	}
	if left, _ := filepath.Glob(string(s.cgroup) + "/diewith-*"); s.cgroup != "" && len(left) > 0 {
		s.t.Errorf("cgroups are left: %v%s", left, s.catcher)
	}
	if !s.has(group) && (s.sibling.Gone() || s.launcher.Gone() && !s.has(launcher)) {
		s.t.Errorf("the launcher or its other child was signalled")
	}
	if s.backend == "portable" || s.has(both) || s.has(group) && s.terminal {
		return // here the tree is init's to reap
	}
	children, err := proc.Children(s.catcher.PID)
	s.bed.Check(err)
	for _, pid := range children {
		info, err := proc.Read(pid)
		// A keeper is named after its file until it has started, and is an orphan
		// here if its front was killed. So is a witness, and a killed proxy's front.
		orphanedKeeper := (s.has(front) || s.has(group) || s.frontDiedOfSIGTERM()) && slices.Contains([]string{"diewith-keeper", "diewith", "exe", "signal-witness", "diewith-front"}, info.Name)
		if err == nil && !orphanedKeeper && !slices.Contains([]int{s.launcher.PID, s.sibling.PID, s.front.PID}, pid) {
			s.t.Errorf("diewith did not reap %+v; the front's wait status is %#x%s", info, s.frontStatus(), s.catcher)
		}
	}
}

// frontDiedOfSIGTERM reports whether the signal came before diewith's handlers. The
// Go runtime then kills the front from another thread, which a busy machine can
// hold up until the keeper has started.
func (s *scene) frontDiedOfSIGTERM() bool {
	return s.has(sigterm) && s.frontStatus().Signal() == syscall.SIGTERM
}

// frontStatus says how the front ended. A living launcher reaps it, and then only its
// pidfd remembers, from Linux 6.15.
func (s *scene) frontStatus() syscall.WaitStatus {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", s.front.PID)) // first, so that no reap falls between the two
	reaped := unix.PidfdInfo{Mask: unix.PIDFD_INFO_EXIT}
	if unix.IoctlPidfdInfo(s.frontHandle.Fd(), &reaped) == nil && reaped.Mask&unix.PIDFD_INFO_EXIT != 0 {
		return syscall.WaitStatus(reaped.Exit_code)
	}
	// A zombie's status is the last field.
	status, _ := strconv.Atoi(string(bytes.TrimSpace(stat[bytes.LastIndexByte(stat, ' ')+1:])))
	return syscall.WaitStatus(status)
}

func (s *scene) descendants() string {
	table, _ := proc.Table()
	var lines []string
	for _, info := range table {
		if ancestors, _ := proc.Ancestors(info.PID); slices.Contains(ancestors, s.catcher.PID) {
			args, _ := proc.Args(info.PID)
			lines = append(lines, fmt.Sprintf("%+v %.80q", info, args))
		}
	}
	return strings.Join(lines, "\n")
}

// onStopFile gets a line each time that the --on-stop command runs.
const onStopFile = "on-stop"

func (s *scene) checkOnStop() {
	lines, _ := os.ReadFile(filepath.Join(s.bed.Dir, onStopFile))
	keeperLived := !s.has(keeper) && !s.has(both) && !s.has(reaping) && (!s.has(group) || !s.terminal)
	if len(lines) > 1 || len(lines) == 0 && s.onStop && keeperLived && s.catcher.Count("ready") > 0 {
		s.t.Errorf("the --on-stop command ran %d times%s", len(lines), s.catcher)
	}
}
