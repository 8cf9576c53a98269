package tree

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/diewith/diewith/internal/sys/proc"
)

// SpareRules say which descendants are left running.
type SpareRules struct {
	// Patterns are matched against the arguments, joined by spaces.
	Patterns []string
	// Detached spares whatever has left the command's session.
	Detached bool
	// InUse spares whatever someone outside the tree is using.
	InUse bool
}

// Any reports whether there is a rule.
func (r SpareRules) Any() bool { return r.Standing() || r.InUse }

// Standing reports whether there is a rule that holds throughout the run, and that
// cannot do without the process table. InUse is only asked at the stop.
func (r SpareRules) Standing() bool { return r.Detached || len(r.Patterns) > 0 }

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

func (s *sparing) covers(member *Member) bool {
	info := member.Info()
	if isCommand(info, s.command) {
		return false
	}
	inherited := member.Parent != nil && s.spared[member.Parent.info.Identity] ||
		s.leaders[info.PGID] || s.leaders[info.SID]
	if !s.spared[info.Identity] && !inherited && !s.matches(info) {
		return false
	}
	s.add(info)
	return true
}

// add spares a process, and so its descendants and whatever it leads.
func (s *sparing) add(info proc.Info) {
	s.spared[info.Identity] = true
	if info.PGID == info.PID {
		s.leaders[info.PID] = true
	}
}

func isCommand(info, command proc.Info) bool {
	return info.Is(command.Identity)
}

func (s *sparing) matches(info proc.Info) bool {
	if s.rules.Detached && s.isDetached(info) {
		return true
	}
	if len(s.patterns) == 0 {
		return false
	}
	args, err := proc.Args(info.PID)
	line := strings.TrimRight(strings.Join(args, " "), " ") // a rewritten title is padded
	return err == nil && slices.ContainsFunc(s.patterns, func(p *regexp.Regexp) bool { return p.MatchString(line) })
}

func (s *sparing) isDetached(info proc.Info) bool {
	if info.SID == proc.Leaderless {
		// Only its group can still show that it never left. In doubt it is spared.
		return info.PGID != s.command.PGID && info.PGID != s.command.PID
	}
	return info.SID > 0 && info.SID != s.command.SID && info.SID != s.command.PID
}
