package tree

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/diewith/diewith/internal/sys/proc"
)

// SpareRules say which descendants are left running. The zero value spares none.
type SpareRules struct {
	// Patterns are matched against the arguments, joined by spaces.
	Patterns []string
	// Detached spares whatever has left the command's session.
	Detached bool
	InUse    InUseRule
	// Agent, if set, names the agent that the command is. What it has detached stays.
	Agent string
}

// InUseRule says what stays if someone outside the tree is using it.
type InUseRule uint8

// The rules, from the narrowest.
const (
	NothingInUse InUseRule = iota
	// JobsInUse is a run's default. The command's own processes are ended all the same.
	JobsInUse
	AllInUse
)

// Standing reports whether there is a rule that holds throughout the run, and that
// cannot do without the process table. The others are only asked at the stop.
func (r SpareRules) Standing() bool { return r.Detached || len(r.Patterns) > 0 }

// ForJob returns a run's rules as they apply when one of its jobs is ended alone. A
// pattern that covers a named process is dropped, since its helpers match it too.
func (r SpareRules) ForJob(named []proc.Info) SpareRules {
	if r.InUse == JobsInUse {
		r.InUse = AllInUse
	}
	r.Patterns = slices.DeleteFunc(slices.Clone(r.Patterns), func(pattern string) bool {
		return slices.ContainsFunc(named, newSparing(SpareRules{Patterns: []string{pattern}}, proc.Info{}).matchesPattern)
	})
	return r
}

// Check reports a pattern that does not compile.
func (r SpareRules) Check() error {
	for _, pattern := range r.Patterns {
		if _, err := regexp.Compile(pattern); err != nil {
			return fmt.Errorf("%w; --spare takes an RE2 regular expression", err)
		}
	}
	return nil
}

// sparing applies the standing rules. It remembers its verdicts, because ending the
// rest of the tree destroys the ancestry that they rest on.
type sparing struct {
	rules    SpareRules
	patterns []*regexp.Regexp
	command  proc.Info
	spared   map[proc.Identity]bool
	// leaders are the spared processes that lead a group or a session. What
	// they have orphaned is still there.
	leaders map[int]bool
}

func newSparing(rules SpareRules, command proc.Info) *sparing {
	s := &sparing{rules: rules, command: command, spared: map[proc.Identity]bool{}, leaders: map[int]bool{}}
	for _, pattern := range rules.Patterns {
		if compiled, err := regexp.Compile(pattern); err == nil {
			s.patterns = append(s.patterns, compiled)
		}
	}
	return s
}

// isSpared reports whether a standing rule leaves a process running.
func (e *Ender) isSpared(member *Member) bool {
	return e.sparing != nil && !e.isChosen(member) && e.sparing.covers(member)
}

// applyStandingRules comes before a scan, which can meet an orphan before the spared
// leader of its group, and meets a nested run's front before its command.
func (e *Ender) applyStandingRules(l look) {
	for _, member := range l.members {
		keeper := member.Parent
		if !e.isSpared(member) || keeper == nil || keeper.Parent == nil || keeper.children[0] != member {
			continue
		}
		// A front does not show its command's arguments, and would end that command.
		if IsKeeper(keeper.Info()) && !e.isChosen(keeper.Parent) && e.sparing.matchesPattern(member.Info()) {
			e.sparing.add(keeper.Parent.Info())
		}
	}
}

func (s *sparing) covers(member *Member) bool {
	info := member.Info()
	inherited := member.Parent != nil && s.spared[member.Parent.info.Identity] ||
		s.leaders[info.PGID] || s.leaders[info.SID]
	if !s.spared[info.Identity] && !inherited && !s.isDetached(info) && !s.matchesPattern(info) {
		return false
	}
	s.add(info)
	return true
}

// add spares processes, and so their descendants and whatever they lead.
func (s *sparing) add(processes ...proc.Info) {
	for _, info := range processes {
		s.spared[info.Identity] = true
		if info.PGID == info.PID {
			s.leaders[info.PID] = true
		}
	}
}

func (s *sparing) matchesPattern(info proc.Info) bool {
	if len(s.patterns) == 0 {
		return false
	}
	line, err := proc.WholeLine(info.PID)
	return err == nil && slices.ContainsFunc(s.patterns, func(p *regexp.Regexp) bool { return p.MatchString(line) })
}

func (s *sparing) isDetached(info proc.Info) bool {
	if !s.rules.Detached {
		return false
	}
	if info.SID == proc.Leaderless {
		// With no session number, only the group can show that the process never left. In doubt it is
		// spared.
		return info.PGID != s.command.PGID && info.PGID != s.command.PID
	}
	return info.SID > 0 && info.SID != s.command.SID && info.SID != s.command.PID
}
